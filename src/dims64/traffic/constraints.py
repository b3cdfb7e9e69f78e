"""All that a request, or a profile's min, opt or max, must meet."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from math import prod
from typing import TypeAlias

from dims64.analysis import Analysis
from dims64.core.text import listing
from dims64.errors import UsageError
from dims64.profile.ranges import Range, sizes_at
from dims64.signature.limits import MAX_EXTENT, MAX_VOLUME, domains
from dims64.signature.spec import Declared
from dims64.symbolic import Condition, TDim
from dims64.symbolic.condition import first_broken
from dims64.symbolic.sizes import SizeSet, accepted_sizes
from dims64.symbolic.sizes.accepted import essential, substituted
from dims64.symbolic.sizes.solve import narrow
from dims64.symbolic.sizes.words import state

Point: TypeAlias = tuple[int, ...]
"""A size for each of `Rules.axes`."""


class Constraints:
    """The graph's conditions and TensorRT's limits, on the axes that have no `given` range."""

    def __init__(
        self, inputs: Sequence[Declared], analysis: Analysis, given: Mapping[str, Range]
    ) -> None:
        self._analysis, self._given = analysis, given
        conditions = analysis.conditions
        self.accepted = accepted_sizes(conditions, domains(inputs))
        self.axes = tuple(name for name in self.accepted.axes if name not in given)
        self._sizes: dict[str, SizeSet] = {}
        own = [each for name in self.axes for each in self._own(name, conditions)]
        box = {name: (each.least, each.greatest) for name, each in self._sizes.items() if each}
        between = [
            rule
            for each in (*(c for c in conditions if len(c.symbols) > 1), *_volumes(inputs))
            if each.symbols <= self.accepted.axes.keys()
            for rule in _without(given, each)
        ]
        self.conditions = (*own, *essential(between, box))

    def _own(self, name: str, conditions: Sequence[Condition]) -> Iterator[Condition]:
        """The few conditions on one axis that say as much as all of them."""
        axis, symbol = self.accepted.axes[name], TDim.symbol(name)
        parts, least = list(axis.sizes.parts), min(axis.domain.start, 0)
        limit = "TensorRT's sizes are 32-bit, and never negative for an axis"
        yield Condition("<=", TDim(least), symbol, explanation=limit)
        yield Condition("<=", symbol, TDim(MAX_EXTENT), explanation=limit)
        if (
            0 not in axis.domain
        ):  # it is left out of what is said of an axis, yet caches start empty
            broken = [c for c in conditions if c.symbols == {name} and not c.holds({name: 0})]
            if broken:
                yield Condition("<=", TDim(1), symbol, explanation=broken[0].explanation)
            else:
                parts.append(range(1))
        yield from (*axis.causes, *axis.unsolved)
        self._sizes[name] = SizeSet(parts)

    def formulas(self, logged: Collection[str]) -> dict[str, TDim]:
        """For the axes that are not logged but follow from those that are, in order of use."""
        known, found = set(logged), {}
        for name, sizes in self._sizes.items():
            if name not in known and len(sizes) == 1:
                found[name] = TDim(sizes.least)
        equalities = [c for c in self.conditions if c.relation == "==" and c.guard == 1]
        for _ in equalities:
            for condition in equalities:
                if len(missing := condition.symbols - known - found.keys()) == 1:
                    (name,) = missing
                    for difference in (d := condition.left - condition.right, -d):
                        if name not in (rest := TDim.symbol(name) - difference).symbols:
                            found[name] = rest
        return found

    def reason(self, condition: Condition) -> str:
        """One of `conditions` in words. Those that shape one axis's sizes read alike."""
        for name in condition.symbols:
            axis = self.accepted.axes[name]
            if condition in axis.causes and not axis.unsolved and axis.sizes:
                return f"{name} must be {axis}"
        return state(condition)

    def runs(self, point: Point) -> bool:
        return first_broken(self.conditions, dict(zip(self.axes, point, strict=True))) is None

    def can_be_min(self, point: Point) -> bool:
        """Like `runs`, but it also tries sizes that have no formula, which may walk the graph."""
        sizes = sizes_at(self._given, "min") | dict(zip(self.axes, point, strict=True))
        return self.runs(point) and self._analysis.broken_at(sizes) is None

    def next_size(self, axis: int, size: int) -> int:
        """The least size above this one that the axis takes. There must be one."""
        return self._sizes[self.axes[axis]].between(size + 1, MAX_EXTENT).least

    def widened(self, corner: Point, *, upward: bool) -> Point | None:
        """A point that runs, at or past the corner of some requests, if one is found.

        Each request runs, but the largest size of each axis taken together may not.
        """
        point = dict(zip(self.axes, corner, strict=True))
        for _ in range(2 * len(self.axes) + 1):
            if (broken := first_broken(self.conditions, point)) is None:
                return tuple(point.values())
            moves = [
                (abs(size - point[name]), name, size)
                for name in broken.symbols
                if (size := self._mend(broken, name, point, upward)) is not None
            ]
            if not moves:
                break
            _, name, point[name] = min(moves)
        return None

    def _mend(
        self, broken: Condition, name: str, point: Mapping[str, int], upward: bool
    ) -> int | None:
        span = (point[name], MAX_EXTENT) if upward else (-MAX_EXTENT - 1, point[name])
        along = substituted(broken, {other: point[other] for other in broken.symbols - {name}})
        sizes = narrow(self._sizes[name].between(*span), along, name)
        return None if not sizes else sizes.least if upward else sizes.greatest


def _volumes(inputs: Sequence[Declared]) -> Iterator[Condition]:
    for declared in inputs:
        if not declared.is_shape_tensor:
            extents = [TDim.symbol(v) if isinstance(v, str) else v for v in declared.variables]
            why = f"that is TensorRT's limit on the elements of input {declared.name!r}"
            yield Condition("<=", TDim(prod(extents)), TDim(MAX_VOLUME), explanation=why)


def _without(given: Mapping[str, Range], condition: Condition) -> Iterator[Condition]:
    """The condition at each end of the given ranges. `check` sees to those on them alone."""
    names = condition.symbols & given.keys()
    if names == condition.symbols:
        return
    ranged = sorted(name for name in names if given[name].min != given[name].max)
    if ranged and condition.relation == "==":
        raise UsageError(
            f"{state(condition)}, so {listing(ranged)} cannot have a range of its own; "
            "give one size, or log it"
        )
    for end in range(3 if ranged else 1):
        yield substituted(condition, {name: given[name][end] for name in names})
