"""The least sizes, no smaller than a request's, that one profile takes.

The C header's templates/pad.h.in makes the same search, so that both give the same shapes.
"""

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from functools import cached_property, partial

from dims64.manifest.profile_limits import ProfileLimits
from dims64.manifest.remedies import (
    OTHER,
    Cost,
    Fault,
    Remedy,
    derived_axes_rise,
    has_two_sides,
    remedies,
)
from dims64.profile.checked import Checked
from dims64.symbolic import Condition, TDim
from dims64.symbolic.condition import by_axis, substituted
from dims64.symbolic.sizes import SizeSet, solve_axis
from dims64.symbolic.sizes.accepted import along

MOST_TRIES = 10_000
"""Past this many points, the search settles for sizes that cannot be lowered on any one axis."""

Point = dict[str, int]
Order = tuple[int, tuple[int, ...]]
"""Fewer input elements win, and then the smaller size on the earlier axis."""


def sizes_to_try(limits: ProfileLimits, names: Iterable[str]) -> dict[str, SizeSet]:
    """For each of these axes, the sizes in its range that the conditions on it alone leave."""
    conditions, assumptions, *_ = limits.requirements
    # Where an assumption may fail, the conditions do not tell which sizes are taken.
    own = {} if assumptions else by_axis(substituted(c, limits.derived) for c in conditions)
    axes = limits.profile.axes
    return {name: solve_axis(own.get(name, ()), name, axes[name].sizes).sizes for name in names}


class Padder:
    """A point has a size for each axis that is not derived."""

    def __init__(
        self, checked: Checked, limits: ProfileLimits, cost: Cost, most_tries: int = MOST_TRIES
    ) -> None:
        self._checked, self._limits, self._cost = checked, limits, cost
        self._most_tries = most_tries
        self._refused = [each.sizes for each in checked.refused_sizes]
        places, derived = checked.signature.places, limits.derived
        self._conditions = [substituted(c, derived) for c in limits.requirements.conditions]
        self._values = {name for name, at in places.items() if at[0].owner.is_shape_tensor}
        self._sizes = sizes_to_try(limits, [name for name in places if name not in derived])
        self._may_shrink = not derived_axes_rise(limits)

    def pad(self, least: Mapping[str, int]) -> Point | None:
        """A size for every axis. A shape tensor's values stay as they are, and may be left out."""
        start = {}
        for name, sizes in self._sizes.items():
            if name in least:
                size = sizes.at_least(least[name])
                if size is None or (name in self._values and size != least[name]):
                    return None
                start[name] = size
            elif name not in self._values:
                return None
        is_least = not self._may_shrink and self.fault(start, least) is None
        best = start if is_least else self._search(start, least)
        return None if best is None else self._completed(best)

    def fault(self, point: Point, least: Mapping[str, int]) -> Fault | None:
        """Why the profile does not take a point, or why it does not cover the request."""
        limits, full = self._limits, self._completed(point)
        for name in limits.derived:
            if name in full and full[name] < least.get(name, full[name]):
                return Fault("SHORT", name)
            if name not in full or full[name] not in limits.profile.axes[name].sizes:
                return OTHER
            if name in self._values and full[name] != least.get(name, full[name]):
                return OTHER
        if broken := limits.requirements.judge(full).broken:
            is_low = has_two_sides(broken) and broken.left.evaluate(full) < broken.right.evaluate(
                full
            )
            return Fault("LOW" if is_low else "HIGH", broken)
        return OTHER if full in self._refused else None

    @cached_property
    def remedies(self) -> dict[Fault, list[Remedy]]:
        by_fault: dict[Fault, list[Remedy]] = {}
        for remedy in remedies(self._checked, self._limits, self._cost):
            by_fault.setdefault(remedy.fault, []).append(remedy)
        return by_fault

    def raised(self, point: Point, axis: str, jump: int = 1) -> Point | None:
        """With the first size of that axis that is at least `jump` further."""
        size = self._sizes[axis].at_least(point[axis] + jump)
        return None if size is None else point | {axis: size}

    def order(self, point: Point) -> Order:
        return self._cost(self._completed(point)), tuple(point.values())

    def best_order_above(self, point: Point, least: Mapping[str, int]) -> Order:
        """No point that is grown from this one comes before this."""
        if not self._may_shrink and self._completed(point).keys() >= self._limits.derived.keys():
            return self.order(point)
        floors = {name: max(least.get(name, 0), 0) for name in self._limits.derived}
        return self._cost(point | floors), tuple(point.values())

    def _completed(self, point: Point) -> Point:
        return self._limits.completed(point) if self._limits.derived else point

    def _search(self, start: Point, least: Mapping[str, int]) -> Point | None:
        search = _Search(self, least, self._most_tries)
        found, names = [search.run(start)], list(start)
        if search.tries_left <= 0:
            orders = (names[first:] + names[:first] for first in range(len(names)))
            found += (self._greedy(start, order, least) for order in orders)
        return min((each for each in found if each is not None), key=self.order, default=None)

    def _greedy(self, start: Point, order: list[str], least: Mapping[str, int]) -> Point | None:
        """Grows the axes one after another, each only if those before it were not enough."""
        point = dict(start)
        for name in order:
            if (size := self._least_along(name, point, start, least)) is not None:
                point[name] = size
                for grown in order:  # one that went to its greatest may have gone too far
                    point[grown] = self._least_along(grown, point, start, least) or point[grown]
                return point
            if name not in self._values:
                sizes = range(point[name], self._sizes[name].greatest + 1)
                beyond = bisect_left(sizes, True, key=partial(self._is_too_far, name, point, least))
                point[name] = self._sizes[name].at_most(sizes[max(beyond - 1, 0)]) or point[name]
        return None

    def _is_too_far(self, name: str, point: Point, least: Mapping[str, int], size: int) -> bool:
        return not self._is_in_reach(point | {name: size}, least)

    def _with_request(self, point: Point, least: Mapping[str, int]) -> list[Condition]:
        derived = self._limits.derived.items()
        floors = [Condition("<=", TDim(least[name]), f) for name, f in derived if name in least]
        return [each for each in (*self._conditions, *floors) if each.symbols <= point.keys()]

    def _is_in_reach(self, point: Point, least: Mapping[str, int]) -> bool:
        """False if bounds show that no larger point is taken, as past a limit on a sum."""
        if self._limits.requirements.assumptions:
            return True
        box = {name: (size, self._sizes[name].greatest) for name, size in point.items()}
        for each in self._with_request(point, least):
            if each.relation in ("<=", "==") and each.guard == 1:
                low, high = (each.left - each.right).bounds(box)
                if low > 0 or (high < 0 and each.relation == "=="):
                    return False
        return True

    def _least_along(
        self, name: str, point: Point, start: Point, least: Mapping[str, int]
    ) -> int | None:
        """The least size of one axis that is taken with the others as they are."""
        room = self._limits.profile.axes[name].sizes
        size = along(self._with_request(point, least), name, point, room).sizes.at_least(
            start[name]
        )
        if size is None or (name in self._values and size != point[name]):
            return None
        return size if self.fault(point | {name: size}, least) is None else None


