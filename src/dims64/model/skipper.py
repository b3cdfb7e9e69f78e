"""Drops large weights from a serialized ONNX model unread, which protobuf cannot do."""

from dims64.messages.framing import (
    LENGTH_DELIMITED,
    Data,
    FramingError,
    length_prefix,
    whole_fields,
)

KEPT_BYTES = 16 * 1024
"""Tensor data up to this size stays, since shapes may be computed from it."""

_MAX_DEPTH = 100  # protobuf's own limit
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


def without_weights(model: Data) -> bytes:
    """The same model, less each tensor's data that is longer than `KEPT_BYTES`."""
    return _strip(model, 0, len(model), "model", 0)


def _strip(data: Data, start: int, end: int, message: str, depth: int) -> bytes:
    if depth > _MAX_DEPTH:
        raise FramingError(f"messages nest more than {_MAX_DEPTH} deep")
    kept: list[Data] = []
    for number, _, field_start, body, field_end in whole_fields(data, start, end, KEPT_BYTES + 1):
        if inner := _PATHS[message].get(number):
            kept.append(data[start:field_start])
            start = field_end
            if inner != _DATA:
                stripped = _strip(data, body, field_end, inner, depth + 1)
                key = length_prefix(number << 3 | LENGTH_DELIMITED)
                kept += (key, length_prefix(len(stripped)), stripped)
    kept.append(data[start:end])
    return b"".join(kept)
