"""Writes inputs' shapes back into a model, for TensorRT's parser."""

from collections.abc import Sequence

from dims64.core.files import file_errors
from dims64.model.file import OnnxModel
from dims64.model.schema import ModelProto
from dims64.signature.spec import Declared


def with_inputs(model: OnnxModel, inputs: Sequence[Declared]) -> bytes | None:
    """The whole model with these input shapes, or None if the file already says the same.

    TensorRT makes axes of one name equal, "?" included, and takes no shape to mean a scalar.
    Neither can be undone after parsing.
    """
    if not _declare(_inputs_only(model), inputs):
        return None
    with file_errors("read", model.path):
        whole = ModelProto.FromString(model.path.read_bytes())
    _declare(whole, inputs)
    return whole.SerializeToString()


def _inputs_only(model: OnnxModel) -> ModelProto:
    return ModelProto(graph={"input": model.proto.graph.input})


def _declare(proto: ModelProto, inputs: Sequence[Declared]) -> bool:
    """Edits `proto`, and says whether anything changed."""
    shapes = {declared.name: declared.shape for declared in inputs}
    changed = False
    for value in proto.graph.input:
        if (shape := shapes.get(value.name)) is None:
            continue
        tensor = value.type.tensor_type
        if not tensor.HasField("shape"):
            changed = True
            tensor.shape.SetInParent()
            for axis in shape:
                dim = tensor.shape.dim.add()
                if isinstance(axis, int):
                    dim.dim_value = axis
                elif axis is not None:
                    dim.dim_param = axis
        for dim, axis in zip(tensor.shape.dim, shape, strict=True):
            if axis is None and dim.HasField("dim_param"):
                changed = True
                dim.ClearField("dim_param")
            elif isinstance(axis, int) and (not dim.HasField("dim_value") or dim.dim_value < 0):
                changed = True
                dim.dim_value = axis
    return changed
