"""Splits a condition between axes into one for each axis, where that says exactly the same."""

from collections.abc import Iterator, Mapping
from math import prod

from dims64.errors import ShapeError, ShapeOverflowError
from dims64.symbolic.condition import Condition, is_defined, substituted
from dims64.symbolic.sizes.sets import SizeSet
from dims64.symbolic.sizes.solve import narrow
from dims64.symbolic.tdim import TDim

_MOST_AXES = 5
# Sizes that windows and strides are likely to divide.
_LIKELY_SIZES = (*range(1, 65), *(odd * 2**k for k in range(4, 13) for odd in (1, 3, 5, 7, 105)))


def factored(condition: Condition, axes: Mapping[str, SizeSet]) -> list[Condition]:
    """Conditions that together accept the same of these sizes. At worst, itself alone."""
    if len(condition.symbols) > _MOST_AXES or not all(axes[name] for name in condition.symbols):
        return [condition]
    try:
        condition = _cancelled(condition, axes)
        return _for_each_axis(condition, axes) or [condition]
    except (ShapeError, ShapeOverflowError):
        return [condition]


def _cancelled(condition: Condition, axes: Mapping[str, SizeSet]) -> Condition:
    """Without a positive axis that multiplies both sides, as a batch often does."""
    for name in sorted(condition.symbols - condition.guard.symbols):
        rest, axis = substituted(condition, {name: 1}), TDim.symbol(name)
        is_factor = (rest.left * axis, rest.right * axis) == (condition.left, condition.right)
        if is_factor and axes[name].least > 0 and condition.relation != "broadcasts":
            condition = rest
    return condition


def _for_each_axis(condition: Condition, axes: Mapping[str, SizeSet]) -> list[Condition]:
    """For f(H)*g(W) == H*W: if always f(H) >= H and g(W) >= W, it needs f(H) == H and g(W) == W.

    Holding the other axes at a point where both sides are equal gives one axis's factors.
    """
    names = sorted(condition.symbols)
    if len(names) < 2 or condition.guard != 1 or not is_defined(condition):
        return []
    point = (
        next(_balanced_points(condition, axes), None)
        if condition.relation in ("==", "<=")
        else None
    )
    if point is None:
        return []
    parts = {n: substituted(condition, {m: point[m] for m in names if m != n}) for n in names}
    scale = condition.left.evaluate(point) ** (len(names) - 1)
    if prod(part.left for part in parts.values()) != condition.left * scale:
        return []
    if prod(part.right for part in parts.values()) != condition.right * scale:
        return []

    def always(name: str, lesser: TDim | int, greater: TDim) -> bool:
        sizes = narrow(axes[name], Condition("<=", lesser, greater), name)
        return sizes is not None and len(sizes) == len(axes[name])

    if all(always(n, 1, p.right) and always(n, p.right, p.left) for n, p in parts.items()) or (
        condition.relation == "=="
        and all(always(n, 1, p.left) and always(n, p.left, p.right) for n, p in parts.items())
    ):
        return [part.__replace__(relation="==") for part in parts.values()]
    return []


def _balanced_points(condition: Condition, axes: Mapping[str, SizeSet]) -> Iterator[dict[str, int]]:
    for size in _LIKELY_SIZES:
        point = {n: axes[n].at_least(size) or axes[n].greatest for n in condition.symbols}
        if condition.left.evaluate(point) == condition.right.evaluate(point) > 0:
            yield point
