"""`check --against`: what a client of the old engine would notice."""

import json
import pickle
from collections import Counter
from dataclasses import replace
from itertools import product

import onnx
import pytest
from analysis.random_graphs import RandomGraph
from analysis.sweeping import FULL
from support import models
from support.command import dims64 as command
from support.graphs import (
    CACHED,
    CHUNKED,
    LIMITED,
    RELU,
    SLICED,
    SQUARE,
    save_decoder,
    save_graph,
    save_unet,
)
from support.oracles import Runtime

import dims64
from dims64 import IncompatibleError, Manifest, ShapeError, UsageError

pytestmark = pytest.mark.filterwarnings("ignore::dims64.Dims64Warning")

PAIR = "g (float[A, 4] a, float[B, 4] b) => (float[] y, float[] z) { y = Relu(a) z = Relu(b) }"
PAIR_RANGES = {"A": (1, 2, 8), "B": (1, 2, 8)}
DOUBLED = "g (float[N, 4] x) => (float[] y) { y = Concat<axis = 0>(x, x) }"
CLIPPED = """g (float[N, 4] x) => (float[] y) <int64[1] a = {0}, int64[1] b = {%d}> {
    y = Slice(x, a, b, a) }"""


def manifest_of(model, profiles, **options):
    return Manifest(dims64.check(model, profiles, force=True, **options), "TensorRT", (), (), 0, "")


def changes(model, old, **options):
    try:
        dims64.check(model, against=old, **options)
    except IncompatibleError as error:
        return error.changes
    return ()


def between(folder, old, profiles, new):
    manifest = manifest_of(save_graph(folder, old), profiles)
    return changes(save_graph(folder, new, name="new.onnx"), manifest)


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (PAIR.replace("A", "rows").replace("B", "A"), []),
        (PAIR.replace("4", "wide"), []),
        (PAIR.replace("float[A, 4] a", "float[] a"), []),
        (PAIR.replace("float", "double"), []),  # the engine's type is float32 either way
        (PAIR.replace("z)", "z, float[] w)").replace("}", "w = Relu(a) }"), []),
        (PAIR.replace(", float[] z", ""), [("missing", "z")]),
        (
            PAIR.replace(", float[B, 4] b", "").replace("(b)", "(a)"),
            [("missing", "b"), ("formula", "z")],
        ),
        (PAIR.replace(" b)", " c)").replace("(b)", "(c)"), [("renamed", "b")]),
        (PAIR.replace("z", "logits"), [("renamed", "z")]),
        (PAIR.replace(" b)", " b, int64[M] mask)"), [("added", "mask")]),
        (
            PAIR.replace("float[B", "float16[B").replace("float[] z", "float16[] z"),
            [("type", "b"), ("type", "z")],
        ),
        (PAIR.replace("B, 4", "B, 4, 1"), [("rank", "b"), ("rank", "z")]),
        (PAIR.replace("B, 4", "B, 5"), [("sizes", "b")]),
        (PAIR.replace("B, 4", "2, 4"), [("sizes", "b")]),
        (PAIR.replace("B, 4", "A, 4"), [("sizes", "b")]),
        (PAIR.replace("Relu(b)", "Transpose(b)"), [("formula", "z")]),
        (PAIR.replace("Relu(a)", "Add(a, b)"), [("sizes", None), ("formula", "y")]),
    ],
    ids=range(17),
)
def test_each_kind_of_change(tmp_path, new, expected):
    found = between(tmp_path, PAIR, PAIR_RANGES, new)
    assert [(each.kind, each.tensor) for each in found] == expected


def test_a_formula_is_compared_by_its_values_inside_the_old_ranges(tmp_path):
    assert between(tmp_path, RELU, {"N": (1, 2, 8)}, CLIPPED % 8) == ()
    (change,) = between(tmp_path, RELU, {"N": (1, 2, 8)}, CLIPPED % 6)
    assert (change.kind, change.example) == ("formula", {"N": 7})
    assert between(tmp_path, RELU, {"N": 0}, DOUBLED) == ()


