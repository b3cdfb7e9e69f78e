"""How each operation of a formula is written in C, and the bounds of its result."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

Bounds: TypeAlias = tuple[int, int]
"""They hold for what the C computes, even where the formula has no value."""

COMPARISON, SUM, PRODUCT, UNARY, ATOM = range(5)
"""How tightly an expression binds."""


class Operation(NamedTuple):
    plain: str
    """On int64. `{0}` and `{1}` are the operands."""
    wide: str
    """On the header's wide integer, for when an operand or the result may pass int64."""
    bounds: Callable[..., Bounds]
    precedence: int = ATOM
    flags: frozenset[str] = frozenset()
    """Those that it may turn false."""

    @property
    def is_test(self) -> bool:
        """Whether it gives a bool, even for wide operands."""
        return self.bounds is _truth


def _product(a: Bounds, b: Bounds) -> Bounds:
    corners = [x * y for x in a for y in b]
    return min(corners), max(corners)


def _quotient(a: Bounds, positive: Bounds) -> Bounds:
    corners = [x // y for x in a for y in positive]
    return min(corners), max(corners)


def _any_quotient(a: Bounds, b: Bounds) -> Bounds:
    most = max(map(abs, a))
    return 0 if min(*a, *b) >= 0 else -most, most


def _rounded(a: Bounds) -> Bounds:
    return min(a[0] - (abs(a[0]) >> 23), 0), max(a[1] + (abs(a[1]) >> 23), 0)


def _truth(*_: Bounds) -> Bounds:
    return 0, 1


def _call(name: str, arguments: str, bounds: Callable[..., Bounds], sign: str = "") -> Operation:
    plain, wide = (f"{sign}prefix_{kind}{name}({arguments})" for kind in ("", "wide_"))
    return Operation(plain, wide, bounds)


def _partial(name: str, bounds: Callable[..., Bounds]) -> Operation:
    """One that has no value for some operands."""
    return _call(name, "{0}, {1}, &defined", bounds)._replace(flags=frozenset({"defined"}))


def _infix(sign: str, name: str, bounds: Callable[..., Bounds], precedence: int) -> Operation:
    return Operation(f"{{0}} {sign} {{1}}", f"prefix_wide_{name}({{0}}, {{1}})", bounds, precedence)


def _comparison(sign: str) -> Operation:
    wide = f"prefix_wide_compare({{0}}, {{1}}) {sign} 0"
    return Operation(f"{{0}} {sign} {{1}}", wide, _truth, COMPARISON)


OPERATIONS = {
    "add": _infix("+", "add", lambda a, b: (a[0] + b[0], a[1] + b[1]), SUM),
    "subtract": _infix("-", "subtract", lambda a, b: (a[0] - b[1], a[1] - b[0]), SUM),
    "multiply": _infix("*", "multiply", _product, PRODUCT),
    "negate": Operation("-{0}", "prefix_wide_negate({0})", lambda a: (-a[1], -a[0]), UNARY),
    "floordiv": _partial("checked_floordiv", _any_quotient),
    "floordiv by a positive": _call("floordiv", "{0}, {1}", _quotient),
    "floordiv of naturals": _infix("/", "floordiv", _quotient, PRODUCT),
    "min": _call("least", "{0}, {1}", lambda a, b: (min(a[0], b[0]), min(a[1], b[1]))),
    "max": _call("greatest", "{0}, {1}", lambda a, b: (max(a[0], b[0]), max(a[1], b[1]))),
    "broadcast": _partial("broadcast", lambda a, b: (min(*a, *b), max(*a, *b))),
    "float32": _call("float32", "{0}", _rounded),
    "<": _comparison("<"),
    "not ==": _comparison("!="),
    "not <=": _comparison(">"),
    "not divides": _call("divides", "{0}, {1}", _truth, sign="!"),
    "not broadcasts": _call("broadcasts", "{0}, {1}", _truth, sign="!"),
}
