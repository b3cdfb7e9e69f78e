"""Whether a graph runs at given sizes, by its formulas. Every command asks here."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dims64.symbolic import Condition


class Verdict(NamedTuple):
    runs: bool | None
    """None where the formulas cannot tell."""
    broken: Condition | None = None
    formulas_hold: bool = True
    """False where an assumption fails, so that no formula may be used at these sizes."""


_RUNS, _UNKNOWN, _OUTSIDE_ASSUMPTIONS = Verdict(True), Verdict(None), Verdict(None, None, False)


class Requirements(NamedTuple):
    """What a graph requires of its inputs' sizes."""

    conditions: Sequence[Condition]
    """A size that fails one of these is refused."""
    assumptions: Sequence[Condition]
    """What the conditions and the outputs' formulas rest on."""
    complete: bool
    """Whether every size that meets the conditions and the `sufficient` ones runs."""
    sufficient: Sequence[Condition] = ()
    """Enough for their nodes to run, but with some data not needed."""

    def judge(self, sizes: Mapping[str, int]) -> Verdict:
        """`sizes` may leave symbols out. What depends on those cannot refuse, nor accept."""
        given, certain = sizes.keys(), self.complete
        if not assumptions_hold(self.assumptions, sizes):
            return _OUTSIDE_ASSUMPTIONS
        for condition in self.conditions:
            if not condition.symbols <= given:
                certain = False
            elif not condition.holds(sizes):
                return Verdict(False, condition)
        for condition in self.sufficient:
            certain = certain and condition.symbols <= given and condition.holds(sizes)
        return _RUNS if certain else _UNKNOWN


def assumptions_hold(assumptions: Sequence[Condition], sizes: Mapping[str, int]) -> bool:
    """Those whose symbols all have sizes. The others concern formulas that have no value yet."""
    return not assumptions or all(c.holds(sizes) for c in assumptions if c.symbols <= sizes.keys())
