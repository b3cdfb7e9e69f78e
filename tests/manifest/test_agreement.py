"""`accepts`, `output_shapes`, `check`, `export`, `suggest` and `plan` give one answer at a size."""

import random
import re
from collections import Counter

import numpy as np
import onnx
import pytest
from analysis.random_graphs import RandomGraph
from analysis.sweeping import FULL, agree
from support.graphs import SQUARE, parse_graph, save_graph
from support.oracles import Runtime

import dims64
from dims64 import Manifest, ProfileError, ShapeError

pytestmark = pytest.mark.filterwarnings("ignore::dims64.Dims64Warning")

RESIZED = (
    "g (float[1,1,1,W] x) => (float[1,1,1,V] y) <float[4] s={1,1,1,0.707}> { y = Resize(x,,s) }"
)
THROUGH_FLOATS = """g (bool[W] x) => (float[] y) <int64[1] none = {{0}}, float k = {{{k}}}> {{
    s = Shape(x) f = Cast<to=1>(s) {steps} i = Cast<to=7>(g)
    empty = Concat<axis=0>(i, none) y = ConstantOfShape(empty) }}"""


def manifest_of(path, ranges):
    """What a server would load. A plan does not read the engine, so none is built."""
    checked = dims64.check(path, ranges, force=True)
    return Manifest.from_json(Manifest(checked, "TensorRT", (), (), 0, "").to_json())


def planned(manifest, shapes, values=None):
    try:
        plan = manifest.plan(shapes, values)
    except ShapeError:
        return False, {}
    return plan.is_certain or None, plan.output_shapes


def checked_at(path, sizes):
    try:
        checked = dims64.check(path, sizes, tensorrt="11")  # whose limits only warn
    except ProfileError:
        return False, {}, None
    axes = checked.profiles[0].axes
    return True, {each.name: each.shape_at(axes, "max") for each in checked.outputs}, checked


def refused_by_suggest(path, requests):
    try:
        found = dims64.suggest(path, requests, len(requests))
    except ProfileError:
        return set(range(len(requests)))
    return {row for refusal in found.refused for row in refusal.places.tolist()}


def triton_dims(checked):
    config = dims64.export(checked, "triton", batching=False)
    entries = re.findall(r'output \{\s*name: "(\w+)".*\n.*\n\s*dims: \[(.*)\]\n\}', config)
    return {
        name: [None if n == "-1" else int(n) for n in dims.split(", ")] for name, dims in entries
    }


def require_one_answer(path, ranges, requests, shapes_at, tally):
    analysis, runtime = dims64.analyze(path), Runtime(path.read_bytes())
    manifest, refused = manifest_of(path, ranges), refused_by_suggest(path, requests)
    for row, sizes in enumerate(requests):
        shapes = shapes_at(sizes)
        verdict, real = analysis.accepts(shapes), runtime.output_shapes(shapes)
        plan, planned_shapes = planned(manifest, shapes)
        passes, checked_shapes, checked = checked_at(path, sizes)
        tally[verdict, plan] += 1
        assert plan in (verdict, None), sizes
        assert passes is (row not in refused) is (verdict is not False), sizes
        assert real or not verdict, sizes
        if real and passes:
            exported = triton_dims(checked) if all(real.values()) else {}
            for ours in (analysis.output_shapes(shapes), planned_shapes, checked_shapes, exported):
                assert all(agree(ours[name], real[name]) for name in ours), (sizes, ours, real)


@pytest.mark.slow
def test_on_random_graphs(tmp_path):
    tally, path = Counter(), tmp_path / "model.onnx"
    for seed in range(1500 if FULL else 60):
        graph = RandomGraph(seed, steps=1 + seed % 5)
        names = sorted({a for axes in graph.axes.values() for a in axes if isinstance(a, str)})
        if not graph.outputs or not names:
            continue
        onnx.save(graph.model(), path)
        requests = [
            {
                n: graph.rng.randint(1, 12) if graph.rng.random() < 0.6 else graph.witness[n]
                for n in names
            }
            for _ in range(6)
        ]
        ranges = {name: (1, graph.witness[name], 12) for name in names}
        require_one_answer(path, ranges, requests, graph.input_shapes, tally)
    print(f"\n(accepts, plan): {dict(tally)}")
    assert min(tally[True, True], tally[False, False]) > tally.total() / 10


@pytest.mark.slow
def test_on_random_float32_arithmetic_past_its_exact_range(tmp_path):
    rng, tally = random.Random(0), Counter()
    for _ in range(400 if FULL else 25):
        first, second = (rng.choice(("Mul", "Div", "Add", "Max")) for _ in range(2))
        rounding = rng.choice(("Floor", "Ceil", "Identity"))
        steps = f"a = {first}(f, k) r = {rounding}(a) b = {second}(r, k) g = Identity(b)"
        k = rng.choice((0.707, 0.1, 1.5, 3, 160, 0.5, 7))
        path = save_graph(tmp_path, THROUGH_FLOATS.format(steps=steps, k=k))
        requests = [{"W": rng.randint(1, 2 ** rng.choice((12, 21, 25)))} for _ in range(6)]
        ranges = {"W": (1, 8, 2**25)}
        require_one_answer(path, ranges, requests, lambda at: {"x": (at["W"],)}, tally)
    assert tally[True, True] > tally.total() / 2


