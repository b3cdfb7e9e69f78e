"""Arithmetic on single elements, as a runtime does it. None means that the result is not known.

Floats that come from sizes are kept as exact fractions, but only through steps at which float32's
rounding cannot move them across an integer. That holds only for small enough numerators, so each
bound is recorded as an assumption. With `Findings.rounds_floats`, they are `Rounded` instead: the
formulas are harder to read and to prove things about, but need no assumption.
"""

import math
import operator
import struct
from collections.abc import Callable
from fractions import Fraction
from typing import Any, TypeAlias

from dims64.analysis.findings import Findings
from dims64.analysis.tensor import Double, Ratio, Rounded, Value
from dims64.core.dims import INT64_MAX
from dims64.symbolic import TDim
from dims64.symbolic.arithmetic import Extent, ceil_div, plain, tidy

Binary: TypeAlias = Callable[[Findings, Extent, Extent], Extent | None]

_MAX_DENOMINATOR = 4096
_MAX_EXACT = 2**24
_MAX_ROUNDED = 2**21  # leaves room for the errors of several steps
_FLOAT32 = struct.Struct("f")
_MAX_FLOAT32 = 3.4e38


def float32(number: float) -> float:
    return (
        float(_FLOAT32.unpack(_FLOAT32.pack(number))[0]) if abs(number) < _MAX_FLOAT32 else number
    )


def _power(_: Findings, base: Extent, exponent: Extent) -> Extent | None:
    if not isinstance(exponent, int) or not 0 <= exponent < (64 if isinstance(base, int) else 4):
        return None
    return math.prod([base] * exponent)


_ON_INTEGERS: dict[str, Binary] = {
    "Add": lambda _, a, b: a + b,
    "Sub": lambda _, a, b: a - b,
    "Mul": lambda _, a, b: a * b,
    "Div": Findings.truncated,
    "TRT_FloorDiv": lambda _, a, b: a // b,
    "Mod": lambda _, a, b: a % b,
    "FMod": lambda context, a, b: a - b * context.truncated(a, b),
    "Pow": _power,
    "Min": Findings.minimum,
    "Max": Findings.maximum,
    "Equal": Findings.equal,
    "Less": Findings.less,
    "Greater": lambda context, a, b: context.less(b, a),
    "LessOrEqual": lambda context, a, b: context.less(a, b + 1),
    "GreaterOrEqual": lambda context, a, b: context.less(b, a + 1),
    "And": lambda _, a, b: a * b,
    "Or": lambda context, a, b: context.maximum(a, b),
    "Xor": lambda context, a, b: context.absolute(plain(a - b)),
}
ON_FLOATS: dict[str, Callable[[Any, Any], Any]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": operator.truediv,
    "FMod": math.fmod,
    "Pow": math.pow,
    "Min": min,
    "Max": max,
    "Equal": operator.eq,
    "Less": operator.lt,
    "Greater": operator.gt,
    "LessOrEqual": operator.le,
    "GreaterOrEqual": operator.ge,
}
FOLDED = frozenset(_ON_INTEGERS)
COMPARISONS = frozenset(("Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual"))


def combine(context: Findings, name: str, left: Value | None, right: Value | None) -> Value | None:
    if name == "TRT_FloorDiv" and isinstance(left, float | Ratio):
        quotient = combine(context, "Div", left, right)
        return None if quotient is None else transform(context, "Floor", quotient)
    try:
        if isinstance(left, int | TDim) and isinstance(right, int | TDim):
            result = _ON_INTEGERS[name](context, left, right)
            result = None if result is None else tidy(result)
            return None if isinstance(result, int) and abs(result) > INT64_MAX else result
        if isinstance(left, float) and isinstance(right, int | float) and name in ON_FLOATS:
            number = ON_FLOATS[name](left, right)
            if name in COMPARISONS:
                return int(number)
            return Double(number) if isinstance(left, Double) else float32(number)
        if type(left) in (float, Rounded) and type(right) in (float, Rounded):
            return _combine_rounded(context, name, left, right)  # type: ignore[arg-type]
        if isinstance(left, float | Ratio) and isinstance(right, float | Ratio):
            combined = _combine_ratios(context, name, left, right)
            return _noted(context, combined) if isinstance(combined, Ratio) else combined
    except (ArithmeticError, ValueError):
        pass
    return None


def _combine_ratios(
    context: Findings, name: str, left: float | Ratio, right: float | Ratio
) -> Value | None:
    first, second = (as_ratio(side, nearly=name == "Mul") for side in (left, right))
    if first is None or second is None:
        return None
    (a, b), (c, d) = first, second
    rounded = [isinstance(side, Ratio) and not is_exact(side) for side in (left, right)]
    if name in ("Add", "Sub") and (not any(rounded) or 1 in (b, d)):
        return Ratio(plain(ON_FLOATS[name](a * d, c * b)), plain(b * d))
    if name in ("Min", "Max") or (name in COMPARISONS and not all(rounded)):
        chosen = _ON_INTEGERS[name](context, plain(a * d), plain(c * b))
        if chosen is None or name in COMPARISONS:
            return chosen
        return Ratio(chosen, plain(b * d))
    if any(rounded):
        return None
    if name == "Mul":
        return Ratio(plain(a * c), plain(b * d))
    if name == "Div" and context.prove_at_most(1, c):
        return Ratio(plain(a * d), plain(b * c))
    return None


