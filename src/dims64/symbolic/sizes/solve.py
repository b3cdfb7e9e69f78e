"""The sizes that meet a condition on one symbol: exactly, or not at all."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from dims64.symbolic.condition import Condition
from dims64.symbolic.sizes.lines import Bend, Curve, Line, NoValue, Tracer
from dims64.symbolic.sizes.sets import SizeSet, congruent, joined
from dims64.symbolic.tdim import terms_of
from dims64.symbolic.terms import is_total

MAX_STEPS = 20_000
"""The progressions that are looked at for one condition, before it counts as not solved."""

_MAX_HALVINGS = 150  # enough to find two edges among 2^32 sizes


class _OutOfSteps(Exception):
    pass


_Step = Callable[[Condition, str, range], list[range]]


def narrow(sizes: SizeSet, condition: Condition, symbol: str) -> SizeSet | None:
    """Those of `sizes` at which `condition` holds, or None if that would take too long to find."""
    # Halving finds a bound quickly even behind many strides, whose period is too long to trace.
    attempts = [(_halve, _MAX_HALVINGS * len(sizes.parts)), (_trace, MAX_STEPS)]
    if condition.relation != "<=" or not _always_has_value(condition):
        del attempts[0]
    if len(sizes) <= MAX_STEPS:
        attempts.append((_try_each, MAX_STEPS))
    for step, budget in attempts:
        with suppress(_OutOfSteps, Curve):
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
        except Bend as bend:
            return joined(found for part in bend.parts for found in solve(part, depth + 1))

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
    raise Bend(sizes[: len(sizes) // 2], sizes[len(sizes) // 2 :])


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
        if tracer.is_zero(tracer.line(terms_of(condition.guard))):
            return [sizes]
        left, right = tracer.line(terms_of(condition.left)), tracer.line(terms_of(condition.right))
    except NoValue:
        return []
    match condition.relation:
        case "==":
            holds = tracer.is_zero(left - right)
        case "<=":
            holds = not tracer.is_positive(left - right)
        case "broadcasts":
            one = Line(1, 0)
            holds = any(map(tracer.is_zero, (left - right, left - one, right - one)))
        case "divides":
            return _multiples(tracer, left, right, sizes)
    return [sizes] if holds else []


def _multiples(tracer: Tracer, divisor: Line, multiple: Line, sizes: range) -> list[range]:
    if tracer.is_zero(divisor):
        return []
    if not divisor.slope:
        return [congruent(sizes, multiple.first, multiple.slope, divisor.first)]
    if multiple.first * divisor.slope == multiple.slope * divisor.first:  # in proportion
        return [] if multiple.slope % divisor.slope else [sizes]
    if multiple.slope:
        raise Curve
    # A varying divisor of a constant: none is larger than the constant, and the rest are few.
    limit = Line(abs(multiple.first), 0)
    if tracer.is_positive(divisor - limit) or tracer.is_positive(Line(0, 0) - limit - divisor):
        return []
    if len(sizes) > 50 * MAX_STEPS:
        raise Curve
    return [
        sizes[index : index + 1]
        for index in range(len(sizes))
        if multiple.first % (divisor.first + divisor.slope * index) == 0
    ]
