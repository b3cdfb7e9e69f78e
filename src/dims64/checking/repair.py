"""Finds ranges near to refused ones whose min, opt and max all run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from dims64.profile.ranges import Range
from dims64.symbolic import Condition, TDim
from dims64.symbolic.condition import substituted
from dims64.symbolic.sizes import SizeSet, solve_axis
from dims64.symbolic.tdim import is_symbol

Point: TypeAlias = dict[str, int]

_RETREATS = 8  # steps from a min or max back to opt, where moving one axis does not repair it
_MOST_TRIES = 1024
_MOST_MOVES = 100  # in all, since a graph may have very many conditions


def repaired(
    conditions: Sequence[Condition], domains: Mapping[str, range], axes: Mapping[str, Range]
) -> dict[str, Range] | None:
    """Where it can, each range still covers all that was asked for. None if none was found."""
    search = _Search(conditions)
    low, opt, high = ({name: given[end] for name, given in axes.items()} for end in range(3))
    # 0 is suggested only for an axis whose range has it.
    rooms = {name: range(min(domains[name].start, low[name]), domains[name].stop) for name in axes}
    if (centre := search.near(opt, rooms, 0)) is None:
        return None
    ends = []
    for asked, outward in ((low, -1), (high, 1)):
        # An axis that was given one size keeps one size.
        asked = {n: centre[n] if axes[n].min == axes[n].max else size for n, size in asked.items()}
        sides = {
            name: range(centre[name], room.stop)
            if outward > 0
            else range(room.start, centre[name] + 1)
            for name, room in rooms.items()
        }
        found = (search.near(point, sides, outward) for point in _retreat(asked, centre))
        ends.append(next(filter(None, found), centre))
    return {name: Range(ends[0][name], centre[name], ends[1][name]) for name in axes}


def repaired_point(
    conditions: Sequence[Condition], start: Point, rooms: Mapping[str, range], outward: int
) -> Point | None:
    """Sizes near `start`, and inside `rooms`, that meet every condition, if any are found."""
    return _Search(conditions).near(start, rooms, outward)


def nearest(sizes: SizeSet, size: int) -> list[int]:
    """The member next below, and the one next above."""
    return [near for near in (sizes.at_most(size), sizes.at_least(size)) if near is not None]


def along(
    conditions: Sequence[Condition], name: str, point: Mapping[str, int], room: range
) -> SizeSet:
    """The sizes of one axis, with every other held at `point`."""
    others = {other: point[other] for each in conditions for other in each.symbols - {name}}
    return solve_axis([substituted(each, others) for each in conditions], name, room).sizes


def _working(
    conditions: Sequence[Condition], name: str, point: Point, room: range
) -> Iterator[int]:
    """Like `nearest`, but it tries each size, for conditions that the solver leaves open."""
    sizes = along(conditions, name, point, room)
    for find, step in ((sizes.at_most, -1), (sizes.at_least, 1)):
        size = find(point[name])
        for _ in range(_MOST_TRIES):
            if size is None:
                break
            if all(each.holds(point | {name: size}) for each in conditions):
                yield size
                break
            size = find(size + step)


def _retreat(start: Point, centre: Point) -> Iterator[Point]:
    for step in range(_RETREATS):
        yield {n: size + (centre[n] - size) * step // _RETREATS for n, size in start.items()}


@dataclass
class _Search:
    conditions: Sequence[Condition]
    moves: int = _MOST_MOVES

    def near(self, start: Point, rooms: Mapping[str, range], outward: int) -> Point | None:
        """Repairs one condition at a time. `outward` is 1 to prefer larger sizes, -1 smaller."""
        point = {n: min(max(size, rooms[n][0]), rooms[n][-1]) for n, size in start.items()}
        for _ in range(2 * len(point) + 1):
            broken = [each for each in self.conditions if not each.holds(point)]
            if not broken:
                return point
            self.moves -= 1
            if self.moves < 0:
                break
            first = min(broken, key=lambda each: len(each.symbols))
            moved = next(self._moves(first, broken, point, rooms, outward), None)
            if moved is None:
                break
            point |= moved
        return None

    def _moves(
        self,
        first: Condition,
        broken: Sequence[Condition],
        point: Point,
        rooms: Mapping[str, range],
        outward: int,
    ) -> Iterator[Point]:
        """Changes that repair `first` and break no condition that holds now, best first."""
        subjects = [
            name for side in (first.left, first.right) if is_symbol(side) for name in side.symbols
        ]
        names = list(dict.fromkeys([*subjects, *sorted(first.symbols, key=lambda n: -point[n])]))
        groups = [[name] for name in names]
        if len(names) > 1:  # axes that are equal, as an image's sides often are, should stay so
            are_equal = len({point[name] for name in names}) == 1
            groups.insert(0 if are_equal else len(groups), names)
        for group in groups:
            lead = group[0]
            tied = dict.fromkeys(group, TDim.symbol(lead))
            kept = [
                substituted(each, tied)
                for each in self.conditions
                if each.symbols & tied.keys()
                and (each.symbols <= first.symbols or each not in broken)
                and (len(first.symbols) > 1 or len(each.symbols) == 1)
            ]
            room = range(max(rooms[n].start for n in group), min(rooms[n].stop for n in group))
            if options := list(_working(kept, lead, point, room)):
                size = min(options, key=lambda near: -outward * near or abs(near - point[lead]))
                yield dict.fromkeys(group, size)
