"""The sizes that meet a condition on one symbol: exactly, or not at all."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from math import isqrt

from dims64.symbolic.condition import Condition
from dims64.symbolic.sizes.polynomials import Polynomial
from dims64.symbolic.sizes.sets import SizeSet, congruent, joined
from dims64.symbolic.sizes.tracing import ONE, NoPolynomial, NoValue, Split, Tracer
from dims64.symbolic.tdim import is_symbol, terms_of
from dims64.symbolic.terms import is_total

MAX_STEPS = 20_000
"""The progressions that are looked at for one condition, before it counts as not solved."""

_FACTORED = range(1, 2**40)
_SIZES_A_STEP = 10  # trying a size costs about a tenth of tracing a progression
_MAX_HALVINGS = 150  # enough to find two edges among 2^32 sizes


class _OutOfSteps(Exception):
    pass


_Step = Callable[[Condition, str, range], list[range]]


def narrow(sizes: SizeSet, condition: Condition, symbol: str) -> SizeSet | None:
    """Those of `sizes` at which `condition` holds, or None if that would take too long to find."""
    # Halving finds a bound quickly even behind many strides, whose period is too long to trace.
    attempts = [(_halve, _MAX_HALVINGS * len(sizes.parts)), (_trace, MAX_STEPS)]
    is_plain = all(
        is_symbol(side) or not side.symbols for side in (condition.left, condition.right)
    )
    if is_plain or condition.relation != "<=" or not _always_has_value(condition):
        del attempts[0]
    if len(sizes) <= MAX_STEPS:
        attempts.append((_try_each, MAX_STEPS))
    for step, budget in attempts:
        with suppress(_OutOfSteps):
            return SizeSet(_search(step, min(budget, MAX_STEPS), condition, symbol, sizes.parts))
    return None


def _search(
    step: _Step, budget: int, condition: Condition, symbol: str, parts: Iterable[range]
) -> list[range]:
    def solve(sizes: range, depth: int) -> list[range]:
        nonlocal budget
        if (budget := budget - 1) < 0 or depth > 200:
            raise _OutOfSteps
        try:
            return (_try_each if len(sizes) <= 1 else step)(condition, symbol, sizes)
        except NoPolynomial:
            if (budget := budget - len(sizes) // _SIZES_A_STEP) < 0:
                raise _OutOfSteps from None
            return _try_each(condition, symbol, sizes)
        except Split as split:
            return joined(found for part in split.parts for found in solve(part, depth + 1))

    return [found for part in parts for found in solve(part, 0)]


def _try_each(condition: Condition, symbol: str, sizes: range) -> list[range]:
    found: list[range] = []
    start = 0
    for index, size in enumerate(sizes):
        if not condition.holds({symbol: size}):
            found.append(sizes[start:index])
            start = index + 1
    return joined([*found, sizes[start:]])


def _halve(condition: Condition, symbol: str, sizes: range) -> list[range]:
    low, high = (condition.left - condition.right).bounds({symbol: (sizes[0], sizes[-1])})
    if high <= 0 or low > 0:
        return [sizes] if high <= 0 else []
    raise Split(sizes[: len(sizes) // 2], sizes[len(sizes) // 2 :])


def _always_has_value(condition: Condition) -> bool:
    """Whether bounds tell the whole truth about it: there is no guard, and no size is undefined."""
    return (
        condition.guard == 1
        and is_total(terms_of(condition.left))
        and is_total(terms_of(condition.right))
    )


def _trace(condition: Condition, symbol: str, sizes: range) -> list[range]:
    tracer = Tracer(sizes, MAX_STEPS // 4)
    try:
        if tracer.is_zero(tracer.trace(terms_of(condition.guard))):
            return [sizes]
        left, right = (tracer.trace(terms_of(side)) for side in (condition.left, condition.right))
    except NoValue:
        return []
    match condition.relation:
        case "==":
            holds = tracer.is_zero(left.minus(right))
        case "<=":
            holds = not tracer.is_positive(left.minus(right))
        case "broadcasts":
            holds = any(map(tracer.is_zero, (left.minus(right), left.minus(ONE), right.minus(ONE))))
        case "divides":
            return _multiples(tracer, left, right, sizes)
    return [sizes] if holds else []


def _multiples(
    tracer: Tracer, divisor: Polynomial, multiple: Polynomial, sizes: range
) -> list[range]:
    if tracer.is_zero(divisor):
        return []
    if not divisor.degree and multiple.degree <= 1:
        first = multiple.at(0)
        return [congruent(sizes, first, multiple.at(1) - first, divisor.at(0))]
    if not multiple.degree and divisor.degree == 1 and (number := abs(multiple.at(0))) in _FACTORED:
        # A varying divisor of a constant: the constant's factors are few, however many sizes.
        (first, slope), small = divisor.coefficients, range(1, isqrt(number) + 1)
        factors = {f for each in small if number % each == 0 for f in (each, number // each)}
        places = (divmod(sign * factor - first, slope) for factor in factors for sign in (1, -1))
        return [sizes[k : k + 1] for k, spare in places if k >= 0 and not spare]
    remainder = multiple.minus(tracer.quotient(multiple, divisor).times(divisor))
    return [sizes] if tracer.is_zero(remainder) else []
