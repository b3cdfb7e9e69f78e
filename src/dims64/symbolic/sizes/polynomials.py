"""Polynomials in one integer variable, and where they change sign."""

from bisect import bisect_left
from fractions import Fraction
from itertools import pairwise, zip_longest
from math import comb
from typing import NamedTuple


class Polynomial(NamedTuple):
    coefficients: tuple[int, ...]
    """From the constant up. The last is not 0, so the polynomial 0 has none."""

    @property
    def degree(self) -> int:
        return max(len(self.coefficients) - 1, 0)

    def at(self, k: int) -> int:
        value = 0
        for coefficient in reversed(self.coefficients):
            value = value * k + coefficient
        return value

    def plus(self, other: "Polynomial", factor: int = 1) -> "Polynomial":
        pairs = zip_longest(self.coefficients, other.coefficients, fillvalue=0)
        return polynomial(*[a + factor * b for a, b in pairs])

    def minus(self, other: "Polynomial") -> "Polynomial":
        return self.plus(other, -1)

    def times(self, other: "Polynomial") -> "Polynomial":
        product = [0] * (len(self.coefficients) + len(other.coefficients))
        for i, a in enumerate(self.coefficients):
            for j, b in enumerate(other.coefficients):
                product[i + j] += a * b
        return polynomial(*product)

    def quotient(self, divisor: "Polynomial") -> list[Fraction]:
        """The coefficients that long division gives, without its remainder."""
        rest, (*_, lead) = list(map(Fraction, self.coefficients)), divisor.coefficients
        result = [Fraction(0)] * max(len(rest) - divisor.degree, 1)
        for power in reversed(range(len(rest) - divisor.degree)):
            result[power] = rest[power + divisor.degree] / lead
            for i, coefficient in enumerate(divisor.coefficients):
                rest[power + i] -= result[power] * coefficient
        return result

    def sign_changes(self, count: int) -> list[int]:
        """Each k in 1 to `count` - 1 at which "is positive" differs from its answer at k - 1."""
        if not self.degree or count < 2:
            return []
        # Between two sign changes of its difference, it only rises or only falls.
        changes = []
        for start, end in pairwise([0, *self._difference().sign_changes(count - 1), count - 1]):
            if (last := self.at(end) > 0) != (self.at(start) > 0):
                piece = range(start, end + 1)
                changes.append(
                    piece[bisect_left(piece, True, key=lambda k: (self.at(k) > 0) == last)]
                )
        return changes

    def _difference(self) -> "Polynomial":
        """p(k + 1) - p(k)."""
        own = self.coefficients
        return polynomial(
            *[sum(comb(j, i) * own[j] for j in range(i + 1, len(own))) for i in range(self.degree)]
        )


def polynomial(*coefficients: int) -> Polynomial:
    count = len(coefficients)
    while count and not coefficients[count - 1]:
        count -= 1
    return Polynomial(coefficients[:count])
