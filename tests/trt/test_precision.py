import pickle

import numpy as np
import pytest
import tensorrt_rtx
from support.command import dims64 as command
from support.graphs import RELU, parse_graph, save_graph

import dims64
from dims64 import Dims64Warning, Manifest, UsageError, build
from dims64.model.precisions import lower_precisions
from dims64.model.source import load_model
from dims64.trt.precision import choose_precision, read_precision

TEN = ("fp16", "bf16", "fp8", "int8", "int4")
STRONG = ("strongly-typed",)
RANGES = {"N": (1, 2, 8)}


@pytest.mark.parametrize(
    ("asked", "in_model", "configured", "chosen"),
    [
        ([], [], False, ("fp32",)),
        ([], ["fp16"], False, STRONG),
        ([], ["bf16"], False, STRONG),
        ([], ["int8"], False, STRONG),
        (["fp16"], [], False, ("fp32", "fp16")),
        (["fp16"], ["int8"], False, ("fp32", "fp16", "int8")),
        (["fp16"], ["fp4"], False, ("fp32", "fp16")),
        (["fp32"], ["fp16"], False, ("fp32",)),
        (["fp32"], ["fp16", "int8"], False, ("fp32", "int8")),
        ([], ["fp8", "int8"], True, STRONG),
        (STRONG, [], False, STRONG),
        ([], [], True, ("fp32",)),
        ([], ["fp16"], True, ("fp32", "fp16")),
        (STRONG, ["fp16"], True, STRONG),
    ],
)
def test_the_choice(asked, in_model, configured, chosen):
    assert choose_precision(asked, in_model, TEN, configured) == chosen
    assert choose_precision(asked, in_model, (), configured) == STRONG


@pytest.mark.parametrize(("asked", "in_model"), [("int8", ["fp8"]), ("fp16", ["fp8", "int8"])])
def test_fp8_and_int8_are_never_both_set(asked, in_model):
    with pytest.raises(UsageError):
        choose_precision([asked], in_model, TEN, False)


def test_the_types_in_a_network():
    network = dims64.create_network(strongly_typed=True)
    x = dims64.add_input(network, "x", "float32", [4])
    scale, types = dims64.add_constant(network, np.float32(0.5)), tensorrt_rtx.DataType
    quantized = network.add_quantize(x, scale, types.INT8).get_output(0)
    restored = network.add_dequantize(quantized, scale, types.FLOAT).get_output(0)
    half = network.add_cast(restored, types.HALF).get_output(0)
    network.mark_output(network.add_cast(half, types.FLOAT).get_output(0))
    assert lower_precisions(load_model(network).proto) == {"fp16", "int8"}


def test_names_are_read_as_trtexec_reads_its_flags():
    assert read_precision(["INT8", " fp16", "fp16"]) == ("fp16", "int8")
    with pytest.warns(Dims64Warning, match="fp16"):
        assert read_precision(["fp16", "strongly_typed"]) == STRONG
    for wrong in (["fp8", "int8"], ["half"], [16]):
        with pytest.raises(UsageError):
            read_precision(wrong)


BRANCH = "b () => (float[] r) { h = Cast<to = 10>(x) r = Cast<to = 1>(h) }"


@pytest.mark.parametrize(
    ("constants", "body", "found"),
    [
        ("int8 z = {0}", "y = Relu(x)", set()),
        ("float16 z = {0}", "y = Relu(x)", {"fp16"}),
        ("", "h = Cast<to = 16>(x) y = Cast<to = 1>(h)", {"bf16"}),
        ("", f"y = If<then_branch = {BRANCH}, else_branch = {BRANCH}>(s)", {"fp16"}),
        ("", "q = QuantizeLinear(x, s) y = DequantizeLinear(q, s)", {"int8"}),
        ("float8e4m3fn z = {0}", "y = QuantizeLinear(x, s, z)", {"fp8"}),
        ("", "y = QuantizeLinear<output_dtype = 22>(x, s)", {"int4"}),
        ("int4 w = {0}, int8 z = {0}", "y = QuantizeLinear(x, s, z)", {"int4", "int8"}),
        ("", "y = trt.TRT_FP8QuantizeLinear(x, s)", {"fp8"}),
    ],
)
def test_the_types_in_a_model(constants, body, found):
    text = f"g (float[4] x, float s) => (float[] y) <{constants}> {{ {body} }}"
    assert lower_precisions(parse_graph(text, 21)) == found


@pytest.mark.parametrize(
    ("flag", "tool"),
    [("fp16", "autocast"), ("bf16", "autocast"), ("fp8", "quantization"), ("int8", "quantization")],
)
def test_rtx_refuses_a_flag_with_a_command_that_converts(flag, tool, tmp_path):
    model = save_graph(tmp_path, RELU)
    result = command("build", model, "--dim", "N=1", "-o", tmp_path / "e", f"--{flag}")
    assert (result.status, list(tmp_path.iterdir())) == (2, [model])
    for word in (f"python -m modelopt.onnx.{tool}", str(model), f"model.{flag}.onnx"):
        assert word in result.err.splitlines()[-1]


def test_a_flag_for_the_model_s_own_type_only_warns(tmp_path):
    model = save_graph(tmp_path, RELU.replace("float", "float16"))
    with pytest.warns(Dims64Warning, match="fp16"):
        assert build(model, RANGES, precision="fp16").manifest.precision == STRONG


def test_a_strongly_typed_network_takes_no_flag():
    network = dims64.create_network()
    x = dims64.add_input(network, "x", "float32", [4])
    network.mark_output(network.add_identity(x).get_output(0))
    with pytest.raises(UsageError, match="fp16"):
        build(network, precision="fp16")
    assert build(network, precision="strongly-typed").manifest.precision == STRONG


@pytest.mark.parametrize("flags", [[], ["--strongly-typed"], ["--stronglyTyped"]])
def test_the_manifest_records_it(flags, tmp_path):
    words = ["build", save_graph(tmp_path, RELU), "--dim", "N=1", "-o", tmp_path / "e", "--json"]
    assert command(*words, *flags).json["engine"]["precision"] == list(STRONG)
    manifest = Manifest.load(tmp_path / "e")
    assert manifest.precision == pickle.loads(pickle.dumps(manifest)).precision == STRONG
    document = manifest.to_json()
    del document["engine"]["precision"]
    assert Manifest.from_json(document).precision == ()
