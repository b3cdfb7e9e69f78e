"""How much data an ONNX tensor must hold, and where it may keep it."""

from math import prod

import numpy as np
from onnx import TensorProto, helper

from dims64.core.dims import INT64_MAX
from dims64.core.element_types import BY_ONNX_CODE, ElementType
from dims64.errors import FormatError, ShapeError, ShapeOverflowError
from dims64.messages.external_data import ExternalData, subject

_NUMPY_MAX_RANK = 64
_STORED_WIDER = ("int8", "uint8", "int16", "uint16", "uint32")

TYPED_FIELDS = (
    "float_data",
    "int32_data",
    "string_data",
    "int64_data",
    "double_data",
    "uint64_data",
)


def dtype_of(proto: TensorProto) -> ElementType:
    if proto.data_type not in BY_ONNX_CODE:
        raise ShapeError(
            f"{subject(proto)} has no element type: its data_type is {proto.data_type}, "
            f"but the known ones are 1 to {max(BY_ONNX_CODE)}"
        )
    return BY_ONNX_CODE[proto.data_type]


def require_data(proto: TensorProto, raw_bytes: int) -> None:
    """Refuses data that does not fill the dims exactly. It only counts, and allocates nothing."""
    kind, elements = dtype_of(proto), _elements(proto)
    if proto.HasField("segment"):
        raise FormatError(f"{subject(proto)} is one segment of a larger tensor; join them first")
    typed = helper.tensor_dtype_to_field(kind.onnx_code)
    held = {name: count for name in TYPED_FIELDS if (count := len(getattr(proto, name)))}
    if raw_bytes:
        held["raw_data"] = raw_bytes
    allowed = [typed] if kind.bits is None else ["raw_data", typed]
    if len(held) > 1 or not held.keys() <= set(allowed):
        raise FormatError(
            f"{subject(proto)} has data in {' and '.join(held)}, "
            f"but {kind} belongs in one field only: {' or '.join(allowed)}"
        )
    field, count = held.popitem() if held else (allowed[0], 0)
    # In a typed field, 4- and 2-bit types are packed a byte to an entry; 6-bit ones are not.
    if field == "raw_data" or kind.bits in (2, 4):
        needed = kind.packed_bytes(elements)
    else:
        needed = elements * (2 if kind.name.startswith("complex") else 1)
    if count != needed:
        unit = "bytes" if field == "raw_data" else "values"
        raise FormatError(
            f"{subject(proto)} is {kind} {list(proto.dims)}, which takes {needed:,} {unit} of "
            f"{field}, but it has {count:,}; its dims or its type are wrong, or it is cut short"
        )


def require_values_fit(proto: TensorProto) -> None:
    """Narrow integers are stored in a wider field, where NumPy would wrap a stray value around."""
    kind = dtype_of(proto)
    if kind.name in _STORED_WIDER and (values := proto.int32_data or proto.uint64_data):
        limits = np.iinfo(kind.name)
        for value in (min(values), max(values)):
            if not limits.min <= value <= limits.max:
                raise FormatError(f"{subject(proto)} holds {value}, which does not fit its {kind}")


def _elements(proto: TensorProto) -> int:
    for axis, extent in enumerate(proto.dims):
        if extent < 0:
            raise ShapeError(
                f"axis {axis} of {subject(proto)} is {extent}; with data, it must be at least 0"
            )
    if len(proto.dims) > _NUMPY_MAX_RANK:
        raise ShapeError(
            f"{subject(proto)} has rank {len(proto.dims)}, but NumPy allows {_NUMPY_MAX_RANK}"
        )
    if (elements := prod(proto.dims)) > INT64_MAX:
        raise ShapeOverflowError(
            f"the volume of {subject(proto)}, {list(proto.dims)}, does not fit int64"
        )
    return elements


def read_external(proto: TensorProto, data: ExternalData) -> bytes:
    """The tensor's bytes, which are counted against its dims before any is read."""
    data.readable_path()
    require_data(proto, size := data.size())
    return data.read(size)