def test_a_model_with_no_dynamic_axis(tmp_path):
    old, doubled, wider = RELU.replace("N", "2"), DOUBLED.replace("N", "2"), RELU.replace("N", "3")
    found = [between(tmp_path, old, None, new) for new in (RELU, doubled, wider)]
    assert [[change.kind for change in each] for each in found] == [[], ["formula"], ["sizes"]]


def test_an_extent_that_now_depends_on_data(tmp_path):
    old = "g (float[N] x) => (float[] y) { y = Relu(x) }"
    new = "g (float[N] x) => (float[] y) { k = Cast<to = 9>(x) y = Compress(x, k) }"
    assert [each.kind for each in between(tmp_path, old, {"N": (1, 2, 8)}, new)] == ["formula"]


def test_an_input_that_is_no_longer_a_shape_tensor(tmp_path):
    new = "g (float[9] x, int64[1] k) => (float[] y) { y = Gather(x, k) }"
    assert between(tmp_path, SLICED, {"k": (1, 2, 5)}, new)[0][:2] == ("shape_tensor", "k")


def test_only_sizes_that_ran_count(tmp_path):
    def chunks(n):
        return CHUNKED.replace("32", str(n)).replace(
            "y = Reshape(x, s)", "r = Reshape(x, s) y = Relu(x)"
        )

    assert between(tmp_path, chunks(32), {"T": (64, 64, 2**20)}, chunks(16)) == ()
    assert between(tmp_path, chunks(1), {"T": (64, 64, 2**20, 32)}, chunks(32)) == ()
    (change,) = between(tmp_path, chunks(32), {"T": (64, 64, 2**20)}, chunks(64))
    assert (change.kind, change.example) == ("sizes", {"T": 96})


def test_a_limit_inside_a_forced_engines_ranges(tmp_path):
    def limited(positions):
        table = f"{{ k = Constant<value_ints = [{positions}]>() table = ConstantOfShape(k) a ="
        return LIMITED.replace(", float[32] table", "").replace("{\n    a =", table)

    ranges = dict.fromkeys("PS", (1, 2, 3000))
    assert between(tmp_path, limited(32), ranges, limited(40)) == ()
    (change,) = between(tmp_path, limited(32), ranges, limited(31))
    assert sum(change.example.values()) == 32


def test_a_decoders_profiles_keep_their_formulas(tmp_path):
    shared = {"batch": (1, 2, 8), "total": "past + seq"}
    phases = [{"seq": (1, 8, 64), "past": 0}, {"seq": 1, "past": (1, 64, 127)}]
    old = manifest_of(save_decoder(tmp_path), [shared | each for each in phases])
    checked = dims64.check(save_decoder(tmp_path, positions=256, total="all"), against=old)
    assert [str(each.derived["all"]) for each in checked.profiles] == ["past + seq"] * 2
    assert checked.warnings == ()
    (change,) = changes(save_decoder(tmp_path, positions=100), old)
    assert change.example == {"batch": 2, "seq": 1, "total": 101, "past": 100}


def test_sizes_that_have_no_formula_are_tried_at_the_ends(tmp_path):
    old = SQUARE.replace("y = Reshape(x, square)", "y = Relu(x)")
    new = SQUARE.replace("y = Reshape(x, square)", "r = Reshape(x, square) y = Relu(x)")
    (change,) = between(tmp_path, old, {"T": (4, 16, 60)}, new)
    assert change.example == {"T": 60}


def test_what_cannot_be_told_is_a_warning(tmp_path):
    old = manifest_of(save_graph(tmp_path, RELU), {"N": (1, 2, 8)})
    new = save_graph(tmp_path, "g (float[N, 4] x) => (float[] y) { y = Mystery(x) }")
    plain = dims64.check(new, {"N": (1, 2, 8)})
    with pytest.warns(dims64.Dims64Warning):
        assert len(dims64.check(new, against=old).warnings) == len(plain.warnings) + 1


