"""`ShapeFact`: what is known of a shape."""

from collections.abc import Iterable, Iterator, Mapping, Set
from itertools import islice
from reprlib import repr as brief
from typing import Any, overload

from dims64.core.dims import DYNAMIC, Dims64
from dims64.core.extents import read_integer
from dims64.errors import ShapeError, ShapeTypeError
from dims64.symbolic.tdim import TDim, terms_of

MAX_AXES = 64  # as in NumPy; ONNX has tensors that TensorRT's limit of 8 would not describe


class ShapeFact:
    """An immutable shape whose extents are each a `TDim` or None, or whose rank is unknown.

    An extent is given as an integer, a symbol's name, a `TDim`, or None, -1 or "?" for unknown.
    `ShapeFact()` has unknown rank, and `ShapeFact([])` is a scalar's.
    """

    __slots__ = ("_dims",)

    def __init__(self, extents: Iterable[Any] | None = None) -> None:
        self._dims: tuple[TDim | None, ...] | None = None
        if isinstance(extents, ShapeFact):
            self._dims = extents._dims
        elif extents is not None and not getattr(extents, "is_unknown_rank", False):
            self._dims = tuple(_extent(value, axis) for axis, value in enumerate(_axes(extents)))

    @property
    def dims(self) -> tuple[TDim | None, ...] | None:
        """The extents, with None for an unknown one. None if the rank is unknown."""
        return self._dims

    @property
    def rank(self) -> int | None:
        """The number of axes, or None if it is unknown."""
        return None if self._dims is None else len(self._dims)

    @property
    def symbols(self) -> frozenset[str]:
        """The names that its extents use."""
        return frozenset().union(*(dim.symbols for dim in self._dims or () if dim is not None))

    def as_finite(self) -> tuple[int, ...] | None:
        """The extents, if every one is a known number."""
        numbers = [n for dim in self._dims or () if (n := _number(dim)) is not None]
        return tuple(numbers) if len(numbers) == self.rank else None

    def to_dims64(self) -> Dims64:
        """With -1 for each extent that is not a number, or else `Dims64.unknown_rank()`."""
        if self._dims is None:
            return Dims64.unknown_rank()
        return Dims64([DYNAMIC if (n := _number(dim)) is None else n for dim in self._dims])

    def unify(self, other: Iterable[Any] | None) -> "ShapeFact":
        """What is known of a tensor that both describe. A contradiction is a ShapeError.

        Of two expressions that could be equal, the simpler is kept.
        """
        theirs = ShapeFact(other)
        if self._dims is None or theirs._dims is None:
            return theirs if self._dims is None else self
        clash = f"{self} and {theirs} cannot be the same shape"
        if self.rank != theirs.rank:
            raise ShapeError(f"{clash}: one has rank {self.rank} and the other {theirs.rank}")
        pairs = list(zip(self._dims, theirs._dims, strict=True))
        numbers = _implied_numbers(pairs)
        merged = []
        for axis, pair in enumerate(pairs):
            known = [dim.substitute(numbers) for dim in pair if dim is not None]
            if len(known) == 2 and (known[0] - known[1]).as_int():
                raise ShapeError(f"{clash}: axis {axis} is both {known[0]} and {known[1]}")
            merged.append(min(known, key=complexity, default=None))
        return ShapeFact(merged)

    def _ranked(self) -> tuple[TDim | None, ...]:
        if self._dims is None:
            raise ShapeError("this shape's rank is unknown, so it has no extents; test .rank first")
        return self._dims

    def __iter__(self) -> Iterator[TDim | None]:
        return iter(self._ranked())

    def __len__(self) -> int:
        return len(self._ranked())

    def __bool__(self) -> bool:
        return bool(self._dims)

    @overload
    def __getitem__(self, axis: int) -> TDim | None: ...
    @overload
    def __getitem__(self, axis: slice) -> tuple[TDim | None, ...]: ...
    def __getitem__(self, axis: int | slice) -> TDim | tuple[TDim | None, ...] | None:
        return self._ranked()[axis]

    def __eq__(self, other: object) -> bool:
        """Whether both state the same, which does not make two unknown extents equal."""
        if isinstance(other, ShapeFact):
            return self._dims == other._dims
        if isinstance(other, Dims64):
            return self.as_finite() is not None and other == self.as_finite()
        return self._dims == tuple(other) if isinstance(other, tuple | list) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._dims)

    def __str__(self) -> str:
        if self._dims is None:
            return "unknown rank"
        return f"[{', '.join('?' if dim is None else str(dim) for dim in self._dims)}]"

    def __repr__(self) -> str:
        if self._dims is None:
            return "ShapeFact()"
        return f"ShapeFact({[dim if (n := _number(dim)) is None else n for dim in self._dims]})"

    def __reduce__(self) -> tuple[Any, ...]:
        return ShapeFact, (self._dims,)


def complexity(dim: TDim) -> tuple[bool, int, int, str]:
    """Sorts the expression that is easiest to read first."""
    size = sum(atom.size for product, _ in terms_of(dim) for atom in product)
    text = str(dim)
    return bool(dim.symbols), size, len(text), text


def _implied_numbers(pairs: list[tuple[TDim | None, TDim | None]]) -> dict[str, int]:
    """The symbols that stand opposite a number."""
    numbers: dict[str, int] = {}
    for pair in pairs:
        for dim, opposite in (pair, pair[::-1]):
            if dim is not None and (number := _number(opposite)) is not None:
                numbers |= {name: number for name in dim.symbols if dim == TDim.symbol(name)}
    return numbers


def _number(dim: TDim | None) -> int | None:
    return None if dim is None else dim.as_int()


def _axes(extents: Iterable[Any]) -> tuple[Any, ...]:
    # A ctypes pointer has items but no length, and would be read past its end.
    ordered = hasattr(extents, "__iter__") or (
        hasattr(extents, "__getitem__") and hasattr(extents, "__len__")
    )
    if not ordered or isinstance(extents, Set | Mapping | str | bytes):
        raise ShapeTypeError(
            f"{brief(extents)} is not a shape; give the extents in order, as in ['batch', 3]"
        )
    axes = tuple(islice(extents, MAX_AXES + 1))
    if len(axes) > MAX_AXES:
        raise ShapeError(f"a shape may have at most {MAX_AXES} axes")
    return axes


def _extent(value: Any, axis: int) -> TDim | None:
    if isinstance(value, str):
        return None if value == "?" else TDim.symbol(value)
    if value is None or (isinstance(value, TDim) and value.symbols):
        return value
    number = read_integer(value, f"axis {axis}")
    if number < DYNAMIC:
        raise ShapeError(f"axis {axis} is {number}; it must be -1 (unknown) or at least 0")
    return None if number == DYNAMIC else TDim(number)
