"""All that a request, or a profile's min, opt or max, must meet."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from math import prod
from typing import TypeAlias

from dims64.analysis import Analysis, affordable_walks
from dims64.checking.kv_cache import model_formulas
from dims64.checking.repair import repaired_point
from dims64.core.text import listing
from dims64.errors import UsageError
from dims64.profile.derived import implied_formulas
from dims64.profile.ranges import Range, sizes_at
from dims64.signature.limits import MAX_EXTENT, MAX_VOLUME
from dims64.signature.signature import Signature
from dims64.signature.spec import Declared
from dims64.signature.verdict import Requirements
from dims64.symbolic import Condition, TDim
from dims64.symbolic.condition import by_axis, holds_within, substituted
from dims64.symbolic.prover.implication import unproved, without_implied
from dims64.symbolic.sizes import SizeSet, accepted_sizes
from dims64.symbolic.sizes.words import state

Point: TypeAlias = tuple[int, ...]
"""A size for each of `Constraints.axes`."""
_MOST_NODES_WALKED = 50_000  # well under a second


class Constraints:
    """The graph's conditions and TensorRT's limits, on the axes that have no `given` range."""

    def __init__(
        self,
        inputs: Sequence[Declared],
        analysis: Analysis,
        given: Mapping[str, Range],
        derived: Mapping[str, TDim] = {},
    ) -> None:
        # An axis that follows from a whole range has no one size in a request, so it is left out.
        hidden = {name: f for name, f in derived.items() if not f.symbols.isdisjoint(given)}
        equalities = [
            Condition("==", TDim.symbol(name), formula, explanation="that is its formula")
            for name, formula in derived.items()
            if name not in hidden
        ]
        self._walked: dict[Point, Condition | None] = {}
        self._most_walks = affordable_walks(analysis, _MOST_NODES_WALKED)
        self.gave_up = False
        self.is_complete = analysis.is_complete
        self._analysis, self._given = analysis, given
        conditions = [*(substituted(each, hidden) for each in analysis.conditions), *equalities]
        domains = Signature(inputs).domains
        self.accepted = accepted_sizes(conditions, domains)
        self.axes = tuple(
            name for name in self.accepted.axes if name not in given and name not in hidden
        )
        natural = model_formulas(analysis, Signature(inputs), self.accepted)[0]
        self.named = {
            name: formula
            for name, formula in natural.items()
            if {name, *formula.symbols} <= set(self.axes) - derived.keys()
        }
        """The formulas that the graph or the axes' names suggest."""
        self._sizes: dict[str, SizeSet] = {}
        of_axis = by_axis(conditions)
        own = [each for name in self.axes for each in self._own(name, of_axis.get(name, []))]
        box = {name: (each.least, each.greatest) for name, each in self._sizes.items() if each}
        between = [
            condition
            for each in (*(c for c in conditions if len(c.symbols) > 1), *_volumes(inputs))
            if each.symbols <= self.accepted.axes.keys()
            for condition in _at_given_ends(given, substituted(each, hidden))
        ]
        self.conditions = (*own, *unproved(without_implied(between, box), box))
        self.assumptions = [
            substituted(substituted(each, hidden), sizes_at(given, "opt"))
            for each in analysis.assumptions
        ]

    def _own(self, name: str, conditions: Sequence[Condition]) -> Iterator[Condition]:
        """The few conditions on one axis that say as much as all of them."""
        axis, symbol = self.accepted.axes[name], TDim.symbol(name)
        parts, least = list(axis.sizes.parts), min(axis.domain.start, 0)
        limit = "TensorRT's sizes are 32-bit, and never negative for an axis"
        yield Condition("<=", TDim(least), symbol, explanation=limit)
        yield Condition("<=", symbol, TDim(MAX_EXTENT), explanation=limit)
        if 0 not in axis.domain:  # a domain leaves 0 out, but a KV cache starts empty
            broken = [each for each in conditions if not each.holds({name: 0})]
            if broken:
                yield Condition("<=", TDim(1), symbol, explanation=broken[0].explanation)
            else:
                parts.append(range(1))
        yield from axis.conditions(name) if range(1) in parts else (*axis.causes, *axis.unsolved)
        self._sizes[name] = SizeSet(parts)

    def formulas(self, logged: Collection[str]) -> dict[str, TDim]:
        """For the axes that are not logged but follow from those that are, in order of use."""
        fixed = {
            name: TDim(sizes.least)
            for name, sizes in self._sizes.items()
            if name not in logged and len(sizes) == 1
        }
        named = [Condition("==", TDim.symbol(name), f) for name, f in self.named.items()]
        return fixed | implied_formulas([*self.conditions, *named], [*logged, *fixed])

    def reason(self, condition: Condition) -> str:
        """One of `conditions` in words. Those that shape one axis's sizes read alike."""
        for name in condition.symbols:
            axis = self.accepted.axes[name]
            if condition in axis.causes and not axis.unsolved and axis.sizes:
                return f"{name} must be {axis}"
        return state(condition)

    def runs(self, point: Point) -> bool:
        sizes = dict(zip(self.axes, point, strict=True))
        verdict = Requirements(self.conditions, self.assumptions, True).judge(sizes)
        return verdict.runs if verdict.runs is not None else self.broken_at(point) is None

    def broken_at(self, point: Point) -> Condition | None:
        """What a walk over the graph finds, for a request that the formulas cannot judge.

        Past a budget of walks, a new request is taken to run, and `gave_up` says so.
        """
        if point not in self._walked:
            if len(self._walked) >= self._most_walks:
                self.gave_up = True
                return None
            sizes = sizes_at(self._given, "opt") | dict(zip(self.axes, point, strict=True))
            self._walked[point] = self._analysis.broken_at(sizes)
        return self._walked[point]

    def can_be_min(self, point: Point) -> bool:
        """Like `runs`, but it also tries sizes that have no formula, which may walk the graph."""
        sizes = sizes_at(self._given, "min") | dict(zip(self.axes, point, strict=True))
        return self.runs(point) and self._analysis.broken_at(sizes) is None

    def next_size(self, axis: int, size: int) -> int:
        """The least size above this one that the axis's conditions take, or else this one."""
        above = self._sizes[self.axes[axis]].at_least(size + 1)
        return size if above is None else above

    def widened(self, corner: Point, *, upward: bool) -> Point | None:
        """A point that runs, at or past the corner of some requests, if one is found.

        Each request runs, but the largest size of each axis taken together may not.
        """
        if self.runs(corner):
            return corner
        start = dict(zip(self.axes, corner, strict=True))
        rooms = {
            name: range(size, MAX_EXTENT + 1) if upward else range(-MAX_EXTENT - 1, size + 1)
            for name, size in start.items()
        }
        found = repaired_point(self.conditions, start, rooms, 1 if upward else -1)
        return None if found is None else tuple(found.values())


def _volumes(inputs: Sequence[Declared]) -> Iterator[Condition]:
    for declared in inputs:
        if not declared.is_shape_tensor:
            extents = [TDim.symbol(v) if isinstance(v, str) else v for v in declared.variables]
            why = f"that is TensorRT's limit on the elements of input {declared.name!r}"
            yield Condition("<=", TDim(prod(extents)), TDim(MAX_VOLUME), explanation=why)


def _at_given_ends(given: Mapping[str, Range], condition: Condition) -> Iterator[Condition]:
    """The condition at each end of the given ranges. `check` sees to those on them alone."""
    names = condition.symbols & given.keys()
    if names == condition.symbols or holds_within(condition, {}):
        return
    ranged = sorted(name for name in names if given[name].min != given[name].max)
    if ranged and condition.relation == "==":
        raise UsageError(
            f"{state(condition)}, so {listing(ranged)} cannot have a range of its own; "
            "give one size, or log it"
        )
    for end in range(3 if ranged else 1):
        yield substituted(condition, {name: given[name][end] for name in names})
