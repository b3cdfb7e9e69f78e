"""Finds the sizes inside a profile's ranges that do not run, though its min, opt and max do."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from dims64.analysis import Analysis
from dims64.checking.graph_check import sizes_text
from dims64.profile.ranges import Range, box_of, sizes_at
from dims64.symbolic import Condition, TDim
from dims64.symbolic.condition import by_axis, substituted
from dims64.symbolic.sizes import AcceptedSizes, SizeSet, solve_axis
from dims64.symbolic.sizes.accepted import along, may_fail, must_be
from dims64.symbolic.sizes.words import state_briefly

_MOST_CONDITIONS_SEARCHED = 50


class Gap(NamedTuple):
    message: str
    cause: Condition
    sizes: SizeSet | None = None
    """For a gap along one axis, those of its sizes that run."""


def find_gaps(
    analysis: Analysis,
    accepted: AcceptedSizes,
    axes: Mapping[str, Range],
    derived: Mapping[str, TDim],
    refused: Collection[str],
) -> list[Gap]:
    """`refused` are the axes that a fault has been reported for already."""
    stated = [*(c for axis in accepted.axes.values() for c in axis.causes), *accepted.rules]
    conditions = [
        substituted(each, derived) if derived else each
        for each in stated
        if each.symbols <= axes.keys() and each.symbols.isdisjoint(refused)
    ]
    own = by_axis(conditions)
    found = [
        gap
        for name in axes
        if name in own and (gap := _gap_along(name, axes, own[name], analysis, accepted))
    ]
    between = [each for each in conditions if len(each.symbols) > 1]
    return [*found, *_gaps_between(between, own, axes)]


def _gap_along(
    name: str,
    axes: Mapping[str, Range],
    own: Sequence[Condition],
    analysis: Analysis,
    accepted: AcceptedSizes,
) -> Gap | None:
    given = axes[name]
    # The simplified conditions say nothing of 0. As a min, it has been tried already.
    has_zero = given.min == 0 and 0 not in accepted.axes[name].domain
    inside = solve_axis(own, name, given.sizes[has_zero:])
    if not inside.causes or given.min == given.max:
        return None
    axis, cause = accepted.axes[name], inside.causes[0]
    is_told = cause in axis.causes and not axis.unsolved
    assumed = [each for each in analysis.assumptions if name in each.symbols]
    how = "at most" if inside.unsolved else "only"
    how = "about" if assumed and may_fail(assumed, box_of(axes)) else how
    message = (
        f"{must_be(name, axis) if is_told else state_briefly(cause)}: {how} "
        f"{len(inside.sizes) + has_zero:,} of the {len(given.sizes):,} sizes from {given.min} to "
        f"{given.max} run\n  {cause.explanation}"
    )
    return Gap(message, cause, inside.sizes)


def _gaps_between(
    conditions: Sequence[Condition], own: Mapping[str, list[Condition]], axes: Mapping[str, Range]
) -> Iterator[Gap]:
    warned: set[frozenset[str]] = set()
    searches = 0
    for condition in conditions:
        ranges = {name: axes[name] for name in sorted(condition.symbols)}
        if condition.symbols in warned or not may_fail([condition], box_of(ranges)):
            continue
        searches += 1
        if searches > _MOST_CONDITIONS_SEARCHED:
            yield Gap("more conditions between axes may refuse sizes inside the ranges", condition)
            return
        if example := _counterexample(condition, own, ranges):
            warned.add(condition.symbols)
            where = sizes_text({name: example[name] for name in axes if name in example})
            message = (
                f"{state_briefly(condition)}, so some shapes inside the ranges do not run, such as "
                f"{where}\n  {condition.explanation}"
            )
            yield Gap(message, condition)


def _counterexample(
    condition: Condition, own: Mapping[str, list[Condition]], axes: Mapping[str, Range]
) -> dict[str, int] | None:
    """Searches along each axis, with the others at opt, max and min in turn."""
    for point in (sizes_at(axes, end) for end in ("opt", "max", "min")):
        for name, given in axes.items():
            # Simplified conditions hold only from 1 up, so an empty axis is tried at 1.
            held = {n: size or min(axes[n].step, axes[n].max) for n, size in point.items()}
            asked = given.sizes[given.min == 0 :]
            for part in solve_axis(own.get(name, ()), name, asked).sizes.parts:
                fine = along([condition], name, held, part).sizes
                if (size := fine.first_missing(part)) is not None and 0 not in held.values():
                    return held | {name: size}
    return None
