"""Min, opt and max: of one axis, and of a whole input."""

from collections.abc import Iterable, Mapping, Set
from reprlib import repr as brief
from typing import Any, NamedTuple

from dims64.core.compat import Self
from dims64.core.extents import read_integer
from dims64.errors import ProfileError, ShapeTypeError


class Range(NamedTuple):
    """The sizes of one axis, or the values of one element of a shape tensor."""

    min: int
    opt: int
    max: int

    @classmethod
    def read(cls, given: Any, subject: str) -> Self:
        """From one size, `(min, opt, max)`, or a mapping with those three keys."""
        ends = read_ends(given, subject) if _is_collection(given) else (given,) * 3
        if _is_collection(ends[0]):
            raise ShapeTypeError(
                f"{subject} holds shapes, but an axis takes sizes; for a whole input, write "
                "Profile(inputs={name: (min, opt, max)})"
            )
        return cls(
            *(
                read_integer(value, f"the {end} of {subject}")
                for end, value in zip(cls._fields, ends, strict=True)
            )
        )

    @property
    def is_ordered(self) -> bool:
        return self.min <= self.opt <= self.max

    def __str__(self) -> str:
        return str(self.min) if len(set(self)) == 1 else f"{self.min}:{self.opt}:{self.max}"


def sizes_at(axes: Mapping[str, Range], end: str) -> dict[str, int]:
    """`end` is "min", "opt" or "max"."""
    return {name: getattr(given, end) for name, given in axes.items()}


def box_of(axes: Mapping[str, Range]) -> dict[str, tuple[int, int]]:
    """Each axis's min and max, as `TDim.bounds` takes them."""
    return {name: (given.min, given.max) for name, given in axes.items()}


class ShapeRange(NamedTuple):
    """An input's smallest, usual and largest shape. For a shape tensor these are its values."""

    min: tuple[int, ...]
    opt: tuple[int, ...]
    max: tuple[int, ...]

    @classmethod
    def of_axes(cls, axes: Iterable[Range]) -> Self:
        ranges = list(axes)
        return cls(*(tuple(axis[end] for axis in ranges) for end in range(3)))

    def axes(self, name: str) -> list[Range]:
        """Each axis's range. `name` is the input's, for the error."""
        if not len(self.min) == len(self.opt) == len(self.max):
            ends = ", ".join(f"{end} {list(shape)}" for end, shape in self._asdict().items())
            raise ProfileError(f"the range for {name!r} mixes ranks: {ends}; give all one rank")
        return [Range(*sizes) for sizes in zip(*self, strict=True)]

    def require_ordered(self, name: str) -> None:
        if faults := [
            disorder(f"axis {index} of input {name!r}", axis)
            for index, axis in enumerate(self.axes(name))
            if not axis.is_ordered
        ]:
            raise ProfileError(*faults)


def disorder(subject: str, given: Range) -> str:
    return (
        f"{subject} has min {given.min}, opt {given.opt} and max {given.max}; "
        "it must have min <= opt <= max"
    )


def read_ends(given: Any, subject: str) -> tuple[Any, ...]:
    """Min, opt and max, from a sequence of three or a mapping with those keys."""
    if isinstance(given, Mapping):
        if set(given) == set(Range._fields):
            return tuple(given[end] for end in Range._fields)
    elif not isinstance(given, Set | range) and len(given) == 3:
        return tuple(given)
    raise ShapeTypeError(f"{subject} is {brief(given)}; give min, opt and max, in that order")


def _is_collection(given: Any) -> bool:
    return (
        hasattr(given, "__len__") and not isinstance(given, str) and getattr(given, "ndim", 1) > 0
    )
