"""Evaluates expressions and conditions for many requests at once, and never wraps around."""

from collections.abc import Mapping
from math import prod
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dims64.symbolic import Condition, TDim
from dims64.symbolic.tdim import terms_of
from dims64.symbolic.terms import Atom, Terms
from dims64.traffic.cells import Integers

Mask: TypeAlias = NDArray[np.bool_]
Sizes: TypeAlias = Mapping[str, Integers]

_SAFE = 2**62


def evaluate(extent: TDim, sizes: Sizes, count: int) -> Integers:
    """A value past int64 becomes one that is merely far too large."""
    return np.asarray(np.clip(_Evaluation(extent, sizes, count).values, -_SAFE, _SAFE), np.int64)


def holds(condition: Condition, sizes: Sizes, count: int) -> Mask:
    """What `condition.holds` gives for each request."""
    guard, *sides = (
        _Evaluation(each, sizes, count)
        for each in (condition.guard, condition.left, condition.right)
    )
    left, right = (side.values for side in sides)
    match condition.relation:
        case "==":
            met = left == right
        case "<=":
            met = left <= right
        case "divides":
            met = (left != 0) & (right % np.where(left == 0, 1, left) == 0)
        case "broadcasts":
            met = (left == right) | (left == 1) | (right == 1)
    met &= sides[0].defined & sides[1].defined
    return np.asarray(guard.defined & ((guard.values == 0) | met), np.bool_)


class _Evaluation:
    def __init__(self, extent: TDim, sizes: Sizes, count: int) -> None:
        self._sizes, self._count = sizes, count
        self._largest = {
            name: max(int(sizes[name].max(initial=1)), -int(sizes[name].min(initial=0)))
            for name in extent.symbols
        }
        self._type = np.int64 if self._magnitude(terms_of(extent)) < _SAFE else object
        self.defined = np.ones(count, np.bool_)
        """False where it divides by zero, or broadcasts sizes that differ."""
        self.values = self._sum(terms_of(extent))

    def _magnitude(self, terms: Terms) -> int:
        """A bound on every value on the way."""
        return sum(
            abs(coefficient) * prod(map(self._atom_magnitude, product))
            for product, coefficient in terms
        )

    def _atom_magnitude(self, atom: Atom) -> int:
        if atom.kind == "symbol":
            return self._largest[atom.name]
        return max(1, *map(self._magnitude, atom.operands))

    def _sum(self, terms: Terms) -> NDArray[Any]:
        total: NDArray[Any] = np.zeros(self._count, self._type)
        for product, coefficient in terms:
            total += prod(map(self._atom, product), start=coefficient)
        return total

    def _atom(self, atom: Atom) -> NDArray[Any]:
        if atom.kind == "symbol":
            return self._sizes[atom.name].astype(self._type, copy=False)
        result, *others = map(self._sum, atom.operands)
        for other in others:
            if atom.kind == "floordiv":
                self.defined &= other != 0
                result = result // np.where(other == 0, 1, other)
            elif atom.kind == "broadcast":
                self.defined &= (result == other) | (result == 1) | (other == 1)
                result = np.where(result == 1, other, result)
            else:
                result = (np.minimum if atom.kind == "min" else np.maximum)(result, other)
        return result
