"""Every `try:` is followed as a user would follow it, and must then pass."""

import re
import shlex
import sys
from collections import Counter

import onnx
import pytest
from analysis.random_graphs import RandomGraph
from analysis.sweeping import FULL
from support.command import QUOTE, dims64
from support.graphs import (
    ATTENDS,
    CACHED,
    CHUNKED,
    LIMITED,
    PATCHES,
    SQUARE,
    parse_graph,
    save_decoder,
    save_graph,
    save_unet,
)

from dims64 import LimitError, ProfileError, Range, check, load_profiles, save_profiles
from dims64.profile.spelling import read_dim


def advice_in(result):
    """The lines of the last `try:`."""
    found = re.findall(r"^  try: (.*(?:\n {7}.*)*)", result.err, re.M)
    return found[-1].split("\n" + " " * 7) if found else None


def follow(model, flags):
    """The advice for some flags, and the result of taking it."""
    refused = dims64("check", model, *flags)
    if not (advice := advice_in(refused)):
        return None, refused
    words = shlex.split(advice[0])
    if flags[0] == "--dim" and words[0] == "--dim":
        changed = {read_dim(word)[0] for word in words[1::2]}
        words += (f"--dim={each}" for each in flags[1::2] if read_dim(each)[0] not in changed)
    return advice[0], dims64("check", model, *words)


def follow_in_a_file(model, lines):
    path = model.with_name("profiles.toml")
    path.write_text("\n".join(["[[profile]]", "[profile.axes]", *lines]))
    if not (advice := advice_in(refused := dims64("check", model, "--profiles", path))):
        return None, refused
    if advice[0].startswith("version"):
        path.write_text("\n".join(advice))
    else:
        by_key = {line.split(" = ")[0]: line for line in (*lines, *advice)}
        path.write_text("\n".join(["[[profile]]", "[profile.axes]", *by_key.values()]))
    return advice, dims64("check", model, "--profiles", path)


def dims(text):
    return [word for each in text.split() for word in ("--dim", each)]


@pytest.mark.parametrize(
    ("graph", "flags", "expected"),
    [
        (ATTENDS, dims("Q=1:8:64 P=1:8:64 T=1:8:64"), "--dim T=P+Q"),
        (CACHED, dims("past=1:8:9 sequence=1:2:3 total=5"), "--dim total=past+sequence"),
        (CHUNKED, dims("T=33:65:129:32"), "--dim T=32:64:160:32"),
        (CHUNKED, dims("T=32:64:128"), "--dim T=32:64:128:32"),
        (SQUARE, dims("T=5:17:60"), "--dim T=4:16:64"),
        (PATCHES, dims("H=224 W=224"), None),
        (PATCHES, dims("H=1:32:97 W=1:32:97"), None),
        (LIMITED, dims("P=0:8:31 S=1:8:32"), None),
        (
            CHUNKED,
            ["--minShapes=x:1x1", "--maxShapes=x:1x100"],
            '"--minShapes=x:1x32" "--optShapes=x:1x96" "--maxShapes=x:1x128"'
            if sys.platform == "win32"
            else "--minShapes=x:1x32 --optShapes=x:1x96 --maxShapes=x:1x128",
        ),
        (
            CHUNKED,
            ["--trt-min-shapes", "x:[1,33]"],
            " ".join(f"--trt-{end}-shapes {QUOTE}x:[1,32]{QUOTE}" for end in Range._fields),
        ),
        (CHUNKED, [f"--trt_profile_{end}_shapes=x:1x33" for end in ("min", "opt", "max")], None),
    ],
    ids=range(11),
)
def test_the_advice_works_at_the_first_try(tmp_path, graph, flags, expected):
    advice, result = follow(save_graph(tmp_path, graph), flags)
    assert advice == (expected or advice or "")
    assert shlex.split(advice)[0].split("=")[0] in (flags[0].split("=")[0], "--profile")
    assert result.status == 0


def test_the_first_node_that_fails_is_blamed(tmp_path):
    result = dims64("check", save_graph(tmp_path, ATTENDS), *dims("Q=1:8:64 P=1:8:64 T=1:8:64"))
    assert "Add for 'masked'" in result.err
    assert "MatMul" not in result.err


def test_sizes_are_round_and_cover_the_request(tmp_path):
    # As a U-Net does, it rounds up when it halves, so it runs at 31-32, 63-64 and so on.
    text = """g (float[1, 1, H] x) => (float[] y) <int64[3] s = {1, -1, 16}> {
        half = MaxPool<kernel_shape = [2], strides = [2], pads = [0, 1]>(x)
        y = Reshape(half, s) }"""
    model = save_graph(tmp_path, text)
    assert follow(model, dims("H=240:720:1080"))[0] == "--dim H=224:736:1088"
    advice, result = follow(model, dims("H=223:735:1087"))
    assert (advice, result.err) == ("--dim H=192:736:1088:32", "")


def test_only_the_axes_that_must_change_do(tmp_path):
    assert follow(save_unet(tmp_path), dims("H=64 W=32:40:96"))[0] == "--dim W=32:32:96"


def test_two_maxima_past_a_limit_become_prefill_and_decode(tmp_path):
    model = save_decoder(tmp_path)
    advice, result = follow(model, dims("batch=1 seq=1:1:128 past=0:64:127 total=past+seq"))
    assert advice == (
        "--profile=0 --dim batch=1 --dim seq=1:64:128 --dim past=0 --dim total=past+seq "
        "--profile=1 --dim batch=1 --dim seq=1 --dim past=0:64:127 --dim total=past+seq"
    )
    assert (result.status, result.err) == (0, "")
    lines = ["batch = 1", "seq = [1, 1, 128]", "past = [0, 64, 127]", "total = [1, 65, 128]"]
    _, result = follow_in_a_file(model, lines)
    assert (result.status, result.err) == (0, "")
    assert [each.name for each in load_profiles(tmp_path / "profiles.toml")] == [
        "prefill",
        "decode",
    ]


