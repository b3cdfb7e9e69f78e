"""Floor division, brought to a canonical form. Every step holds for all integers."""

from collections import Counter
from functools import lru_cache, reduce
from math import gcd
from operator import and_

from dims64.symbolic.printing import quotient_atom, write
from dims64.symbolic.terms import (
    MAX_TERMS,
    ZERO,
    Product,
    Terms,
    ZeroDivisorError,
    add,
    as_constant,
    collect,
    constant,
    multiply,
    of_atom,
    scale,
    shift,
    split_constant,
)


@lru_cache(maxsize=4096)
def floor_divide(numerator: Terms, divisor: Terms) -> Terms:
    if not divisor:
        raise ZeroDivisorError(f"{write(numerator)} cannot be divided by 0")
    if divisor[0][1] < 0:
        numerator, divisor = scale(numerator, -1), scale(divisor, -1)
    if (number := as_constant(divisor)) is not None:
        return _by_number(numerator, number)
    if (quotient := _exact_quotient(numerator, divisor)) is not None:
        return quotient
    both = numerator + divisor
    shared = tuple(reduce(and_, (Counter(product) for product, _ in both)).elements())
    factor = gcd(*(coefficient for _, coefficient in both))
    if shared or factor > 1:
        return floor_divide(_cancel(numerator, shared, factor), _cancel(divisor, shared, factor))
    return of_atom(quotient_atom(numerator, divisor))


def ceil_divide(numerator: Terms, divisor: Terms) -> Terms:
    if (number := as_constant(divisor) or 0) > 0:
        return floor_divide(shift(numerator, number - 1), divisor)
    return scale(floor_divide(scale(numerator, -1), divisor), -1)


def remainder(numerator: Terms, divisor: Terms) -> Terms:
    return add(numerator, multiply(floor_divide(numerator, divisor), divisor), -1)


def _by_number(numerator: Terms, divisor: int) -> Terms:
    varying, offset = split_constant(numerator)
    # Whole multiples of the divisor move out: (5*x + 7)//4 is x + 1 + (x + 3)//4.
    wholes = [(p, c // divisor if c > 0 else -(-c // divisor)) for p, c in varying]
    whole = tuple(term for term in wholes if term[1]) + constant(offset // divisor)
    return add(whole, _proper(add(numerator, whole, -divisor), divisor))


def _proper(numerator: Terms, divisor: int) -> Terms:
    """The quotient, where every coefficient is smaller than the divisor."""
    varying, offset = split_constant(numerator)
    if not varying:
        return ZERO
    if (factor := gcd(divisor, *(c for _, c in varying))) > 1:
        return _by_number(shift(_cancel(varying, (), factor), offset // factor), divisor // factor)
    for term in varying:
        (atom, *others), sign = term
        if others or abs(sign) != 1 or atom.kind != "floordiv":
            continue
        if inner_divisor := as_constant(atom.operands[1]):
            # (x//a + y)//b is (x + a*y)//(a*b), which is what keeps strided stages flat.
            inner = atom.operands[0]
            inner = inner if sign > 0 else shift(scale(inner, -1), inner_divisor - 1)
            rest = add(numerator, (term,), -1)
            return _by_number(add(inner, rest, inner_divisor), inner_divisor * divisor)
    if varying[0][1] < 0:
        return scale(_by_number(shift(scale(numerator, -1), divisor - 1), divisor), -1)
    return of_atom(quotient_atom(numerator, constant(divisor)))


def _exact_quotient(numerator: Terms, divisor: Terms) -> Terms | None:
    """Long division of polynomials; None unless nothing is left over."""
    quotient = ZERO
    lead, lead_coefficient = divisor[0]
    for _ in range(MAX_TERMS):
        if not numerator:
            return quotient
        product, coefficient = numerator[0]
        if coefficient % lead_coefficient or Counter(lead) - Counter(product):
            break
        step = _cancel(numerator[:1], lead, lead_coefficient)
        quotient = add(quotient, step)
        numerator = add(numerator, multiply(step, divisor), -1)
    return None


def _cancel(terms: Terms, shared: Product, factor: int) -> Terms:
    return collect(
        {tuple((Counter(p) - Counter(shared)).elements()): c // factor for p, c in terms}
    )
