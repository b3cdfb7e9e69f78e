"""One mutable struct at a fixed address, for native code to write to or keep a pointer to."""

import ctypes
import weakref
from collections.abc import Callable
from typing import Any, NoReturn

from dims64.core.compat import Self
from dims64.core.dims import Dims64
from dims64.core.foreign import CDims64, address_of, checked_ffi
from dims64.errors import ShapeError, ShapeTypeError

_adopted: dict[int, object] = {}
"""The addresses that a cell has yet to free."""


def _free_adopted(address: int, free: Callable[[Any], object], pointer: Any) -> None:
    del _adopted[address]  # first, since the allocator may hand the address out again at once
    free(pointer)


class DimsCell:
    """A mutable struct on the native heap, freed once the cell and its pointers are gone.

    Args:
        extents: The first value. It is taken, or refused, as by `Dims64(extents)`.
    """

    __slots__ = ("__weakref__", "_struct")

    # Every pointer that is handed out refers to this object, and the memory goes when it does.
    _struct: CDims64 | None

    def __init__(self, extents: Any = ()) -> None:
        self._struct = Dims64(extents).to_ctypes()

    @classmethod
    def borrow(cls, pointer: Any, owner: object) -> Self:
        """A cell over a struct that something else owns.

        Args:
            pointer: A cffi or ctypes struct, or a typed pointer to one.
            owner: The object that owns the memory. The cell keeps it alive.

        Raises:
            ShapeTypeError: `pointer` is untyped, or no pointer.
            ShapeError: It is NULL, or its struct has another layout.
        """
        cell = cls.__new__(cls)
        cell._struct = CDims64.from_address(address_of(pointer))
        cell._struct.keeps_alive = (pointer, owner)
        return cell

    @classmethod
    def adopt(cls, pointer: Any, free: Callable[[Any], object]) -> Self:
        """A cell that takes ownership of a struct which native code allocated.

        Args:
            pointer: A typed cffi or ctypes pointer to the struct.
            free: Called once as `free(pointer)`, when the cell and its pointers are gone.

        Raises:
            ShapeTypeError: `pointer` is untyped, or `free` is not callable.
            ShapeError: The pointer is NULL or already adopted, or its struct has another layout.
        """
        if not callable(free):
            raise ShapeTypeError(f"`free` is {free!r}; give the function that frees the struct")
        cell = cls.borrow(pointer, None)
        address, claim = address_of(pointer), object()
        if _adopted.setdefault(address, claim) is not claim:
            raise ShapeError(
                f"a DimsCell already owns the struct at {address:#x}, so it would be freed twice; "
                "share that cell"
            )
        # Not at exit, where code that runs later may still hold a pointer.
        weakref.finalize(cell._struct, _free_adopted, address, free, pointer).atexit = False
        return cell

    def _open(self) -> CDims64:
        struct = self._struct
        if struct is None:
            raise ShapeError("this DimsCell is closed; read its value before closing it")
        return struct

    @property
    def value(self) -> Dims64:
        """A copy of the struct, which can be set. Raises `ShapeError` if closed or corrupt."""
        return self._open().to_dims64()

    @value.setter
    def value(self, extents: Any) -> None:
        data = bytes(Dims64(extents))
        # Unlike ctypes.memmove this holds the GIL, so no Python thread sees half a value.
        memoryview(self._open()).cast("B")[:] = data

    def to_dims64(self) -> Dims64:
        """The same as `value`. It lets a cell stand wherever a shape is taken."""
        return self.value

    def pointer(self, ffi: Any = None) -> Any:
        """A cffi `Dims64 *` to the struct itself, which keeps it alive.

        Set the struct with `value`: in `pointer[0] = dims`, cffi would read `dims` as its fields.

        Args:
            ffi: The FFI that loaded your library. The default is `dims64.ffi`.

        Raises:
            ShapeError: The cell is closed, or `ffi` lays out `Dims64` differently.
            ShapeTypeError: `ffi` does not declare `Dims64`.
        """
        return checked_ffi(ffi).from_buffer("Dims64 *", self._open())

    @property
    def _as_parameter_(self) -> Any:
        return ctypes.pointer(self._open())

    def close(self) -> None:
        """Lets go of the struct, which frees it unless a pointer to it is still held."""
        self._struct = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise ShapeTypeError("a DimsCell is an address, so it has no copy; use its .value")

    def __repr__(self) -> str:
        struct = self._struct
        if struct is None:
            return "<DimsCell, closed>"
        try:
            return f"DimsCell({struct.to_dims64()})"
        except ShapeError:
            return f"<DimsCell with nbDims {struct.nbDims}>"
