"""What the analysis knows of one tensor."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import inf, prod
from typing import NamedTuple, TypeAlias

from dims64.core.element_types import ElementType
from dims64.symbolic import TDim
from dims64.symbolic.arithmetic import Extent

MAX_FOLDED = 256
"""The most elements of a tensor whose values are followed."""
MAX_PLACEHOLDERS = 16
Shape: TypeAlias = tuple[Extent, ...]


class Double(float):
    """A float64. A plain float holds a float32."""


class Ratio(NamedTuple):
    """A float that was computed from sizes."""

    numerator: Extent
    denominator: Extent = 1
    """Positive."""


class Rounded(Ratio):
    """A float32 that was computed from sizes, with each step's rounding in its numerator."""

    __slots__ = ()


@dataclass(slots=True, eq=False)
class Placeholder:
    """An element that is not known. All shapes that are computed from it share one symbol."""

    from_data: bool
    symbol: TDim | None = None


Value: TypeAlias = int | TDim | float | Ratio | Placeholder
"""A boolean is 0 or 1."""


Bound: TypeAlias = int | TDim | float | Ratio
"""An end of a value range: of the elements' own type, or an infinity if there is no bound."""


class ValueRange(NamedTuple):
    """Bounds of the elements of a tensor that is too large, or too variable, to list."""

    low: Bound
    high: Bound
    is_tight: bool
    """Whether `low` and `high` both occur in the tensor, unless it is empty."""


MASK = ValueRange(0, 1, False)
UNBOUNDED = ValueRange(-inf, inf, False)


class Producer(NamedTuple):
    """The elementwise operator that made a tensor."""

    operator: str
    inputs: "tuple[TensorFact, ...]"


@dataclass(slots=True, eq=False)
class TensorFact:
    shape: Shape | None
    values: Sequence[Value] | None = None
    """In row-major order."""
    value_range: ValueRange | None = None
    items: "tuple[TensorFact, ...] | None" = None
    """The tensors of a sequence, which has no shape itself."""
    from_data: bool = False
    """Whether its values depend on those of the model's inputs."""
    columns: Sequence[ValueRange | None] = ()
    """A value range for each place on the last axis, where that holds coordinates."""
    computed: bool = False
    """Whether it is computed from sizes and known constants alone, so its values can be checked."""
    producer: Producer | None = None
    dtype: ElementType | None = None
    """For a sequence, that of its tensors. None past an operator that has no rule."""

    def __setstate__(self, state: tuple[None, dict[str, object]]) -> None:
        # An `Analysis` that was pickled by the first release has other names for some fields.
        TensorFact.__init__(self, None)
        for name in state[1].keys() & self.__slots__:
            setattr(self, name, state[1][name])

    def elements(self) -> Sequence[Value] | None:
        """Its values, or for a small tensor whose values are unknown, placeholders."""
        if self.values is None and 0 <= count(self.shape) <= MAX_PLACEHOLDERS:
            self.values = [Placeholder(self.from_data) for _ in range(count(self.shape))]
        return self.values

    def copy(self) -> "TensorFact":
        return replace(self, values=self.elements())


class UnsupportedError(Exception):
    """An operator rule cannot tell what its node does. The argument says why."""


class RankError(UnsupportedError):
    """A node cannot take a tensor of this rank."""


def are_known(values: Sequence[Value] | None) -> bool:
    """Whether every element is listed, so that a tensor needs no value range."""
    return values is not None and Placeholder not in map(type, values)


def numbers(shape: Shape | None) -> tuple[int, ...] | None:
    """The shape, if it has no symbols."""
    if shape is None or TDim in map(type, shape):
        return None
    return shape  # type: ignore[return-value]


def count(shape: Shape | None) -> int:
    """How many elements there are, or -1 if that is not a number."""
    extents = numbers(shape)
    return -1 if extents is None else prod(extents)


def shape_text(shape: Iterable[Extent] | None) -> str:
    return "a tensor of unknown shape" if shape is None else f"[{', '.join(map(str, shape))}]"
