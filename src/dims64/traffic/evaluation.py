"""Evaluates expressions and conditions for many requests at once, and never wraps around."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dims64.symbolic import Condition, Function, TDim, fold, nearest_float32
from dims64.traffic.cells import Integers

Mask: TypeAlias = NDArray[np.bool_]
Sizes: TypeAlias = Mapping[str, Integers]

_Array: TypeAlias = NDArray[Any]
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
    """Folds a formula into its value for each request."""

    def __init__(self, extent: TDim, sizes: Sizes, count: int) -> None:
        self._sizes, self._count = sizes, count
        self._type = np.int64 if fold(extent, _Magnitude(sizes)) < _SAFE else object
        self.defined = np.ones(count, np.bool_)
        """False where it divides by zero, or broadcasts sizes that differ."""
        self.values: _Array = fold(extent, self)

    def symbol(self, name: str) -> _Array:
        return self._sizes[name].astype(self._type, copy=False)

    def sum(self, products: Sequence[tuple[int, Sequence[_Array]]], offset: int) -> _Array:
        total: _Array = np.full(self._count, offset, self._type)
        for coefficient, factors in products:
            total += prod(factors, start=coefficient)
        return total

    def function(self, name: Function, operands: Sequence[_Array]) -> _Array:
        result, *others = operands
        if name == "float32":
            return np.array(list(map(nearest_float32, result.tolist())), self._type)
        for other in others:
            if name == "floordiv":
                self.defined &= other != 0
                result = result // np.where(other == 0, 1, other)
            elif name == "broadcast":
                self.defined &= (result == other) | (result == 1) | (other == 1)
                result = np.where(result == 1, other, result)
            else:
                result = (np.minimum if name == "min" else np.maximum)(result, other)
        return result


class _Magnitude:
    """Folds a formula into a bound on every intermediate value, to tell whether int64 will do."""

    def __init__(self, sizes: Sizes) -> None:
        self._sizes = sizes

    def symbol(self, name: str) -> int:
        return max(int(self._sizes[name].max(initial=1)), -int(self._sizes[name].min(initial=0)))

    def sum(self, products: Sequence[tuple[int, Sequence[int]]], offset: int) -> int:
        return abs(offset) + sum(abs(factor) * prod(parts) for factor, parts in products)

    def function(self, name: Function, operands: Sequence[int]) -> int:
        return max(1, *operands) * (2 if name == "float32" else 1)
