"""The tables that steer the header's search for the least padding."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

from dims64.interop.c_header.conditions import refused_sizes
from dims64.interop.c_header.contract import Contract
from dims64.interop.c_header.text import boolean, returning
from dims64.manifest.buffer_sizes import BufferSizes
from dims64.manifest.padding import sizes_to_try
from dims64.manifest.profile_limits import ProfileLimits
from dims64.profile.ranges import box_of, sizes_at
from dims64.symbolic import Condition, TDim
from dims64.symbolic.condition import is_defined, substituted
from dims64.symbolic.intervals import Interval
from dims64.symbolic.trends import FALLS, FLAT, RISES, trend

MAX_DEPTH = 16
"""The search keeps a copy of all the axes on the stack for each that it holds."""


class _Remedy(NamedTuple):
    fault: str
    axis: str
    is_steady: bool


def padding_slots(contract: Contract) -> dict[str, object]:
    names, places = contract.names, contract.checked.signature.places
    extents = [name for name in names.axes if not places[name][0].owner.is_shape_tensor]
    sizes, remedies, blamed = list[str](), list[str](), set[str]()
    buffers = BufferSizes(contract.checked.inputs, ())
    for limits in contract.limits:
        free = [name for name in extents if name not in limits.derived]
        sizes += (
            f"{{{limits.index}, {names.axes[name]}, {part[0]}, {part[-1]}, {part.step}}},"
            for name, allowed in sizes_to_try(limits, free).items()
            for part in allowed.parts
        )
        # The first remedy is held longest, so the cheapest axis to grow should be the last.
        free.sort(key=partial(_elements_with_one_more, buffers, limits), reverse=True)
        for fault, axis, is_steady in _remedies(contract, limits, free):
            row = [
                limits.index,
                f"{names.macro}_FAULT_{fault}",
                names.axes[axis],
                boolean(is_steady),
            ]
            remedies.append(f"{{{', '.join(map(str, row))}}},")
            blamed.add(axis)
    return {
        "depth": max(1, min(len(blamed) - 1, MAX_DEPTH)),
        "sizes": sizes,
        "remedies": remedies,
        "is_low": _is_low(contract),
        "may_shrink": boolean(not all(map(_derived_axes_rise, contract.limits))),
    }


def _elements_with_one_more(buffers: BufferSizes, limits: ProfileLimits, axis: str) -> int:
    sizes = sizes_at(limits.profile.axes, "opt")
    return buffers.input_elements(sizes | {axis: sizes[axis] + 1})


def _remedies(contract: Contract, limits: ProfileLimits, free: list[str]) -> Iterator[_Remedy]:
    box = box_of(limits.profile.axes)
    # `plan` takes any sizes at which an assumption fails, so growing towards those may help too.
    assumed = {
        name
        for each in contract.checked.assumptions
        for name in substituted(each, limits.derived).symbols
    }
    for index, stated in enumerate(contract.conditions):
        if stated not in limits.requirements.conditions:
            continue
        condition = substituted(stated, limits.derived)
        repairs = {"HIGH": FALLS, "LOW": RISES} if _has_two_sides(stated) else {"HIGH": FALLS}
        for axis in free:
            moves = (
                None if axis in assumed else _trend_of_gap(condition, axis, box, is_defined(stated))
            )
            for fault, repair in repairs.items():
                if moves in (None, repair):
                    yield _Remedy(f"{fault}({index})", axis, moves == repair)
    for name, formula in limits.derived.items():
        for axis in free:
            if (moves := trend(formula, axis, box)) in (None, RISES):
                yield _Remedy(f"SHORT({contract.names.axes[name]})", axis, moves == RISES)
    sources = {name for formula in limits.derived.values() for name in formula.symbols}
    for axis in free:
        if axis in sources or refused_sizes(contract):
            yield _Remedy("OTHER", axis, False)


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


def _has_two_sides(condition: Condition) -> bool:
    """Whether the search is told on which side of equality it failed."""
    return condition.relation in ("==", "broadcasts") and is_defined(condition)


def _is_low(contract: Contract) -> list[str]:
    renderer = contract.renderer()
    tests = {
        str(index): renderer.is_less(each.left, each.right)
        for index, each in enumerate(contract.conditions)
        if _has_two_sides(each)
    }
    return renderer.body([*returning("condition", tests), "return false;"])


def _derived_axes_rise(limits: ProfileLimits) -> bool:
    box = box_of(limits.profile.axes)
    formulas = limits.derived.values()
    return all(trend(each, name, box) == RISES for each in formulas for name in each.symbols)
