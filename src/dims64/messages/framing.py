"""Where messages and their fields begin and end. What they hold is left to protobuf."""

from collections.abc import Iterator
from typing import BinaryIO, NamedTuple, TypeAlias

Data: TypeAlias = bytes | memoryview

MAX_MESSAGE_BYTES = 2**31 - 1  # protobuf's limit
VARINT, LENGTH_DELIMITED = 0, 2

_FIXED_WIDTHS = {1: 8, 5: 4}
_GROUP_MARKS = (3, 4)
_MAX_VARINT_BYTES = 10
_CHUNK_BYTES = 1 << 20


class FramingError(ValueError):
    """Its text is a cause, for a `FormatError` that names the message."""


class TruncatedError(FramingError):
    """A field claims more bytes than are left."""


class Field(NamedTuple):
    number: int
    wire_type: int
    start: int
    body: int
    """Where the value starts, after the key and any length."""
    end: int
    """Past the end of the data, if that is cut short."""


def fields(
    data: Data, start: int = 0, stop: int | None = None, min_bytes: int = 0
) -> Iterator[Field]:
    """The outermost fields of the serialized message at `data[start:stop]`.

    Whole ones shorter than `min_bytes` are passed over, which halves the time for a large graph.
    """
    stop = len(data) if stop is None else stop
    while start < stop:
        key, body = data[start], start + 1
        if key >= 0x80:  # few keys take more than a byte, so most need no call
            key, body = _read_varint(data, start, stop)
        number, wire_type = key >> 3, key & 7
        if wire_type == LENGTH_DELIMITED and number:
            length, body = _read_varint(data, body, stop)
            end = body + length
        elif number == 0 or wire_type > max(_FIXED_WIDTHS):
            raise FramingError(f"no field starts at byte {start:,}; it is damaged, or not protobuf")
        elif wire_type == VARINT:
            _, end = _read_varint(data, body, stop)
        else:
            end = body if wire_type in _GROUP_MARKS else body + _FIXED_WIDTHS[wire_type]
        if end - body >= min_bytes or end > stop:
            yield Field(number, wire_type, start, body, end)
        start = end


def whole_fields(
    data: Data, start: int = 0, stop: int | None = None, min_bytes: int = 0
) -> Iterator[Field]:
    """Like `fields`, but refuses one that is cut short."""
    stop = len(data) if stop is None else stop
    for field in fields(data, start, stop, min_bytes):
        if field.end > stop:
            raise TruncatedError(
                f"it is cut short: it ends at byte {stop:,}, "
                f"but field {field.number} runs to byte {field.end:,}"
            )
        yield field


def length_prefix(length: int) -> bytes:
    prefix = bytearray()
    while length >= 0x80:
        length, low = divmod(length, 0x80)
        prefix.append(low | 0x80)
    return bytes([*prefix, length])


def read_delimited(stream: BinaryIO) -> bytes | None:
    """The next message's bytes and not one more, or None at the stream's end."""
    prefix = b""
    while len(prefix) < _MAX_VARINT_BYTES and (byte := stream.read(1)):
        prefix += byte
        if byte < b"\x80":
            break
    if not prefix:
        return None
    length, _ = _read_varint(prefix, 0, len(prefix))
    if length > MAX_MESSAGE_BYTES:
        raise FramingError(f"its length prefix is {length:,}, past protobuf's limit of 2 GiB")
    # By chunks: a pipe gives short reads, and a wrong prefix must not reserve 2 GiB.
    chunks, missing = [], length
    while missing and (chunk := stream.read(min(missing, _CHUNK_BYTES))):
        chunks.append(chunk)
        missing -= len(chunk)
    if missing:
        raise FramingError(
            f"it is cut short: its length prefix is {length:,}, "
            f"but {length - missing:,} bytes follow"
        )
    return b"".join(chunks)


def _read_varint(data: Data, start: int, stop: int) -> tuple[int, int]:
    if start < stop and data[start] < 0x80:
        return data[start], start + 1
    if start + 1 < stop and data[start + 1] < 0x80:  # as the length of most nodes is
        return data[start] & 0x7F | data[start + 1] << 7, start + 2
    value = 0
    for place, byte in enumerate(data[start : min(stop, start + _MAX_VARINT_BYTES)]):
        value |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return value, start + place + 1
    if stop - start < _MAX_VARINT_BYTES:
        raise TruncatedError(f"it is cut short: it ends at byte {stop:,}, inside a number")
    raise FramingError(f"the number at byte {start:,} never ends; it is damaged, or not protobuf")
