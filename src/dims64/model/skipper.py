"""Drops large weights from a serialized ONNX model without reading them.

protobuf can only parse a whole message, so this is the one place that walks the wire format.
"""

from mmap import mmap

from google.protobuf.message import DecodeError

KEPT_BYTES = 16 * 1024
"""Tensor data up to this size stays, since shapes may be computed from it."""

_MAX_DEPTH = 100  # protobuf's own limit
_VARINT, _LENGTH_DELIMITED = 0, 2
_FIXED_WIDTHS = {1: 8, 5: 4}
_DATA = "data"

# For each message, the fields that lead to tensor data.
_PATHS = {
    "model": {7: "graph", 25: "function"},
    "function": {7: "node"},
    "graph": {1: "node", 5: "tensor", 15: "sparse"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse"},
    "sparse": {1: "tensor", 2: "tensor"},
    "tensor": dict.fromkeys((4, 5, 7, 9, 10, 11), _DATA),
}


class TruncatedError(DecodeError):
    """A field claims more bytes than are left."""


def without_weights(model: bytes | mmap) -> bytes:
    """The same model, less each tensor's data that is longer than `KEPT_BYTES`."""
    return _strip(model, 0, len(model), "model", 0)


def _strip(data: bytes | mmap, start: int, end: int, message: str, depth: int) -> bytes:
    if depth > _MAX_DEPTH:
        raise DecodeError(f"messages nest more than {_MAX_DEPTH} deep")
    paths = _PATHS[message]
    kept = []
    position = start
    while position < end:
        field_start = position
        key, position = _read_varint(data, position, end)
        wire_type = key & 7
        if key < 8:
            raise DecodeError(f"field 0 at byte {field_start}")
        if wire_type == _VARINT:
            _, position = _read_varint(data, position, end)
        elif wire_type in _FIXED_WIDTHS:
            position += _FIXED_WIDTHS[wire_type]
        elif wire_type == _LENGTH_DELIMITED:
            length, body = _read_varint(data, position, end)
            position = body + length
            if length > KEPT_BYTES and position <= end and (inner := paths.get(key >> 3)):
                kept.append(data[start:field_start])
                start = position
                if inner != _DATA:
                    stripped = _strip(data, body, position, inner, depth + 1)
                    kept += (_varint(key), _varint(len(stripped)), stripped)
        else:
            raise DecodeError(f"wire type {wire_type} at byte {field_start}")
    if position > end:
        raise TruncatedError(f"it ends at byte {end:,}, but needs at least {position:,}")
    kept.append(data[start:end])
    return b"".join(kept)


def _read_varint(data: bytes | mmap, position: int, end: int) -> tuple[int, int]:
    value = shift = 0
    while position < end:
        byte = data[position]
        position += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, position
        shift += 7
        if shift > 63:
            raise DecodeError(f"an endless number at byte {position}")
    raise TruncatedError(f"it ends at byte {end:,}, inside a number")


def _varint(value: int) -> bytes:
    shifts = range(0, max(value.bit_length(), 1), 7)
    return bytes(value >> shift & 0x7F | (shift != shifts[-1]) << 7 for shift in shifts)