LOOKUP = "g (int64[N] ids, float[%s, 2] table) => (float[] y) { y = Gather(table, ids) }"


def lookup(rows):
    """With the table as a constant."""
    table = f"{{ k = Constant<value_ints = [{rows}, 2]>() table = ConstantOfShape(k) y ="
    return LOOKUP.replace(", float[%s, 2] table", "").replace("{ y =", table)


def test_a_smaller_table_no_longer_takes_the_same_indices(tmp_path):
    ranges = {"N": (1, 2, 8)}
    assert between(tmp_path, lookup(100), ranges, lookup(101)) == ()
    (change,) = between(tmp_path, lookup(100), ranges, lookup(99))
    assert change[:2] == ("indices", "ids")
    assert "below 100, and must now be below 99" in change.message


def test_a_bound_on_indices_that_is_a_formula(tmp_path):
    cut = "<int64[1] a = {0}, int64[1] b = {6}> { t = Slice(table, a, b, a) y = Gather(t, ids) }"
    new = (LOOKUP % "rows").partition("{")[0] + cut
    assert between(tmp_path, LOOKUP % "R", {"N": 2, "R": (1, 2, 6)}, new) == ()
    (change,) = between(tmp_path, LOOKUP % "R", {"N": 2, "R": (1, 2, 9)}, new)
    assert (change.kind, change.example) == ("indices", {"N": 2, "R": 7})


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (
            "g (int64[N] ids) => (float[] y) <int64[1] a = {1}> { f = Cast<to = 1>(ids) "
            "u = Unsqueeze(f, a) y = Concat<axis = 1>(u, u) }",
            lookup(9),
            "ids must be below 9, and the old manifest has no such bound",
        ),
        (
            PAIR.replace("B", "N").replace("A", "N"),
            PAIR.replace("B", "N").replace("A", "N").replace("Relu(b)", "Relu(a)"),
            "no node reads input 'b' any more",
        ),
        (
            PAIR.replace("B", "N").replace("A", "N"),
            PAIR.replace("[A, 4] a", "[N, 4] b").replace("[B, 4] b", "[N, 4] a"),
            "input 'a' was at index 0, and is now at 1",
        ),
    ],
    ids=["bound", "unused", "order"],
)
def test_what_only_some_clients_notice_is_a_warning(tmp_path, old, new, words):
    manifest = manifest_of(save_graph(tmp_path, old), {"N": (1, 2, 8)})
    (warning,) = dims64.check(save_graph(tmp_path, new), against=manifest).warnings
    assert words in warning


def test_sizes_past_a_limit_of_tensorrt_are_a_change(tmp_path):
    old = manifest_of(save_graph(tmp_path, RELU), {"N": (1, 2, 5000)})
    new = RELU.replace("y = Relu(x)", "k = Shape<end = 1>(x) y, i = TopK<axis = 0>(x, k)")
    (change,) = changes(path := save_graph(tmp_path, new), old)
    assert (change.kind, change.example) == ("sizes", {"N": 3841})
    assert dims64.check(path, against=old, force=True).warnings


def test_a_forced_old_build_excuses_no_limit(tmp_path):
    graph = "g (float[N] x) => (float[] y) <int64[2] s = {-1, 2}> { r = Reshape(x, s) y = %s(r) }"
    old = manifest_of(path := save_graph(tmp_path, graph % "Relu"), {"N": (1, 2, 8)})
    assert changes(path, old) == ()
    with pytest.raises(dims64.LimitError):
        dims64.check(save_graph(tmp_path, graph % "LpNormalization<p = 3>"), against=old)


