"""What an elementwise operator makes of the least and the greatest of its inputs' elements."""

import math
from math import inf

from dims64.analysis import values
from dims64.analysis.findings import Findings
from dims64.analysis.tensor import UNBOUNDED, Bound, Placeholder, Ratio, Value, ValueRange
from dims64.symbolic import TDim
from dims64.symbolic.arithmetic import plain

LOGIC = values.COMPARISONS | {"And", "Or", "Xor", "Not", "ToBoolean"}

_ROUNDING = 1e-6  # more than a runtime's float32 result is off by, as a share of it


def is_real(value_range: ValueRange) -> bool:
    """Whether the elements are known to be floats."""
    return any(isinstance(end, float | Ratio) and not _is_lost(end) for end in value_range[:2])


def _is_lost(bound: Bound) -> bool:
    return isinstance(bound, float) and not math.isfinite(bound)


def at_most(context: Findings, left: Bound, right: Bound, *, strictly: bool = False) -> bool:
    """False means only that it is not proved."""
    if isinstance(left, int | TDim) and isinstance(right, int | TDim):
        return context.prove_at_most(left + 1 if strictly else left, right)
    high, low = _numbers(context, left)[1], _numbers(context, right)[0]
    return high < low if strictly else high <= low


def _numbers(context: Findings, bound: Bound) -> tuple[float, float]:
    """The least and the most that a bound can be, at any size."""
    if isinstance(bound, int | float):
        return bound, bound
    if isinstance(bound, TDim):
        return context.bounds(bound)
    low, high = context.bounds(bound.numerator)
    if isinstance(bound.denominator, int):
        return low / bound.denominator, high / bound.denominator
    return min(low, 0), max(high, 0)


def interval(context: Findings, value_range: ValueRange) -> tuple[float, float]:
    return _numbers(context, value_range.low)[0], _numbers(context, value_range.high)[1]


def like(model: ValueRange, low: float, high: float) -> ValueRange:
    """A value range of these numbers, as floats or as integers like the model's."""
    if is_real(model):
        return _real(low, high)
    return ValueRange(
        math.floor(low) if abs(low) < 2**63 else -inf,
        math.ceil(high) if abs(high) < 2**63 else inf,
        False,
    )


def _real(low: float, high: float) -> ValueRange:
    low, high = low - abs(low) * _ROUNDING, high + abs(high) * _ROUNDING
    return ValueRange(
        low if math.isfinite(low) else -inf, high if math.isfinite(high) else inf, False
    )


def _exact(
    low: Value | None, high: Value | None, is_tight: bool, rough: ValueRange = UNBOUNDED
) -> ValueRange:
    """`rough` supplies each end that could not be worked out."""
    first, last = (
        None if end is None or isinstance(end, Placeholder) or _is_lost(end) else end
        for end in (low, high)
    )
    return ValueRange(
        rough.low if first is None else first,
        rough.high if last is None else last,
        is_tight and first is not None and last is not None,
    )


def transform(context: Findings, name: str, value_range: ValueRange) -> ValueRange:
    """An operator with one input, or a cast."""
    low, high, is_tight = value_range
    zero: Bound = 0.0 if is_real(value_range) else 0
    match name:
        case "Neg":
            ends = (values.transform(context, name, end) for end in (high, low))
            return _exact(next(ends), next(ends), is_tight)
        case "Relu":
            return apply(context, "Max", value_range, ValueRange(zero, zero, True))
        case "Abs" if at_most(context, 0, low):
            return value_range
        case "Abs":
            mirrored = transform(context, "Neg", value_range)
            if at_most(context, high, 0):
                return mirrored
            return ValueRange(zero, apply(context, "Max", value_range, mirrored).high, False)
        case "ToInteger":
            return _exact(
                values.to_integer(context, low), values.to_integer(context, high), is_tight
            )
        case "ToFloat" | "ToDouble":
            ends = (values.to_float(context, end, double=name == "ToDouble") for end in (low, high))
            return _exact(next(ends), next(ends), is_tight)
        case "Floor" | "Ceil" | "Round":
            least, most = interval(context, value_range)
            ends = (values.transform(context, name, end) for end in (low, high))
            return _exact(next(ends), next(ends), is_tight, _real(least - 1, most + 1))
        case "Log" | "Sqrt" if at_most(context, 0, low):
            function = math.sqrt if name == "Sqrt" else lambda x: math.log(x) if x else -inf
            return _real(*map(function, interval(context, value_range)))
        case "Sign" if not is_real(value_range):
            return ValueRange(-1, 1, False)
    return UNBOUNDED


