"""NumPy arrays of the struct: making them, and handing them to the loops in C."""

import ctypes
from collections.abc import Callable, Mapping, Set
from reprlib import repr as brief
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dims64 import _native
from dims64.core.dims import INT64_MAX, MAX_RANK, Dims64, ffi, lib
from dims64.core.extents import read_extents
from dims64.core.foreign import CDims64
from dims64.errors import Dims64Error, ShapeError, ShapeTypeError

STRUCT = np.dtype(CDims64)
Structs = NDArray[np.void]


def c_array(array: Any, item: str = "Dims64") -> Any:
    return ffi.from_buffer(f"{item}[]", array)


def clean_copy(structs: Structs) -> Structs:
    """A copy whose padding and unused slots are zero. Refuses a row with an impossible nbDims."""
    source = np.require(structs, STRUCT, ["C", "A"])
    copies = np.empty(len(source), STRUCT)
    stop_at(lib._bulk_clean(c_array(source), len(source), c_array(copies)), source, Dims64)
    return copies


def stop_at(row: int, structs: Structs, refuse: Callable[[Dims64], object]) -> None:
    """Raises for the row at which a C loop stopped early, with the error that `refuse` gives."""
    if row == len(structs):
        return
    try:
        refuse(Dims64.from_bytes(structs[row].tobytes()))
    except Dims64Error as error:
        raise type(error)(f"row {row}: {error}") from None
    raise ShapeError(f"row {row} was written to while it was being read; finish writing first")


def _from_matrix(matrix: NDArray[np.integer[Any]]) -> Structs:
    count, rank = matrix.shape
    if count and rank > MAX_RANK:
        read_extents(matrix[0], "row 0")
    if matrix.size and matrix.dtype.kind == "u" and int(matrix.max()) > INT64_MAX:
        row = int(matrix.argmax()) // rank
        read_extents(matrix[row], f"row {row}")
    structs = np.zeros(count, STRUCT)
    structs["nbDims"] = rank
    structs["d"][:, :rank] = matrix[:, :MAX_RANK]
    return structs


def read_rows(rows: Any) -> Structs:
    """New structs, whose padding and unused slots are zero."""
    if isinstance(rows, np.ndarray) and not hasattr(rows, "mask"):
        if rows.ndim == 1 and rows.dtype.names == STRUCT.names and np.can_cast(rows.dtype, STRUCT):
            return clean_copy(rows)
        if rows.ndim == 2 and rows.dtype.kind in "iu":
            return _from_matrix(np.asarray(rows))
    if isinstance(rows, ctypes._Pointer):  # iterating it would never stop
        raise ShapeTypeError("a pointer has no length; give pointer[:count] as the rows")
    try:
        if isinstance(rows, Set | Mapping | str | bytes):
            raise TypeError
        iterator = iter(rows)
    except TypeError as error:
        raise ShapeTypeError(
            f"the rows are {brief(rows)}; give shapes in order, such as [(1, 3), (2, 3, 4)]"
        ) from error
    return np.frombuffer(_native.pack_shapes(iterator), STRUCT)
