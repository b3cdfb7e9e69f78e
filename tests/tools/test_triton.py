import warnings
from dataclasses import replace

import pytest
from google.protobuf import text_format
from support import command, models
from tritonclient.grpc import model_config_pb2 as schema

import dims64
from dims64 import Dims64Warning, ProfileError
from dims64.interop.export import export


def parsed(text):
    return text_format.Parse(text, schema.ModelConfig())


def config(model, profiles=None, **options):
    return parsed(export(dims64.check(model, profiles, **options), "triton"))


def dims(config):
    return [list(tensor.dims) for tensor in (*config.input, *config.output)]


@pytest.mark.network
def test_minilm():
    ranges = ["--dim", "batch_size=1:8:32", "--dim", "sequence_length=1:128:512"]
    words = ["export", models.minilm(), *ranges, "--to", "triton"]
    batched = parsed(command.dims64(*words).out)
    assert (batched.platform, batched.max_batch_size) == ("tensorrt_plan", 32)
    assert dims(batched) == [[-1], [-1], [-1], [-1, 384]]
    assert batched.input[0].data_type == schema.TYPE_INT64
    assert batched.output[0].data_type == schema.TYPE_FP32
    whole = parsed(command.dims64(*words, "--no-batching").out)
    assert (whole.max_batch_size, dims(whole)[-1]) == (0, [-1, -1, 384])


@pytest.mark.parametrize(
    ("inputs", "node", "expected", "reason"),
    [
        ("float[3, N, 2048] x", "Relu(x)", [[3, -1, 2048]] * 2, "axis 0 of 'x' is fixed"),
        ("float[N, 4] x, float[4] b", "Add(x, b)", [[-1, 4], [4], [-1, 4]], "'b' is fixed"),
        ("float[N, 4] x", "Transpose(x)", [[-1, 4], [4, -1]], "axis 0 of 'y' is fixed"),
        ("float[N, 4] x", "Concat<axis=0>(x, x)", [[-1, 4]] * 2, "'y' is not axis 0 of 'x'"),
        ("float[N, N] x", "Relu(x)", [[-1, -1]] * 2, "another axis of 'x' depends on axis 0"),
        ("float[N, 4] x", "Gemm<transB=1>(x, x)", [[-1, 4], [-1, -1]], "another axis of 'y'"),
    ],
)
def test_axis_0_is_not_always_a_batch(graph, inputs, node, expected, reason):
    model = graph(f"g ({inputs}) => (float[] y) {{ y = {node} }}")
    text = export(dims64.check(model, {"N": (1, 2, 8)}), "triton")
    assert (parsed(text).max_batch_size, dims(parsed(text))) == (0, expected)
    assert reason in text


def test_a_static_model(model_of):
    static = config(model_of({"x": [3, 1152, 2048]}))
    assert (static.max_batch_size, dims(static)) == (0, [[3, 1152, 2048]] * 2)


def test_an_empty_axis_is_left_open(model_of):
    empty = config(model_of({"x": ["N", 4]}), {"N": 0})
    assert (empty.max_batch_size, dims(empty)) == (0, [[-1, 4]] * 2)


def test_a_tensor_with_only_a_batch_axis_is_reshaped(model_of):
    (x,) = config(model_of({"x": ["N"]}), {"N": (1, 2, 8)}).input
    assert (x.dims, x.HasField("reshape"), x.reshape.shape) == ([1], True, [])


def test_an_axis_with_one_size_is_written_out(model_of):
    model = model_of({"x": ["N", "H", "W"]})
    profiles = [{"N": 1, "H": 32, "W": width} for width in (32, 64)]
    assert dims(config(model, profiles)) == [[32, -1]] * 2


def test_every_profile_is_loaded(model_of):
    model = model_of({"x": ["N", "S"]})
    several = config(model, [{"N": 1, "S": (1, 8, 16)}, {"N": (2, 8, 32), "S": (1, 64, 512)}])
    assert (several.max_batch_size, several.instance_group[0].profile) == (32, ["0", "1"])


def test_a_batch_that_no_profile_takes_is_pointed_out(model_of):
    profiles = [{"N": (1, 8, 64), "S": (1, 8, 16)}, {"N": (1, 2, 4), "S": (1, 64, 512)}]
    with pytest.warns(Dims64Warning, match="no profile takes 5; lower max_batch_size to 4"):
        assert config(model_of({"x": ["N", "S"]}), profiles).max_batch_size == 64


def test_a_shape_tensor(graph):
    model = graph("g (float[N, 1] x, int64[2] to) => (float[] y) { y = Expand(x, to) }")
    expanded = config(model, {"N": (1, 2, 4), "to[0]": 1, "to[1]": (1, 2, 3)})
    assert expanded.max_batch_size == 0
    assert [(x.dims, x.is_shape_tensor) for x in expanded.input] == [([-1, 1], False), ([2], True)]


@pytest.mark.filterwarnings("ignore::dims64.Dims64Warning")
def test_an_unknown_rank_is_left_to_triton(graph):
    model = graph("g (float[N, 4] x) => (float[] y) { y = Squeeze(x) }")
    with pytest.warns(Dims64Warning, match="not checked against part of the graph"):
        assert dims(config(model, {"N": (1, 2, 4)}, tensorrt="11")) == [[-1, 4], []]


def test_formats(model_of):
    model, formats = model_of({"x": ["N", 3, 8, 8]}), {"x": "CHW32"}
    checked = dims64.check(model, {"N": (1, 2, 4)}, io_formats=formats)
    assert parsed(export(checked, "triton")).input[0].is_non_linear_format_io
    with pytest.raises(ProfileError, match="only with 3 axes beside a batch, but 'x' has 4"):
        export(checked, "triton", batching=False)


def test_a_scalar_is_refused(mixed):
    with pytest.raises(ProfileError, match=r"'gain' is a scalar.*shape \[1\]"):
        config(mixed, {"N": 1, "k": 1})


def test_types(graph):
    def typed(name):
        return config(graph(f"g ({name}[2] x) => ({name}[2] y) {{ y = Identity(x) }}"))

    assert typed("double").input[0].data_type == schema.TYPE_FP32  # as the engine has it
    assert typed("bfloat16").input[0].data_type == schema.TYPE_BF16
    with pytest.raises(ProfileError, match="'x' is float8_e4m3fn, but Triton"):
        typed("float8e4m3fn")


@pytest.mark.parametrize(("format", "shape"), [("HWC", ["N", 3, 8, 8]), ("DHWC", [3, 4, 8, 8])])
def test_a_format_with_no_vectorized_axis_is_refused(model_of, format, shape):
    checked = dims64.check(
        model_of({"x": shape}), {"N": 2} if "N" in shape else {}, io_formats={"x": format}
    )
    with pytest.raises(ProfileError, match=format):
        export(checked, "triton")


def test_an_engine_of_tensorrt_rtx_gets_a_warning(model_of, tmp_path):
    engine = dims64.build(model_of({"x": ["N", 4]}), {"N": (1, 2, 8)}, tmp_path / "e")
    for source in (engine, engine.manifest):
        with pytest.warns(Dims64Warning, match="TensorRT-RTX"):
            text = export(source, "triton")
    result = command.dims64("export", tmp_path / "e", "--to", "triton", "--no-batching")
    assert (result.status, "TensorRT-RTX" in result.err) == (0, True)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert export(replace(engine.manifest, tensorrt="TensorRT 10.3.0"), "triton") == text
