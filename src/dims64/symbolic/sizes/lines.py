"""An expression of one symbol as a straight line, over a progression of that symbol's values.

Division, min, max and broadcast bend a line. Where one does, `Bend` says how to split the
progression so that each part is straighter. The work depends on the divisors, not on its length.
"""

from math import gcd
from typing import NamedTuple

from dims64.symbolic.terms import FLOAT32_BITS, Atom, Terms


class Line(NamedTuple):
    """`first + slope*k` at the progression's k-th member."""

    first: int
    slope: int

    def __sub__(self, other: "Line") -> "Line":
        return Line(self.first - other.first, self.slope - other.slope)


class Bend(Exception):
    def __init__(self, *parts: range) -> None:
        self.parts = parts


class Curve(Exception):
    """No split makes it straight, as with `x*x`."""


class NoValue(Exception):
    """It divides by zero, or broadcasts sizes that differ, on the whole progression."""


class Tracer:
    def __init__(self, sizes: range, most_parts: int) -> None:
        self._sizes = sizes
        self._most_parts = most_parts
        self._known: dict[Atom, Line] = {}

    def line(self, terms: Terms) -> Line:
        first = slope = 0
        for product, coefficient in terms:
            term = Line(coefficient, 0)
            for atom in product:
                if atom not in self._known:
                    self._known[atom] = self._atom(atom)
                factor = self._known[atom]
                if term.slope and factor.slope:
                    raise Curve
                term = Line(
                    term.first * factor.first, term.first * factor.slope + term.slope * factor.first
                )
            first, slope = first + term.first, slope + term.slope
        return Line(first, slope)

    def is_positive(self, line: Line) -> bool:
        """The answer for every member. It bends where the answer changes."""
        if (line.first > 0) == (line.first + line.slope * (len(self._sizes) - 1) > 0):
            return line.first > 0
        cut = -line.first // line.slope + 1 if line.slope > 0 else -(line.first // line.slope)
        raise Bend(self._sizes[:cut], self._sizes[cut:])

    def is_zero(self, line: Line) -> bool:
        """The answer for every member. It bends around a single zero."""
        if not line.slope:
            return not line.first
        zero, remainder = divmod(-line.first, line.slope)
        if remainder or not 0 <= zero < len(self._sizes):
            return False
        raise Bend(self._sizes[:zero], self._sizes[zero : zero + 1], self._sizes[zero + 1 :])

    def _atom(self, atom: Atom) -> Line:
        if atom.kind == "symbol":
            return Line(self._sizes.start, self._sizes.step if len(self._sizes) > 1 else 0)
        result, *others = map(self.line, atom.operands)
        if atom.kind == "float32":
            ends = result.first, result.first + result.slope * (len(self._sizes) - 1)
            if max(map(abs, ends)) > 2**FLOAT32_BITS:
                raise Curve
        for other in others:
            if atom.kind == "floordiv":
                result = self._quotient(result, other)
            elif atom.kind == "broadcast":
                result = self._broadcast(result, other)
            elif self.is_positive(result - other if atom.kind == "min" else other - result):
                result = other
        return result

    def _broadcast(self, left: Line, right: Line) -> Line:
        if left == right or self.is_zero(right - Line(1, 0)):
            return left
        if self.is_zero(left - Line(1, 0)) or self.is_zero(left - right):
            return right
        raise NoValue

    def _quotient(self, numerator: Line, divisor: Line) -> Line:
        if self.is_zero(divisor):
            raise NoValue
        if divisor.slope:
            if numerator.first * divisor.slope != numerator.slope * divisor.first:
                raise Curve
            return Line(numerator.slope // divisor.slope, 0)  # they are in proportion
        by, sizes = divisor.first, self._sizes
        if numerator.slope % by == 0:
            return Line(numerator.first // by, numerator.slope // by)
        first = numerator.first // by
        steps = abs((numerator.first + numerator.slope * (len(sizes) - 1)) // by - first)
        if not steps:
            return Line(first, 0)
        cycle = abs(by) // gcd(numerator.slope, by)
        if cycle <= min(steps, self._most_parts):
            raise Bend(*(sizes[offset::cycle] for offset in range(cycle)))
        if steps > self._most_parts:
            raise Curve
        # There are few steps, so cut at the first: where the remainder leaves its range.
        sign = 1 if by > 0 else -1
        remainder = Line(sign * (numerator.first - first * by), sign * numerator.slope)
        self.is_positive(remainder - Line(abs(by) - 1 if remainder.slope > 0 else -1, 0))
        raise AssertionError("the quotient changes, so the line above bends")
