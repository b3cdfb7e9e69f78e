"""What every message can do, given a way to and from its protobuf form."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Set
from contextlib import contextmanager
from copy import copy
from io import BytesIO, TextIOBase
from itertools import count
from reprlib import repr as brief
from typing import Any, BinaryIO, ClassVar, TypeAlias

from dims64.core.compat import Self
from dims64.core.extents import read_integer
from dims64.errors import FormatError, ShapeOverflowError, ShapeTypeError
from dims64.messages.framing import FramingError, length_prefix, read_delimited

Bytes: TypeAlias = bytes | bytearray | memoryview

INTEGER_RANGES = {
    "int32": range(-(2**31), 2**31),
    "uint32": range(2**32),
    "int64": range(-(2**63), 2**63),
}


class Message(ABC):
    """A mutable protobuf message. A call that fails leaves it as it was."""

    __slots__ = ()
    _TITLE: ClassVar[str]

    @abstractmethod
    def _to_proto(self) -> Any:
        """A new protobuf message with the same fields."""

    @abstractmethod
    def _assign(self, proto: Any) -> None:
        """Takes every field from `proto`."""

    @abstractmethod
    def clear(self) -> None:
        """Sets every field to its default."""

    def copy(self) -> Self:
        """An equal message that can be changed without changing this one."""
        return copy(self)

    def encoded_len(self) -> int:
        """The length of `encode()`."""
        return int(self._to_proto().ByteSize())

    def encode(self) -> bytes:
        """The message in protobuf's wire format.

        Raises:
            ShapeOverflowError: A field does not fit its type, or the whole passes 2 GiB.
        """
        return bytes(self._to_proto().SerializeToString())

    def encode_length_delimited(self) -> bytes:
        """`encode()`, after its length as a varint."""
        body = self.encode()
        return length_prefix(len(body)) + body

    def merge(self, data: Bytes | Self) -> None:
        """Merges another message into this one: its scalars replace, and its lists extend.

        Args:
            data: Encoded bytes, or a message of this type.

        Raises:
            FormatError: The bytes are damaged or cut short.
            ShapeTypeError: `data` is neither.
        """
        source = data.encode() if isinstance(data, type(self)) else data
        with decoding(self._TITLE):
            self._merge(byte_view(source, f"the data for {self._TITLE}"))

    def _merge(self, data: memoryview) -> None:
        from dims64.messages.schema import merge_bytes

        proto = self._to_proto()
        merge_bytes(proto, data)
        self._assign(proto)

    def merge_length_delimited(self, source: Bytes | BinaryIO) -> None:
        """As `merge`, for the first length-prefixed message in `source`.

        Args:
            source: Bytes, or a binary file, which is left at the start of the next message.

        Raises:
            FormatError: There is no message, or it is damaged or cut short.
        """
        with decoding(self._TITLE):
            body = read_delimited(_as_stream(source))
            if body is None:
                raise FramingError("there are no bytes left, not even a length prefix")
        self.merge(body)

    @classmethod
    def decode(cls, data: Bytes) -> Self:
        """A new message from the bytes in `data`.

        Raises:
            FormatError: They are damaged or cut short.
        """
        message = cls()
        message.merge(data)
        return message

    @classmethod
    def decode_length_delimited(cls, source: Bytes | BinaryIO) -> Self:
        """A new message from the first length-prefixed one in `source`.

        Args:
            source: Bytes, or a binary file, which is left at the start of the next message.

        Raises:
            FormatError: There is no message, or it is damaged or cut short.
        """
        message = cls()
        message.merge_length_delimited(source)
        return message

    @classmethod
    def decode_stream(cls, source: Bytes | BinaryIO) -> Iterator[Self]:
        """Yields each length-prefixed message, reading it only when it is asked for.

        Args:
            source: Bytes, or a binary file.

        Raises:
            FormatError: A message is damaged or cut short. The error gives its number.
        """
        stream = _as_stream(source)
        for number in count(1):
            message = cls()
            with decoding(f"{cls._TITLE} (message {number} of the stream)"):
                if (body := read_delimited(stream)) is None:
                    return
                message._merge(memoryview(body))
            yield message


@contextmanager
def decoding(title: str) -> Iterator[None]:
    try:
        yield
    except FramingError as error:
        raise FormatError(f"cannot decode {title}: {error}") from error


def byte_view(data: Any, subject: str) -> memoryview:
    """Any buffer as flat, read-only bytes; a copy only if it has gaps."""
    try:
        view = memoryview(data)
    except (TypeError, ValueError) as error:
        raise ShapeTypeError(
            f"{subject} is {brief(data)}, a {type(data).__name__}; it must be bytes"
        ) from error
    if not (view.c_contiguous and view.nbytes):
        return memoryview(view.tobytes())
    return view.cast("B").toreadonly()


def read_field(value: Any, kind: str, subject: str) -> int:
    """`value` as an integer of one of the `INTEGER_RANGES`."""
    number, allowed = read_integer(value, subject), INTEGER_RANGES[kind]
    if number not in allowed:
        raise ShapeOverflowError(
            f"{subject} is {number}, which does not fit {kind}: {allowed[0]} to {allowed[-1]}"
        )
    return number


def read_integers(values: Any, subject: str) -> list[int]:
    """A repeated int64 field. Unlike a `Dims64`, it may have any length."""
    iterable = hasattr(values, "__iter__") or hasattr(values, "__len__")
    if not iterable or isinstance(values, Set | Mapping | str | bytes):
        raise ShapeTypeError(f"{subject} is {brief(values)}; give a sequence of integers")
    return [read_integer(value, f"axis {axis} of {subject}") for axis, value in enumerate(values)]


def _as_stream(source: Any) -> BinaryIO:
    if isinstance(source, TextIOBase):
        raise ShapeTypeError("the stream is a text file; open it with mode 'rb'")
    if hasattr(source, "read"):
        return source  # type: ignore[no-any-return]
    return BytesIO(source if isinstance(source, bytes) else byte_view(source, "the stream"))
