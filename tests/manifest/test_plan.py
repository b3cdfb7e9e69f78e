import json
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.graphs import CACHED, CHUNKED, RELU, SLICED, save_graph, save_unet
from support.oracles import Runtime

from dims64 import Dims64, Dims64Warning, ShapeError, ShapeTypeError, build

IMAGE = "g (float[1, C, H, W] x) => (float[] y) { y = Relu(x) }"


def manifest_of(folder, text, profiles, **options):
    return build(save_graph(folder, text), profiles, **options).manifest


@pytest.fixture(scope="module")
def relu(tmp_path_factory):
    profiles = [{"N": (1, 2, 8)}, {"N": (4, 10, 100_000)}]
    return manifest_of(tmp_path_factory.mktemp("relu"), RELU, profiles)


@pytest.mark.parametrize("kind", [tuple, list, Dims64, np.array])
def test_shapes_and_sizes(relu, kind):
    plan = relu.plan({"x": kind((3, 4))})
    assert (plan.profile, plan.axes, plan.input_shapes) == (0, {"N": 3}, {"x": (3, 4)})
    assert (plan.output_shapes, plan.nbytes) == ({"y": (3, 4)}, {"x": 48, "y": 48})


def test_the_profile_with_the_nearest_opt_is_picked(relu):
    assert [relu.plan({"x": (n, 4)}).profile for n in (1, 5, 6, 7, 9)] == [0, 0, 0, 1, 1]


def test_each_axis_out_of_range_is_named(tmp_path):
    manifest = manifest_of(tmp_path, IMAGE, {"C": 3, "H": 800, "W": 800})
    with pytest.raises(ShapeError) as caught:
        manifest.plan({"x": (1, 3, 576, 768)})
    assert str(caught.value).splitlines()[1:] == [
        "  axis 2 (H) of input 'x' is 576, but must be 800",
        "  axis 3 (W) of input 'x' is 768, but must be 800",
    ]


@pytest.mark.parametrize(
    ("shapes", "error", "words"),
    [
        ({"X": (1, 4)}, ShapeError, "did you mean 'x'"),
        ({}, ShapeError, "lacks the shape of 'x'"),
        ({"x": (1,)}, ShapeError, "must have rank 2"),
        ({"x": (1, 5)}, ShapeError, "axis 1 of input 'x' is 5, but must be 4"),
        ({"x": (-1, 4)}, ShapeError, "axis 0 of input 'x' is -1"),
        ({"x": (1.5, 4)}, ShapeTypeError, "axis 0 of input 'x' is 1.5"),
        ({"x": 4}, ShapeTypeError, "give a sequence"),
        ({"x": np.zeros((2, 4))}, ShapeTypeError, "axis 0 of input 'x' is array"),
        ({"x": iter((77, 4))}, ShapeTypeError, "is an iterator"),
        ([(1, 4)], ShapeTypeError, "give a mapping"),
    ],
)
def test_bad_requests(relu, shapes, error, words):
    with pytest.raises(error, match=words):
        relu.plan(shapes)


def test_verdicts_and_shapes_agree_with_onnx_runtime(tmp_path):
    model = save_unet(tmp_path)
    with pytest.warns(Dims64Warning):
        manifest = build(model, {"H": (32, 64, 128), "W": 32}).manifest
    runtime = Runtime(model.read_bytes())
    for height in range(32, 129):
        shapes = {"x": (1, 1, height, 32)}
        if real := runtime.output_shapes(shapes):
            assert manifest.plan(shapes).output_shapes == real
        else:
            with pytest.raises(ShapeError, match=f"H must be a multiple of 32, but it is {height}"):
                manifest.plan(shapes)


@pytest.mark.filterwarnings("ignore::dims64.Dims64Warning")
def test_rules_between_axes(tmp_path):
    ranges = {"past": (1, 8, 64), "sequence": (1, 1, 4), "total": (2, 9, 68)}
    manifest = manifest_of(tmp_path, CACHED, ranges)
    shapes = {"old": (2, 5), "new": (2, 2)}
    assert manifest.plan(shapes | {"mask": (2, 7)}).output_shapes == {"y": (4, 7)}
    with pytest.raises(ShapeError, match=r"total must equal past \+ sequence, but past is 5"):
        manifest.plan(shapes | {"mask": (2, 8)})


def test_axes_of_one_name_must_be_equal(tmp_path):
    text = "g (float[N] a, float[N] b) => (float[] y) { y = Add(a, b) }"
    manifest = manifest_of(tmp_path, text, {"N": (1, 2, 8)})
    assert manifest.plan({"a": (3,)}).input_shapes["b"] == (3,)
    with pytest.raises(ShapeError, match="axis 0 of input 'b' is 4, but N is 3"):
        manifest.plan({"a": (3,), "b": (4,)})


def test_shape_tensors(tmp_path):
    manifest = manifest_of(tmp_path, SLICED, {"k": (1, 2, 5)})
    for values in (4, [4], np.array([4])):
        assert manifest.plan({"x": (9,), "k": (1,)}, {"k": values}).nbytes["y"] == 16
    for values, words in [
        (None, "lacks the `values` of 'k'"),
        ({"k": 6}, "value 0 of input 'k' is 6, but must be 1 to 5"),
        ({"k": [1, 2]}, r"holds 1 value\(s\), not 2"),
        ({"x": 1}, "no shape tensor"),
    ]:
        with pytest.raises(ShapeError, match=words):
            manifest.plan({}, values)


def test_a_padding_format_is_counted(tmp_path):
    text = IMAGE.replace("C, H, W", "13, H, 1")
    manifest = manifest_of(tmp_path, text, {"H": (1, 2, 4)}, io_formats={"x": "CHW32"})
    assert manifest.plan({"x": (1, 13, 2, 1)}).nbytes == {"x": 256, "y": 104}


@pytest.mark.filterwarnings("ignore::dims64.Dims64Warning")
def test_a_forced_build_still_refuses_what_cannot_run(tmp_path):
    manifest = manifest_of(tmp_path, CHUNKED, {"T": (32, 64, 321)}, force=True)
    with pytest.raises(ShapeError, match="multiple of 32"):
        manifest.plan({"x": (1, 321)})


@pytest.mark.slow
def test_memory_is_bounded(relu):
    def held_after(sizes):
        for size in sizes:
            relu.plan({"x": (size, 4)})
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        full, later = held_after(range(1000, 11_000)), held_after(range(11_000, 31_000))
    finally:
        tracemalloc.stop()
    assert later < 1.1 * full < 8 * 2**20


@pytest.mark.slow
def test_threads_and_processes_share_a_manifest(relu):
    with ThreadPoolExecutor(4) as pool:
        plans = list(pool.map(lambda n: relu.plan({"x": (n, 4)}), range(1, 9000)))
    assert [plan.nbytes["y"] for plan in plans] == [16 * n for n in range(1, 9000)]
    assert pickle.loads(pickle.dumps((relu, plans[0]))) == (relu, plans[0])
    assert json.loads(json.dumps(plans[0]._asdict()))["output_shapes"] == {"y": [1, 4]}
    with pytest.raises(TypeError):
        plans[0].nbytes["y"] = 0
