"""Arithmetic on extents that are each an int or a `TDim`."""

from collections.abc import Iterable
from math import gcd
from typing import TypeAlias

from dims64.errors import ShapeOverflowError
from dims64.symbolic import TDim
from dims64.symbolic.periods import compact
from dims64.symbolic.tdim import from_terms, terms_of
from dims64.symbolic.terms import as_atom, atoms, of_atom, split_constant

MAX_FORMULA = 2000
"""About the most characters in the formula for a size."""

Extent: TypeAlias = int | TDim
"""Plain ints stand for constants, since most extents are constants and ints are fast."""


def plain(extent: Extent) -> Extent:
    if type(extent) is int:
        return extent
    number = extent.as_int()  # type: ignore[union-attr]
    return extent if number is None else number


def tidy(extent: Extent) -> Extent:
    """The plainest form of a result. One past the limit is refused, since it slows every proof."""
    if isinstance(extent, int):
        return extent
    terms = terms_of(extent)
    if len(terms) == 1 and len(terms[0][0]) == 1 and terms[0][0][0].depth < 2:
        return extent
    if sum(len(atom.text) for atom in atoms(terms) if atom.operands) + 8 * len(terms) > MAX_FORMULA:
        raise ShapeOverflowError("the formula for a size grows too long to follow")
    shorter = compact(terms)
    return plain(extent if shorter == terms else from_terms(shorter))


def common_factor(*extents: Extent) -> int:
    """The greatest number that divides every term of them all."""
    return gcd(*(factor for extent in extents for _, factor in terms_of(TDim(extent))))


def constant_term(extent: TDim) -> int:
    return split_constant(terms_of(extent))[1]


def volume(extents: Iterable[Extent]) -> Extent:
    fixed = 1
    varying: Extent = 1
    for extent in extents:
        if isinstance(extent, int):
            fixed *= extent
        else:
            varying = extent if isinstance(varying, int) else varying * extent
    return varying if fixed == 1 else plain(varying * fixed)


def total(extents: Iterable[Extent]) -> Extent:
    return plain(sum(extents))


def ceil_div(numerator: Extent, divisor: Extent) -> Extent:
    if isinstance(numerator, int) and isinstance(divisor, int):
        return -(-numerator // divisor)
    return plain(TDim(numerator).ceil_div(divisor))


def operands_of(kind: str, extent: Extent) -> list[Extent]:
    atom = None if isinstance(extent, int) else as_atom(terms_of(extent))
    if atom is None or atom.kind != kind:
        return []
    return [plain(from_terms(operand)) for operand in atom.operands]


def factors_of(extent: Extent) -> list[Extent]:
    """The factors of a product such as `4*H*W`. A sum is its own only factor."""
    if isinstance(extent, int) or len(terms_of(extent)) != 1:
        return [extent]
    ((product, coefficient),) = terms_of(extent)
    return [coefficient, *(from_terms(of_atom(atom)) for atom in product)]


def linear_parts(extent: TDim) -> tuple[dict[str, int], int] | None:
    """Each symbol's coefficient, and the constant, if the formula has nothing else."""
    varying, offset = split_constant(terms_of(extent))
    if any(len(product) > 1 or product[0].kind != "symbol" for product, _ in varying):
        return None
    return {product[0].name: coefficient for product, coefficient in varying}, offset
