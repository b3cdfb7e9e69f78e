"""The tables that steer the header's search for the least padding."""

from dims64.interop.c_header.conditions import refused_sizes
from dims64.interop.c_header.contract import Contract
from dims64.interop.c_header.text import boolean, returning
from dims64.manifest.buffer_sizes import BufferSizes
from dims64.manifest.padding import sizes_to_try
from dims64.manifest.remedies import derived_axes_rise, growing_axes, has_two_sides, remedies

MAX_DEPTH = 16
"""The search keeps a copy of all the axes on the stack for each that it holds."""


def padding_slots(contract: Contract) -> dict[str, object]:
    checked, names = contract.checked, contract.names
    cost = BufferSizes(checked.inputs, ()).input_elements
    arguments: dict[object, str] = {None: ""}
    arguments |= {each: f"({index})" for index, each in enumerate(contract.conditions)}
    arguments |= {name: f"({constant})" for name, constant in names.axes.items()}
    sizes, rows, blamed = list[str](), list[str](), set[str]()
    for limits in contract.limits:
        sizes += (
            f"{{{limits.index}, {names.axes[name]}, {part[0]}, {part[-1]}, {part.step}}},"
            for name, allowed in sizes_to_try(limits, growing_axes(checked, limits)).items()
            for part in allowed.parts
        )
        for (kind, subject), axis, is_steady in remedies(checked, limits, cost):
            fault = f"{names.macro}_FAULT_{kind}{arguments[subject]}"
            rows.append(f"{{{limits.index}, {fault}, {names.axes[axis]}, {boolean(is_steady)}}},")
            blamed.add(axis)
    is_derived = any(each.derived for each in checked.profiles)
    return {
        "needs_search": is_derived or contract.conditions or refused_sizes(contract),
        "depth": max(1, min(len(blamed) - 1, MAX_DEPTH)),
        "sizes": sizes,
        "remedies": rows,
        "is_low": _is_low(contract),
        "may_shrink": not all(map(derived_axes_rise, contract.limits)),
    }


def _is_low(contract: Contract) -> list[str]:
    renderer = contract.renderer()
    tests = {
        str(index): renderer.is_less(each.left, each.right)
        for index, each in enumerate(contract.conditions)
        if has_two_sides(each)
    }
    return renderer.body(returning("condition", tests, "false")) if tests else []
