"""Reads the constants that shapes may be computed from."""

import struct
from collections.abc import Sequence
from math import prod
from pathlib import Path

from dims64.analysis.tensor import MAX_FOLDED, Double, TensorFact, ValueRange
from dims64.errors import ModelError
from dims64.model.schema import TensorProto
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


def read_constant(proto: TensorProto, folder: Path) -> TensorFact:
    shape = tuple(proto.dims)
    if shape and min(shape) < 0:
        raise ModelError(f"the constant {proto.name!r} has a negative extent: {list(shape)}")
    letter, field = _FORMATS.get(proto.data_type, ("", ""))  # type: ignore[call-overload]
    count = prod(shape)
    if not letter or count > (_MAX_FLOATS if letter in "fd" else KEPT_BYTES // 4):
        return TensorFact(shape)
    layout = f"<{count}{letter}"
    size = struct.calcsize(layout)
    raw = _external(proto, folder, size) if proto.data_location else proto.raw_data
    values = struct.unpack(layout, raw) if len(raw) == size else tuple(getattr(proto, field))
    if len(values) != count:
        return TensorFact(shape)
    return of_numbers(shape, tuple(map(Double, values)) if letter == "d" else values)


def of_numbers(shape: tuple[int, ...], values: Sequence[float]) -> TensorFact:
    if len(values) <= MAX_FOLDED:
        return TensorFact(shape, values)
    if isinstance(values[0], int):
        return TensorFact(shape, value_range=ValueRange(int(min(values)), int(max(values)), True))
    return TensorFact(shape)


def _external(proto: TensorProto, folder: Path, size: int) -> bytes:
    """Nothing, if the file is missing or is named by a path that leaves the model's folder."""
    entries = {entry.key: entry.value for entry in proto.external_data}
    location = Path(entries.get("location", ""))
    # Links are followed, since Hugging Face's cache is made of them.
    if location.is_absolute() or ".." in location.parts:
        return b""
    try:
        if not (folder / location).is_file():
            return b""
        with (folder / location).open("rb") as file:
            file.seek(int(entries.get("offset", 0)))
            return file.read(size)
    except (OSError, ValueError):
        return b""
