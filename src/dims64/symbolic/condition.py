"""`Condition`: something that an operator requires of the sizes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from operator import eq, le
from typing import Literal, TypeAlias

from dims64.errors import FormatError, ShapeError
from dims64.symbolic.tdim import TDim
from dims64.symbolic.terms import split_constant
from dims64.text import choices

Relation: TypeAlias = Literal["==", "<=", "divides", "broadcasts"]

TESTS: dict[Relation, Callable[[int, int], bool]] = {
    "==": eq,
    "<=": le,
    "divides": lambda left, right: left != 0 and right % left == 0,
    "broadcasts": lambda left, right: left == right or left == 1 or right == 1,
}
_ALWAYS = TDim(1)


@dataclass(frozen=True)
class Condition:
    """`left relation right`, wherever `guard` is not 0. Only those four are compared and hashed.

    "divides": left is not 0, and right is a multiple of it.
    "broadcasts": they are equal, or either is 1.
    """

    relation: Relation
    left: TDim
    right: TDim
    guard: TDim = _ALWAYS
    node: str = field(default="", compare=False)
    operator: str = field(default="", compare=False)
    explanation: str = field(default="", compare=False)
    """One line that starts with the node: "/Add adds [n, 4] to [3, 4]"."""

    def __post_init__(self) -> None:
        if self.relation not in TESTS:
            known = choices(str(self.relation), TESTS)
            raise FormatError(f"there is no relation {self.relation!r}; {known}")

    @cached_property
    def symbols(self) -> frozenset[str]:
        return self.left.symbols | self.right.symbols | self.guard.symbols

    @property
    def exception(self) -> str:
        """Where it does not apply, to follow "unless": "mask is 1". Empty if it always does."""
        if self.guard == 1:
            return ""
        varying, offset = split_constant(self.guard.terms)
        sign = -1 if varying and varying[0][1] < 0 else 1
        return f"{TDim.from_terms(varying) * sign} is {-offset * sign}"

    def holds(self, values: Mapping[str, int]) -> bool:
        """False also where a side has no value, as when it divides by 0."""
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
        return {name: str(getattr(self, name)) for name in self.__dataclass_fields__}

    @classmethod
    def from_json(cls, fields: Mapping[str, str]) -> "Condition":
        try:
            sides = [TDim.parse(fields[name]) for name in ("left", "right", "guard")]
            source = [fields[name] for name in ("node", "operator", "explanation")]
            return cls(fields["relation"], *sides, *source)  # type: ignore[arg-type]
        except (KeyError, TypeError) as error:
            raise FormatError(f"a stored condition is damaged: {error!r}") from error

    def __str__(self) -> str:
        wording = "broadcasts with" if self.relation == "broadcasts" else self.relation
        unless = f", unless {self.exception}" if self.exception else ""
        return f"{self.left} {wording} {self.right}{unless}"
