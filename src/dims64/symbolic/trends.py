"""Which way a formula moves as one symbol grows."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from dims64.symbolic.intervals import Interval
from dims64.symbolic.tdim import TDim, fold

FALLS, FLAT, RISES = -1, 0, 1


def trend(formula: TDim, symbol: str, box: Mapping[str, Interval]) -> int | None:
    """RISES if it never falls within `box`, and FALLS if it never rises. None is "not proved"."""
    return fold(formula, _Trends(symbol, box)).trend if symbol in formula.symbols else FLAT


class _Part(NamedTuple):
    trend: int | None
    is_natural: bool
    """Whether it is known never to be negative."""


class _Trends:
    def __init__(self, symbol: str, box: Mapping[str, Interval]) -> None:
        self._symbol, self._box = symbol, box

    def symbol(self, name: str) -> _Part:
        return _Part(RISES if name == self._symbol else FLAT, self._box[name][0] >= 0)

    def sum(self, products: Sequence[tuple[int, Sequence[_Part]]], offset: int) -> _Part:
        trends, is_natural = list[int | None](), offset >= 0
        for coefficient, factors in products:
            moves = _together(each.trend for each in factors)
            are_natural = all(each.is_natural for each in factors)
            if moves and len(factors) > 1 and not are_natural:
                moves = None
            trends.append(-moves if moves and coefficient < 0 else moves)
            is_natural = is_natural and are_natural and coefficient > 0
        return _Part(_together(trends), is_natural)

    def function(self, name: str, operands: Sequence[_Part]) -> _Part:
        moves = _together(each.trend for each in operands)
        is_opaque = name == "broadcast" or (name == "floordiv" and operands[1] != (FLAT, True))
        is_natural = (any if name == "max" else all)(each.is_natural for each in operands)
        return _Part(None if moves and is_opaque else moves, is_natural)


def _together(trends: Iterable[int | None]) -> int | None:
    moving = set(trends) - {FLAT}
    return None if len(moving) > 1 else next(iter(moving), FLAT)
