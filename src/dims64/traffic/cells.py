"""Turns a log's cells into integers, however a program or a spreadsheet wrote them."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from itertools import chain
from operator import index
from reprlib import repr as brief
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Integers: TypeAlias = NDArray[np.int64]
Cells: TypeAlias = Sequence[Any] | NDArray[Any]

_LIMIT = 2**63
_MAX_CHARACTERS = 2000
_GROUPED = re.compile(r"-?[1-9][0-9]{0,2}([,'\u2019 \u00a0\u202f])[0-9]{3}(\1[0-9]{3})*")
_AMBIGUOUS = re.compile(r"-?[1-9][0-9]{0,2}(\.[0-9]{3}|,000)")
_DECIMAL = re.compile(r"[-+]?[0-9]+([.,][0-9]*)?([eE][-+]?[0-9]{1,2})?")
_BRACKETED = re.compile(r"(?:torch\.Size\()?[\[(](.*?)[\])]\)?", re.S)

_T = TypeVar("_T")


class BadCell(Exception):
    """A cell that cannot be read. `row` is its index among the cells that were given."""

    def __init__(self, row: int, cause: str) -> None:
        self.row, self.cause = row, cause


def read_sizes(cells: Cells) -> Integers:
    sizes = _plain_sizes(cells)
    if sizes is not None and sizes.ndim == 1:
        return sizes
    return np.array(_each(size_of, cells), np.int64)


def read_shapes(cells: Cells, rank: int) -> tuple[Integers, Integers]:
    """Each shape's rank, and a (rank, n) array of extents, with 0s for a shape of another rank."""
    extents = as_integers(cells)
    if extents is not None and extents.shape[1:] == (rank,):
        return np.full(len(cells), rank), extents.T
    shapes = _each(shape_of, cells)
    alike = [shape if len(shape) == rank else (0,) * rank for shape in shapes]
    return np.array(list(map(len, shapes))), np.array(alike, np.int64).T


def as_integers(cells: Cells) -> Integers | None:
    """The cells as one array, if they are all plain integers, or lists of equally many."""
    if len(cells) and type(cells[0]) is list:
        if set(map(type, cells)) != {list} or len(set(map(len, cells))) != 1:
            return None
        extents = _plain_sizes(list(chain.from_iterable(cells)))
        return None if extents is None else extents.reshape(len(cells), -1)
    return _plain_sizes(cells)


def shown(cell: Any, is_shape: bool) -> str:
    """A cell that was read, spelt the same whatever the log's format."""
    return str(list(shape_of(cell)) if is_shape else size_of(cell))


def _plain_sizes(cells: Cells) -> Integers | None:
    """The fast path, for cells that all hold plain integers."""
    if isinstance(cells, np.ndarray):
        if cells.dtype.kind not in "iuf":
            return None
        with np.errstate(invalid="ignore", over="ignore"):
            sizes = cells.astype(np.int64)
            return sizes if np.array_equal(sizes, cells) else None
    kinds = set(map(type, cells))
    if kinds == {int}:
        with suppress(OverflowError):
            return np.fromiter(cells, np.int64, len(cells))
    if kinds == {str} and all(cells) and "".join(cells).encode(errors="replace").isdigit():
        sizes = np.fromstring(" ".join(cells), np.int64, sep=" ")
        return sizes if sizes.max() < _LIMIT - 1 else None  # NumPy clamps what is too large
    return None


def _each(read: Callable[[Any], _T], cells: Cells) -> list[_T]:
    values: list[_T] = []
    try:
        for cell in cells.tolist() if isinstance(cells, np.ndarray) else cells:
            values.append(read(cell))
    except ValueError as error:
        raise BadCell(len(values), str(error)) from error
    return values


def size_of(cell: Any) -> int:
    if isinstance(cell, str):
        size = _size_in_text(_short(cell))
    elif isinstance(cell, float | np.floating) and float(cell).is_integer():
        size = int(cell)
    else:
        try:
            size = index(None if isinstance(cell, bool) else cell)  # type: ignore[arg-type]
        except TypeError:
            raise ValueError(f"is {brief(cell)}; give a whole number") from None
    if not -_LIMIT <= size < _LIMIT:
        raise ValueError("does not fit int64")
    return size


def _short(text: str) -> str:
    if len(text) > _MAX_CHARACTERS:
        raise ValueError(f"is {brief(text)}, far too long for a size or a shape")
    return text


@lru_cache(maxsize=2**14)
def _size_in_text(cell: str) -> int:
    text = cell.strip().removeprefix("=").strip("'\"").replace("−", "-")
    if not text:
        raise ValueError("is empty; give a size, or drop the row")
    if _AMBIGUOUS.fullmatch(text):
        raise ValueError(
            f"is {text!r}, where the mark may be a decimal point or part thousands; "
            "write plain digits"
        )
    if grouped := _GROUPED.fullmatch(text):
        return int(text.replace(grouped[1], ""))
    if _DECIMAL.fullmatch(text) and (number := Decimal(text.replace(",", "."))) == int(number):
        return int(number)
    raise ValueError(f"is {brief(cell)}; give a whole number")


def shape_of(cell: Any) -> tuple[int, ...]:
    if isinstance(cell, str):
        return _shape_in_text(_short(cell))
    if isinstance(cell, dict | set) or not hasattr(cell, "__len__") or not getattr(cell, "ndim", 1):
        return (size_of(cell),)
    try:
        return tuple(map(size_of, cell))
    except ValueError:
        raise ValueError(f"is {brief(cell)}; give a shape, such as [1, 128]") from None


@lru_cache(maxsize=2**14)
def _shape_in_text(cell: str) -> tuple[int, ...]:
    if bracketed := _BRACKETED.fullmatch(cell.strip()):
        items = bracketed[1].replace(",", " ").split()
    else:
        items = re.split("[xX\u00d7]", cell)
    try:
        return tuple(map(size_of, items))
    except ValueError:
        raise ValueError(f"is {brief(cell)}; give a shape, such as 1x128") from None
