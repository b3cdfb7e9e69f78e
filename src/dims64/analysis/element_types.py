"""The element type of each operator's outputs.

An output has the type of the node's first input, unless `OUTPUT_TYPES` says otherwise.
"""

from collections.abc import Callable
from typing import TypeAlias

from dims64.analysis.node import Node
from dims64.analysis.tensor import UNBOUNDED, TensorFact
from dims64.core.element_types import BY_ONNX_CODE, ElementType, element_type
from dims64.symbolic import TDim

BOOL, UINT8, INT32, INT64, FLOAT32, STRING = map(
    element_type, ("bool", "uint8", "int32", "int64", "float32", "string")
)
_FLOAT4, _FLOAT8, _E8M0, _INT4 = map(element_type, ("fp4", "fp8", "e8m0", "int4"))

_Source: TypeAlias = int | ElementType | Callable[[Node], ElementType | None] | None
"""An input's index, a fixed type, a function of the node, or None where the type is not known."""


def _resolve(source: _Source, node: Node) -> ElementType | None:
    if isinstance(source, int):
        tensor = node.inputs[source] if source < len(node.inputs) else None
        return None if tensor is None else tensor.dtype
    return source(node) if callable(source) else source


def _attribute(name: str, default: _Source = None) -> _Source:
    def read(node: Node) -> ElementType | None:
        attribute = node.attribute(name)
        return (
            BY_ONNX_CODE.get(attribute.i) if attribute and attribute.i else _resolve(default, node)
        )

    return read


def _optional_input(index: int, default: _Source) -> _Source:
    return lambda node: _resolve(index if node.has(index) else default, node)


def _fill_value(node: Node) -> ElementType | None:
    value = node.attribute("value")
    return BY_ONNX_CODE.get(value.t.data_type) if value else FLOAT32


def _label(node: Node) -> ElementType | None:
    if values := node.attribute("values_tensor"):
        return BY_ONNX_CODE.get(values.t.data_type)
    lists = {"values_int64s": INT64, "values_floats": FLOAT32, "values_strings": STRING}
    return next((kind for name, kind in lists.items() if node.attribute(name)), None)


_TABLE: dict[str, tuple[_Source, ...]] = {
    """And Equal Greater GreaterOrEqual IsInf IsNaN Less LessOrEqual Not OptionalHasElement Or
    RegexFullMatch Xor""": (BOOL,),
    "ArgMax ArgMin NonMaxSuppression NonZero SequenceLength Shape Size": (INT64,),
    "MaxPool StringSplit TopK TRT_MaxPool TRT_TopK_Min Unique": (0, INT64),
    "ConvInteger MatMulInteger": (INT32,),
    """TfIdfVectorizer com.microsoft::DynamicQuantizeMatMul
    com.microsoft::MatMulIntegerToFloat""": (FLOAT32,),
    "ImageDecoder": (UINT8,),
    "Dropout": (0, BOOL),
    "CastLike SequenceInsert Where com.microsoft::QLinearConcat com.microsoft::QLinearWhere": (1,),
    "OneHot com.microsoft::GatherBlockQuantized": (2,),
    "com.microsoft::QGemm": (_optional_input(8, FLOAT32),),
    "QLinearConv QLinearMatMul": (7,),
    "BitCast Cast": (_attribute("to"),),
    "ConstantOfShape": (_fill_value,),
    "Bernoulli EyeLike RandomNormalLike RandomUniformLike": (_attribute("dtype", 0),),
    "RandomNormal RandomUniform SequenceEmpty": (_attribute("dtype", FLOAT32),),
    "Multinomial": (_attribute("dtype", INT32),),
    "BlackmanWindow HammingWindow HannWindow MelWeightMatrix": (
        _attribute("output_datatype", FLOAT32),
    ),
    "BatchNormalization": (0, 3),
    "LayerNormalization": (0, _attribute("stash_type", FLOAT32)),
    "RMSNormalization SimplifiedLayerNormalization": (1, _attribute("stash_type", FLOAT32)),
    "Attention": (0, 1, 2, 0),
    "LinearAttention": (0, _optional_input(3, 0)),
    "QuantizeLinear com.microsoft::QuantizeLinear": (
        _attribute("output_dtype", _optional_input(2, UINT8)),
    ),
    """DequantizeLinear com.microsoft::DequantizeLinear TRT_BlockDequantize TRT_FP8DequantizeLinear
    TRT_INT4DequantizeLinear""": (_attribute("output_dtype", 1),),
    "DynamicQuantizeLinear": (UINT8, FLOAT32, UINT8),
    "Pack": (_attribute("output_type", UINT8),),
    "TRT_FP8QuantizeLinear TRT_MXFP8QuantizeLinear": (_FLOAT8,),
    "TRT_INT4QuantizeLinear": (_INT4,),
    "TRT_MXFP8DynamicQuantize": (_FLOAT8, _E8M0),
    "TRT_FP4DynamicQuantize": (_FLOAT4, _attribute("scale_type")),
    "TRT_DynamicQuantize": (_attribute("output_dtype"), _attribute("scale_type")),
    "TRT_BlockQuantize TRT_MXFP8DequantizeLinear": (_attribute("output_dtype"),),
    "DequantizePacked Unpack": (None,),
    """IDequantizeLayer IDistCollectiveLayer IDynamicQuantizeLayer IFillLayer INMSLayer
    INonZeroLayer IPluginLayer IPluginV2Layer IPluginV3Layer IQuantizeLayer ITopKLayer
    IUnaryLayer""": (None,),  # a network declares the type of every tensor
    """com.microsoft::SkipLayerNormalization
    com.microsoft::SkipSimplifiedLayerNormalization""": (0, FLOAT32, FLOAT32, 0),
    "com.microsoft::EmbedLayerNormalization": (2, INT32, 2),
    "ai.onnx.ml::LabelEncoder": (_label,),
    """ai.onnx.preview.training::Adagrad ai.onnx.preview.training::Adam
    ai.onnx.preview.training::Momentum""": (2,),
}
OUTPUT_TYPES = {name: sources for names, sources in _TABLE.items() for name in names.split()}
"""A source for each output. The last one also serves any further outputs."""

TYPED_BY_RULE = frozenset(("Constant", "If", "Loop", "Scan", "UnusedLayers"))
"""Their types come from a stored tensor or a subgraph, which their operator rules read."""


def output_type(node: Node, index: int) -> ElementType | None:
    if (sources := OUTPUT_TYPES.get(node.operator)) is None:
        return first.dtype if node.inputs and (first := node.inputs[0]) else None
    return _resolve(sources[min(index, len(sources) - 1)], node)


def is_float(tensor: TensorFact) -> bool:
    return "float" in str(tensor.dtype)


def wrap_int32(node: Node, tensor: TensorFact) -> None:
    """Makes an int32 tensor's numbers overflow as a runtime's do, and assumes that sizes do not."""
    low, high = -(2**31), 2**31 - 1

    def checked(value: object) -> bool:
        if isinstance(value, TDim):
            node.context.assume_within(value, low, high, f"past this, {node.name} overflows int32")
        return not isinstance(value, int) or low <= value <= high

    if tensor.values and not all(list(map(checked, tensor.values))):
        tensor.values = [
            (v - low) % 2**32 + low if isinstance(v, int) else v for v in tensor.values
        ]
    if tensor.value_range and not all(list(map(checked, tensor.value_range[:2]))):
        tensor.value_range = UNBOUNDED
