"""Python source for `torch.export`'s `dynamic_shapes`."""

import re
from collections.abc import Mapping, Sequence
from keyword import iskeyword
from math import gcd

from dims64.interop.source import refuse
from dims64.profile.checked import Checked
from dims64.profile.ranges import Range
from dims64.symbolic import TDim
from dims64.symbolic.arithmetic import linear_parts

_TAKEN = ("Dim", "dynamic_shapes")


def dynamic_shapes(checked: Checked) -> str:
    """Several profiles become one range for each axis, since an exported program has only one."""
    refuse(
        f"input {buffer.name!r} is a shape tensor, whose values torch.export gives no range; "
        "bound them in the model with torch._check"
        for buffer in checked.inputs
        if buffer.is_shape_tensor
    )
    identifiers, (first, *others) = varying_axes(checked), checked.profiles
    derived = {
        name: formula
        for name, formula in first.derived.items()
        if all(each.derived.get(name) == formula for each in others)
    }
    fixed = {name: given.min for name, given in first.axes.items() if name not in identifiers}
    roots = {
        name
        for each in derived.values()
        if len(each.symbols - fixed.keys()) == 1
        for name in each.symbols
    }
    lines = ["from torch.export import Dim", ""]
    for name in sorted(identifiers, key=lambda name: name in derived):
        if name in derived:
            value = _derived_dim(derived[name].substitute(fixed), identifiers)
        else:
            value = _dim(
                identifiers[name], [each.axes[name] for each in checked.profiles], name in roots
            )
        lines.append(f"{identifiers[name]} = {value}")
    lines += ["", "dynamic_shapes = {"]
    for buffer in checked.inputs:
        named = enumerate(buffer.variables)
        axes = ", ".join(
            f"{i}: {identifiers[str(name)]}" for i, name in named if name in identifiers
        )
        lines.append(f"    {buffer.name!r}: {f'{{{axes}}}' if axes else None},")
    return "\n".join([*lines, "}"])


def _dim(identifier: str, ranges: Sequence[Range], is_root: bool) -> str:
    low, high = min(each.min for each in ranges), max(each.max for each in ranges)
    steps = [each.step for each in ranges if each.min != each.max]
    # A few pinned sizes share a large step by chance, which nobody asked for.
    step = gcd(*steps, *(each.min - low for each in ranges)) if steps else 1
    if step == 1:
        # To derive a Dim, torch hands this name to SymPy, which has its own N, S and others.
        title = f"{identifier}_size" if is_root else identifier
        return f'Dim("{title}", min={low}, max={high})'
    dim = f'Dim("{identifier}_steps", min={low // step}, max={high // step})'
    return _linear(step, dim, low % step)


def _derived_dim(formula: TDim, identifiers: Mapping[str, str]) -> str:
    coefficients, offset = linear_parts(formula) or ({}, 0)
    if len(coefficients) != 1 or min(coefficients.values()) < 0:
        return "Dim.DYNAMIC  # a Dim can follow only one other, so torch infers this one"
    ((name, coefficient),) = coefficients.items()
    return _linear(coefficient, identifiers[name], offset)


def _linear(coefficient: int, dim: str, offset: int) -> str:
    product = dim if coefficient == 1 else f"{coefficient} * {dim}"
    return f"{product} {'+' if offset > 0 else '-'} {abs(offset)}" if offset else product


def varying_axes(checked: Checked) -> dict[str, str]:
    """Each axis that has more than one size, with the identifier that `torch.export` needs."""
    identifiers: dict[str, str] = {}
    for name in checked.profiles[0].axes:
        if len({size for profile in checked.profiles for size in profile.axes[name]}) > 1:
            identifier = "_".join(re.findall(r"\w+", name, re.ASCII))
            if not identifier.isidentifier() or iskeyword(identifier) or identifier in _TAKEN:
                identifier = f"axis_{identifier}"
            while identifier in identifiers.values():
                identifier += "_"
            identifiers[name] = identifier
    return identifiers
