"""A shape, as a Core ML layer records it."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from dims64.core.compat import Self
from dims64.core.dims import DYNAMIC, Dims64
from dims64.core.extents import read_shape
from dims64.errors import ShapeError
from dims64.messages.message import Message, read_field, read_integers

if TYPE_CHECKING:
    from dims64.symbolic import ShapeFact


class Tensor(Message):
    """Core ML's `Tensor` message. It hashes by value, so do not change one that is a key.

    Args:
        rank: The number of axes.
        dim_value: The extents, with -1 for an unknown one.

    Raises:
        ShapeTypeError: A field does not hold integers.
        ShapeOverflowError: `rank` does not fit uint32, or an extent int64.
    """

    __slots__ = ("dim_value", "rank")
    _TITLE = "a Core ML Tensor"

    def __init__(self, rank: int = 0, dim_value: Iterable[int] = ()) -> None:
        self.rank = rank
        self.dim_value: list[int] = dim_value  # type: ignore[assignment]

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "rank":
            value = read_field(value, "uint32", "a Tensor's rank")
        elif name == "dim_value":
            value = read_integers(value, "a Tensor's dim_value")
        super().__setattr__(name, value)

    @classmethod
    def from_dims64(cls, shape: Any) -> Self:
        """From a `Dims64` or any other shape. Raises `ShapeError` if it is none."""
        dims = read_shape(shape)
        return cls(len(dims), dims)

    def to_dims64(self) -> Dims64:
        """The extents as a `Dims64`.

        Raises:
            ShapeError: They disagree with `rank`, number more than 8, or one is below -1.
        """
        return read_shape(self._extents(), repr(self))

    @classmethod
    def from_shape_fact(cls, fact: "ShapeFact") -> Self:
        """From a `ShapeFact` of known rank. A symbolic or unknown extent becomes -1."""
        from dims64.symbolic import ShapeFact

        numbers = [None if dim is None else dim.as_int() for dim in ShapeFact(fact)]
        return cls(len(numbers), [DYNAMIC if number is None else number for number in numbers])

    def to_shape_fact(self) -> "ShapeFact":
        """The extents as a `ShapeFact`. Raises `ShapeError` if they disagree with `rank`."""
        from dims64.symbolic import ShapeFact

        return ShapeFact(self._extents())

    def _extents(self) -> list[int]:
        if self.rank != len(self.dim_value):
            raise ShapeError(
                f"{self!r} is not a shape: its rank is {self.rank}, but dim_value has "
                f"{len(self.dim_value)} extents; give one for each axis, with {DYNAMIC} if unknown"
            )
        return self.dim_value

    def clear(self) -> None:
        """Sets every field to its default."""
        self.rank, self.dim_value = 0, []

    def _values(self) -> tuple[int, tuple[int, ...]]:
        return self.rank, tuple(self.dim_value)

    def __eq__(self, other: object) -> bool:
        return self._values() == other._values() if isinstance(other, Tensor) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._values())

    def __repr__(self) -> str:
        return f"Tensor(rank={self.rank}, dim_value={self.dim_value})"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._values()

    def _to_proto(self) -> Any:
        from dims64.messages.schema import proto_class

        # Copying checks the list again, since anything may have been appended to it.
        return proto_class("Tensor")(rank=self.rank, dim_value=self.copy().dim_value)

    def _assign(self, proto: Any) -> None:
        self.rank, self.dim_value = proto.rank, proto.dim_value
