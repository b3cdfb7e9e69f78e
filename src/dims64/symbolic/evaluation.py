"""Gives symbols values: numbers, through closures built once, or other expressions."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from operator import index
from typing import TypeAlias

from dims64.symbolic.folder import fold_terms
from dims64.symbolic.functions import broadcast_numbers, call
from dims64.symbolic.terms import (
    ZERO,
    Atom,
    Function,
    Terms,
    add,
    constant,
    multiply,
    nearest_float32,
    of_atom,
)

Evaluator: TypeAlias = Callable[[Mapping[str, int]], int]


def evaluator(terms: Terms) -> Evaluator:
    return fold_terms(terms, _Closures())


class _Closures:
    """Folds a formula into nested functions of the symbols' values."""

    def symbol(self, name: str) -> Evaluator:
        return lambda values: index(values[name])  # NumPy's integers would wrap around

    def sum(self, products: Sequence[tuple[int, Sequence[Evaluator]]], offset: int) -> Evaluator:
        parts = [(coefficient, reduce(_times, factors)) for coefficient, factors in products]
        if not parts:
            return lambda _: offset
        if len(parts) == 1:
            factor, only = parts[0]
            return only if (factor, offset) == (1, 0) else lambda at: factor * only(at) + offset

        def total(values: Mapping[str, int]) -> int:
            result = offset
            for coefficient, part in parts:
                result += coefficient * part(values)
            return result

        return total

    def function(self, name: Function, operands: Sequence[Evaluator]) -> Evaluator:
        if name == "floordiv":
            numerator, divisor = operands
            return lambda values: numerator(values) // divisor(values)
        combine = _COMBINE[name]
        return lambda values: combine([operand(values) for operand in operands])


def _times(left: Evaluator, right: Evaluator) -> Evaluator:
    return lambda values: left(values) * right(values)


_COMBINE: dict[str, Callable[[list[int]], int]] = {
    "min": min,
    "max": max,
    "broadcast": broadcast_numbers,
    "float32": lambda operands: nearest_float32(*operands),
}


def substitute(terms: Terms, replacements: Mapping[str, Terms]) -> Terms:
    total = ZERO
    for product, coefficient in terms:
        term = constant(coefficient)
        for atom in product:
            term = multiply(term, _replaced(atom, replacements))
        total = add(total, term)
    return total


def _replaced(atom: Atom, replacements: Mapping[str, Terms]) -> Terms:
    if replacements.keys().isdisjoint(atom.symbols):
        return of_atom(atom)
    if atom.kind == "symbol":
        return replacements[atom.name]
    return call(atom.kind, [substitute(operand, replacements) for operand in atom.operands])
