"""Collapses a graph's conditions into the sizes of each axis, and the few rules between axes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import gcd
from typing import Any

from dims64.errors import ShapeError, ShapeOverflowError
from dims64.symbolic.condition import Condition
from dims64.symbolic.intervals import Interval
from dims64.symbolic.sizes.sets import SizeSet
from dims64.symbolic.sizes.solve import narrow
from dims64.symbolic.sizes.words import describe, is_symbol, state
from dims64.symbolic.tdim import TDim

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

    def __str__(self) -> str:
        return describe(self.sizes, self.domain)


@dataclass(frozen=True)
class AcceptedSizes:
    axes: Mapping[str, AxisSizes]
    rules: tuple[Condition, ...]
    """What `axes` does not say: conditions between axes, unsolved ones, and any that never hold."""

    def to_json(self) -> dict[str, Any]:
        """Each axis's `sizes` is a union of progressions, each as [first, last, step]."""
        axes = {
            name: {
                "text": str(axis),
                "sizes": [[part[0], part[-1], part.step] for part in axis.sizes.parts],
                "conditions": [cause.to_json() for cause in axis.causes],
            }
            for name, axis in self.axes.items()
        }
        return {"axes": axes, "rules": [{"text": state(r)} | r.to_json() for r in self.rules]}


def solve_axis(conditions: Iterable[Condition], symbol: str, domain: range) -> AxisSizes:
    """Uses those of `conditions` that have no other symbol."""
    sizes = SizeSet([domain])
    causes: list[Condition] = []
    unsolved: list[Condition] = []
    for condition in conditions:
        if condition.symbols != {symbol}:
            continue
        narrowed = narrow(sizes, condition, symbol) if len(unsolved) < _MAX_UNSOLVED else None
        if narrowed is None:
            unsolved.append(condition)
        elif len(narrowed) < len(sizes):
            sizes = narrowed
            causes.append(condition)
    return AxisSizes(domain, sizes, tuple(causes), tuple(unsolved))


def accepted_sizes(conditions: Sequence[Condition], domains: Mapping[str, range]) -> AcceptedSizes:
    """`domains` gives the sizes to consider for each input symbol."""
    known = [condition for condition in conditions if condition.symbols <= domains.keys()]
    axes = {name: solve_axis(known, name, domain) for name, domain in domains.items()}
    box = {
        name: (axis.sizes.least, axis.sizes.greatest) for name, axis in axes.items() if axis.sizes
    }
    never = [each for each in known if not each.symbols and not each.holds({})]
    unsolved = [each for axis in axes.values() for each in axis.unsolved]
    between = _beyond_the_axes([each for each in known if len(each.symbols) > 1], axes)
    return AcceptedSizes(axes, (*never, *essential(between, box), *unsolved))


def _beyond_the_axes(
    conditions: Sequence[Condition], axes: Mapping[str, AxisSizes]
) -> list[Condition]:
    """Leaves out what holds once each axis keeps its step, as H*W/4 does for even H and W."""
    steps, box = {}, {}
    for name, axis in axes.items():
        if axis.sizes:
            low, parts = axis.sizes.least, axis.sizes.parts
            step = gcd(*(p.start - low for p in parts), *(p.step for p in parts if len(p) > 1))
            steps[name] = low + step * TDim.symbol(name)
            box[name] = (0, (axis.sizes.greatest - low) // max(step, 1))
    return [each for each in conditions if not _is_proved(substituted(each, steps), box)]


def essential(conditions: Sequence[Condition], box: Mapping[str, Interval]) -> list[Condition]:
    """Leaves out the conditions that provably follow from the others, within `box`."""
    equal: dict[str, TDim] = {}
    kept: dict[tuple[object, ...], Condition] = {}
    # Equalities come first, since each may settle many of the rest.
    for condition in sorted(conditions, key=lambda each: each.relation != "=="):
        rest = substituted(condition, equal)
        if _is_proved(rest, box):
            continue
        symmetric = rest.relation in ("==", "broadcasts")
        sides = frozenset((rest.left, rest.right)) if symmetric else (rest.left, rest.right)
        if ("==", sides, rest.guard) not in kept:
            kept.setdefault((rest.relation, sides, rest.guard), condition)
        if rest.relation == "==" and rest.guard == 1:
            for one, other in ((rest.left, rest.right), (rest.right, rest.left)):
                if is_symbol(one) and not one.symbols & other.symbols:
                    solved = dict.fromkeys(one.symbols, other)
                    equal = {name: each.substitute(solved) for name, each in equal.items()} | solved
                    break
    return list(kept.values())


def substituted(condition: Condition, values: Mapping[str, TDim | int]) -> Condition:
    """The condition with some symbols replaced. If a side then has no value, it is false."""
    try:
        guard = condition.guard.substitute(values)
    except (ShapeError, ShapeOverflowError):
        return replace(condition, relation="==", left=TDim(0), right=TDim(1), guard=TDim(1))
    try:
        left, right = condition.left.substitute(values), condition.right.substitute(values)
    except (ShapeError, ShapeOverflowError):
        return replace(condition, relation="==", left=TDim(0), right=TDim(1), guard=guard)
    return replace(condition, left=left, right=right, guard=guard)


def _is_proved(condition: Condition, box: Mapping[str, Interval]) -> bool:
    left, right = condition.left, condition.right
    if not condition.symbols:
        return condition.holds({})
    if condition.relation == "divides":
        low, high = left.bounds(box)
        return (low > 0 or high < 0) and not right % left
    low, high = (left - right).bounds(box)
    return high <= 0 if condition.relation == "<=" else low == high == 0
