"""Reads extents from anything but plain ints, and raises the errors of the C type."""

from collections.abc import Iterable, Mapping, Set, Sized
from itertools import islice
from operator import index
from reprlib import repr as brief
from typing import Any, NoReturn

from dims64.core.dims import DYNAMIC, INT64_MAX, MAX_RANK, Dims64, ffi
from dims64.core.text import a
from dims64.errors import ShapeError, ShapeOverflowError, ShapeTypeError

STRUCT_BYTES: int = ffi.sizeof("Dims64")
_OLD_STRUCT_BYTES = 36
_COUNTED_AXES = 1000  # enough to report any real rank; it also stops an endless iterator


def read_integer(value: Any, subject: str) -> int:
    """`value` as an int64. `subject` names it in any error."""
    try:
        # A bool has __index__, and so has torch's, but it is never meant as a size.
        if isinstance(value, bool) or "bool" in str(getattr(value, "dtype", "")):
            raise TypeError
        number = int(index(value))
    except TypeError as error:
        raise ShapeTypeError(
            f"{subject} is {brief(value)}, {a(value)}; it must be an integer"
        ) from error
    if not -INT64_MAX - 1 <= number <= INT64_MAX:
        shown = number if number.bit_length() < 256 else f"a {number.bit_length()}-bit number"
        raise ShapeOverflowError(f"{subject} is {shown}, which does not fit int64")
    return number


def read_axes(shape: Any, subject: str = "the shape") -> tuple[Any, ...]:
    """The items of an ordered collection that is short enough to be a shape."""
    kind = type(shape).__name__
    if isinstance(shape, Set | Mapping | str | bytes | bytearray):
        hint = "; Dims64.from_bytes reads a struct" if isinstance(shape, bytes | bytearray) else ""
        raise ShapeTypeError(
            f"{subject} is {brief(shape)}, {a(shape)}; give the extents in order, as a tuple{hint}"
        )
    if kind.startswith("Dims") and type(shape).__module__.startswith("tensorrt"):
        _require_rank(shape, subject)
    try:
        iterator = iter(shape)
        if not isinstance(shape, Iterable | Sized):  # a ctypes pointer would be read past its end
            raise TypeError
    except TypeError as error:
        raise ShapeTypeError(
            f"{subject} is {brief(shape)}, {a(shape)}; give a sequence of extents, such as (1, 3)"
        ) from error
    axes = tuple(islice(iterator, _COUNTED_AXES))
    if len(axes) > MAX_RANK:
        rank = f"{len(axes)} or more" if len(axes) == _COUNTED_AXES else len(axes)
        raise ShapeError(
            f"{subject} has rank {rank}, but TensorRT allows at most {MAX_RANK}; merge some axes"
        )
    return axes


def _require_rank(trt_dims: Any, subject: str) -> None:
    # A sentinel iterates as if it were a scalar; only asking for its length tells them apart.
    if trt_dims.__len__() < 0:
        raise ShapeError(
            f"{subject} is a TensorRT Dims with no rank: it is invalid, or its rank is unknown; "
            "dims64.get_shape(tensor) tells which"
        )


def read_extents(extents: Any, subject: str = "") -> Dims64:
    """What `Dims64(extents)` gives, with `subject` in any error."""
    if hasattr(extents, "to_dims64"):
        return Dims64(extents.to_dims64())
    owner = f" of {subject}" if subject else ""
    axes = read_axes(extents, subject or "the shape")
    return Dims64([read_integer(value, f"axis {axis}{owner}") for axis, value in enumerate(axes)])


def read_shape(shape: Any, subject: str = "the shape", *, dynamic: bool = True) -> Dims64:
    """`shape` as a `Dims64` whose extents are at least 0, or -1 where `dynamic` allows it."""
    dims = read_extents(shape, subject)
    for axis, extent in enumerate(dims):
        if extent < (DYNAMIC if dynamic else 0):
            allowed = "-1 (dynamic) or at least 0" if dynamic else "a known size, at least 0"
            raise ShapeError(f"axis {axis} of {subject} is {extent}; it must be {allowed}")
    return dims


def read_struct(data: Any) -> Dims64:
    try:
        view = memoryview(data)
    except TypeError as error:
        raise ShapeTypeError(f"from_bytes takes bytes, not {a(data)}") from error
    if view.nbytes == _OLD_STRUCT_BYTES:
        raise ShapeError(
            f"{view.nbytes} bytes is the int32 Dims of TensorRT 9 and earlier, not the "
            f"{STRUCT_BYTES}-byte Dims64; widen its extents to int64, or use TensorRT 10 or later"
        )
    if view.nbytes != STRUCT_BYTES:
        raise ShapeError(f"a Dims64 is {STRUCT_BYTES} bytes, but {view.nbytes} were given")
    return Dims64.from_bytes(view.tobytes())


def to_array(dims: Dims64, dtype: Any, copy: bool | None) -> Any:
    import numpy as np

    if copy is False:
        raise ShapeError("a Dims64 is immutable, so an array of it is a copy; drop copy=False")
    return np.array(dims.to_tuple(), np.int64 if dtype is None else dtype)


def refuse_arguments() -> NoReturn:
    raise ShapeTypeError("Dims64 takes one argument, `extents`: write Dims64((1, 3, 224, 224))")


def refuse_struct(nb_dims: int) -> NoReturn:
    raise ShapeError(
        f"the struct's nbDims is {nb_dims}, but it must be 0 to {MAX_RANK}, or -1 for a sentinel; "
        "this memory is not an initialised Dims64"
    )


def refuse_sentinel(dims: Dims64) -> NoReturn:
    meaning, test = (
        ("a call that failed", "is_invalid")
        if dims.is_invalid
        else ("a tensor whose rank is unknown", "is_unknown_rank")
    )
    raise ShapeError(f"{dims!r} is not a shape: it marks {meaning}; test .{test} first")


def refuse_volume(dims: Dims64) -> NoReturn:
    for axis, extent in enumerate(dims):
        if extent < 0:
            cause = "is dynamic (-1)" if extent == DYNAMIC else f"is {extent}"
            raise ShapeError(f"{dims} has no volume: axis {axis} {cause}; give it a size first")
    raise ShapeOverflowError(f"the volume of {dims} does not fit int64, whose limit is {INT64_MAX}")
