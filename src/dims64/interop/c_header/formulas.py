"""Formulas as C expressions that cannot overflow.

An axis is inside some profile before any formula sees it, which bounds every step. A step that
stays within int64 is plain C. Any other is done on an integer that is wide enough.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial, reduce
from typing import NamedTuple

from dims64.core.dims import INT64_MAX
from dims64.errors import ProfileError
from dims64.interop.c_header.operations import ATOM, OPERATIONS, UNARY, Bounds
from dims64.interop.c_header.text import Names, template
from dims64.symbolic import Condition, TDim, fold
from dims64.symbolic.arithmetic import linear_parts

MAX_BITS = 1024
_MIRRORED = {"not <=": "<", "not ==": "not =="}
_FLAGS = ("defined", "fits")


class Expression(NamedTuple):
    code: str
    bounds: Bounds
    precedence: int = ATOM
    is_wide: bool = False
    flags: frozenset[str] = frozenset()
    """Those that its code may turn false."""
    is_quotient: bool = False


class Arithmetic:
    """The helper functions that a header's formulas have called."""

    def __init__(self, names: Names) -> None:
        self.names = names
        self.bits = 64
        self._called: set[str] = set()

    def code(self, pattern: str, *operands: str) -> str:
        self._called.update(re.findall(r"\bprefix_\w+", pattern))
        return self.names.fill(pattern).format(*operands)

    def source(self) -> str:
        """Those helpers, and the ones that they need."""
        needed, kept = set(self._called), list[str]()
        for block in reversed(template("arithmetic").strip().split("\n\n")):
            defined = re.findall(r"(?:INLINE \w+|struct) (prefix_\w+)", block)
            if needed.intersection(defined):
                needed.update(re.findall(r"\bprefix_\w+", block))
                kept.insert(0, block)
        if not kept:
            return ""
        # Long division needs one bit more than its operands, and the sign takes another.
        limbs = (self.bits + 2 + 31) // 32
        text = "\n\n".join(["/* ---- Arithmetic ---- */", *kept]) + "\n"
        return self.names.fill(text, {"limbs": limbs})