class _Search:
    """Goes depth first from a point up, and passes over what cannot beat the best so far."""

    def __init__(self, padder: Padder, least: Mapping[str, int], tries: int) -> None:
        self._padder, self._least, self.tries_left = padder, least, tries
        self._best: tuple[Order, Point] | None = None

    def run(self, start: Point) -> Point | None:
        """The ceiling rises in rounds, so that a long dead end cannot hide a near answer."""
        elements, _ = self._padder.best_order_above(start, self._least)
        slack = elements // 16 + 1
        while self._visit(start, frozenset(), elements + slack) and self.tries_left > 0:
            slack *= 4
        return None if self._best is None else self._best[1]

    def _visit(self, start: Point, held: frozenset[str], ceiling: int) -> bool:
        """Returns whether it passed over a point for having more elements than `ceiling`.

        Where several axes may repair a fault, it holds one and tries the others, and then grows
        that one, so no point is visited twice.
        """
        padder, passed_over = self._padder, False
        point: Point | None = start
        while point is not None and self.tries_left > 0:
            if (fault := self._try(point)) is None and self._beats_best(padder.order(point)):
                self._best = padder.order(point), point
            if not self._beats_best(bound := padder.best_order_above(point, self._least)):
                break
            if bound[0] > ceiling:
                return True
            choices = [r for r in padder.remedies.get(fault or OTHER, ()) if r.axis not in held]
            if not choices:
                break
            if len(choices) > 1:
                passed_over |= self._visit(point, held | {choices[0].axis}, ceiling)
            elif choices[0].is_steady:
                point = self._last_with_fault(point, choices[0])
            point = padder.raised(point, choices[0].axis)
        return passed_over

    def _last_with_fault(self, point: Point, remedy: Remedy) -> Point:
        """Goes along the remedy's axis in jumps that double and halve."""
        jump = 1
        while jump:
            ahead = self._padder.raised(point, remedy.axis, jump)
            if ahead is not None and self._try(ahead) == remedy.fault:
                point, jump = ahead, jump * 2
            else:
                jump //= 2
        return point

    def _try(self, point: Point) -> Fault | None:
        self.tries_left -= 1
        return self._padder.fault(point, self._least)

    def _beats_best(self, order: Order) -> bool:
        return self._best is None or order < self._best[0]
