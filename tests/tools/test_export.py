"""The command, and the two tools that cannot run here: trtexec and ONNX Runtime's providers."""

import json
import os

import pytest
from support import command

import dims64
from dims64 import Dims64Warning, ProfileError, ShapeTypeError, UsageError
from dims64.interop.export import TOOLS, export

RANGES = ["--dim", "N=1:2:4", "--dim", "k=2:4:8"]
IMAGE = "g (float[N, 3, 8, 8] x, float[N, 3, 8, 8] z) => (float[N, 3, 8, 8] y) { y = Add(x, z) }"


def test_trtexec_gets_only_the_inputs_that_need_a_range(mixed):
    assert command.dims64("export", mixed, *RANGES, "--to", "trtexec") == (
        0,
        "--minShapes=x:1x8,k:2 --optShapes=x:2x8,k:4 --maxShapes=x:4x8,k:8\n",
        "",
    )


def test_trtexec_wants_each_group_right_after_its_profile_flag(model_of):
    checked = dims64.check(model_of({"in:0": ["N"]}), [{"N": 1}, {"N": (2, 4, 8)}])
    assert export(checked, "trtexec") == (
        "--profile=0 --minShapes=in:0:1 --optShapes=in:0:1 --maxShapes=in:0:1 "
        "--profile=1 --minShapes=in:0:2 --optShapes=in:0:4 --maxShapes=in:0:8"
    )


def test_a_scalar_shape_tensor_gives_its_value(graph):
    model = graph(
        """g (int64 n) => (int64[?] y) <int64 zero = {0}, int64 one = {1}> {
            y = Range(zero, n, one)
        }"""
    )
    checked = dims64.check(model, {"n": (1, 2, 3)})
    assert export(checked, "trtexec") == "--minShapes=n:1 --optShapes=n:2 --maxShapes=n:3"
    assert json.loads(export(checked, "onnxruntime"))["trt_profile_max_shapes"] == "n:3"


def test_trtexec_lists_formats_by_position(graph):
    checked = dims64.check(graph(IMAGE), {"N": 1}, io_formats={"z": "CHW32"})
    with pytest.warns(Dims64Warning, match="for 10, put each tensor's type first"):
        assert export(checked, "trtexec").endswith(" --inputIOFormats=chw,chw32")
    with pytest.raises(ProfileError, match="no option for the format CHW32 of 'z'"):
        export(checked, "onnxruntime")


@pytest.mark.parametrize(
    ("tool", "out"), [("trtexec", "\n"), ("polygraphy", "\n"), ("onnxruntime", "{}\n")]
)
def test_a_static_model_needs_nothing(model_of, tool, out):
    result = command.dims64("export", model_of({"a,b:'": [1, 3]}), "--to", tool)
    assert (result.status, result.out) == (0, out)
    assert ("no flags are needed" in result.err) == (out == "\n")


def test_onnxruntime_repeats_names_for_another_profile(mixed):
    checked = dims64.check(mixed, [{"N": 1, "k": 2}, {"N": (2, 3, 4), "k": 8}])
    assert json.loads(export(checked, "onnxruntime-rtx")) == {
        "nv_profile_min_shapes": "x:1x8,k:2,x:2x8,k:8",
        "nv_profile_opt_shapes": "x:1x8,k:2,x:3x8,k:8",
        "nv_profile_max_shapes": "x:1x8,k:2,x:4x8,k:8",
        "nv_multi_profile_enable": "1",
    }
    with pytest.warns(Dims64Warning, match="no option to choose one"):
        options = json.loads(export(checked, "onnxruntime"))
    assert options["trt_profile_max_shapes"] == "x:1x8,k:2,x:4x8,k:8"


@pytest.mark.parametrize(
    ("tool", "name", "reason"),
    [
        ("onnxruntime", "in:0", "splits at ':'"),
        ("onnxruntime", "a,b", "splits at ','"),
        ("trtexec", "a,b", "splits at ','"),
        ("trtexec", "it's", 'splits at "\'"'),
        ("polygraphy", "a{0}", "braces"),
        ("polygraphy", "a\nb", "line break"),
        ("triton", "a\0b", "NUL"),
    ],
)
def test_a_name_that_the_tool_cannot_spell(model_of, tool, name, reason):
    result = command.dims64("export", model_of({name: ["N"]}), "--dim", "N=1", "--to", tool)
    assert (result.status, result.out) == (1, "")
    assert repr(name) in result.err
    assert reason in result.err


@pytest.mark.parametrize("tool", ["trtexec", "onnxruntime"])
def test_a_value_past_32_bits(mixed, tool):
    with pytest.raises(
        ProfileError, match="32-bit numbers, but input 'k' has the value 2147483648"
    ):
        export(dims64.check(mixed, {"N": 1, "k": (1, 2, 2**31)}), tool)


def test_bad_ranges_are_not_exported(mixed):
    result = command.dims64("export", mixed, "--dim", "N=4:2:8", "--dim", "k=2", "--to", "trtexec")
    assert (result.status, result.out) == (1, "")
    assert "min <= opt <= max" in result.err


def test_an_engine_exports_as_its_model_did(graph, tmp_path):
    model, path = graph(IMAGE), tmp_path / "model.engine"
    engine = dims64.build(model, {"N": (1, 2, 4)}, path)
    for tool in TOOLS.keys() - {"c"}:  # an engine's header also has its checksum
        expected = command.dims64("export", model, "--dim", "N=1:2:4", "--to", tool)
        assert expected == (0, export(engine.checked, tool) + "\n", "")
        assert command.dims64("export", path, "--to", tool)[:2] == expected[:2]
    result = command.dims64("export", path, "--dim", "N=1", "--to", "triton")
    assert result.status == 2
    assert "its ranges and formats are settled" in result.err


def test_names_are_written_as_utf8_whatever_the_terminal(model_of):
    result = command.python(
        "from dims64.cli import main; main()",
        *("export", model_of({"图": ["N"]}), "--dim", "N=1", "--to", "trtexec"),
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        encoding="utf-8",
    )
    assert result.out.startswith("'--minShapes=图:1' ")


def test_wrong_arguments(model_of):
    checked = dims64.check(model_of({"x": [1]}))
    with pytest.raises(UsageError, match="did you mean 'triton'"):
        export(checked, "tritonserver")
    with pytest.raises(UsageError, match="only Triton"):
        export(checked, "trtexec", batching=False)
    with pytest.raises(ShapeTypeError, match="give what `check` or `build` returns"):
        export("model.onnx", "triton")
