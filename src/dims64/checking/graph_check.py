"""Holds a profile's ranges against the conditions that the graph imposes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from dims64.analysis import Analysis, first_cause
from dims64.checking.repair import nearest
from dims64.profile.ranges import Range, box_of, sizes_at
from dims64.signature.verdict import Requirements
from dims64.symbolic import Condition
from dims64.symbolic.condition import by_axis, first_broken, unguarded
from dims64.symbolic.sizes import AcceptedSizes
from dims64.symbolic.sizes.accepted import requirement
from dims64.symbolic.sizes.words import state_briefly

_MOST_TRACED = 20


class GraphCheck:
    """Finds each min, opt or max that the graph's formulas refuse."""

    def __init__(
        self, analysis: Analysis, accepted: AcceptedSizes, axes: Mapping[str, Range]
    ) -> None:
        box = box_of(axes)
        self._conditions, self._doubts = (
            [unguarded(each, box) for each in given if each.symbols <= axes.keys()]
            for given in (analysis.conditions, analysis.undecided)
        )
        self._accepted = accepted
        self._axes, self._order = axes, {name: index for index, name in enumerate(axes)}
        self._points = {end: sizes_at(axes, end) for end in Range._fields}
        requirements = Requirements(self._conditions, analysis.assumptions, True)
        verdicts = {end: requirements.judge(point) for end, point in self._points.items()}
        self._ends = [
            end
            for end, verdict in verdicts.items()
            if verdict.broken
            or (not verdict.formulas_hold and analysis.broken_at(self._points[end]))
        ]
        """Those that do not run."""
        self._analysis = analysis
        self.broken: list[Condition] = []
        """The conditions between axes that were reported."""
        self.refused: set[str] = set()
        self.faults = [*self._faults_of_model(), *self._faults_of_axes(), *self._faults_between()]
        self.doubts = list(self._failed_doubts())
        """Warnings that an end may fail, depending on the data."""

    def _faults_of_model(self) -> Iterator[str]:
        for condition in self._conditions:
            if not condition.symbols and not condition.holds({}):
                yield f"the model cannot run at any size\n  {condition.explanation}"
                return

    def _faults_of_axes(self) -> Iterator[str]:
        conditions = by_axis(self._conditions)
        for name, given in self._axes.items():
            own, axis = conditions.get(name, []), self._accepted.axes[name]
            broken = {
                end: condition
                for end, size in given._asdict().items()
                if end in self._ends and (condition := first_broken(own, {name: size}))
            }
            # A condition between axes may have been split into one for each, which reads better.
            for end, size in given._asdict().items():
                is_wrong = size in axis.domain and size not in axis.sizes and end not in broken
                if is_wrong and end in self._ends:
                    broken[end] = first_broken(axis.causes, {name: size}) or axis.causes[-1]
            if broken:
                self.refused.add(name)
                yield "\n  ".join(self._axis_fault(name, broken, own))

    def _axis_fault(
        self, name: str, broken: Mapping[str, Condition], own: Sequence[Condition]
    ) -> Iterator[str]:
        given, axis = self._axes[name], self._accepted.axes[name]
        wrong = {end: size for end, size in given._asdict().items() if end in broken}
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
        for condition in self._conditions:
            if len(condition.symbols) < 2 or condition.symbols & self.refused:
                continue
            if ends := [end for end in self._ends if not condition.holds(self._points[end])]:
                self.refused |= condition.symbols
                self.broken.append(condition)
                where = self._where(ends, condition.symbols)
                yield f"{state_briefly(condition)}, but {where}\n  {self._cause(condition, ends)}"

    def _cause(self, condition: Condition, ends: Sequence[str]) -> str:
        """The earliest node that fails, whose own condition a later node's may have implied."""
        points = ({name: self._points[end][name] for name in condition.symbols} for end in ends)
        is_few = len(self.broken) <= _MOST_TRACED  # each search reads every condition
        return ((is_few and first_cause(self._analysis, points)) or condition).explanation

    def _where(self, ends: Sequence[str], names: frozenset[str]) -> str:
        ordered = sorted(names, key=self._order.__getitem__)
        points = {sizes_text({n: self._points[end][n] for n in ordered}): end for end in ends}
        if len(points) == 1 and len(ends) == len(Range._fields):
            return next(iter(points))
        return "; ".join(f"at {end}, {text}" for text, end in points.items())

    def _failed_doubts(self) -> Iterator[str]:
        warned: set[frozenset[str]] = set()
        for doubt in self._doubts:
            ends = [end for end in Range._fields if not doubt.holds(self._points[end])]
            if ends and doubt.symbols not in warned and not doubt.symbols & self.refused:
                warned.add(doubt.symbols)
                where = f", but {self._where(ends, doubt.symbols)}" if doubt.symbols else ""
                yield f"to be sure to run, {state_briefly(doubt)}{where}\n  {doubt.explanation}"


class RefusedEnd(NamedTuple):
    """A min, opt or max that does not run."""

    sizes: dict[str, int]
    ends: Sequence[str]
    broken: Condition

    def __str__(self) -> str:
        where = f" (its {' and '.join(self.ends)})" if len(self.ends) < len(Range._fields) else ""
        return (
            f"the model cannot run at {sizes_text(self.sizes)}{where}\n"
            f"  {self.broken.explanation}\n"
            "  no formula was found for the sizes that work, so each was tried on its own"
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


def sizes_text(point: Mapping[str, int]) -> str:
    return ", ".join(f"{name}={size}" for name, size in point.items())
