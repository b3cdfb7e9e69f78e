"""A network's `ITensor`s: their names, types and shapes."""

from functools import cache
from typing import Any

from dims64.core.dims import DYNAMIC
from dims64.core.element_types import ELEMENT_TYPES, ElementType
from dims64.errors import ModelError
from dims64.layout.formats import FORMATS
from dims64.signature.spec import Declared

_TYPES = {kind.tensorrt_name: kind for kind in ELEMENT_TYPES}

UNREADABLE = (RuntimeError, ValueError)
"""What the bindings raise for a value that is not set or not valid. Versions differ on which."""


def input_tensors(network: Any) -> list[Any]:
    return [network.get_input(index) for index in range(network.num_inputs)]


def output_tensors(network: Any) -> list[Any]:
    return [network.get_output(index) for index in range(network.num_outputs)]


def io_tensors(network: Any) -> list[Any]:
    return [*input_tensors(network), *output_tensors(network)]


def formats_set_on(network: Any) -> dict[str, str]:
    """Where several are allowed, the first: the manifest cannot ask the engine which it chose."""
    return {
        tensor.name: next(
            (each.name for each in FORMATS if tensor.allowed_formats >> each.code & 1), "LINEAR"
        )
        for tensor in io_tensors(network)
    }


def name_of(named: Any) -> str:
    """A layer's or a tensor's name. Bytes that are not UTF-8 are shown as escapes."""
    try:
        return str(named.name)
    except UnicodeDecodeError as error:
        return error.object.decode(errors="backslashreplace")


@cache
def member_name(member: Any) -> str:
    """Cached, since the bindings search an enum's members for it each time."""
    return str(member.name)


def dtype_of(tensor: Any) -> ElementType | None:
    try:
        return _TYPES.get(member_name(tensor.dtype))
    except UNREADABLE:
        return None


def extents_of(dims: Any) -> list[int]:
    # Iterating over a `Dims` ends in a C++ exception, which costs more than all of the indexing.
    return [dims[axis] for axis in range(len(dims))]


def shape_of(tensor: Any) -> tuple[int | None, ...] | None:
    """With None for a dynamic extent. It is None itself if TensorRT finds the tensor invalid."""
    try:
        return tuple(None if extent < 0 else extent for extent in extents_of(tensor.shape))
    except UNREADABLE:
        return None


def declare_input(tensor: Any) -> Declared:
    name = _io_name(tensor, "input")
    try:
        shape = tuple(
            (tensor.get_dimension_name(axis) or None) if extent == DYNAMIC else extent
            for axis, extent in enumerate(extents_of(tensor.shape))
        )
    except UnicodeDecodeError as error:
        raise ModelError(f"an axis of input {name!r} has a name that is not UTF-8") from error
    return Declared(name, dtype_of(tensor), shape, tensor.is_shape_tensor)


def declare_output(tensor: Any) -> Declared:
    return Declared(_io_name(tensor, "output"), dtype_of(tensor), shape_of(tensor))


def _io_name(tensor: Any, side: str) -> str:
    try:
        name = str(tensor.name)
    except UnicodeDecodeError as error:
        raise ModelError(f"the name of {side} {error.object!r} is not UTF-8; rename it") from error
    if not name:
        raise ModelError(f"an {side} of the network has an empty name; set its `name`")
    return name