def test_the_limits_are_those_of_the_release_that_built_the_old_engine(tmp_path):
    path = save_graph(tmp_path, "g (float[N] x) => (int64[] y) { y = NonZero(x) }")
    old = manifest_of(path, {"N": (1, 2, 8)}, tensorrt="11")
    proper, rtx = (replace(old, tensorrt=t) for t in ("TensorRT 11.4.0", "TensorRT-RTX 1.7.1.116"))
    assert dims64.check(path, against=proper).warnings == ()
    assert dims64.check(path, against=rtx, tensorrt="11").warnings == ()
    with pytest.raises(dims64.LimitError):
        dims64.check(path, against=rtx)


def test_of_an_unanalysed_old_engine_only_the_ends_are_known_to_have_run(tmp_path):
    def unanalysed(ranges):
        old = manifest_of(save_graph(tmp_path, CHUNKED, name="old.onnx"), {"T": ranges})
        blank = {"conditions_complete": False, "assumptions_recorded": False}
        return replace(old.checked, conditions=(), refused_sizes=(), **blank)

    path = save_graph(tmp_path, CHUNKED)
    warnings = dims64.check(path, against=unanalysed((32, 64, 128))).warnings
    assert "does not say whether it ever did" in warnings[-1]
    (change,) = changes(path, unanalysed((32, 64, 100)))
    assert change.example == {"T": 100}


def test_a_model_passes_against_itself_with_the_same_result(tmp_path):
    cases = [
        (CACHED, {"past": (0, 8, 4000), "sequence": (1, 1, 400), "total": (1, 9, 4400)}),
        (SQUARE, {"T": (4, 16, 17)}),
        (SLICED, {"k": (-20, 2, 50)}),
        (RELU.replace("N", "2"), None),
    ]
    for graph, profiles in cases:
        old = manifest_of(path := save_graph(tmp_path, graph), profiles)
        assert dims64.check(path, against=old) == old.checked
    profile = dims64.Profile(dict.fromkeys("HW", (32, 64, 256, 32)), name="tiles")
    old = manifest_of(path := save_unet(tmp_path), profile, io_formats={"x": "CHW32"})
    assert dims64.check(path, against=old) == old.checked


@pytest.mark.slow
def test_the_command_on_a_real_engine(tmp_path):
    model, engine = save_graph(tmp_path, RELU), tmp_path / "old.engine"
    dims64.build(model, {"N": (1, 2, 8)}, engine)
    new = save_graph(tmp_path, CLIPPED % 6, name="new.onnx")
    assert command("check", model, "--against", engine).status == 0
    assert command("check", model, "--against", engine, "--dim", "N=2").status == 2
    assert command("check", model, "--against", model).status == 2
    engine.write_bytes(b"another engine")
    assert command("check", model, "--against", engine).status == 2
    engine.unlink()
    for against in (engine, f"{engine}.json"):
        passed = command("check", model, "--against", against, "--json").json
        assert (passed["ok"], passed["changes"]) == (True, [])
        result = command("check", new, "--against", against, "--json")
        (change,) = result.json["changes"]
        assert (result.status, change["kind"], change["example"]) == (1, "formula", {"N": 7})
        assert result.json["errors"] == [change["message"]]
    assert command("check", model, "--against", tmp_path / "nothing.engine").status == 2


@pytest.mark.slow
def test_a_network_against_its_own_engine_and_a_models(tmp_path):
    network = dims64.create_network()
    x = dims64.add_input(network, "x", "float32", ["rows", 4])
    y = network.add_identity(x).get_output(0)
    y.name = "y"
    network.mark_output(y)
    built = dims64.build(network, {"rows": (1, 2, 8)})
    assert changes(network, built.manifest) == changes(save_graph(tmp_path, RELU), built) == ()
    assert (
        changes(network, manifest_of(save_graph(tmp_path, DOUBLED), {"N": 2}))[0].kind == "formula"
    )


