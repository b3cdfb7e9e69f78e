"""Collapses a graph's conditions into the sizes of each axis, and the few that relate axes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import prod
from typing import Any

from dims64.symbolic.condition import (
    Condition,
    by_axis,
    first_broken,
    holds_within,
    is_defined,
    substituted,
    unguarded,
)
from dims64.symbolic.intervals import Interval
from dims64.symbolic.prover.implication import unproved, within, without_implied
from dims64.symbolic.sizes.factoring import factored
from dims64.symbolic.sizes.sets import SizeSet
from dims64.symbolic.sizes.solve import narrow
from dims64.symbolic.sizes.words import describe, state, state_briefly
from dims64.symbolic.tdim import TDim

_MAX_PROOFS = 256
_MOST_ROUNDS = 4
_MOST_SIMPLIFIED = 256
_MAX_UNSOLVED = 8  # each has used up its budget of steps, so stop trying after this many


@dataclass(frozen=True)
class AxisSizes:
    """What the conditions on one axis alone leave of its `domain`."""

    domain: range
    sizes: SizeSet
    causes: tuple[Condition, ...]
    """The conditions that took sizes away, in graph order."""
    unsolved: tuple[Condition, ...]
    """Conditions that may take more away. They are still checked at any given size."""

    def conditions(self, name: str) -> list[Condition]:
        """The causes and the unsolved, with no say at 0 if the domain left 0 out.

        They were simplified for the domain, so they could wrongly refuse an empty axis.
        """
        guard = TDim(1) if 0 in self.domain else TDim.symbol(name)
        return [
            each if each.holds({name: 0}) else each.__replace__(guard=each.guard * guard)
            for each in (*self.causes, *self.unsolved)
        ]

    def __str__(self) -> str:
        return describe(self.sizes, self.domain)


@dataclass(frozen=True)
class AcceptedSizes:
    """The sizes that a graph accepts: those of each axis, and the conditions between axes."""

    axes: Mapping[str, AxisSizes]
    rules: tuple[Condition, ...]
    """What `axes` does not say: conditions between axes, unsolved ones, and any that never hold."""

    @cached_property
    def depends_on(self) -> dict[str, list[str]]:
        """For each axis that `rules` restrict further, the other axes that those name."""
        others: dict[str, set[str]] = {}
        for condition in self.rules:
            for name in condition.symbols:
                others.setdefault(name, set()).update(condition.symbols - {name})
        return {name: sorted(names) for name, names in others.items()}

    def sentence(self, name: str, complete: bool) -> str:
        """What can be said of an axis, true together with all the other conditions."""
        axis = self.axes[name]
        if any(not each.symbols for each in self.rules):
            return "no size"
        if name not in self.depends_on or not axis.sizes:
            return str(axis) if complete or axis.causes else "no limit found"
        others = self.depends_on[name]
        shown = others if len(others) <= 4 else [*others[:3], f"{len(others) - 3} more"]
        rest = f"depends on {' and '.join(shown) or 'a formula that could not be solved'}"
        return f"{axis}, and {rest}" if axis.causes else rest

    def to_json(self, complete: bool = True) -> dict[str, Any]:
        """Each axis's `sizes` is a union of progressions, each as [first, last, step]."""
        axes = {
            name: {
                "text": self.sentence(name, complete),
                "depends_on": self.depends_on.get(name, []),
                "sizes": [[part[0], part[-1], part.step] for part in axis.sizes.parts],
                "conditions": [cause.to_json() for cause in axis.causes],
            }
            for name, axis in self.axes.items()
        }
        return {"axes": axes, "rules": [{"text": state(r)} | r.to_json() for r in self.rules]}


def solve_axis(conditions: Iterable[Condition], symbol: str, domain: range) -> AxisSizes:
    """Uses those of `conditions` that have no other symbol."""
    own = [each for each in conditions if each.symbols == {symbol}]
    return _narrowed(AxisSizes(domain, SizeSet([domain]), (), ()), own, symbol)


def _narrowed(axis: AxisSizes, conditions: Iterable[Condition], symbol: str) -> AxisSizes:
    sizes, causes = axis.sizes, list(axis.causes)
    pending = [*conditions, *axis.unsolved]
    while True:  # one that was too hard may be easy once later ones have left fewer sizes
        unsolved: list[Condition] = []
        tried_on = len(sizes)
        for condition in pending:
            narrowed = narrow(sizes, condition, symbol) if len(unsolved) < _MAX_UNSOLVED else None
            if narrowed is None:
                tried_on = tried_on if unsolved else len(sizes)
                unsolved.append(condition)
            elif len(narrowed) < len(sizes):
                sizes = narrowed
                causes.append(condition)
        if not unsolved or len(sizes) * 2 >= tried_on:
            return AxisSizes(axis.domain, sizes, tuple(causes), tuple(unsolved))
        pending = unsolved