def test_a_resize_that_float32_rounds_up(tmp_path):
    path, shapes = save_graph(tmp_path, RESIZED), {"x": (1, 1, 1, 24157)}
    expected = {"y": (1, 1, 1, 17079)}
    assert Runtime(path.read_bytes()).output_shapes(shapes) == expected
    dims64.build(path, {"W": (8, 64, 30_000)}, tmp_path / "a.engine")
    plan = Manifest.load(tmp_path / "a.engine").plan(shapes)
    assert (plan.output_shapes, plan.nbytes["y"], plan.is_certain) == (expected, 4 * 17079, True)
    _, shown, checked = checked_at(path, {"W": 24157})
    assert shown == expected
    assert triton_dims(checked) == {"y": [1, 1, 1, 17079]}


def test_formulas_stay_plain_where_their_assumptions_hold(tmp_path):
    checked = dims64.check(save_graph(tmp_path, RESIZED), {"W": (8, 64, 2048)})
    assert (str(checked.outputs[0].shape[3]), checked.assumptions) == ("(707*W)//1000", ())


def test_a_size_that_float32_cannot_hold(tmp_path):
    path = save_graph(tmp_path, THROUGH_FLOATS.format(steps="g = Identity(f)", k=1))
    manifest = manifest_of(path, {"W": (1, 8, 2**25)})
    assert planned(manifest, {"x": (2**24 + 3,)}) == (True, {"y": (16777220, 0)})


def test_no_formula_is_used_past_its_assumptions(tmp_path):
    text = """g (bool[W] x) => (float[] y) <int32[1] k = {65536}> { s = Shape(x) i = Cast<to=6>(s)
        m = Mul(i, k) q = Div(m, k) l = Cast<to=7>(q) y = ConstantOfShape(l) }"""
    manifest = manifest_of(save_graph(tmp_path, text), {"W": (1, 8, 65539)})
    assert planned(manifest, {"x": (8,)}) == (True, {"y": (8,)})
    assert planned(manifest, {"x": (65539,)}) == (None, {"y": (None,)})
    (output,), axes = manifest.checked.outputs, manifest.checked.profiles[0].axes
    assert (output.shape_at(axes, "max"), output.shape_bound(axes)) == ((None,), (None,))


def test_a_plan_says_when_it_cannot_tell(tmp_path):
    path = save_graph(tmp_path, SQUARE)
    assert dims64.analyze(path).accepts({"x": (17,)}) is False
    assert planned(manifest_of(path, {"T": (4, 16, 64)}), {"x": (17,)})[0] is None
    assert planned(manifest_of(path, {"T": (4, 16, 17)}), {"x": (17,)})[0] is False


@pytest.mark.parametrize("values", [np.array([[2], [3]]), [[2], [3]], [2, 3]])
def test_a_shape_tensor_of_rank_2(tmp_path, values):
    text = """g (int64[2, 1] k) => (float[] y) <int64[1] flat = {2}> {
        s = Reshape(k, flat) y = ConstantOfShape(s) }"""
    path = save_graph(tmp_path, text)
    manifest = manifest_of(path, {"k[0]": (1, 2, 4), "k[1]": (1, 2, 4)})
    assert planned(manifest, {}, {"k": values}) == (True, {"y": (2, 3)})
    assert dims64.analyze(path).output_shapes({}, {"k": values}) == {"y": (2, 3)}


def test_a_forced_max_that_only_tensorrt_refuses():
    network = dims64.create_network()
    shuffle = network.add_shuffle(dims64.add_input(network, "x", "float32", ["T"]))
    shuffle.reshape_dims = (-1, 4)
    network.mark_output(shuffle.get_output(0))
    profiles = [{"T": (4, 8, 16)}, {"T": (20, 24, 33)}]
    manifest = Manifest.from_json(dims64.build(network, profiles, force=True).manifest.to_json())
    assert [each.sizes for each in manifest.checked.refused_sizes] == [{"T": 33}]
    assert [planned(manifest, {"x": (n,)})[0] is False for n in (16, 32, 33)] == [
        False,
        False,
        True,
    ]


def test_axes_named_minus_one_are_not_tied(tmp_path):
    model = parse_graph("g (float[A, 3, A, A] x) => (float[] y) { y = Relu(x) }")
    for dim in model.graph.input[0].type.tensor_type.shape.dim:
        if dim.dim_param:
            dim.dim_param = "-1"
    onnx.save(model, tmp_path / "model.onnx")
    engine = dims64.build(tmp_path / "model.onnx", {"x[0]": 1, "x[2]": (8, 16, 32), "x[3]": 5})
    assert engine.manifest.plan({"x": (1, 3, 9, 5)}).output_shapes == {"y": (1, 3, 9, 5)}
