"""Operators that change how numbers are stored."""

from dims64.analysis.node import Node, Output, replaced, rule
from dims64.analysis.tensor import Shape, UnsupportedError
from dims64.model.schema import TensorProto
from dims64.symbolic.arithmetic import Extent, ceil_div, plain

_MAX_GROUP = 63


@rule(
    """QuantizeLinear DequantizeLinear com.microsoft::QuantizeLinear com.microsoft::DequantizeLinear
    TRT_FP8QuantizeLinear TRT_FP8DequantizeLinear TRT_INT4QuantizeLinear TRT_INT4DequantizeLinear
    TRT_MXFP8QuantizeLinear TRT_MXFP8DequantizeLinear""",
    "gives {0} the scales {1}",
)
def quantize(node: Node) -> Shape:
    shape, scales = node.shape(0), node.shape(1)
    if block := node.integer("block_size", 0):
        axis = node.axis(len(shape), 1)
        blocks = [(n + block - 1) // block if i == axis else n for i, n in enumerate(shape)]
        node.same_shape(tuple(map(plain, blocks)), scales)
    elif len(scales) == 1 and scales != (1,):
        node.same(shape[node.axis(len(shape), 1)], scales[0])
    return shape


@rule("DynamicQuantizeLinear")
def dynamic_quantize(node: Node) -> list[Output]:
    return [node.shape(), (), ()]


@rule("Pack")
def pack(node: Node) -> Shape:
    shape = node.shape()
    axis = node.axis(len(shape), -1)
    word = 32 if node.integer("output_type", 0) == TensorProto.UINT32 else 8
    return replaced(shape, axis, ceil_div(_packed_bits(node, shape[axis]), word))


@rule("Unpack")
def unpack(node: Node) -> Shape:
    shape, (codes,) = node.shape(), node.extents(1)
    node.at_most(0, codes)
    node.mark_unsupported("the number of words that it needs is not checked")
    return replaced(shape, node.axis(len(shape), -1), codes)


def _packed_bits(node: Node, codes: Extent) -> Extent:
    if bits := node.integer("bits", 0):
        return codes * bits
    if not 0 < (group := node.integer("group_size")) <= _MAX_GROUP:
        raise UnsupportedError(f"its groups have {group} codes")
    return ceil_div(codes, group) * int(node.integer("radix") ** group - 1).bit_length()
