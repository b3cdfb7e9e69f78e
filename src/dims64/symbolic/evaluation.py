"""Gives symbols values: numbers, through closures built once, or other expressions."""

from collections.abc import Callable, Mapping
from operator import index
from typing import TypeAlias

from dims64.symbolic.division import floor_divide
from dims64.symbolic.extremes import broadcast, broadcast_numbers, extreme
from dims64.symbolic.terms import (
    ZERO,
    Atom,
    Product,
    Terms,
    add,
    as_constant,
    constant,
    multiply,
    of_atom,
    split_constant,
)

Evaluator: TypeAlias = Callable[[Mapping[str, int]], int]


def evaluator(terms: Terms) -> Evaluator:
    varying, offset = split_constant(terms)
    parts = [(_product(product), coefficient) for product, coefficient in varying]
    if len(parts) == 1:
        only, factor = parts[0]
        return only if (factor, offset) == (1, 0) else lambda values: factor * only(values) + offset

    def total(values: Mapping[str, int]) -> int:
        result = offset
        for part, coefficient in parts:
            result += coefficient * part(values)
        return result

    return total


def _product(product: Product) -> Evaluator:
    if len(product) == 1:
        return _atom(product[0])
    half = len(product) // 2
    left, right = _product(product[:half]), _product(product[half:])
    return lambda values: left(values) * right(values)


def _atom(atom: Atom) -> Evaluator:
    if atom.kind == "symbol":
        name = atom.name
        return lambda values: index(values[name])  # NumPy's integers would wrap around
    operands = [evaluator(operand) for operand in atom.operands]
    if atom.kind == "floordiv":
        numerator, divisor = operands
        if number := as_constant(atom.operands[1]):
            return lambda values: numerator(values) // number
        return lambda values: numerator(values) // divisor(values)
    combine = _COMBINE[atom.kind]
    return lambda values: combine([operand(values) for operand in operands])


_COMBINE: dict[str, Callable[[list[int]], int]] = {
    "min": min,
    "max": max,
    "broadcast": broadcast_numbers,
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
    operands = [substitute(operand, replacements) for operand in atom.operands]
    if atom.kind == "floordiv":
        return floor_divide(*operands)
    return broadcast(operands) if atom.kind == "broadcast" else extreme(atom.kind, operands)
