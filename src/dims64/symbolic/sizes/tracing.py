"""An expression of one symbol as a polynomial, over a progression of that symbol's values.

The polynomial's variable counts the progression's members. Division, min, max and broadcast make an
expression piecewise. Where one does, `Split` says how to cut the progression so that each part is
simpler. The work depends on the divisors, not on the progression's length.
"""

from itertools import pairwise
from math import floor, gcd, lcm

from dims64.symbolic.sizes.polynomials import Polynomial, polynomial
from dims64.symbolic.terms import FLOAT32_BITS, Atom, Terms

ZERO, ONE = polynomial(), polynomial(1)
_MAX_DEGREE = 8


class Split(Exception):
    def __init__(self, *parts: range) -> None:
        self.parts = parts


class NoPolynomial(Exception):
    """No split that is worth making gives one, as with `1000//x`."""


class NoValue(Exception):
    """It divides by zero, or broadcasts sizes that differ, on the whole progression."""


class Tracer:
    def __init__(self, sizes: range, most_parts: int) -> None:
        self._sizes = sizes
        self._most_parts = most_parts
        self._traced: dict[Atom, Polynomial] = {}

    def trace(self, terms: Terms) -> Polynomial:
        total = ZERO
        for product, coefficient in terms:
            term = ONE
            for atom in product:
                if atom not in self._traced:
                    self._traced[atom] = self._atom(atom)
                term = self._traced[atom] if term is ONE else term.times(self._traced[atom])
            total = total.plus(term, coefficient)
        if total.degree > _MAX_DEGREE:
            raise NoPolynomial
        return total

    def is_positive(self, value: Polynomial) -> bool:
        """The answer for every member. It splits where the answer changes."""
        if cuts := value.sign_changes(len(self._sizes)):
            raise Split(*(self._sizes[a:b] for a, b in pairwise([0, *cuts, None])))
        return value.at(0) > 0

    def is_zero(self, value: Polynomial) -> bool:
        """The answer for every member. It splits around each root."""
        if not value.degree:
            return value == ZERO
        if value.degree == 1 and value.coefficients[0] % value.coefficients[1]:
            return False  # it crosses 0 between two members
        return not self.is_positive(value) and not self.is_positive(ZERO.minus(value))

    def quotient(self, numerator: Polynomial, divisor: Polynomial) -> Polynomial:
        if self.is_zero(divisor):
            raise NoValue
        if not self.is_positive(divisor):
            numerator, divisor = ZERO.minus(numerator), ZERO.minus(divisor)
        if not divisor.degree:
            return self._by_number(numerator, divisor.at(0))
        exact = numerator.quotient(divisor)
        self._split_by_residue(lcm(*(each.denominator for each in exact[1:])))
        # Far enough out, the remainder is smaller than the divisor, so one of these two is right.
        for guess in (whole := polynomial(*map(floor, exact)), whole.minus(ONE)):
            remainder = numerator.minus(guess.times(divisor))
            if self.is_positive(remainder.plus(ONE)) and self.is_positive(divisor.minus(remainder)):
                return guess
        raise NoPolynomial

    def _by_number(self, numerator: Polynomial, by: int) -> Polynomial:
        cycle = by // gcd(by, *numerator.coefficients[1:])
        if cycle == 1:
            return polynomial(*(each // by for each in numerator.coefficients))
        first = numerator.at(0) // by
        steps = abs(numerator.at(len(self._sizes) - 1) // by - first)
        if cycle <= steps or steps > self._most_parts:
            self._split_by_residue(cycle)
        # The quotient takes few values, so cut where the remainder first leaves its range.
        remainder = numerator.minus(polynomial(first * by))
        self.is_positive(remainder.plus(ONE))
        self.is_positive(polynomial(by).minus(remainder))
        return polynomial(first)

    def _split_by_residue(self, cycle: int) -> None:
        """On each part, the coefficients of every power become multiples of `cycle`."""
        if cycle > self._most_parts:
            raise NoPolynomial
        if cycle > 1:
            raise Split(*(self._sizes[offset::cycle] for offset in range(cycle)))

    def _atom(self, atom: Atom) -> Polynomial:
        if atom.kind == "symbol":
            return polynomial(self._sizes.start, self._sizes.step)
        result, *others = map(self.trace, atom.operands)
        if atom.kind == "float32":
            limit = polynomial(2**FLOAT32_BITS)
            if self.is_positive(result.minus(limit)) or not self.is_positive(result.plus(limit)):
                raise NoPolynomial
        for other in others:
            if atom.kind == "floordiv":
                result = self.quotient(result, other)
            elif atom.kind == "broadcast":
                result = self._broadcast(result, other)
            elif self.is_positive(
                result.minus(other) if atom.kind == "min" else other.minus(result)
            ):
                result = other
        return result

    def _broadcast(self, left: Polynomial, right: Polynomial) -> Polynomial:
        if left == right or self.is_zero(right.minus(ONE)):
            return left
        if self.is_zero(left.minus(ONE)) or self.is_zero(left.minus(right)):
            return right
        raise NoValue
