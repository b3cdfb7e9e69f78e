"""The runner's decisions, which need no GPU, and its runs, which need one that TensorRT targets."""

from importlib.util import find_spec

import ml_dtypes
import numpy as np
import pytest
from support import stand_in
from support.command import dims64
from support.graphs import SLICED, save_graph

from dims64 import GpuError, ModelError, ShapeError, build
from dims64.core.array_files import read_array, write_arrays
from dims64.cuda import Runner
from dims64.cuda.feeds import largest_shape, read_feeds

pytestmark = pytest.mark.skipif(
    not any(map(find_spec, ("tensorrt", "tensorrt_rtx"))), reason="TensorRT is not installed"
)

IMAGE = "g (float[1, 13, H, 4] x) => (float[] y) { y = Relu(x) }"


@pytest.fixture
def sliced(tmp_path):
    model = save_graph(tmp_path, SLICED)
    return build(model, [{"k": (1, 2, 7)}, {"k": 3}], tmp_path / "e").manifest


@pytest.fixture
def engine_of(gpu, tmp_path):
    if stand_in.IS_USED:
        pytest.skip("TensorRT's runtime needs the real driver")

    def built(model, *arguments, **options):
        manifest = build(model, *arguments, output=tmp_path / "e", **options).manifest
        capability = gpu.Context.get_device().compute_capability()
        if "RTX" in manifest.tensorrt and capability[0] in (9, 10):
            pytest.skip(f"TensorRT-RTX does not target compute capability {capability}")
        return tmp_path / "e"

    return built


def test_a_request_is_planned_from_its_arrays(sliced):
    _, plan = read_feeds(sliced, {"x": np.zeros(9, ">f4"), "k": [3]})
    assert (plan.profile, plan.output_shapes) == (1, {"y": (3,)})
    assert [largest_shape(sliced, each) for each in sliced.checked.buffers] == [(9,), (1,), (7,)]


def test_all_that_is_wrong_with_a_request_is_said_at_once(sliced):
    with pytest.raises(ShapeError) as caught:
        read_feeds(sliced, {"x": np.zeros(9), "K": [3]})
    unknown, missing, mistyped = str(caught.value).splitlines()
    assert "did you mean 'k'" in unknown
    assert "lacks 'k'" in missing
    assert "is float64, but the engine takes float32" in mistyped


def test_bfloat16_comes_through_a_npy_file(tmp_path):
    model = save_graph(tmp_path, "g (bfloat16[2] x) => (bfloat16[2] y) { y = Neg(x) }")
    np.save(tmp_path / "x.npy", np.array([1.5, 3], ml_dtypes.bfloat16))
    arrays, _ = read_feeds(build(model).manifest, {"x": read_array(tmp_path / "x.npy")})
    assert arrays["x"].astype(float).tolist() == [1.5, 3]


def test_arrays_round_trip_through_files(tmp_path):
    arrays = {"file": np.arange(6).reshape(2, 3).T, "a/b:0": np.float32(2)[...], "e": np.zeros(0)}
    write_arrays(tmp_path / "out.npz", arrays)
    with np.load(tmp_path / "out.npz") as stored:
        for name, array in arrays.items():
            np.save(tmp_path / "one.npy", stored[name])
            np.testing.assert_array_equal(read_array(tmp_path / "one.npy"), array, strict=True)


@pytest.mark.gpu
@pytest.mark.network
def test_minilm_matches_onnx_runtime(engine_of):
    import onnxruntime
    from support import models

    profiles = [
        {"batch_size": 1, "sequence_length": (1, 8, 16)},
        {"batch_size": (1, 4, 8), "sequence_length": (1, 64, 128)},
    ]
    session = onnxruntime.InferenceSession(models.minilm(), providers=["CPUExecutionProvider"])
    with Runner(engine_of(models.minilm(), profiles)) as runner:
        for shape in [(1, 7), (8, 128), (1, 9), (3, 20)]:
            ids = np.random.default_rng(0).integers(1000, 9000, shape)
            inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
            ours, (theirs,) = runner.run(inputs)["last_hidden_state"], session.run(None, inputs)
            np.testing.assert_allclose(ours, theirs, atol=0.02, strict=True)  # TF32 is allowed
    with pytest.raises(GpuError, match="closed"):
        runner.run(inputs)


@pytest.mark.gpu
def test_a_shape_tensor_decides_the_output(engine_of, tmp_path):
    x = np.arange(9, dtype=np.float32)
    with Runner(engine_of(save_graph(tmp_path, SLICED), {"k": (1, 2, 7)})) as runner:
        for count in (7, 1):
            assert runner.run({"x": x, "k": [count]})["y"].tolist() == x[:count].tolist()


@pytest.mark.gpu
def test_an_output_that_depends_on_data(engine_of, tmp_path):
    model = save_graph(tmp_path, "g (float[99, 50] x) => (int64[] y) { y = NonZero(x) }")
    try:
        engine = engine_of(model)
    except ModelError as error:
        pytest.skip(f"this TensorRT cannot build NonZero: {error}")
    with Runner(engine) as runner:
        for share in (0.01, 0.9, 0):
            x = (np.random.default_rng(0).random((99, 50)) < share).astype(np.float32)
            np.testing.assert_array_equal(runner.run({"x": x})["y"], np.nonzero(x))


@pytest.mark.gpu
def test_the_command_with_padded_formats(engine_of, tmp_path):
    formats = {"x": "CHW32", "y": "CHW32"}
    engine = engine_of(save_graph(tmp_path, IMAGE), {"H": (1, 2, 8)}, io_formats=formats)
    x = np.random.default_rng(0).standard_normal((1, 13, 5, 4), np.float32)
    np.save(tmp_path / "x.npy", x)
    result = dims64("run", engine, "--input", f"x={tmp_path}/x.npy", "-o", tmp_path / "y.npz")
    assert result.status == 0, result.err
    np.testing.assert_array_equal(np.load(tmp_path / "y.npz")["y"], np.maximum(x, 0))
