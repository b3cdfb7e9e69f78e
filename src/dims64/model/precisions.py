"""Finds the types below FP32 that a model computes in."""

from dims64.model.graphs import all_nodes, subgraphs
from dims64.model.schema import ModelProto, TensorProto
from dims64.model.weights import stored_tensors

_BY_TYPE: dict[int, str] = {
    TensorProto.FLOAT16: "fp16",
    TensorProto.BFLOAT16: "bf16",
    TensorProto.FLOAT8E4M3FN: "fp8",
    TensorProto.INT4: "int4",
    TensorProto.FLOAT4E2M1: "fp4",
}
# TensorRT's own Q/DQ operators name their type, as TRT_FP8QuantizeLinear does.
_BY_OPERATOR = {"TRT_FP8": "fp8", "TRT_MXFP8": "fp8", "TRT_INT4": "int4", "TRT_FP4": "fp4"}
_QUANTIZING = {"QuantizeLinear", "DequantizeLinear", "IQuantizeLayer", "IDequantizeLayer"}
_TYPE_ATTRIBUTES = ("to", "dtype", "output_dtype")


def lower_precisions(model: ModelProto) -> set[str]:
    """Some of "fp16", "bf16", "fp8", "int8", "int4" and "fp4"."""
    top = [*model.graph.node, *(node for function in model.functions for node in function.node)]
    nodes = top + [inner for node in top for graph in subgraphs(node) for inner in all_nodes(graph)]
    types = {tensor.data_type for tensor in stored_tensors(model)}
    declared = (*model.graph.input, *model.graph.output, *model.graph.value_info)
    types |= {each.type.tensor_type.elem_type for each in declared}
    types |= {a.i for node in nodes for a in node.attribute if a.name in _TYPE_ATTRIBUTES}
    operators = {node.op_type for node in nodes}
    found = {name for code, name in _BY_TYPE.items() if code in types}
    found |= {
        name for start, name in _BY_OPERATOR.items() for op in operators if op.startswith(start)
    }
    # Without Q/DQ nodes, int8 is plain data. With no zero point, they default to 8-bit integers.
    is_quantized = operators & _QUANTIZING
    if is_quantized and (TensorProto.INT8 in types or not found & {"fp8", "int4", "fp4"}):
        found.add("int8")
    return found