def test_the_error_pickles_and_wrong_arguments_are_refused(tmp_path):
    old = manifest_of(model := save_graph(tmp_path, RELU), {"N": (1, 2, 8)})
    with pytest.raises(dims64.ProfileError) as caught:
        dims64.check(save_graph(tmp_path, DOUBLED, name="new.onnx"), against=old)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.changes, copy.faults) == (caught.value.changes, caught.value.faults)
    assert json.loads(json.dumps(copy.changes[0].to_json()))["tensor"] == "y"
    with pytest.raises(UsageError):
        dims64.check(model, {"N": 2}, against=old)
    with pytest.raises(dims64.ShapeTypeError):
        dims64.check(model, against=3)


@pytest.mark.slow
@pytest.mark.network
def test_minilm_with_a_shorter_position_table(tmp_path):
    old = manifest_of(models.minilm(), {"batch_size": (1, 8, 32), "sequence_length": (1, 128, 512)})
    assert dims64.check(models.minilm(), against=old) == old.checked
    model = onnx.load(models.minilm())
    tensors = [a.t for node in model.graph.node for a in node.attribute if a.HasField("t")]
    for tensor in (*model.graph.initializer, *tensors):
        if list(tensor.dims) == [1, 512]:
            shorter = onnx.numpy_helper.to_array(tensor)[:, :256]
            tensor.CopyFrom(onnx.numpy_helper.from_array(shorter, tensor.name))
    onnx.save(model, tmp_path / "new.onnx")
    (change,) = changes(tmp_path / "new.onnx", old)
    assert change.example == {"batch_size": 8, "sequence_length": 257}


def planned(manifest, shapes):
    try:
        return manifest.plan(shapes)
    except ShapeError:
        return None


@pytest.mark.slow
def test_random_pairs_against_trying_every_size(tmp_path):
    """The new graph has the old one's inputs and more nodes, or another last node."""
    tally, old_path, new_path = Counter(), tmp_path / "old.onnx", tmp_path / "new.onnx"
    for seed in range(600 if FULL else 30):
        before, after = RandomGraph(seed, 1 + seed % 3), RandomGraph(seed, 2 + seed % 3)
        if not before.outputs or len(after.outputs) <= len(before.outputs):
            continue
        onnx.save(before.model(), old_path)
        model = after.model()
        if seed % 2:  # the last output takes the name of the one before
            swap = dict(zip(after.outputs[-2:], after.outputs[:-3:-1], strict=True))
            nodes = [*model.graph.node]
            nodes += [n for each in nodes for a in each.attribute for n in a.g.node]
            for names in (each for node in nodes for each in (node.input, node.output)):
                names[:] = [swap.get(name, name) for name in names]
        onnx.save(model, new_path)
        names = sorted({a for axes in before.axes.values() for a in axes if isinstance(a, str)})
        ranges = {name: (1, before.witness[name], 12) for name in names}
        old, new = manifest_of(old_path, ranges), manifest_of(new_path, ranges)
        if not (old.checked.conditions_complete and new.checked.conditions_complete):
            continue

        def differs(sizes, old=old, new=new, graph=before):
            was = planned(old, graph.input_shapes(sizes))
            now = was and planned(new, graph.input_shapes(sizes))
            return bool(was) and not (
                now and was.output_shapes.items() <= now.output_shapes.items()
            )

        grid = product(range(1, 13), repeat=len(names))
        is_changed = any(differs(dict(zip(names, sizes, strict=True))) for sizes in grid)
        found = changes(new_path, old, force=True)  # TensorRT need not have its operators
        assert bool(found) == is_changed, seed
        tally[is_changed] += 1
        runtimes = [Runtime(path.read_bytes()) for path in (old_path, new_path)]
        for change in (each for each in found if each.example is not None):
            assert differs(change.example), (seed, change)
            was, now = (r.output_shapes(before.input_shapes(change.example)) for r in runtimes)
            assert was, (seed, change)
            assert change.kind == "sizes" or was[change.tensor] != now[change.tensor]
    print(f"\nchanged: {dict(tally)}")
    assert min(tally.values()) > tally.total() / 10
