"""Collapses a graph's conditions into the sizes of each axis, and the few that relate axes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

from dims64.symbolic.condition import Condition, by_axis, holds_within, substituted, unguarded
from dims64.symbolic.prover.implication import without_implied
from dims64.symbolic.sizes.sets import SizeSet
from dims64.symbolic.sizes.solve import narrow
from dims64.symbolic.sizes.words import describe, state
from dims64.symbolic.tdim import TDim

_MAX_PROOFS = 256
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
    whole = {name: (domain[0], domain[-1]) for name, domain in domains.items()}
    known = [unguarded(each, whole) for each in conditions if each.symbols <= domains.keys()]
    own = by_axis(known)
    axes = {name: solve_axis(own.get(name, ()), name, domain) for name, domain in domains.items()}
    box = {
        name: (axis.sizes.least, axis.sizes.greatest) for name, axis in axes.items() if axis.sizes
    }
    never = [each for each in known if not each.symbols and not each.holds({})]
    unsolved = [each for axis in axes.values() for each in axis.unsolved]
    between = [c for c in known if len(c.symbols) > 1 and not _follows_from_axes(c, axes)]
    return AcceptedSizes(axes, (*never, *without_implied(between, box), *unsolved))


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
    return state(broken) if axis.unsolved or size not in axis.domain else must_be(name, axis)
