"""Reads the constants that shapes may be computed from."""

import struct
from collections.abc import Sequence
from math import prod
from pathlib import Path

from dims64.analysis.tensor import MAX_FOLDED, Double, TensorFact, ValueRange
from dims64.analysis.value_ranges import column_ranges
from dims64.core.element_types import BY_ONNX_CODE, ElementType
from dims64.errors import Dims64Error, ModelError
from dims64.messages.external_data import ExternalData
from dims64.model.schema import SparseTensorProto, TensorProto
from dims64.model.skipper import KEPT_BYTES

_MAX_FLOATS = 16  # scales, regions and the ends of ranges; longer ones are weights

# For each element type: its letter for `struct`, and the field that is used without raw data.
_FORMATS = {
    TensorProto.FLOAT: ("f", "float_data"),
    TensorProto.DOUBLE: ("d", "double_data"),
    TensorProto.INT32: ("i", "int32_data"),
    TensorProto.INT64: ("q", "int64_data"),
    TensorProto.BOOL: ("B", "int32_data"),
}


def read_constant(proto: TensorProto, model_path: Path) -> TensorFact:
    shape, dtype = tuple(proto.dims[:]), BY_ONNX_CODE.get(proto.data_type)
    if shape and min(shape) < 0:
        raise ModelError(f"the constant {proto.name!r} has a negative extent: {list(shape)}")
    letter, field = _FORMATS.get(proto.data_type, ("", ""))  # type: ignore[call-overload]
    count = prod(shape)
    if not letter or count > (_MAX_FLOATS if letter in "fd" else KEPT_BYTES // 4):
        return TensorFact(shape, dtype=dtype)
    layout = f"<{count}{letter}"
    size = struct.calcsize(layout)
    try:
        is_external = proto.data_location
        raw = ExternalData.beside(proto, model_path).read(size) if is_external else proto.raw_data
    except Dims64Error:  # the analysis needs no weights, and `check` reports those that are amiss
        raw = b""
    values = struct.unpack(layout, raw) if len(raw) == size else tuple(getattr(proto, field))
    if len(values) != count:
        return TensorFact(shape, dtype=dtype)
    return of_numbers(shape, tuple(map(Double, values)) if letter == "d" else values, dtype)


def read_sparse(proto: SparseTensorProto) -> TensorFact:
    return TensorFact(tuple(proto.dims), dtype=BY_ONNX_CODE.get(proto.values.data_type))


def of_numbers(
    shape: tuple[int, ...], values: Sequence[float], dtype: ElementType | None
) -> TensorFact:
    tensor = TensorFact(shape, dtype=dtype)
    if len(values) <= MAX_FOLDED:
        tensor.values = values
    elif isinstance(values[0], int):
        tensor.value_range = ValueRange(int(min(values)), int(max(values)), True)
        tensor.columns = column_ranges(values, shape[-1])
    return tensor
