"""Many shapes as contiguous structs, with loops over them that run in C."""

import ctypes
from collections.abc import Iterable, Sequence
from operator import index
from reprlib import repr as brief
from threading import RLock
from typing import Any, SupportsIndex, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from dims64.core.compat import Self
from dims64.core.dims import DYNAMIC, Dims64, ffi, lib
from dims64.core.extents import read_shape
from dims64.core.foreign import CDims64, checked_ffi
from dims64.core.structs import STRUCT, Structs, c_array, clean_copy, read_rows, stop_at
from dims64.errors import ShapeError, ShapeTypeError

_SHOWN_ROWS = 6


def _new_structs(rows: Any) -> Structs:
    return read_rows(np.asarray(rows) if isinstance(rows, DimsArray) else rows)


def _read_bounds(profiles: Iterable[Sequence[Any]]) -> Structs:
    """Each profile's min and max in turn."""
    if not isinstance(profiles, Iterable):
        raise ShapeTypeError(
            f"the profiles are {brief(profiles)}; give a list of (min, max) shapes"
        )
    bounds: list[Dims64] = []
    for number, profile in enumerate(profiles):
        if not isinstance(profile, Sequence | np.ndarray) or len(profile) not in (2, 3):
            raise ShapeTypeError(
                f"profile {number} is {brief(profile)}; give (min, max) or (min, opt, max) shapes"
            )
        names = ("min", "max") if len(profile) == 2 else ("min", "opt", "max")
        shapes = [
            read_shape(shape, f"the {name} of profile {number}", dynamic=False)
            for name, shape in zip(names, profile, strict=True)
        ]
        shown = ", ".join(f"{name} {shape}" for name, shape in zip(names, shapes, strict=True))
        if len({shape.rank for shape in shapes}) > 1:
            raise ShapeError(f"profile {number} has {shown}; they must have one rank")
        for axis, extents in enumerate(zip(*shapes, strict=True)):
            if list(extents) != sorted(extents):
                order = " <= ".join(names)
                raise ShapeError(f"profile {number} has {shown}; axis {axis} must have {order}")
        bounds += shapes[0], shapes[-1]
    return read_rows(bounds)


