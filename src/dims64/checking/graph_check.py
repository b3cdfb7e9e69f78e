"""Holds a profile's ranges against the conditions that the graph imposes."""

from collections.abc import Container, Iterator, Mapping, Sequence
from typing import NamedTuple

from dims64.analysis import Analysis
from dims64.checking.repair import along, nearest, repaired
from dims64.profile.ranges import Range, box_of, sizes_at
from dims64.profile.spelling import dim_flag
from dims64.signature.verdict import assumptions_hold
from dims64.symbolic import Condition
from dims64.symbolic.condition import by_axis, first_broken, unguarded
from dims64.symbolic.prover.implication import unproved
from dims64.symbolic.sizes import AcceptedSizes, solve_axis
from dims64.symbolic.sizes.accepted import must_be, requirement
from dims64.symbolic.sizes.words import state

_MOST_CONDITIONS_SEARCHED = 50


class GraphCheck:
    """A min, opt or max that cannot run is a fault. Sizes between them that cannot are a gap."""

    def __init__(
        self, analysis: Analysis, accepted: AcceptedSizes, axes: Mapping[str, Range]
    ) -> None:
        box = self._box = box_of(axes)
        self._conditions, self._doubts = (
            [unguarded(each, box) for each in given if each.symbols <= axes.keys()]
            for given in (analysis.conditions, analysis.undecided)
        )
        self._accepted = accepted
        self._axes = axes
        self._points = {end: sizes_at(axes, end) for end in Range._fields}
        # Where an assumption fails, the formulas may refuse only what a walk with numbers does.
        self._ends = [
            end
            for end, point in self._points.items()
            if assumptions_hold(analysis.assumptions, point) or analysis.broken_at(point)
        ]
        self._assumptions = analysis.assumptions
        self._refused: set[str] = set()
        self.faults = [*self._faults_of_model(), *self._faults_of_axes(), *self._faults_between()]
        self.gaps = [*self._gaps_of_axes(), *self._gaps_between(), *self._failed_doubts()]

    def advice(self, *, every_axis: bool) -> str:
        """A line to end the faults with, if ranges that run were found. It names what changes."""
        room = {name: axis.domain for name, axis in self._accepted.axes.items()}
        found = repaired([*self._conditions, *self._doubts], room, self._axes)
        if not found and self._doubts:
            found = repaired(self._conditions, room, self._axes)
        if not found:
            return ""
        changed = [name for name in found if every_axis or found[name] != self._axes[name]]
        flags = " ".join(dim_flag(name, found[name]) for name in changed)
        return f"\n  try{', in place of these shapes' if every_axis else ''}: {flags}"

    def _faults_of_model(self) -> Iterator[str]:
        for condition in self._conditions:
            if not condition.symbols and not condition.holds({}):
                yield f"the model cannot run at any size\n  {condition.explanation}"
                return

    def _faults_of_axes(self) -> Iterator[str]:
        conditions = by_axis(self._conditions)
        for name, given in self._axes.items():
            own = conditions.get(name, [])
            broken = {
                end: condition
                for end, size in given._asdict().items()
                if end in self._ends and (condition := first_broken(own, {name: size}))
            }
            if broken:
                self._refused.add(name)
                yield "\n  ".join(self._axis_fault(name, broken, own))

    def _axis_fault(
        self, name: str, broken: Mapping[str, Condition], own: Sequence[Condition]
    ) -> Iterator[str]:
        given, axis = self._axes[name], self._accepted.axes[name]
        wrong = {end: getattr(given, end) for end in broken}
        end, condition = list(broken.items())[-1]
        if given.min == given.max:
            yield f"{requirement(name, axis, condition, given.min)}, but it is {given.min}"
        else:
            ends = " and ".join(f"its {end} is {size}" for end, size in wrong.items())
            yield f"{requirement(name, axis, condition, wrong[end])}, but {ends}"
        yield from dict.fromkeys(condition.explanation for condition in broken.values())
        for size in dict.fromkeys(wrong.values()):
            near = nearest(axis.sizes, size)
            if len(near) == 2 and not any(first_broken(own, {name: n}) for n in near):
                yield f"the nearest sizes to {size} that work are {near[0]} and {near[1]}"

    def _faults_between(self) -> Iterator[str]:
        """One fault for each group of axes, since later conditions mostly repeat the first."""
        failures: dict[frozenset[str], tuple[Condition, list[str]]] = {}
        for condition in self._conditions:
            if len(condition.symbols) > 1 and not condition.symbols & self._refused:
                ends = [end for end in self._ends if not condition.holds(self._points[end])]
                if ends:
                    self._refused |= condition.symbols
                    failures[condition.symbols] = condition, ends
        for group, (condition, ends) in failures.items():
            lines = [f"{state(condition)}, but {self._where(ends, group)}", condition.explanation]
            if condition.relation == "<=" and ends == ["max"]:
                lines.append("to keep each axis's max, give each a profile of its own")
            yield "\n  ".join(lines)

    def _where(self, ends: Sequence[str], names: frozenset[str]) -> str:
        points = {_sizes_text(self._points[end], names): end for end in ends}
        if len(points) == 1 and len(ends) == len(Range._fields):
            return next(iter(points))
        return "; ".join(f"at {end}, {text}" for text, end in points.items())

    def _failed_doubts(self) -> Iterator[str]:
        warned: set[frozenset[str]] = set()
        for doubt in self._doubts:
            ends = [end for end in Range._fields if not doubt.holds(self._points[end])]
            if ends and doubt.symbols not in warned and not doubt.symbols & self._refused:
                warned.add(doubt.symbols)
                where = f", but {self._where(ends, doubt.symbols)}" if doubt.symbols else ""
                yield f"to be sure to run, {state(doubt)}{where}\n  {doubt.explanation}"

    def _gaps_of_axes(self) -> Iterator[str]:
        for name, given in self._axes.items():
            if name in self._refused or given.min == given.max:
                continue
            axis, asked = self._accepted.axes[name], range(given.min, given.max + 1)
            inside = solve_axis([*axis.causes, *axis.unsolved], name, asked[given.min == 0 :])
            if inside.causes:
                count = len(inside.sizes) + (given.min == 0)
                cause = inside.causes[0]
                must = state(cause) if axis.unsolved else must_be(name, axis)
                own = [each for each in self._assumptions if name in each.symbols]
                how = (
                    "about"
                    if unproved(own, self._box)
                    else "at most"
                    if inside.unsolved
                    else "only"
                )
                yield (
                    f"{must}: {how} {count:,} of the "
                    f"{given.max - given.min + 1:,} sizes from {given.min} to {given.max} run\n"
                    f"  {cause.explanation}"
                )

    def _gaps_between(self) -> Iterator[str]:
        warned: set[frozenset[str]] = set()
        for condition in self._accepted.rules[:_MOST_CONDITIONS_SEARCHED]:
            usable = (
                condition.symbols <= self._axes.keys() and not condition.symbols & self._refused
            )
            if len(condition.symbols) < 2 or not usable or condition.symbols in warned:
                continue
            if example := self._counterexample(condition):
                warned.add(condition.symbols)
                yield (
                    f"{state(condition)}, so some shapes inside the ranges do not run, such as "
                    f"{_sizes_text(example, condition.symbols)}\n  {condition.explanation}"
                )

    def _counterexample(self, condition: Condition) -> dict[str, int] | None:
        """Searches along each axis, with the others at min, opt and max in turn."""
        for point in map(self._points.__getitem__, ("opt", "max", "min")):
            for name in sorted(condition.symbols):
                given = self._axes[name]
                for part in self._accepted.axes[name].sizes.between(given.min, given.max).parts:
                    fine = along([condition], name, point, part)
                    if (size := fine.first_missing(part)) is not None:
                        return point | {name: size}
        return None


class RefusedEnd(NamedTuple):
    """A min, opt or max that does not run."""

    sizes: dict[str, int]
    ends: Sequence[str]
    broken: Condition

    def __str__(self) -> str:
        where = f" (its {' and '.join(self.ends)})" if len(self.ends) < len(Range._fields) else ""
        return (
            f"the model cannot run at {_sizes_text(self.sizes, self.sizes)}{where}\n"
            f"  {self.broken.explanation}\n"
            "  no rule was found for the sizes that work; try those that it was exported with"
        )


def refused_ends(analysis: Analysis, axes: Mapping[str, Range]) -> Iterator[RefusedEnd]:
    """Tries min, opt and max one by one, which settles sizes that the graph has no formula for."""
    ends: dict[tuple[int, ...], list[str]] = {}
    for end in Range._fields:
        ends.setdefault(tuple(sizes_at(axes, end).values()), []).append(end)
    for sizes, names in ends.items():
        point = dict(zip(axes, sizes, strict=True))
        if broken := analysis.broken_at(point):
            yield RefusedEnd(point, names, broken)


def _sizes_text(point: Mapping[str, int], names: Container[str]) -> str:
    return ", ".join(f"{name}={size}" for name, size in point.items() if name in names)
