"""Sums of quotients of one symbol repeat their steps, so one period tells all about them."""

from functools import lru_cache
from itertools import pairwise
from math import gcd, inf, lcm

from dims64.symbolic.division import floor_divide
from dims64.symbolic.evaluation import evaluator
from dims64.symbolic.intervals import Interval
from dims64.symbolic.printing import symbol_atom
from dims64.symbolic.terms import (
    Terms,
    as_constant,
    atoms,
    constant,
    of_atom,
    scale,
    shift,
    split_constant,
)

MAX_PERIOD = 256


class Cycle:
    """A sum's values from 0 to the end of its first period."""

    def __init__(self, terms: Terms, symbol: str, period: int) -> None:
        evaluate = evaluator(terms)
        self.variable, self.period = of_atom(symbol_atom(symbol)), period
        self.values = [evaluate({symbol: size}) for size in range(period + 1)]
        self.rise = self.values[-1] - self.values[0]

    def bounds(self, low: float, high: float) -> Interval:
        """The least and greatest value while the symbol is within these."""
        if not self.rise and high - low >= self.period:
            return min(self.values), max(self.values)
        # Each extreme lies within a period of one end.
        far = inf if self.rise > 0 else -inf
        first = [-far] if low == -inf else self._between(low, min(high, low + self.period))
        last = [far] if high == inf else self._between(max(low, high - self.period), high)
        return min(first + last, default=inf), max(first + last, default=-inf)

    def _between(self, low: float, high: float) -> list[float]:
        places = (divmod(size, self.period) for size in range(int(low), int(high) + 1))
        return [self.values[place] + turns * self.rise for turns, place in places]


@lru_cache(maxsize=4096)
def cycle(terms: Terms) -> Cycle | None:
    """None unless there are several terms, all of one symbol, with a short period."""
    symbols = frozenset().union(*(atom.symbols for atom in atoms(terms)))
    if len(symbols) != 1 or len(split_constant(terms)[0]) < 2 or not (found := _period(terms)):
        return None
    return Cycle(terms, min(symbols), found[0])


@lru_cache(maxsize=4096)
def compact(terms: Terms) -> Terms:
    """Writes a sum as one quotient if it is one: `x + x % 2` is `2*ceil(x/2)`."""
    if (repeating := cycle(terms)) is None:
        return terms
    values = repeating.values
    jumps = {size: b - a for size, (a, b) in enumerate(pairwise(values), 1) if a != b}
    if not jumps:
        return constant(values[0])
    first, spacing = min(jumps), repeating.period // len(jumps)
    if jumps != dict.fromkeys(range(first, len(values), spacing), jumps[first]):
        return terms
    if first > spacing or spacing * len(jumps) != repeating.period:
        return terms
    numerator = shift(repeating.variable, spacing - first)
    return shift(scale(floor_divide(numerator, constant(spacing)), jumps[first]), values[0])


def _period(terms: Terms) -> tuple[int, int] | None:
    """A period, and how much the sum rises over it."""
    period, rise = 1, 0
    for (atom, *others), coefficient in split_constant(terms)[0]:
        own_period = own_rise = 1
        if atom.kind != "symbol" or others:
            divisor = atom.kind == "floordiv" and not others and as_constant(atom.operands[1])
            if not divisor or not (inner := _period(atom.operands[0])):
                return None
            shared = gcd(inner[1], divisor)
            own_period, own_rise = inner[0] * divisor // shared, inner[1] // shared
        if (joint := lcm(period, own_period)) > MAX_PERIOD:
            return None
        rise = rise * (joint // period) + coefficient * own_rise * (joint // own_period)
        period = joint
    return period, rise
