"""A model's inputs and outputs, as its file declares them."""

from collections.abc import Iterator

from dims64.core.element_types import BY_ONNX_CODE
from dims64.errors import ModelError
from dims64.model.schema import ModelProto, ValueInfoProto
from dims64.model.shape_tensors import shape_deciding_tensors
from dims64.signature.spec import NO_NAMES, Axis, Declared


def declared_inputs(model: ModelProto) -> tuple[Declared, ...]:
    graph = model.graph
    weights = {tensor.name for tensor in graph.initializer}
    weights.update(tensor.values.name for tensor in graph.sparse_initializer)
    deciding = shape_deciding_tensors(model)
    return tuple(
        _declare(value, value.name in deciding)
        for value in graph.input
        if value.name not in weights
    )


def declared_outputs(model: ModelProto) -> tuple[Declared, ...]:
    return tuple(_declare(value, False) for value in model.graph.output)


def _declare(value: ValueInfoProto, decides_shapes: bool) -> Declared:
    tensor = value.type.tensor_type
    shape = tuple(_axes(value)) if tensor.HasField("shape") else None
    # protobuf gives bytes for such text, which TensorRT's bindings cannot take or return.
    if any(isinstance(name, bytes) for name in (value.name, *(shape or ()))):
        raise ModelError(f"the name of {value.name!r} or of its axis is not UTF-8; rename it")
    return Declared(value.name, BY_ONNX_CODE.get(tensor.elem_type), shape, decides_shapes)


def _axes(value: ValueInfoProto) -> Iterator[Axis]:
    for dim in value.type.tensor_type.shape.dim:
        if dim.HasField("dim_value"):
            yield dim.dim_value if dim.dim_value >= 0 else None
        else:
            yield None if dim.dim_param in NO_NAMES else dim.dim_param