def test_advice_beside_a_profile_file_is_toml(tmp_path):
    advice, result = follow_in_a_file(save_unet(tmp_path), ['"x[2]" = [30, 64, 100]', "W = 33"])
    assert advice == ['"x[2]" = { min = 32, opt = 64, max = 128 }', "W = 32"]
    assert result.status == 0


def test_each_of_several_profiles_gets_its_own(tmp_path):
    save_profiles([{"T": 32}, {"T": 65}, {"T": 95}], path := tmp_path / "p.toml")
    result = dims64("check", save_graph(tmp_path, CHUNKED), "--profiles", path)
    assert re.findall(r"profile (\d)|try: (.*)", result.err) == [
        ("1", ""),
        ("", "T = 64"),
        ("2", ""),
        ("", "T = 96"),
    ]


@pytest.mark.parametrize(
    "name", [" T ", "a  b", "'T'", "-T", "a=1, b", "T\u00a0--x", "T\tU", "$(T)"]
)
def test_a_name_with_odd_characters(tmp_path, name):
    model = parse_graph(CHUNKED)
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_param = name
    onnx.save(model, path := tmp_path / "model.onnx")
    save_profiles({name: 33}, tmp_path / "p.toml")
    (line,) = advice_in(dims64("check", path, "--profiles", tmp_path / "p.toml"))
    assert follow_in_a_file(path, [line])[1].status == 0
    with pytest.raises(ProfileError) as caught:
        check(path, {name: 33})
    assert dims64("check", path, *shlex.split(str(caught.value).split("try: ")[1])).status == 0


def is_beyond_tensorrt(model, names):
    """No range helps such a model."""
    with pytest.raises(ProfileError) as caught:
        check(model, dict.fromkeys(names, (3, 2, 1)))
    return isinstance(caught.value, LimitError)


@pytest.mark.slow
def test_on_random_graphs_and_ranges(tmp_path):
    tally, path = Counter(), tmp_path / "model.onnx"
    for seed in range(1500 if FULL else 70):
        graph = RandomGraph(seed, steps=1 + seed % 6)
        names = sorted({a for axes in graph.axes.values() for a in axes if isinstance(a, str)})
        if not graph.outputs or not names:
            continue
        onnx.save(graph.model(), path)
        if is_beyond_tensorrt(path, names):
            continue
        for form in ("dim", "trtexec", "toml"):
            ranges = {name: sorted(graph.rng.choices(range(1, 40), k=3)) for name in names}
            if form == "toml":
                advice, result = follow_in_a_file(path, [f"{n} = {r}" for n, r in ranges.items()])
            elif form == "dim":
                advice, result = follow(
                    path, dims(" ".join(f"{n}={a}:{b}:{c}" for n, (a, b, c) in ranges.items()))
                )
            else:
                ends = [
                    graph.input_shapes({n: r[end] for n, r in ranges.items()}) for end in range(3)
                ]
                texts = [
                    ",".join(f"{n}:{'x'.join(map(str, s))}" for n, s in each.items())
                    for each in ends
                ]
                advice, result = follow(
                    path, [f"--{e}Shapes={t}" for e, t in zip(Range._fields, texts, strict=True)]
                )
            assert not advice or result.status == 0, (seed, form, ranges, advice, result.err)
            tally["followed" if advice else "no advice" if result.status else "passed"] += 1
    print(f"\nadvice: {dict(tally)}")
    assert tally["followed"] > 3 * tally["no advice"]
    assert tally["followed"] > tally.total() / 5


def test_a_formula_that_the_graph_contradicts_is_replaced(tmp_path):
    model = save_decoder(tmp_path, total="past + 1")
    advice, result = follow(model, dims("batch=1 seq=1:8:16 past=0:8:16"))
    assert advice == f"--dim {QUOTE}past + 1=past+seq{QUOTE}"
    assert (result.status, result.err) == (0, "")
    assert (
        follow(save_graph(tmp_path, ATTENDS), dims("Q=1:8:64 P=1:8:64 T=P+1"))[0] == "--dim T=P+Q"
    )


def test_a_warning_beside_trtexecs_shapes_adds_a_formula(tmp_path):
    flags = [
        "--minShapes=x:1x1x4,past:1x1x4,mask:1x1x2",
        "--maxShapes=x:1x9x4,past:1x9x4,mask:1x1x18",
    ]
    warned = dims64("check", model := save_graph(tmp_path, ATTENDS), *flags)
    assert advice_in(warned) == ["--dim T=P+Q"]
    assert "MatMul" not in warned.err + dims64("inspect", model).out
    assert dims64("check", model, *flags, "--dim", "T=P+Q").err == ""


def test_a_step_that_misses_the_max_gets_sizes_that_run(tmp_path):
    advice, followed = follow(save_graph(tmp_path, CHUNKED), ["--dim", "T=240:720:1080:32"])
    assert (advice, followed.status) == ("--dim T=224:736:1088:32", 0)


def test_an_axis_that_was_left_out_is_offered_its_formula(tmp_path):
    refused = dims64("check", save_graph(tmp_path, CACHED), "--dim=past=0:8:16", "--dim=sequence=1")
    assert refused.err.split()[-2:] == ["--dim", "total=past+sequence"]
