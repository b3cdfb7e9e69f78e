"""Which axes may grow to repair each fault that a profile finds with some sizes.

This table steers the search for the least padding, both here and in the C header.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from dims64.manifest.profile_limits import ProfileLimits
from dims64.profile.checked import Checked
from dims64.profile.ranges import box_of, sizes_at
from dims64.symbolic import Condition, TDim
from dims64.symbolic.condition import is_defined, substituted
from dims64.symbolic.intervals import Interval
from dims64.symbolic.trends import FALLS, FLAT, RISES, trend

Cost = Callable[[Mapping[str, int]], int]


class Fault(NamedTuple):
    kind: str
    """LOW: an equality's left side is less. HIGH: a condition is broken in any other way.
    SHORT: a derived axis is less than was asked for. OTHER: anything else."""
    subject: Condition | str | None = None
    """That condition, or that axis."""


OTHER = Fault("OTHER")


class Remedy(NamedTuple):
    fault: Fault
    axis: str
    is_steady: bool
    """Where two sizes of the axis have the fault, so do all between."""


def growing_axes(checked: Checked, limits: ProfileLimits) -> list[str]:
    """Those that padding may raise: neither derived, nor a shape tensor's values."""
    places = checked.signature.places.items()
    return [n for n, at in places if n not in limits.derived and not at[0].owner.is_shape_tensor]


def remedies(checked: Checked, limits: ProfileLimits, cost: Cost) -> Iterator[Remedy]:
    """No axis that is left out for a fault can repair it."""
    box, opt = box_of(limits.profile.axes), sizes_at(limits.profile.axes, "opt")
    # The search holds the first remedy's axis longest, so the cheapest to grow comes last.
    axes = sorted(growing_axes(checked, limits), key=lambda n: -cost(opt | {n: opt[n] + 1}))
    # `plan` takes any sizes at which an assumption fails, so growing towards those may help too.
    assumed = {n for each in checked.assumptions for n in substituted(each, limits.derived).symbols}
    for stated in dict.fromkeys(limits.requirements.conditions):
        condition, has_value = substituted(stated, limits.derived), is_defined(stated)
        repairs = {"HIGH": FALLS, "LOW": RISES} if has_two_sides(stated) else {"HIGH": FALLS}
        for axis in axes:
            moves = None if axis in assumed else _trend_of_gap(condition, axis, box, has_value)
            for kind, repair in repairs.items():
                if moves in (None, repair):
                    yield Remedy(Fault(kind, stated), axis, moves == repair)
    for name, formula in limits.derived.items():
        for axis in axes:
            if (moves := trend(formula, axis, box)) in (None, RISES):
                yield Remedy(Fault("SHORT", name), axis, moves == RISES)
    sources = {name for formula in limits.derived.values() for name in formula.symbols}
    for axis in axes:
        if axis in sources or checked.refused_sizes:
            yield Remedy(OTHER, axis, False)


def _trend_of_gap(
    condition: Condition, axis: str, box: Mapping[str, Interval], has_value: bool
) -> int | None:
    """Of left minus right, as the axis grows. None if that alone does not decide the condition."""
    if axis not in condition.symbols:
        return FLAT
    if condition.relation == "divides" or not has_value or not is_defined(condition):
        return None
    # The condition also holds where one of these is 0. One that can only rise cannot get there.
    escapes: list[TDim] = [condition.guard]
    if condition.relation == "broadcasts":
        escapes += condition.left - 1, condition.right - 1
    for escape in escapes:
        moves = trend(escape, axis, box)
        if moves != FLAT and (moves != RISES or escape.bounds(box)[0] < 0):
            return None
    return trend(condition.left - condition.right, axis, box)


def has_two_sides(condition: Condition) -> bool:
    """Whether the search is told on which side of equality it failed."""
    return condition.relation in ("==", "broadcasts") and is_defined(condition)


def derived_axes_rise(limits: ProfileLimits) -> bool:
    box = box_of(limits.profile.axes)
    formulas = limits.derived.values()
    return all(trend(each, name, box) == RISES for each in formulas for name in each.symbols)
