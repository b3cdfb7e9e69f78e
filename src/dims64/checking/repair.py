"""Finds ranges near to refused ones whose min, opt and max all run."""

from collections import ChainMap
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from dims64.profile.ranges import Range, sizes_at
from dims64.symbolic import Condition, TDim
from dims64.symbolic.condition import by_axis, first_broken, substituted
from dims64.symbolic.sizes import SizeSet
from dims64.symbolic.sizes.accepted import along
from dims64.symbolic.tdim import is_symbol

Point: TypeAlias = dict[str, int]

_RETREATS = 8  # steps from a min or max back to opt, where moving one axis does not repair it
_MOST_TRIES = 1024
_MOST_MOVES = 100  # in all, since a graph may have very many conditions


def repaired(
    conditions: Sequence[Condition],
    domains: Mapping[str, range],
    axes: Mapping[str, Range],
    movable: Container[str],
) -> dict[str, Range] | None:
    """Ranges with round sizes that, where they can, still cover all that was asked for."""
    search = _Search(conditions, prefers_round=True)
    low, opt, high = (sizes_at(axes, end) for end in Range._fields)
    # 0 is suggested only for an axis whose range has it.
    rooms = {name: range(min(domains[name].start, low[name]), domains[name].stop) for name in axes}
    centre = search.near(opt, {n: rooms[n] if n in movable else _only(opt[n]) for n in axes}, 0)
    if centre is None:
        return None
    ends = []
    for asked, outward in ((low, -1), (high, 1)):
        sides = {}
        for name, room in rooms.items():
            if name not in movable:
                sides[name] = _only(asked[name])
            elif low[name] == high[name]:  # an axis that was given one size keeps one size
                sides[name] = _only(centre[name])
            else:
                above, below = range(centre[name], room.stop), range(room.start, centre[name] + 1)
                sides[name] = above if outward > 0 else below
        found = (search.near(point, sides, outward) for point in _retreat(asked, centre))
        end = next(filter(None, found), None)
        if end is None and not all(centre[name] in sides[name] for name in axes):
            return None
        ends.append(end or centre)
    return {name: Range(ends[0][name], centre[name], ends[1][name]) for name in axes}


def _only(size: int) -> range:
    return range(size, size + 1)


def repaired_point(
    conditions: Sequence[Condition], start: Point, rooms: Mapping[str, range], outward: int
) -> Point | None:
    """Sizes near `start`, and inside `rooms`, that meet every condition, if any are found."""
    return _Search(conditions).near(start, rooms, outward)


def nearest(sizes: SizeSet, size: int) -> list[int]:
    """The member next below, and the one next above."""
    return [near for near in (sizes.at_most(size), sizes.at_least(size)) if near is not None]


def _working(
    conditions: Sequence[Condition], sizes: SizeSet, name: str, point: Point
) -> Iterator[int]:
    """Like `nearest`, but it tries each size, for conditions that the solver leaves open."""
    for find, step in ((sizes.at_most, -1), (sizes.at_least, 1)):
        size = find(point[name])
        for _ in range(_MOST_TRIES):
            if size is None:
                break
            if first_broken(conditions, ChainMap({name: size}, point)) is None:
                yield size
                break
            size = find(size + step)


def _rounded(sizes: SizeSet, size: int, outward: int) -> int:
    """Where sizes work in short runs, such as 735–736, the round one of the run."""
    step = sizes.round_step() or 1
    below, above = size - size % step, size + -size % step
    options = [near for near in (below, above) if near in sizes and (near - size) * outward >= 0]
    return min(options, key=lambda near: abs(near - size), default=size)


def _retreat(start: Point, centre: Point) -> Iterator[Point]:
    for step in range(_RETREATS):
        yield {n: size + (centre[n] - size) * step // _RETREATS for n, size in start.items()}


@dataclass
class _Search:
    conditions: Sequence[Condition]
    prefers_round: bool = False
    moves: int = _MOST_MOVES

    def near(self, start: Point, rooms: Mapping[str, range], outward: int) -> Point | None:
        """Repairs one condition at a time. `outward` is 1 to prefer larger sizes, -1 smaller."""
        point = {n: min(max(size, rooms[n][0]), rooms[n][-1]) for n, size in start.items()}
        for name, own in by_axis(self.conditions).items():
            if first_broken(own, point):
                if (size := self._best_size(own, name, point, rooms[name], outward)) is None:
                    return None
                point[name] = size
        for _ in range(2 * len(point) + 1):
            broken = {each: None for each in self.conditions if not each.holds(point)}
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
        broken: Container[Condition],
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
            ]
            room = range(max(rooms[n].start for n in group), min(rooms[n].stop for n in group))
            if (size := self._best_size(kept, lead, point, room, outward)) is not None:
                yield dict.fromkeys(group, size)

    def _best_size(
        self, conditions: Sequence[Condition], name: str, point: Point, room: range, outward: int
    ) -> int | None:
        sizes = along(conditions, name, point, room).sizes
        options = _working(conditions, sizes, name, point)
        by_distance = sorted(options, key=lambda size: (abs(size - point[name]), -size))
        size = max(by_distance, key=lambda size: size * outward, default=None)  # ties: the nearest
        if size is None or not self.prefers_round:
            return size
        rounded = _rounded(sizes, size, outward)
        return size if first_broken(conditions, ChainMap({name: rounded}, point)) else rounded
