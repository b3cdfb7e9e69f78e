import pytest
import tensorrt_rtx as trt
from support.versions import RTX_VERSION

from dims64 import ShapeError, ShapeTypeError
from dims64.core.element_types import element_type
from dims64.layout import FORMATS, check_format, tensor_format
from dims64.trt.network import create_builder


def test_the_table_has_tensorrts_names_and_values():
    members = trt.TensorFormat.__members__
    assert {format.name: format.code for format in FORMATS} == {n: int(members[n]) for n in members}


@pytest.mark.parametrize("spelling", ["chw32", "CHW32", "kCHW32", " chw32", trt.TensorFormat.CHW32])
def test_spellings(spelling):
    assert tensor_format(spelling).name == "CHW32"


def test_refusals_say_what_would_do():
    with pytest.raises(ShapeError, match="no format 'chw31'; did you mean 'CHW32'"):
        tensor_format("chw31")
    with pytest.raises(ShapeTypeError, match="not a format"):
        tensor_format(5)
    with pytest.raises(ShapeError, match=r"input 'x' is int64.*holds only.*that fit: 'LINEAR'$"):
        check_format("hwc8", "int64", 4, "input 'x'")
    with pytest.raises(ShapeError, match="needs rank 3 or more"):
        check_format("chw32", "float32", 2)


def rtx_builds(format, dtype, rank):
    builder = create_builder(trt)
    network, config = builder.create_network(0), builder.create_builder_config()
    tensor = network.add_input("x", dtype, (3,) * rank)
    tensor.allowed_formats = 1 << format.code
    network.mark_output(network.add_identity(tensor).get_output(0))
    config.num_compute_capabilities = 1
    config.set_compute_capability(trt.ComputeCapability.SM120, 0)
    return builder.build_serialized_network(network, config) is not None


def is_accepted(format, dtype, rank):
    try:
        return check_format(format, dtype, rank, rtx=True) is format
    except ShapeError:
        return False


@pytest.mark.parametrize("format", FORMATS, ids=str)
@pytest.mark.slow
def test_the_check_agrees_with_real_builds(format):
    least = len(format.axes)
    for dtype in trt.DataType.__members__.values():
        for rank in {max(least - 1, 0), least + 1}:
            expected = rtx_builds(format, dtype, rank)
            if expected or RTX_VERSION >= (1, 7):  # older builders fail inside on some good formats
                assert is_accepted(format, dtype, rank) == expected, (element_type(dtype), rank)