def accepted_sizes(conditions: Sequence[Condition], domains: Mapping[str, range]) -> AcceptedSizes:
    """`domains` gives the sizes to consider for each input symbol."""
    axes = {name: AxisSizes(domain, SizeSet([domain]), (), ()) for name, domain in domains.items()}
    whole = _box(axes)
    pending = [unguarded(each, whole) for each in conditions if each.symbols <= domains.keys()]
    never: list[Condition] = []
    # What is learned of each axis may reduce a condition between axes to conditions on one.
    for remaining in reversed(range(_MOST_ROUNDS)):
        never += (each for each in pending if not each.symbols and not each.holds({}))
        for name, own in by_axis(pending).items():
            axes[name] = _narrowed(axes[name], own, name)
        between = [c for c in pending if len(c.symbols) > 1 and not _follows_from_axes(c, axes)]
        if not remaining or len(between) > _MOST_SIMPLIFIED:
            break
        pending = _simplified(between, axes)
        if pending == between:
            break
    unsolved = [each for axis in axes.values() for each in axis.unsolved]
    return AcceptedSizes(axes, (*never, *without_implied(between, _box(axes)), *unsolved))


def _box(axes: Mapping[str, AxisSizes]) -> dict[str, Interval]:
    return {name: (a.sizes.least, a.sizes.greatest) for name, a in axes.items() if a.sizes}


def _simplified(conditions: Sequence[Condition], axes: Mapping[str, AxisSizes]) -> list[Condition]:
    """Conditions that accept the same of the axes' sizes, and are easier to read."""
    sizes, box = {name: axis.sizes for name, axis in axes.items()}, _box(axes)
    result = []
    for condition in conditions:
        if is_defined(condition):
            simplify = within(box, condition.symbols).simplify
            parts = {
                name: simplify(getattr(condition, name)) for name in ("left", "right", "guard")
            }
            condition = condition.__replace__(**parts)
        result += factored(unguarded(condition, box), sizes)
    return result


def along(
    conditions: Sequence[Condition], name: str, point: Mapping[str, int], room: range
) -> AxisSizes:
    """The sizes of one axis, with every other held at `point`."""
    others = {other: point[other] for each in conditions for other in each.symbols - {name}}
    held = [substituted(each, others) for each in conditions]
    if broken := first_broken((each for each in held if not each.symbols), {}):
        return AxisSizes(room, SizeSet(), (broken,), ())
    return solve_axis(held, name, room)


def _follows_from_axes(condition: Condition, axes: Mapping[str, AxisSizes]) -> bool:
    """Whether it provably holds at all their sizes, as "4 divides H*W" does for even H and W."""
    names = sorted(condition.symbols)
    parts = [axes[name].sizes.parts for name in names]
    if not 0 < prod(map(len, parts)) <= _MAX_PROOFS:
        return False
    for chosen in product(*parts):
        named = list(zip(names, chosen, strict=True))
        steps = {name: part.start + part.step * TDim.symbol(name) for name, part in named}
        box = {name: (0, len(part) - 1) for name, part in named}
        if not holds_within(substituted(condition, steps), box):
            return False
    return True


def must_be(name: str, axis: AxisSizes) -> str:
    if not axis.sizes:
        return f"no size of {name} works"
    return f"{name} {'can' if str(axis).startswith('at most') else 'must'} be {axis}"


def requirement(name: str, axis: AxisSizes, broken: Condition, size: int) -> str:
    """What an axis must be, said to someone whose `size` broke a condition."""
    if size == 0 and size not in axis.domain:
        return f"{name} cannot be 0"
    return (
        state_briefly(broken) if axis.unsolved or size not in axis.domain else must_be(name, axis)
    )


def may_fail(conditions: Sequence[Condition], box: Mapping[str, Interval]) -> list[Condition]:
    """Those that neither the prover nor the solver shows to hold at every size in `box`."""

    def is_solved(condition: Condition) -> bool:
        (name, *others) = condition.symbols
        if others or name not in box:
            return False
        axis = solve_axis([condition], name, range(int(box[name][0]), int(box[name][1]) + 1))
        return not axis.causes and not axis.unsolved

    return [each for each in unproved(conditions, box) if not (each.symbols and is_solved(each))]
