"""Reads a `ModelProto` that the caller has already loaded."""

from math import prod
from pathlib import Path
from typing import Any

from dims64.errors import ModelError
from dims64.model.file import OnnxModel
from dims64.model.schema import ModelProto, TensorProto
from dims64.model.skipper import KEPT_BYTES

_MAX_KEPT_ELEMENTS = KEPT_BYTES // 4

_LEADS_TO_TENSORS = frozenset(
    ("AttributeProto", "FunctionProto", "GraphProto", "NodeProto", "SparseTensorProto",
     "TensorProto", "TrainingInfoProto")
)  # fmt: skip


def read_proto(proto: ModelProto) -> OnnxModel:
    """A copy without the large weights, so that later edits of `proto` do not reach it."""
    if not proto.graph.output:
        raise ModelError("the ModelProto holds no graph with outputs")
    light = ModelProto()
    _copy(proto, light)
    return OnnxModel(Path(), light)


def _copy(source: Any, target: Any) -> None:
    """Field by field, since serializing would copy every weight, and fails past 2 GB."""
    if isinstance(source, TensorProto):
        _copy_tensor(source, target)
        return
    target.SetInParent()
    for field, value in source.ListFields():
        is_single = hasattr(value, "ListFields") or isinstance(value, str | bytes | int | float)
        if field.message_type is not None and field.message_type.name in _LEADS_TO_TENSORS:
            inner = getattr(target, field.name)
            for each in [value] if is_single else value:
                _copy(each, inner if is_single else inner.add())
        elif is_single and field.message_type is None:
            setattr(target, field.name, value)
        else:
            getattr(target, field.name).MergeFrom(value)


def _copy_tensor(source: TensorProto, target: TensorProto) -> None:
    # A ModelProto does not say which folder it came from, so its external data cannot be found.
    if source.data_location != TensorProto.EXTERNAL and prod(source.dims) <= _MAX_KEPT_ELEMENTS:
        target.CopyFrom(source)
    else:
        target.name, target.data_type = source.name, source.data_type
        target.dims.extend(source.dims)