class Renderer:
    """A `Folder` from formulas to C. It notes the axes and flags that its code uses."""

    def __init__(self, arithmetic: Arithmetic, symbols: Mapping[str, Expression]) -> None:
        self._arithmetic, self._symbols = arithmetic, symbols
        self.used: set[str] = set()
        self.flags: set[str] = set()
        """`defined` turns false where a formula has no value, and `fits` where it passes int64."""

    def value(self, formula: TDim) -> Expression:
        """As an int64."""
        result = fold(formula, self)
        if not result.is_wide:
            return result
        low, high = (min(max(end, -INT64_MAX - 1), INT64_MAX) for end in result.bounds)
        self.flags.add("fits")
        code = self._arithmetic.code("prefix_checked_narrow({0}, &fits)", result.code)
        return Expression(code, (low, high), flags=result.flags | {"fits"})

    def is_less(self, left: TDim, right: TDim) -> str:
        return self._apply("<", fold(left, self), fold(right, self)).code

    def is_broken(self, condition: Condition) -> str:
        """The opposite of `Condition.holds`."""
        sides = fold(condition.left, self), fold(condition.right, self)
        name = f"not {condition.relation}"
        if name in _MIRRORED and not condition.left.symbols:  # `n < 1` reads better than `1 > n`
            name, sides = _MIRRORED[name], sides[::-1]
        broken = self._apply(name, *sides)
        test, flags = broken.code, broken.flags
        if condition.guard != 1:
            _, offset = linear_parts(condition.guard) or ({}, 0)
            sides = fold(condition.guard - offset, self), fold(TDim(-offset), self)
            applies = self._apply("not ==", *sides)
            test, flags = f"{applies.code} && {test}", flags | applies.flags
        if "defined" not in flags:
            return test
        return f"{test} || !defined" if condition.guard == 1 else f"({test}) || !defined"

    def body(
        self, statements: Sequence[str], unused: Iterable[str] = (), owner: str = ""
    ) -> list[str]:
        """A function's statements, after the declarations that they need.

        The sizes are in its argument `axes`, or in that member of the argument `owner`.
        """
        names, axes = self._arithmetic.names, f"{owner}->axes" if owner else "axes"
        lines = [
            f"const int64_t {names.locals[name]} = {axes}[{constant}];"
            for name, constant in names.axes.items()
            if name in self.used
        ]
        lines += (f"bool {flag} = true;" for flag in _FLAGS if flag in self.flags)
        lines += (f"(void){name};" for name in (*unused, *[owner or "axes"] * (not self.used)))
        return [*lines, *statements]

    def symbol(self, name: str) -> Expression:
        self.used.add(name)
        return self._symbols[name]

    def sum(self, products: Sequence[tuple[int, Sequence[Expression]]], offset: int) -> Expression:
        terms = [*products, (offset, ())] if offset or not products else products
        (coefficient, factors), *rest = sorted(terms, key=lambda term: term[0] < 0)
        total = self._product(abs(coefficient), factors)
        if coefficient < 0:
            total = self._apply("negate", total)
        for coefficient, factors in rest:
            term = self._product(abs(coefficient), factors)
            total = self._apply("add" if coefficient > 0 else "subtract", total, term)
        return total

    def function(self, name: str, operands: Sequence[Expression]) -> Expression:
        if name == "floordiv" and operands[1].bounds[0] > 0:
            name += " of naturals" if operands[0].bounds[0] >= 0 else " by a positive"
        if len(operands) == 1:
            return self._apply(name, *operands)
        return reduce(partial(self._apply, name), operands)

    def _product(self, coefficient: int, factors: Sequence[Expression]) -> Expression:
        if coefficient != 1 or not factors:
            factors = [self._constant(coefficient), *factors]
        return reduce(partial(self._apply, "multiply"), factors)

    def _constant(self, natural: int) -> Expression:
        if natural <= INT64_MAX:
            return Expression(str(natural), (natural, natural))
        _require_room(natural.bit_length())
        high, low = map(self._constant, divmod(natural, 2**62))
        scaled = self._apply("multiply", high, self._constant(2**62))
        return self._apply("add", scaled, low) if natural % 2**62 else scaled

    def _apply(self, name: str, *operands: Expression) -> Expression:
        operation = OPERATIONS[name]
        bounds = operation.bounds(*(each.bounds for each in operands))
        bits = max(map(_bits, (bounds, *(each.bounds for each in operands))))
        self.flags |= operation.flags
        flags = operation.flags.union(*(each.flags for each in operands))
        if bits < 64:
            codes = [
                _operand(each, operation.precedence, i == 0) for i, each in enumerate(operands)
            ]
            code, is_quotient = (
                self._arithmetic.code(operation.plain, *codes),
                name == "floordiv of naturals",
            )
            return Expression(code, bounds, operation.precedence, False, flags, is_quotient)
        _require_room(bits)
        self._arithmetic.bits = max(self._arithmetic.bits, bits)
        codes = [
            e.code if e.is_wide else self._arithmetic.code("prefix_wide({0})", e.code)
            for e in operands
        ]
        code = self._arithmetic.code(operation.wide, *codes)
        if operation.is_test:
            return Expression(code, bounds, flags=flags)
        if _bits(bounds) < 64:
            return Expression(
                self._arithmetic.code("prefix_narrow({0})", code), bounds, flags=flags
            )
        return Expression(code, bounds, is_wide=True, flags=flags)


def _operand(operand: Expression, precedence: int, is_first: bool) -> str:
    """In brackets where C needs them, and round a division inside a product."""
    is_chain = is_first and operand.precedence == precedence != UNARY and not operand.is_quotient
    is_bare = precedence == ATOM or operand.precedence > precedence or is_chain
    return operand.code if is_bare else f"({operand.code})"


def _bits(bounds: Bounds) -> int:
    """Of the magnitude. INT64_MIN has 64, so plain C never negates it or divides it by -1."""
    return max(abs(end).bit_length() for end in bounds)


def _require_room(bits: int) -> None:
    if bits > MAX_BITS:
        raise ProfileError(
            f"a formula may reach {bits} bits, but the C header computes with at most {MAX_BITS}; "
            "narrow the ranges"
        )
