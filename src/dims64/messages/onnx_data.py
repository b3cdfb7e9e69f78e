"""How much data an ONNX tensor must hold, and where it may keep it."""

import os
from math import prod
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper

from dims64.core.dims import INT64_MAX
from dims64.core.element_types import BY_ONNX_CODE, ElementType
from dims64.core.files import StrPath, file_errors
from dims64.errors import FormatError, ShapeError, ShapeOverflowError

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


def subject(proto: TensorProto) -> str:
    return f"the ONNX tensor {proto.name!r}" if proto.name else "the ONNX tensor"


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


def read_external(proto: TensorProto, folder: StrPath) -> bytes:
    """The tensor's bytes from the file that it names, which must lie inside `folder`."""
    entries = {entry.key: entry.value for entry in proto.external_data}
    location = entries.get("location", "")
    if not isinstance(location, str) or not location or "\0" in location:
        raise FormatError(f"{subject(proto)} has external data, but names no file for it")
    root = Path(os.path.realpath(folder))
    path = Path(os.path.realpath(root / location))
    if not path.is_relative_to(root):
        raise FormatError(
            f"{subject(proto)} keeps its data in {location!r}, which leads outside {root}; "
            "put the file itself in that folder, and name it by a relative path"
        )
    with file_errors(f"read the data of {subject(proto)} from", path):
        size = path.stat().st_size
        if not path.is_file():
            raise OSError("it is a folder or a device")
        offset = _count(proto, entries, "offset", 0)
        length = _count(proto, entries, "length", max(size - offset, 0))
        require_data(proto, length)
        if offset + length > size:
            raise FormatError(
                f"{path} is cut short: it ends at byte {size:,}, "
                f"but {subject(proto)} runs to byte {offset + length:,}; copy it again"
            )
        with path.open("rb") as file:
            file.seek(offset)
            return file.read(length)


def _count(proto: TensorProto, entries: dict[str, str], key: str, default: int) -> int:
    text = entries.get(key, str(default))
    if not (text.isascii() and text.isdigit() and len(text) <= len(str(INT64_MAX))):
        raise FormatError(
            f"the external data of {subject(proto)} has {key} {text!r}; it must count bytes"
        )
    return int(text)
