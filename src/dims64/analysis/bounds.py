"""What an elementwise operator makes of the least and the greatest of its inputs' elements."""

import math
from math import inf

from dims64.analysis import values
from dims64.analysis.tensor import LOST, Bound, Placeholder, Ratio, Span, Value
from dims64.symbolic import TDim
from dims64.symbolic.arithmetic import plain
from dims64.symbolic.prover.algebra import Algebra

LOGIC = values.COMPARISONS | {"And", "Or", "Xor", "Not", "ToBoolean"}

_ROUNDING = 1e-6  # more than a runtime's float32 result is off by, as a share of it


def is_real(span: Span) -> bool:
    """Whether the elements are known to be floats."""
    return any(isinstance(end, float | Ratio) and not _is_lost(end) for end in span[:2])


def _is_lost(bound: Bound) -> bool:
    return isinstance(bound, float) and not math.isfinite(bound)


def at_most(known: Algebra, left: Bound, right: Bound, *, strictly: bool = False) -> bool:
    """False means only that it is not proved."""
    if isinstance(left, int | TDim) and isinstance(right, int | TDim):
        return known.prove_at_most(left + 1 if strictly else left, right)
    high, low = _numbers(known, left)[1], _numbers(known, right)[0]
    return high < low if strictly else high <= low


def _numbers(known: Algebra, bound: Bound) -> tuple[float, float]:
    """The least and the most that a bound can be, at any size."""
    if isinstance(bound, int | float):
        return bound, bound
    if isinstance(bound, TDim):
        return known.bounds(bound)
    low, high = known.bounds(bound.numerator)
    if isinstance(bound.denominator, int):
        return low / bound.denominator, high / bound.denominator
    return min(low, 0), max(high, 0)


def interval(known: Algebra, span: Span) -> tuple[float, float]:
    return _numbers(known, span.low)[0], _numbers(known, span.high)[1]


def like(model: Span, low: float, high: float) -> Span:
    """A span of these numbers, as floats or as integers like the model's."""
    if is_real(model):
        return _real(low, high)
    return Span(
        math.floor(low) if abs(low) < 2**63 else -inf,
        math.ceil(high) if abs(high) < 2**63 else inf,
        False,
    )


def _real(low: float, high: float) -> Span:
    low, high = low - abs(low) * _ROUNDING, high + abs(high) * _ROUNDING
    return Span(low if math.isfinite(low) else -inf, high if math.isfinite(high) else inf, False)


def _exact(low: Value | None, high: Value | None, reached: bool, rough: Span = LOST) -> Span:
    """`rough` supplies each end that could not be worked out."""
    first, last = (
        None if end is None or isinstance(end, Placeholder) or _is_lost(end) else end
        for end in (low, high)
    )
    return Span(
        rough.low if first is None else first,
        rough.high if last is None else last,
        reached and first is not None and last is not None,
    )


def transform(known: Algebra, name: str, span: Span) -> Span:
    """An operator with one input, or a cast."""
    low, high, reached = span
    zero: Bound = 0.0 if is_real(span) else 0
    match name:
        case "Neg":
            ends = (values.transform(known, name, end) for end in (high, low))
            return _exact(next(ends), next(ends), reached)
        case "Relu":
            return apply(known, "Max", span, Span(zero, zero, True))
        case "Abs" if at_most(known, 0, low):
            return span
        case "Abs":
            mirrored = transform(known, "Neg", span)
            if at_most(known, high, 0):
                return mirrored
            return Span(zero, apply(known, "Max", span, mirrored).high, False)
        case "ToInteger":
            return _exact(values.to_integer(known, low), values.to_integer(known, high), reached)
        case "ToFloat" | "ToDouble":
            ends = (values.to_float(known, end, double=name == "ToDouble") for end in (low, high))
            return _exact(next(ends), next(ends), reached)
        case "Floor" | "Ceil" | "Round":
            least, most = interval(known, span)
            ends = (values.transform(known, name, end) for end in (low, high))
            return _exact(next(ends), next(ends), reached, _real(least - 1, most + 1))
        case "Log" | "Sqrt" if at_most(known, 0, low):
            function = math.sqrt if name == "Sqrt" else lambda x: math.log(x) if x else -inf
            return _real(*map(function, interval(known, span)))
        case "Sign" if not is_real(span):
            return Span(-1, 1, False)
    return LOST


def apply(known: Algebra, name: str, first: Span, second: Span) -> Span:
    """An operator with two inputs, where each element of one meets each of the other."""
    if name == "Sub":
        return apply(known, "Add", first, transform(known, "Neg", second))
    if name in ("Mod", "FMod"):
        return _remainder(known, name, first, second)
    if name == "Mul" and first.low == first.high and second.low != second.high:
        first, second = second, first
    if name in ("Mul", "Div") and at_most(known, second.high, 0, strictly=True):
        mirrored = apply(known, name, first, transform(known, "Neg", second))
        return transform(known, "Neg", mirrored)
    if name not in ("Add", "Mul", "Div", "Min", "Max"):
        return LOST
    if name == "Div" and not at_most(known, 0, second.low, strictly=True):
        return LOST
    rises = name in ("Add", "Min", "Max") or (
        at_most(known, 0, second.low)
        and (second.low == second.high or (name == "Mul" and at_most(known, 0, first.low)))
    )
    low, high = (
        _end(known, name, a, b) if rises else None
        for a, b in zip(first[:2], second[:2], strict=True)
    )
    reached = first.reached and second.reached
    if low is not None and high is not None:
        return _exact(low, high, reached)
    return _exact(low, high, reached, _roughly(known, name, first, second))


def _end(known: Algebra, name: str, first: Bound, second: Bound) -> Value | None:
    if not _is_lost(first) and not _is_lost(second):
        return values.combine(known, name, first, second)
    yields = {"Min": inf, "Max": -inf}.get(name)
    return second if first == yields else first if second == yields else None


def _roughly(known: Algebra, name: str, first: Span, second: Span) -> Span:
    """With numbers that hold at every size."""
    corners = [
        0 if name == "Mul" and 0 in (a, b) else values.ON_FLOATS[name](a, b)
        for a in interval(known, first)
        for b in interval(known, second)
    ]
    defined = [corner for corner in corners if not math.isnan(corner)]
    model = first if is_real(first) else second
    return like(model, min(defined, default=-inf), max(defined, default=inf))


def _remainder(known: Algebra, name: str, whole: Span, divisor: Span) -> Span:
    positive = at_most(known, 0, whole.low)
    if positive and at_most(known, whole.high, divisor.low, strictly=True):
        return Span(whole.low, whole.high, whole.reached)
    integers = isinstance(divisor.high, int | TDim) and not is_real(whole)
    if not integers or not at_most(known, 0, divisor.low):
        return LOST
    most = plain(divisor.high - 1)  # type: ignore[operator, arg-type]
    span = Span(0 if positive or name == "Mod" else plain(-most), most, False)
    return Span(0, apply(known, "Min", whole, span).high, False) if positive else span