class DimsArray(Sequence[Dims64]):
    """A growable vector of contiguous `Dims64` structs.

    `np.asarray(array)` and `pointer()` share its memory and keep it alive. Growth past `capacity`
    moves the array, and leaves them on the old memory. Set a whole row with `array[i] = shape`:
    NumPy and cffi would read a `Dims64` as the fields `(nbDims, d)`.

    Args:
        rows: An (n, rank) integer array, or shapes of any ranks. They are copied.

    Raises:
        ShapeError, ShapeTypeError, ShapeOverflowError: A row does not fit a `Dims64`.
    """

    __slots__ = ("__weakref__", "_block", "_lock", "_structs")

    def __init__(self, rows: Any = ()) -> None:
        self._lock = RLock()
        # `_structs` is the part of the block that is in use. Readers take it once, with no lock.
        self._structs = self._block = _new_structs(rows)

    def __len__(self) -> int:
        return len(self._structs)

    @staticmethod
    def _row(structs: Structs, key: SupportsIndex) -> NDArray[np.uint8]:
        row = index(key)
        if not -len(structs) <= row < len(structs):
            raise IndexError(f"there is no row {row} in a DimsArray of {len(structs)}")
        return structs[row, None].view(np.uint8)

    @overload
    def __getitem__(self, key: SupportsIndex) -> Dims64: ...
    @overload
    def __getitem__(self, key: slice) -> Self: ...
    def __getitem__(self, key: SupportsIndex | slice) -> Dims64 | Self:
        if isinstance(key, slice):
            return type(self)(self._structs[key])
        return Dims64.from_bytes(self._row(self._structs, key).tobytes())

    def __setitem__(self, key: SupportsIndex, shape: Any) -> None:
        data = bytes(Dims64(shape))
        with self._lock:
            self._row(self._structs, key).data[:] = data

    @property
    def capacity(self) -> int:
        """How many rows fit before the array has to move."""
        return len(self._block)

    def reserve(self, capacity: int) -> None:
        """Makes room for `capacity` rows in all, so that the array stays put until then."""
        with self._lock:
            if index(capacity) > self.capacity:
                block, structs = np.zeros(capacity, STRUCT), self._structs
                ffi.memmove(c_array(block), c_array(structs), structs.nbytes)
                self._block, self._structs = block, block[: len(structs)]

    def _append_structs(self, data: bytes | Structs, count: int) -> None:
        with self._lock:
            start = len(self)
            if start + count > self.capacity:
                self.reserve(max(start + count, 2 * start))
            ffi.memmove(c_array(self._block[start:]), c_array(data), count * STRUCT.itemsize)
            self._structs = self._block[: start + count]

    def append(self, shape: Any) -> None:
        """Adds a row at the end. `shape` is taken, or refused, as by `Dims64(shape)`."""
        self._append_structs(bytes(Dims64(shape)), 1)

    def extend(self, rows: Any) -> None:
        """Adds all of `rows`, or none. They are taken, or refused, as by `DimsArray(rows)`."""
        structs = _new_structs(rows)
        self._append_structs(structs, len(structs))

    def pop(self) -> Dims64:
        """Removes the last row and returns it. Raises `IndexError` if there is none."""
        with self._lock:
            last = self[-1]
            self._structs = self._structs[:-1]
        return last

    def clear(self) -> None:
        """Removes every row, and keeps the capacity."""
        with self._lock:
            self._structs = self._block[:0]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Structs:
        if dtype is not None and np.dtype(dtype) != STRUCT:
            raise ShapeTypeError(
                f"a DimsArray holds structs, not {np.dtype(dtype)}; "
                'its extents are np.asarray(array)["d"]'
            )
        return clean_copy(self._structs) if copy else self._structs.view()

    def __bytes__(self) -> bytes:
        return self.__array__().tobytes()

    def pointer(self, ffi: Any = None) -> Any:
        """The rows themselves as a cffi `Dims64[]`, which C takes as a `Dims64 *`.

        To write through it, assign `dims.to_cffi(ffi)[0]`, never a bare `Dims64`.

        Args:
            ffi: The FFI that loaded your library. The default is `dims64.ffi`.

        Raises:
            ShapeTypeError, ShapeError: `ffi` lacks `Dims64`, or lays it out differently.
        """
        return checked_ffi(ffi).from_buffer("Dims64[]", self._structs)

    @property
    def _as_parameter_(self) -> Any:
        structs: Any = self._structs
        first = [CDims64.from_buffer(structs)] if len(structs) else []
        return ctypes.POINTER(CDims64)(*first)

    def is_shape(self, *, dynamic: bool = True) -> NDArray[np.bool_]:
        """Tests each row for a rank and for extents of at least 0.

        Args:
            dynamic: Whether -1, a dynamic extent, is allowed.

        Returns:
            One bool for each row.
        """
        structs = self._structs
        marks = np.empty(len(structs), np.bool_)
        least = DYNAMIC if dynamic else 0
        lib._bulk_is_shape(c_array(structs), len(structs), least, c_array(marks, "bool"))
        return marks

    def validate(self, *, dynamic: bool = True) -> None:
        """Requires that `is_shape` holds for every row.

        Args:
            dynamic: Whether -1, a dynamic extent, is allowed.

        Raises:
            ShapeError: It names the first row that is no shape, and says why.
        """
        with self._lock:
            marks, structs = self.is_shape(dynamic=dynamic), self._structs
        if not marks.all():
            stop_at(int(marks.argmin()), structs, lambda dims: read_shape(dims, dynamic=dynamic))

    def volumes(self) -> NDArray[np.int64]:
        """The number of elements of each row, as an int64 array.

        Raises:
            ShapeError: A row is a sentinel, or has a negative extent.
            ShapeOverflowError: A row's volume does not fit int64.
        """
        structs = self._structs
        volumes = np.empty(len(structs), np.int64)
        done = lib._bulk_volumes(c_array(structs), len(structs), c_array(volumes, "int64_t"))
        stop_at(done, structs, Dims64.volume)
        return volumes

    def find_profiles(self, profiles: Iterable[Sequence[Any]]) -> NDArray[np.int64]:
        """Finds the first optimization profile that holds each row.

        Args:
            profiles: Each profile's (min, max) or (min, opt, max) shapes.

        Returns:
            For each row, the profile's index, or -1 if none holds it.

        Raises:
            ShapeError: A profile's shapes differ in rank, or are out of order.
            ShapeTypeError: A profile is not two or three shapes.
        """
        bounds, structs = _read_bounds(profiles), self._structs
        found = np.empty(len(structs), np.int64)
        lib._bulk_find_profiles(
            c_array(structs),
            len(structs),
            c_array(bounds),
            len(bounds) // 2,
            c_array(found, "int64_t"),
        )
        return found

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, DimsArray):
            return NotImplemented
        ours, theirs = self._structs, other._structs
        return len(ours) == len(theirs) and bool(
            lib._bulk_equal(c_array(ours), len(ours), c_array(theirs))
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (clean_copy(self._structs),)

    def __repr__(self) -> str:
        structs = self._structs
        rows = [_describe(struct) for struct in structs[:_SHOWN_ROWS]]
        if len(structs) > _SHOWN_ROWS:
            rows.append(f"... {len(structs)} in all")
        return f"DimsArray([{', '.join(rows)}])"


def _describe(struct: np.void) -> str:
    try:
        return str(Dims64.from_bytes(struct.tobytes()))
    except ShapeError:
        return f"<nbDims {struct['nbDims']}>"
