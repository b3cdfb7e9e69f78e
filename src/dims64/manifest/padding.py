"""The least sizes, no smaller than a request's, that one profile takes."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from heapq import heappop, heappush

from dims64.manifest.profile_limits import ProfileLimits
from dims64.profile.checked import Checked
from dims64.symbolic import Condition, TDim
from dims64.symbolic.condition import by_axis, substituted
from dims64.symbolic.sizes import SizeSet, solve_axis
from dims64.symbolic.sizes.accepted import along

MOST_TRIES = 512
"""Past this many points, the search settles for sizes that cannot be lowered on any one axis."""

Point = dict[str, int]
Cost = Callable[[Mapping[str, int]], int]


def sizes_to_try(limits: ProfileLimits, names: Iterable[str]) -> dict[str, SizeSet]:
    """For each of these axes, the sizes in its range that the conditions on it alone leave."""
    conditions, assumptions, *_ = limits.requirements
    # Where an assumption may fail, the conditions do not tell which sizes are taken.
    own = {} if assumptions else by_axis(substituted(c, limits.derived) for c in conditions)
    axes = limits.profile.axes
    return {name: solve_axis(own.get(name, ()), name, axes[name].sizes).sizes for name in names}


class Padder:
    def __init__(self, checked: Checked, limits: ProfileLimits, cost: Cost) -> None:
        self._limits, self._cost = limits, cost
        self._refused = [each.sizes for each in checked.refused_sizes]
        places, derived = checked.signature.places, limits.derived
        self._conditions = [substituted(c, derived) for c in limits.requirements.conditions]
        self._values = {name for name, at in places.items() if at[0].owner.is_shape_tensor}
        self._sizes = sizes_to_try(limits, [n for n in limits.profile.axes if n not in derived])

    def pad(self, least: Mapping[str, int]) -> Point | None:
        """A shape tensor's values stay as they are, and may be left out."""
        point = {}
        for name, sizes in self._sizes.items():
            if name in least:
                size = sizes.at_least(least[name])
                if size is None or (name in self._values and size != least[name]):
                    return None
                point[name] = size
            elif name not in self._values:
                return None
        full, blamed = self._judge(point, least)
        return self._search(point, least) if blamed is not None else full

    def _judge(self, point: Point, least: Mapping[str, int]) -> tuple[Point, frozenset[str] | None]:
        """The whole point and, if it is refused, the axes of which one must grow."""
        limits = self._limits
        full = limits.completed(point) if limits.derived else point
        for name, formula in limits.derived.items():
            if name not in full or full[name] < least.get(name, full[name]):
                return full, formula.symbols
        if broken := limits.requirements.judge(full).broken:
            return full, substituted(broken, limits.derived).symbols
        return full, frozenset(point) if full in self._refused else None

    def _search(self, start: Point, least: Mapping[str, int]) -> Point | None:
        """Tries points from the cheapest up. Any that is taken lies above one in the queue."""
        names = list(start)
        queue, seen = [(0, tuple(start.values()))], set()
        for _ in range(MOST_TRIES):
            if not queue:
                return None
            point = dict(zip(names, heappop(queue)[1], strict=True))
            full, blamed = self._judge(point, least)
            if blamed is None:
                return full
            for name in sorted(blamed - self._values) if self._is_in_reach(point, least) else ():
                if (size := self._sizes[name].at_least(point[name] + 1)) is not None:
                    grown = point | {name: size}
                    if (key := tuple(grown.values())) not in seen:
                        seen.add(key)
                        heappush(queue, (self._cost(self._limits.completed(grown)), key))
        orders = (names[first:] + names[:first] for first in range(len(names)))
        found = filter(None, (self._greedy(start, order, least) for order in orders))
        return min(found, key=self._cost, default=None)

    def _greedy(self, start: Point, order: list[str], least: Mapping[str, int]) -> Point | None:
        """Grows the axes one after another, each only if those before it were not enough."""
        point = dict(start)
        for name in order:
            if (size := self._least_along(name, point, start, least)) is not None:
                point[name] = size
                for grown in order:  # one that went to its greatest may have gone too far
                    point[grown] = self._least_along(grown, point, start, least) or point[grown]
                return self._judge(point, least)[0]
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
        return size if self._judge(point | {name: size}, least)[1] is None else None
