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
    def read(cls, given: Any, subject: str) -> "Range":
        """Reads a range as a user gives it.

        Args:
            given: A size, `(min, opt, max)`, `(min, opt, max, step)`, or a mapping with those keys.
            subject: What the range is of, for errors.

        Raises:
            ShapeTypeError: It is none of those.
        """
        step = given.step if isinstance(given, Range) else 1
        if isinstance(given, Mapping) and "step" in given:
            given, step = {key: given[key] for key in given if key != "step"}, given["step"]
        elif (
            _is_collection(given)
            and not isinstance(given, Mapping | Set | range)
            and len(given) == 4
        ):
            *given, step = given
        ends = read_ends(given, subject) if _is_collection(given) else (given,) * 3
        if _is_collection(ends[0]):
            raise ShapeTypeError(
                f"{subject} holds shapes, but an axis takes sizes; for a whole input, write "
                "Profile(inputs={name: (min, opt, max)})"
            )
        named = zip((*cls._fields, "step"), (*ends, step), strict=True)
        return stepped(*(read_integer(value, f"the {part} of {subject}") for part, value in named))

    @property
    def step(self) -> int:
        """Only min, min + step and so on will be sent. It is not one of the tuple's three items."""
        return 1

    @property
    def sizes(self) -> range:
        """Every size that will be sent."""
        return range(self.min, self.max + 1, self.step)

    def to_json(self) -> dict[str, int]:
        """`min`, `opt` and `max`, and `step` unless that is 1."""
        return self._asdict() | ({} if self.step == 1 else {"step": self.step})

    @property
    def is_ordered(self) -> bool:
        """Whether min <= opt <= max."""
        return self.min <= self.opt <= self.max

    def __str__(self) -> str:
        return str(self.min) if len(set(self)) == 1 else f"{self.min}:{self.opt}:{self.max}"


class SteppedRange(Range):
    """A subclass rather than a field, so that every range still unpacks into three."""

    _step = 1

    @property
    def step(self) -> int:
        return self._step

    def __eq__(self, other: object) -> bool:
        return (
            tuple(self) == other
            if self.step == 1
            else (isinstance(other, Range) and (*self, self.step) == (*other, other.step))
        )

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = Range.__hash__

    def _replace(self, **changes: int) -> Range:  # type: ignore[override]
        return stepped(**self.to_json() | changes)

    def __str__(self) -> str:
        return f"{self.min}:{self.opt}:{self.max}:{self.step}"

    def __repr__(self) -> str:
        return f"Range(min={self.min}, opt={self.opt}, max={self.max}, step={self.step})"


def stepped(min: int, opt: int, max: int, step: int = 1) -> Range:
    if step == 1 or (min == opt == max and step > 0):
        return Range(min, opt, max)
    result = SteppedRange(min, opt, max)
    result._step = step
    return result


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
        """The three shapes that a range for each axis makes."""
        ranges = list(axes)
        return cls(*(tuple(axis[end] for axis in ranges) for end in range(3)))

    def axes(self, name: str) -> list[Range]:
        """Each axis's range. `ProfileError`, which names input `name`, if the ranks differ."""
        if not len(self.min) == len(self.opt) == len(self.max):
            ends = ", ".join(f"{end} {list(shape)}" for end, shape in self._asdict().items())
            raise ProfileError(f"the range for {name!r} mixes ranks: {ends}; give all one rank")
        return [Range(*sizes) for sizes in zip(*self, strict=True)]

    def require_ordered(self, name: str) -> None:
        """Raises `ProfileError` for each axis of input `name` that lacks min <= opt <= max."""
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
