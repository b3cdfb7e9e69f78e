"""An ONNX tensor: a name, a type, dims and data."""

from collections.abc import Iterable
from pathlib import Path
from reprlib import repr as brief
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, numpy_helper

from dims64.core.compat import Self
from dims64.core.dims import Dims64
from dims64.core.element_types import ElementType, element_type
from dims64.core.extents import read_shape
from dims64.core.files import StrPath, replacing
from dims64.errors import FormatError, ShapeError, ShapeOverflowError, ShapeTypeError
from dims64.messages.external_data import ExternalData, subject
from dims64.messages.framing import (
    LENGTH_DELIMITED,
    MAX_MESSAGE_BYTES,
    length_prefix,
    whole_fields,
)
from dims64.messages.message import Bytes, Message, byte_view, read_field, read_integers
from dims64.messages.onnx_data import (
    TYPED_FIELDS,
    dtype_of,
    read_external,
    require_data,
    require_values_fit,
)
from dims64.messages.opening import opened
from dims64.messages.schema import merge_bytes

_RAW_DATA = TensorProto.RAW_DATA_FIELD_NUMBER
_MAX_FIELDS_SEARCHED = 100  # for raw data, which follows the dims; typed data may be many fields


class _ProtoField:
    """A field that is kept in the tensor's `TensorProto`, which checks and rounds its values."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, tensor: "OnnxTensor | None", owner: type) -> Any:
        return self if tensor is None else getattr(tensor._proto, self._name)

    def __set__(self, tensor: "OnnxTensor", value: Any) -> None:
        what = f"the {self._name} of {subject(tensor._proto)}"
        if self._name == "dims":
            value = read_integers(value, what)
        elif self._name == "data_type":
            is_code = isinstance(value, int | np.integer)
            value = read_field(value, "int32", what) if is_code else element_type(value).onnx_code
        try:
            update = TensorProto(**{self._name: value})
        except (TypeError, ValueError) as error:
            refusal = ShapeTypeError if isinstance(error, TypeError) else ShapeError
            raise refusal(f"{what} cannot be {brief(value)}: {error}") from error
        tensor._proto.ClearField(self._name)
        if getattr(update, self._name):
            tensor._proto.MergeFrom(update)


class OnnxTensor(Message):
    """The fields of ONNX's `TensorProto`.

    The data is checked against `dims` when it is used, so one with no data can describe an input.

    Args:
        name: The tensor's name.
        data_type: ONNX's code for the type, or anything that `element_type` takes.
        dims: The extents.
        float_data, double_data, int32_data, int64_data, uint64_data, string_data: The values, in
            the field that ONNX uses for the type.
        raw_data: The values as little-endian bytes. They are held by reference, never copied.

    Raises:
        ShapeTypeError, ShapeError, ShapeOverflowError: A field cannot hold its value.
    """

    __slots__ = ("_proto", "_raw")
    _TITLE = "an ONNX tensor"
    _proto: TensorProto
    """Every field but `raw_data`, which protobuf would copy on each access."""
    _raw: bytes | memoryview | None

    name = _ProtoField()
    data_type = _ProtoField()
    dims = _ProtoField()
    float_data = _ProtoField()
    double_data = _ProtoField()
    int32_data = _ProtoField()
    int64_data = _ProtoField()
    uint64_data = _ProtoField()
    string_data = _ProtoField()

    def __init__(
        self,
        name: str = "",
        data_type: Any = 0,
        dims: Iterable[int] = (),
        *,
        float_data: Iterable[float] = (),
        double_data: Iterable[float] = (),
        int32_data: Iterable[int] = (),
        int64_data: Iterable[int] = (),
        uint64_data: Iterable[int] = (),
        string_data: Iterable[bytes] = (),
        raw_data: Bytes | None = None,
    ) -> None:
        self.clear()
        self.name, self.data_type, self.dims = name, data_type, dims
        self.float_data, self.double_data, self.string_data = float_data, double_data, string_data
        self.int32_data, self.int64_data, self.uint64_data = int32_data, int64_data, uint64_data
        if raw_data is not None:
            self.raw_data = raw_data

    @property
    def raw_data(self) -> bytes | memoryview:
        """Bytes, or a read-only view of the array or buffer that they came from."""
        return b"" if self._raw is None else self._raw

    @raw_data.setter
    def raw_data(self, data: Bytes) -> None:
        what = f"the raw_data of {subject(self._proto)}"
        self._raw = data if isinstance(data, bytes) else byte_view(data, what)

    @property
    def dtype(self) -> ElementType:
        """The element type that `data_type` stands for."""
        return dtype_of(self._proto)

    def to_dims64(self) -> Dims64:
        """`dims` as a `Dims64`. Raises `ShapeError` for over 8 axes, or an extent below -1."""
        return read_shape(self.dims, subject(self._proto))

    @classmethod
    def from_proto(cls, proto: TensorProto, folder: StrPath | None = None) -> Self:
        """A tensor with the fields of a `TensorProto`.

        Args:
            proto: The message to copy.
            folder: The model's folder. If it is given, external data is read from there.

        Raises:
            FileError, FormatError: The external data is missing or malformed.
            ShapeTypeError: `proto` is no `TensorProto`.
        """
        if not isinstance(proto, TensorProto):
            raise ShapeTypeError(f"from_proto takes a TensorProto, not a {type(proto).__name__}")
        tensor = cls()
        tensor._assign(proto)
        if folder is not None and proto.data_location == TensorProto.EXTERNAL:
            tensor._read_external(ExternalData.inside(proto, folder))
        return tensor

    def to_proto(self) -> TensorProto:
        """A new `TensorProto`, with a copy of the data."""
        proto = TensorProto(raw_data=None if self._raw is None else bytes(self._raw))
        proto.MergeFrom(self._proto)
        return proto

    @classmethod
    def from_numpy(cls, array: Any, name: str = "") -> Self:
        """A tensor with an array's type, shape and values.

        Args:
            array: Its memory is shared, if it is C-contiguous and its type is whole bytes.
            name: The tensor's name.

        Raises:
            ShapeError: ONNX has no such element type.
        """
        array = np.asarray(array)
        kind = element_type(array.dtype)
        tensor = cls(name, kind, array.shape)
        if kind.bits is None:
            tensor.string_data = [
                item.encode() if isinstance(item, str) else item for item in array.ravel().tolist()
            ]
        elif kind.bits < 8:
            tensor.raw_data = numpy_helper.from_array(array).raw_data
        else:
            flat = np.ascontiguousarray(array, kind.numpy_dtype()).reshape(-1)
            tensor.raw_data = flat.view(np.uint8).data
        return tensor

    def to_numpy(self) -> NDArray[Any]:
        """The values as an array.

        Returns:
            A read-only view of `raw_data`, if the type is whole bytes; otherwise a new array.

        Raises:
            FormatError: The data fails `check`.
        """
        self.check()
        kind = self.dtype
        try:
            if not self._raw:
                return numpy_helper.to_array(self._proto)
            if kind.bits and kind.bits < 8:
                return numpy_helper.to_array(self.to_proto())
            return np.reshape(np.frombuffer(self._raw, kind.numpy_dtype()), self.dims)
        except ValueError as error:  # strings that are not UTF-8; huge extents beside a 0
            raise FormatError(f"{subject(self._proto)} cannot be an array: {error}") from error

    def check(self) -> None:
        """Raises `FormatError` if the data is external, or disagrees with the type and dims."""
        if self._proto.data_location == TensorProto.EXTERNAL:
            raise FormatError(
                f"{subject(self._proto)} keeps its data in another file; "
                "read it with OnnxTensor.from_proto(proto, folder), giving the model's folder"
            )
        require_data(self._proto, len(self.raw_data))
        require_values_fit(self._proto)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Reads and checks the `.pb` file at `path`, with any external data beside it.

        Raises:
            FileError: A file cannot be read.
            FormatError: It holds no valid tensor.
        """
        tensor = cls()
        with opened(path, cls._TITLE) as data:
            tensor._merge(data)
            if tensor._proto.data_location == TensorProto.EXTERNAL:
                tensor._read_external(ExternalData.beside(tensor._proto, Path(path)))
            tensor.check()
        return tensor

    def save(self, path: StrPath) -> None:
        """Writes a `.pb` file to `path`. An old file is replaced only by a whole new one.

        Raises:
            FormatError: The data fails `check`.
            FileError: The file cannot be written.
        """
        self.check()
        data = self.encode()
        with replacing(path) as file:
            file.write(data)

    def clear(self) -> None:
        """Sets every field to its default."""
        self._proto, self._raw = TensorProto(), None

    def encoded_len(self) -> int:
        """The length of `encode()`, found without copying the data."""
        if self._raw is None:
            return self._proto.ByteSize()
        return self._proto.ByteSize() + 1 + len(length_prefix(len(self._raw))) + len(self._raw)

    def _to_proto(self) -> TensorProto:
        if self.encoded_len() > MAX_MESSAGE_BYTES:
            raise ShapeOverflowError(
                f"{subject(self._proto)} passes protobuf's limit of 2 GiB; use external data"
            )
        return self.to_proto()

    def _assign(self, proto: TensorProto) -> None:
        self._raw = proto.raw_data if proto.HasField("raw_data") else None
        if self._raw is None:
            self._proto = TensorProto()
            self._proto.CopyFrom(proto)
        else:  # field by field, so that the raw data is not held twice
            rest = {f.name: value for f, value in proto.ListFields() if f.number != _RAW_DATA}
            self._proto = TensorProto(**rest)

    def _merge(self, data: memoryview) -> None:
        """Steps over the raw data, since protobuf would copy it twice."""
        raw, rest = self._raw, data
        for _, field in zip(range(_MAX_FIELDS_SEARCHED), whole_fields(data), strict=False):
            if (field.number, field.wire_type) == (_RAW_DATA, LENGTH_DELIMITED):
                raw = data[field.body : field.end]
                raw = raw if isinstance(data.obj, bytes) else bytes(raw)  # copy a mutable buffer
                rest = memoryview(b"".join((data[: field.start], data[field.end :])))
                break
        proto = TensorProto()
        proto.CopyFrom(self._proto)
        merge_bytes(proto, rest)
        if proto.HasField("raw_data"):
            self._assign(proto)
        else:
            self._proto, self._raw = proto, raw

    def _read_external(self, data: ExternalData) -> None:
        self._raw = read_external(self._proto, data)
        self._proto.ClearField("data_location")
        self._proto.ClearField("external_data")

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, OnnxTensor):
            return NotImplemented
        return self._proto == other._proto and self.raw_data == other.raw_data

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_proto, (self.to_proto(),)

    def __repr__(self) -> str:
        parts = [f"name={self.name!r}", f"data_type={self.data_type}", f"dims={list(self.dims)}"]
        for field in TYPED_FIELDS:
            if values := getattr(self, field):
                parts.append(f"{field}={brief(values[:7])}")
        if self._raw:
            parts.append(f"raw_data=<{len(self._raw):,} bytes>")
        return f"OnnxTensor({', '.join(parts)})"