def apply(context: Findings, name: str, first: ValueRange, second: ValueRange) -> ValueRange:
    """An operator with two inputs, where each element of one meets each of the other."""
    if name == "Sub":
        return apply(context, "Add", first, transform(context, "Neg", second))
    if (
        name == "TRT_FloorDiv"
        and at_most(context, 0, first.low)
        and at_most(context, 0, second.low)
    ):
        quotient = apply(context, "Div", first, second)
        return transform(context, "Floor", quotient) if is_real(quotient) else quotient
    if name in ("Mod", "FMod"):
        return _remainder(context, name, first, second)
    if name == "Mul" and first.low == first.high and second.low != second.high:
        first, second = second, first
    if name in ("Mul", "Div") and at_most(context, second.high, 0, strictly=True):
        mirrored = apply(context, name, first, transform(context, "Neg", second))
        return transform(context, "Neg", mirrored)
    if name not in ("Add", "Mul", "Div", "Min", "Max"):
        return UNBOUNDED
    if name == "Div" and not at_most(context, 0, second.low, strictly=True):
        return UNBOUNDED
    rises = name in ("Add", "Min", "Max") or (
        at_most(context, 0, second.low)
        and (second.low == second.high or (name == "Mul" and at_most(context, 0, first.low)))
    )
    low, high = (
        _end(context, name, a, b) if rises else None
        for a, b in zip(first[:2], second[:2], strict=True)
    )
    is_tight = first.is_tight and second.is_tight
    if low is not None and high is not None:
        return _exact(low, high, is_tight)
    return _exact(low, high, is_tight, _roughly(context, name, first, second))


def _end(context: Findings, name: str, first: Bound, second: Bound) -> Value | None:
    if not _is_lost(first) and not _is_lost(second):
        return values.combine(context, name, first, second)
    yields = {"Min": inf, "Max": -inf}.get(name)
    return second if first == yields else first if second == yields else None


def _roughly(context: Findings, name: str, first: ValueRange, second: ValueRange) -> ValueRange:
    """With numbers that hold at every size."""
    corners = [
        0 if name == "Mul" and 0 in (a, b) else values.ON_FLOATS[name](a, b)
        for a in interval(context, first)
        for b in interval(context, second)
    ]
    defined = [corner for corner in corners if not math.isnan(corner)]
    model = first if is_real(first) else second
    return like(model, min(defined, default=-inf), max(defined, default=inf))


def _remainder(context: Findings, name: str, whole: ValueRange, divisor: ValueRange) -> ValueRange:
    positive = at_most(context, 0, whole.low)
    if positive and at_most(context, whole.high, divisor.low, strictly=True):
        return ValueRange(whole.low, whole.high, whole.is_tight)
    integers = isinstance(divisor.high, int | TDim) and not is_real(whole)
    if not integers or not at_most(context, 0, divisor.low):
        return UNBOUNDED
    most = plain(divisor.high - 1)  # type: ignore[operator, arg-type]
    value_range = ValueRange(0 if positive or name == "Mod" else plain(-most), most, False)
    return (
        ValueRange(0, apply(context, "Min", whole, value_range).high, False)
        if positive
        else value_range
    )
