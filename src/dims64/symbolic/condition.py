"""`Condition`: something that an operator requires of the sizes."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from operator import eq, le
from typing import Literal, SupportsIndex, TypeAlias

from dims64.core.record import Record
from dims64.core.text import choices
from dims64.errors import FormatError, ShapeError, ShapeOverflowError
from dims64.symbolic.intervals import Interval
from dims64.symbolic.tdim import TDim, from_terms, terms_of
from dims64.symbolic.terms import is_total, split_constant

Relation: TypeAlias = Literal["==", "<=", "divides", "broadcasts"]

TESTS: dict[Relation, Callable[[int, int], bool]] = {
    "==": eq,
    "<=": le,
    "divides": lambda left, right: left != 0 and right % left == 0,
    "broadcasts": lambda left, right: left == right or left == 1 or right == 1,
}
_ALWAYS = TDim(1)


class Condition(Record):
    """`left relation right`, wherever `guard` is not 0. Only those four are compared and hashed.

    "divides": left is not 0, and right is a multiple of it.
    "broadcasts": they are equal, or either is 1.

    Args:
        relation: "==", "<=", "divides" or "broadcasts". Any other is a `FormatError`.
        left, right, guard: Each a `TDim` or an integer.
        node, operator, explanation: What imposes it, and why.
    """

    relation: Relation
    left: TDim
    right: TDim
    guard: TDim
    node: str
    operator: str
    explanation: str
    """One line that starts with the node: "/Add adds [n, 4] to [3, 4]"."""

    def __init__(
        self,
        relation: Relation,
        left: SupportsIndex,
        right: SupportsIndex,
        guard: SupportsIndex = _ALWAYS,
        node: str = "",
        operator: str = "",
        explanation: str = "",
    ) -> None:
        if relation not in TESTS:
            raise FormatError(f"there is no relation {relation!r}; {choices(str(relation), TESTS)}")
        sides = {"left": TDim(left), "right": TDim(right), "guard": TDim(guard)}
        source = {"node": node, "operator": operator, "explanation": explanation}
        vars(self).update(relation=relation, **sides, **source)  # past the freezing

    def _values(self) -> tuple[object, ...]:
        return self.relation, self.left, self.right, self.guard

    @cached_property
    def symbols(self) -> frozenset[str]:
        """The names that it depends on."""
        return self.left.symbols | self.right.symbols | self.guard.symbols

    @property
    def unless(self) -> str:
        """Where it does not apply, to follow "unless": "mask is 1". Empty if it always does."""
        if self.guard == 1:
            return ""
        varying, offset = split_constant(terms_of(self.guard))
        sign = -1 if varying and varying[0][1] < 0 else 1
        return f"{from_terms(varying) * sign} is {-offset * sign}"

    def holds(self, values: Mapping[str, int]) -> bool:
        """Whether it holds at these sizes. It does not where a side has no value, as with `x//0`.

        Raises:
            ShapeError: `values` lacks one of its symbols.
        """
        try:
            if self.guard is not _ALWAYS and not self.guard.evaluate(values):
                return True
            return TESTS[self.relation](self.left.evaluate(values), self.right.evaluate(values))
        except ShapeError:
            if self.symbols <= values.keys():
                return False
            raise

    def to_json(self) -> dict[str, str]:
        """Plain text for every field."""
        return {name: str(getattr(self, name)) for name in self._annotations}

    @classmethod
    def from_json(cls, fields: Mapping[str, str]) -> "Condition":
        """Reads what `to_json` gave. Anything else is a `FormatError`."""
        try:
            sides = [TDim.parse(fields[name]) for name in ("left", "right", "guard")]
            source = [fields[name] for name in ("node", "operator", "explanation")]
            return cls(fields["relation"], *sides, *source)  # type: ignore[arg-type]
        except (KeyError, TypeError) as error:
            raise FormatError(f"a stored condition is damaged: {error!r}") from error

    def __str__(self) -> str:
        wording = "broadcasts with" if self.relation == "broadcasts" else self.relation
        unless = f", unless {self.unless}" if self.unless else ""
        return f"{self.left} {wording} {self.right}{unless}"


def first_broken(conditions: Iterable[Condition], sizes: Mapping[str, int]) -> Condition | None:
    return next((each for each in conditions if not each.holds(sizes)), None)


def unguarded(condition: Condition, box: Mapping[str, Interval]) -> Condition:
    """Without its guard, if that is never 0 within `box`."""
    if not condition.guard.symbols:
        return condition
    low, high = condition.guard.bounds(box)
    return condition.__replace__(guard=TDim(1)) if low > 0 or high < 0 else condition


def substituted(condition: Condition, values: Mapping[str, TDim | int]) -> Condition:
    """The condition with some symbols replaced. If a side then has no value, it is false."""
    try:
        guard = condition.guard.substitute(values)
    except (ShapeError, ShapeOverflowError):
        return condition.__replace__(relation="==", left=TDim(0), right=TDim(1), guard=TDim(1))
    try:
        left, right = condition.left.substitute(values), condition.right.substitute(values)
    except (ShapeError, ShapeOverflowError):
        return condition.__replace__(relation="==", left=TDim(0), right=TDim(1), guard=guard)
    return condition.__replace__(left=left, right=right, guard=guard)


def holds_within(condition: Condition, box: Mapping[str, Interval]) -> bool:
    """Whether bounds alone prove it at every size in `box`. False means only "not proved"."""
    left, right = condition.left, condition.right
    if not condition.symbols:
        return condition.holds({})
    if not is_defined(condition):
        return False
    if condition.relation == "divides":
        low, high = left.bounds(box)
        return (low > 0 or high < 0) and not right % left
    low, high = (left - right).bounds(box)
    return high <= 0 if condition.relation == "<=" else low == high == 0


def is_defined(condition: Condition) -> bool:
    """Whether all its parts have a value at every size."""
    parts = condition.left, condition.right, condition.guard
    return all(is_total(terms_of(part)) for part in parts)


def by_axis(conditions: Iterable[Condition]) -> dict[str, list[Condition]]:
    """The conditions that have a single symbol, under that symbol."""
    grouped: dict[str, list[Condition]] = {}
    for condition in conditions:
        if len(condition.symbols) == 1:
            grouped.setdefault(min(condition.symbols), []).append(condition)
    return grouped
