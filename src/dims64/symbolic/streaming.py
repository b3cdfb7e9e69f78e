"""Shapes that are known but for one streaming axis, as in tract."""

from collections.abc import Iterable, Iterator
from operator import index
from typing import Any, NamedTuple

from dims64.core.compat import Self
from dims64.core.dims import Dims64
from dims64.errors import ShapeError
from dims64.symbolic.fact import ShapeFact
from dims64.symbolic.tdim import TDim


class StreamInfo(NamedTuple):
    axis: int
    len: TDim
    """An expression of the stream's length, by convention of the symbol `S`."""


class ShapeInfo:
    """A shape of which every extent is known, and at most one is symbolic.

    `set_dim` changes it in place, so it is not hashable.
    """

    __slots__ = ("_dims",)

    def __init__(self, dims: Iterable[Any] = ()) -> None:
        self._dims = _read_dims(dims)

    @classmethod
    def from_dims(cls, dims: Iterable[Any]) -> Self:
        """From integers, `TDim`s, or a symbol's name."""
        return cls(dims)

    @property
    def rank(self) -> int:
        """The number of axes."""
        return len(self._dims)

    @property
    def stream_info(self) -> StreamInfo | None:
        """The symbolic axis and its extent, or None if every extent is a number."""
        streams = (StreamInfo(axis, dim) for axis, dim in enumerate(self._dims) if dim.symbols)
        return next(streams, None)

    def dim(self, axis: int) -> TDim:
        """The extent of one axis."""
        return self._dims[self._axis(axis)]

    def set_dim(self, axis: int, dim: TDim | int | str) -> None:
        """A constant on the streaming axis makes the shape finite. A refusal changes nothing."""
        axis = self._axis(axis)
        self._dims = _read_dims((*self._dims[:axis], dim, *self._dims[axis + 1 :]))

    def as_finite(self) -> tuple[int, ...] | None:
        """The extents, or None while an axis streams."""
        return self.to_shape_fact().as_finite()

    def to_tvec(self) -> list[TDim]:
        """The extents, as a new list."""
        return list(self._dims)

    def to_shape_fact(self) -> ShapeFact:
        """The same extents, as a `ShapeFact`."""
        return ShapeFact(self._dims)

    def to_dims64(self) -> Dims64:
        """With -1 on the streaming axis."""
        return self.to_shape_fact().to_dims64()

    def copy(self) -> Self:
        """A shape of its own, which `set_dim` on this one does not change."""
        return type(self)(self._dims)

    def _axis(self, axis: int) -> int:
        if not -self.rank <= index(axis) < self.rank:
            raise IndexError(f"there is no axis {axis}: {self} has rank {self.rank}")
        return index(axis) % self.rank

    __getitem__ = dim

    def __iter__(self) -> Iterator[TDim]:
        return iter(self._dims)

    def __len__(self) -> int:
        return self.rank

    def __eq__(self, other: object) -> bool:
        theirs = other.to_shape_fact() if isinstance(other, ShapeInfo) else other
        return self.to_shape_fact().__eq__(theirs)

    def __str__(self) -> str:
        return str(self.to_shape_fact())

    def __repr__(self) -> str:
        return f"ShapeInfo({[dim if dim.symbols else index(dim) for dim in self._dims]})"


def _read_dims(given: Iterable[Any]) -> tuple[TDim, ...]:
    dims: list[TDim] = []
    for axis, dim in enumerate(ShapeFact(given)):
        if dim is None:
            raise ShapeError(
                f"axis {axis} is unknown, but a ShapeInfo knows every extent; "
                "give a size or a symbol, or use ShapeFact"
            )
        dims.append(dim)
    streams = [f"axis {axis} ({dim})" for axis, dim in enumerate(dims) if dim.symbols]
    if len(streams) > 1:
        raise ShapeError(
            f"{' and '.join(streams)} would stream, but a ShapeInfo has at most one streaming "
            "axis; fix the others, or use ShapeFact"
        )
    return tuple(dims)
