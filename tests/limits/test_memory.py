"""The largest inner tensor, what an engine needs in all, and `--memory`."""

import shlex

import pytest
from support.command import dims64 as command
from support.graphs import save_graph

from dims64 import Dims64Warning, Manifest, ProfileError, UsageError, build, check
from dims64.manifest.memory import MemoryUse
from dims64.profile.ranges import Range
from dims64.trt.memory import MAX_TRIALS, _Search

ATTENTION = """g (float[B, S, 8] x) => (float[B, S, 8] y) {
    keys = Transpose<perm = [0, 2, 1]>(x)
    [scoring] scores = MatMul(x, keys)
    weights = Softmax(scores)
    y = MatMul(weights, x) }"""
WIDE = "g (float[B, W] x) => (float[B, W] y) { y = Relu(x) }"
MIB = 2**20


def test_check_names_the_largest_inner_tensor_of_each_profile(tmp_path):
    profiles = [{"B": 1, "S": (1, 8, 65536)}, {"B": 2, "S": 4}]
    long, short = check(save_graph(tmp_path, ATTENTION), profiles).largest_tensors
    assert (long.node, long.shape, long.nbytes) == ("scoring", (1, 65536, 65536), 16 * 2**30)
    assert (short.name, short.nbytes) == ("keys", 2 * 4 * 8 * 4)
    shown = command("check", tmp_path / "model.onnx", "--dim=B=1", "--dim=S=1:8:65536").out
    assert "16.0 GiB" in shown
    assert "scoring" in shown


def test_inputs_outputs_and_unread_tensors_are_not_inner_ones(tmp_path):
    text = "g (float[N, 1] x) => (float[] y) { t = Transpose(x) unread = Add(x, t) y = Relu(x) }"
    assert check(save_graph(tmp_path, text), {"N": 9}).largest_tensors == (None,)


@pytest.mark.slow
def test_build_reports_a_total_for_each_profile(tmp_path):
    ranges = "--profile 0 --dim B=1 --dim S=64 --profile 1 --dim B=1:2:4 --dim S=256"
    words = "build", save_graph(tmp_path, ATTENTION), *ranges.split(), "-o", tmp_path / "e"
    document = command(*words, "--json").json
    engine = document["engine"]
    buffers = [2 * 64 * 8 * 4, 2 * 4 * 256 * 8 * 4]
    totals = [
        engine["bytes"] + sum(each)
        for each in zip(engine["activation_bytes"], buffers, strict=True)
    ]
    assert [use["total"] for use in document["memory"]] == totals
    assert [use.total for use in Manifest.load(tmp_path / "e").memory] == totals


def test_a_figure_below_the_largest_tensor_has_a_caveat(tmp_path):
    (largest,) = check(save_graph(tmp_path, ATTENTION), {"B": 1, "S": 1024}).largest_tensors
    assert MemoryUse(1, largest.nbytes, 1, (), largest).caveats == ()
    assert "scoring" in MemoryUse(1, largest.nbytes - 1, 1, (), largest).caveats[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ranges", "lowered"),
    [
        ("--dim B=1:8:64 --dim W=16384", "B"),
        ("--dim B=8 --dim W=64:1024:131072:64 --memory-axis W", "W"),
        ("--profile 0 --dim B=1 --dim W=8 --profile 1 --dim B=64 --dim W=16384", "B"),
        ("--minShapes=x:1x16384 --optShapes=x:8x16384 --maxShapes=x:64x16384", "B"),
    ],
)
def test_too_large_an_engine_is_refused_with_ranges_that_fit(tmp_path, ranges, lowered):
    words = "build", save_graph(tmp_path, WIDE), "--memory=2M", "-o", tmp_path / "e"
    refused = command(*words, *ranges.split())
    assert (refused.status, (tmp_path / "e").exists()) == (1, False)
    assert command(*words, *shlex.split(refused.err.rpartition("try: ")[2])).status == 0
    manifest = Manifest.load(tmp_path / "e")
    assert 1.8 * MIB < manifest.memory[-1].total <= 2 * MIB
    kept = {"B": ("W", 16384), "W": ("B", 8)}[lowered]
    assert manifest.checked.profiles[-1].axes[kept[0]].max == kept[1]


@pytest.mark.slow
def test_a_fit_that_rests_on_fusion_is_a_warning(tmp_path):
    text = "g (float[N, 1] x) => (float[] y) { t = Transpose(x) o = Add(x, t) y = ReduceMax(o) }"
    model, ranges = save_graph(tmp_path, text), {"N": 4096}
    (use,) = build(model, ranges, memory=128 * MIB).manifest.memory
    assert use.total < 8 * MIB < use.largest_tensor.nbytes
    with pytest.warns(Dims64Warning, match=r"may need more than 8.0 MiB\n.*64.0 MiB"):
        build(model, ranges, memory=8 * MIB)


@pytest.mark.slow
def test_advice_below_the_min_says_so(tmp_path):
    with pytest.raises(ProfileError, match="no B within its range"):
        build(save_graph(tmp_path, WIDE), {"B": (32, 32, 64), "W": 16384}, memory=2 * MIB)


@pytest.mark.slow
def test_the_builds_are_bounded_when_nothing_fits(tmp_path):
    builds = []
    ranges = {"B": (1, 1, 1000), "W": 2**20}
    with pytest.raises(ProfileError) as caught:
        build(save_graph(tmp_path, WIDE), ranges, memory=MIB, configure=builds.append)
    assert "try:" not in str(caught.value)
    assert 1 < len(builds) <= 1 + MAX_TRIALS


@pytest.mark.parametrize("limit", [2, 4, 5, 8, 14])
def test_the_search_does_not_assume_that_memory_grows(limit):
    """These follow MiniLM's activations at length 512, in GB, which drop past a batch of 512."""

    def needs(batch):
        return int(1e9 * (batch * 0.0292 if batch <= 600 else batch * 0.0047))

    search = _Search(Range(1, 8, 4096), 0, needs(4096), limit * 10**9, lambda _: True)
    fitting = []
    for _ in range(MAX_TRIALS):
        search.record(size := search.next_size(), needs(size))
        fitting += [size] * (needs(size) <= limit * 10**9)
    assert needs(fitting[-1]) > 0.8 * limit * 10**9


@pytest.mark.parametrize(
    "options", [{"memory": 0}, {"memory_axis": "B"}, {"memory": MIB, "memory_axis": "C"}]
)
def test_wrong_usage(tmp_path, options):
    with pytest.raises(UsageError):
        build(save_graph(tmp_path, WIDE), {"B": 1, "W": 1}, **options)
