"""Bounds of an expression, from bounds of its symbols."""

from collections.abc import Callable
from math import inf
from typing import TypeAlias

from dims64.symbolic.terms import Atom, Terms, nearest_float32

Interval: TypeAlias = tuple[float, float]
"""The least and greatest value, both included. Each is an int, or infinite."""

ANY: Interval = (-inf, inf)
_HUGE = 2**500  # past this a bound is loosened, since Python cannot add a larger int to inf


def sum_bounds(terms: Terms, of_atom: Callable[[Atom], Interval]) -> Interval:
    low: float = 0
    high: float = 0
    for product, coefficient in terms:
        interval = _loosened(coefficient, coefficient)
        for atom in product:
            interval = _times(interval, of_atom(atom))
        low += interval[0]
        high += interval[1]
    return low, high


def function_bounds(atom: Atom, of_sum: Callable[[Terms], Interval]) -> Interval:
    """Bounds of an atom that is not a symbol, wherever it has a value."""
    intervals = [of_sum(operand) for operand in atom.operands]
    lows, highs = zip(*intervals, strict=True)
    if atom.kind == "floordiv":
        return _quotient(*intervals)
    if atom.kind == "float32":
        return _rounded(lows[0]), _rounded(highs[0])
    if atom.kind == "min":
        return min(lows), min(highs)
    if atom.kind == "max":
        return max(lows), max(highs)
    for low, high in intervals:
        if low > 1 or high < 1:  # an operand that is never 1 is the result
            return low, high
    return min(lows), max(highs)


def bounds(terms: Terms, of_symbol: Callable[[str], Interval] = lambda _: ANY) -> Interval:
    def of_atom(atom: Atom) -> Interval:
        if atom.kind == "symbol":
            return _loosened(*of_symbol(atom.name))
        return function_bounds(atom, of_sum)

    def of_sum(inner: Terms) -> Interval:
        return sum_bounds(inner, of_atom)

    return of_sum(terms)


def _rounded(bound: float) -> float:
    return bound if abs(bound) == inf else nearest_float32(int(bound))


def _times(left: Interval, right: Interval) -> Interval:
    corners = [a * b if a and b else 0 for a in left for b in right]
    return _loosened(min(corners), max(corners))


def _loosened(low: float, high: float) -> Interval:
    return -inf if low < -_HUGE else min(low, _HUGE), inf if high > _HUGE else max(high, -_HUGE)


def _quotient(numerator: Interval, divisor: Interval) -> Interval:
    least, greatest = divisor
    # A divisor of 0 gives no value, so each sign is taken on its own.
    sides = [(max(least, 1), greatest)] * (greatest > 0) + [(least, min(greatest, -1))] * (
        least < 0
    )
    corners = [_floor(a, b) for side in sides for b in side for a in numerator]
    return (min(corners), max(corners)) if corners else ANY


def _floor(numerator: float, divisor: float) -> float:
    same_sign = (numerator > 0) == (divisor > 0)
    if abs(divisor) == inf:
        return 0 if same_sign or not numerator else -1
    if abs(numerator) == inf:
        return inf if same_sign else -inf
    return numerator // divisor
