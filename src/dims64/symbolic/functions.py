"""min, max, broadcast and float32, in a canonical form. Every step holds for all integers."""

from collections.abc import Iterable, Iterator, Sequence
from math import gcd
from typing import Literal

from dims64.errors import ShapeError
from dims64.symbolic.division import floor_divide
from dims64.symbolic.intervals import bounds
from dims64.symbolic.printing import call_atom
from dims64.symbolic.terms import (
    MAX_FACTORS,
    ONE,
    Function,
    Terms,
    add,
    as_atom,
    as_constant,
    constant,
    nearest_float32,
    of_atom,
    scale,
    shift,
    split_constant,
    too_large,
)


def extreme(kind: Literal["min", "max"], operands: Iterable[Terms]) -> Terms:
    kept: list[Terms] = []
    for operand in _in_order(part for whole in operands for part in _flattened(kind, whole)):
        if not any(_wins(kind, other, operand) for other in kept):
            kept = [other for other in kept if not _wins(kind, operand, other)] + [operand]
    if len(kept) == 1:
        return kept[0]
    # What all share moves out, so that min(x + 1, 513) and min(x, 512) + 1 are one form.
    varying, offset = split_constant(kept[0])
    shared = tuple(term for term in varying if all(term in other for other in kept))
    if shared := shared or constant(offset):
        return add(shared, extreme(kind, [add(operand, shared, -1) for operand in kept]))
    return of_atom(call_atom(kind, tuple(kept)))


def broadcast(operands: Iterable[Terms]) -> Terms:
    parts: list[Terms] = []
    for operand in operands:
        atom = as_atom(operand)
        parts += atom.operands if atom and atom.kind == "broadcast" else [operand]
    kept = _in_order(part for part in parts if part != ONE)
    broadcast_numbers(n for part in kept if (n := as_constant(part)) is not None)
    if len(kept) <= 1:
        return kept[0] if kept else ONE
    return of_atom(call_atom("broadcast", tuple(kept)))


def broadcast_numbers(numbers: Iterable[int]) -> int:
    result = 1
    for number in numbers:
        if result == 1:
            result = number
        elif number not in (1, result):
            raise ShapeError(
                f"{result} and {number} do not broadcast; they must be equal, or one must be 1"
            )
    return result


def _in_order(operands: Iterable[Terms]) -> list[Terms]:
    distinct = set(operands)
    if len(distinct) > MAX_FACTORS:
        raise too_large(f"gives a function more than {MAX_FACTORS} operands")
    return sorted(
        distinct, key=lambda terms: (as_constant(terms) is not None, split_constant(terms))
    )


def _flattened(kind: str, operand: Terms) -> Iterator[Terms]:
    varying, offset = split_constant(operand)
    if len(varying) == 1 and len(varying[0][0]) == 1:
        (atom,), factor = varying[0]
        if atom.kind in ("min", "max") and (atom.kind == kind) == (factor > 0):
            for inner in atom.operands:
                yield from _flattened(kind, shift(scale(inner, factor), offset))
            return
    yield operand


def _wins(kind: str, first: Terms, second: Terms) -> bool:
    low, high = bounds(add(first, second, -1))
    return high <= 0 if kind == "min" else low >= 0


def float32(operand: Terms) -> Terms:
    if (number := as_constant(operand)) is not None:
        return constant(nearest_float32(number))
    # A power of two only changes a float's exponent, so it moves out.
    shared = gcd(*(coefficient for _, coefficient in operand))
    power = shared & -shared
    rest = tuple((product, coefficient // power) for product, coefficient in operand)
    atom = as_atom(rest)
    if atom is None or atom.kind != "float32":
        atom = call_atom("float32", (rest,))
    return scale(of_atom(atom), power)


def call(function: Function, operands: Sequence[Terms]) -> Terms:
    if function == "floordiv":
        return floor_divide(*operands)
    if function == "float32":
        return float32(*operands)
    return broadcast(operands) if function == "broadcast" else extreme(function, operands)
