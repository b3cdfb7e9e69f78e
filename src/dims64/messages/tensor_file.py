"""Describes the ONNX tensor in a `.pb` file."""

from dataclasses import dataclass
from math import prod

from dims64.core.element_types import ElementType
from dims64.core.files import StrPath
from dims64.messages.onnx_data import TYPED_FIELDS
from dims64.messages.onnx_tensor import OnnxTensor


@dataclass(frozen=True)
class TensorSummary:
    """What an ONNX tensor file holds, without its values."""

    name: str
    dtype: ElementType
    shape: tuple[int, ...]
    nbytes: int
    """The size of the data when packed as raw data; for strings, their total length."""
    field: str
    """The field that holds the data, such as `raw_data` or `float_data`."""


def read_tensor_summary(path: StrPath) -> TensorSummary:
    """The name, type, shape and size of the ONNX tensor in the `.pb` file at `path`.

    Raises:
        FileError: The file cannot be read.
        FormatError: It holds no valid tensor.
    """
    tensor = OnnxTensor.load(path)
    kind, shape = tensor.dtype, tuple(tensor.dims)
    size = kind.packed_bytes(prod(shape)) if kind.bits else sum(map(len, tensor.string_data))
    field = next((name for name in TYPED_FIELDS if getattr(tensor, name)), "raw_data")
    # protobuf gives bytes for a name that is not UTF-8.
    name = tensor.name if isinstance(tensor.name, str) else tensor.name.decode(errors="replace")
    return TensorSummary(name, kind, shape, size, field)