def _combine_rounded(
    context: Findings, name: str, left: float | Rounded, right: float | Rounded
) -> Value | None:
    """Every denominator is a power of two, so rounding a numerator rounds the fraction."""
    (a, b), (c, d) = (
        side.as_integer_ratio() if isinstance(side, float) else side for side in (left, right)
    )
    if name == "Mul":
        return Rounded(context.float32(a * c), b * d)
    if name == "Div":
        return _rounded_quotient(context, a * d, b * c)
    common = max(int(b), int(d))
    if name not in ("Add", "Sub", "Min", "Max", *COMPARISONS):
        return None
    result = _ON_INTEGERS[name](context, a * (common // b), c * (common // d))
    if result is None or name in COMPARISONS:
        return result
    return Rounded(context.float32(result) if name in ("Add", "Sub") else result, common)


def _rounded_quotient(context: Findings, numerator: Extent, divisor: Extent) -> Rounded | None:
    if not context.prove_at_most(1, divisor):
        return None
    if isinstance(divisor, int) and divisor.bit_count() == 1:
        return Rounded(numerator, divisor)
    # Scaled until the quotient has spare bits. Its floor plus its ceiling is then odd unless the
    # division is exact, which is all that rounding needs to know of the remainder.
    largest = min(context.bounds(divisor)[1], INT64_MAX**2)
    scale = 2 ** (int(largest).bit_length() + 26)
    doubled = numerator * scale // divisor + ceil_div(numerator * scale, divisor)
    return Rounded(context.float32(plain(doubled)), 2 * scale)


def _noted(context: Findings, ratio: Ratio) -> Ratio:
    limit = _MAX_EXACT if is_exact(ratio) else _MAX_ROUNDED
    context.assume_within(ratio.numerator, -limit, limit, "past this, float32 rounds the size")
    return ratio


def is_exact(ratio: Ratio) -> bool:
    """Whether a float holds it without rounding."""
    return isinstance(ratio.denominator, int) and ratio.denominator.bit_count() == 1


def as_ratio(value: float | Ratio, *, nearly: bool = False) -> Ratio | None:
    """`nearly` admits a constant such as 0.1, whose product with a size rounds as 1/10's does."""
    if isinstance(value, Ratio):
        return value
    if not math.isfinite(value):
        return None
    exact = Fraction(value)
    simple = exact.limit_denominator(_MAX_DENOMINATOR)
    half_a_step = Fraction(1, 2**54 if isinstance(value, Double) else 2**25)
    if abs(exact - simple) > (abs(simple) * half_a_step if nearly else 0):
        return None
    return Ratio(simple.numerator, simple.denominator)


def to_float(context: Findings, value: Value, *, double: bool) -> Value | None:
    if isinstance(value, int | float):
        return Double(value) if double else float32(value)
    if isinstance(value, TDim):
        if context.rounds_floats and not double:
            return Rounded(context.float32(value))
        return _noted(context, Ratio(value))
    if isinstance(value, Rounded) and double:
        return _noted(context, Ratio(*value))
    return value if isinstance(value, Ratio) else None


def to_integer(context: Findings, value: Value) -> Value | None:
    if isinstance(value, float):
        return int(value) if abs(value) < INT64_MAX else None
    return context.truncated(*value) if isinstance(value, Ratio) else value


def to_boolean(context: Findings, value: Value) -> Value | None:
    if isinstance(value, int | float):
        return int(value != 0)
    number = value.numerator if isinstance(value, Ratio) else value
    return plain(1 - context.equal(number, 0)) if isinstance(number, int | TDim) else None


def transform(context: Findings, name: str, value: Value) -> Value | None:
    """Applies an operator that has one input."""
    integral = isinstance(value, int | TDim)
    like: Callable[[int], Value] = int if integral else Double if type(value) is Double else float
    match name, value:
        case "Neg", _:
            return combine(context, "Sub", like(0), value)
        case "Not", _:
            return combine(context, "Sub", 1, value)
        case "Abs", _:
            return combine(context, "Max", value, transform(context, "Neg", value))
        case "Relu", _:
            return combine(context, "Max", value, like(0))
        case "Reciprocal", _:
            return combine(context, "Div", like(1), value)
        case "Sqrt", float():
            return combine(context, "Pow", value, 0.5)
        case "Sign", int() | TDim():
            return context.minimum(context.maximum(value, -1), 1)
        case "Floor" | "Ceil" | "Round", float() if math.isfinite(value):
            return like(_ROUNDINGS[name](value))
        case "Floor", Ratio(numerator, denominator):
            return type(value)(plain(numerator // denominator))
        case "Ceil", Ratio(numerator, denominator):
            return type(value)(ceil_div(numerator, denominator))
    return None


_ROUNDINGS: dict[str, Callable[[float], int]] = {
    "Floor": math.floor,
    "Ceil": math.ceil,
    "Round": round,
}
