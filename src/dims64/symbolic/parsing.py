"""Reads an expression. Operators have Python's meaning and precedence."""

import re
from codecs import decode
from collections.abc import Callable, Mapping
from typing import NoReturn, cast

from dims64.core.text import choices, printable
from dims64.errors import UsageError
from dims64.symbolic.division import ceil_divide, floor_divide, remainder
from dims64.symbolic.functions import call
from dims64.symbolic.printing import BARE_NAME, symbol_atom
from dims64.symbolic.terms import (
    MAX_BITS,
    MAX_DEPTH,
    Function,
    Terms,
    add,
    constant,
    multiply,
    of_atom,
    scale,
)

_ESCAPE = r"""\\(?:[\\'"nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|U00(?:0[0-9a-f]|10)[0-9a-f]{4})"""
_QUOTED = "|".join(rf"{quote}(?:[^{quote}\\]|{_ESCAPE})*{quote}" for quote in "'\"")
_TOKEN = re.compile(
    rf"\s*(?:(?P<number>[0-9]+)|(?P<name>{BARE_NAME})|(?P<quoted>{_QUOTED})|(//|.?))"
)
_MAX_BRACKETS = 2 * MAX_DEPTH + 4
_SHOWN = 40  # characters either side of a fault
_Operations = Mapping[str, Callable[[Terms, Terms], Terms]]
_PRODUCTS: _Operations = {"*": multiply, "//": floor_divide, "%": remainder}
_ROUNDINGS: _Operations = {"floor": floor_divide, "ceil": ceil_divide}
_FUNCTIONS = ("min", "max", "broadcast", "float32", *_ROUNDINGS)


def parse(text: str) -> Terms:
    parser = _Parser(text)
    terms = parser.sum()
    parser.expect("", "an operator")
    return terms


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.end = self.brackets = 0
        self.token = ""
        self.advance()

    def advance(self) -> str:
        """Moves on, and gives the token that it leaves."""
        left = self.token
        match = _TOKEN.match(self.text, self.end)
        assert match is not None  # the pattern's last choice matches anything
        self.kind, self.token, self.end = match.lastgroup, match[match.lastindex or 0], match.end()
        self.start = self.end - len(self.token)
        return left

    def expect(self, token: str, wanted: str) -> None:
        if self.token == "/" != token:
            self.fail("'/' may not give an integer; write a//b, or ceil(a/b)")
        if self.token != token:
            self.unexpected(wanted)
        self.advance()

    def unexpected(self, wanted: str) -> NoReturn:
        if self.token in ("'", '"'):
            self.fail("this quote is not closed, or the name holds a bad escape")
        self.fail(f"expected {wanted}, but found {repr(self.token) if self.token else 'the end'}")

    def fail(self, cause: str, position: int | None = None) -> NoReturn:
        at = self.start if position is None else position
        before, after = (
            printable(part.replace("\n", " "))
            for part in (self.text[max(at - _SHOWN, 0) : at], self.text[at : at + _SHOWN])
        )
        raise UsageError(
            f"cannot read the expression at character {at + 1}: {cause}\n"
            f"  {before}{after}\n  {' ' * len(before)}^"
        )

    def sum(self) -> Terms:
        total = self.product()
        while self.token in ("+", "-"):
            sign = 1 if self.advance() == "+" else -1
            total = add(total, self.product(), sign)
        return total

    def product(self) -> Terms:
        total = self.signed()
        while self.token in _PRODUCTS:
            total = _PRODUCTS[self.advance()](total, self.signed())
        return total

    def signed(self) -> Terms:
        sign = 1
        while self.token in ("+", "-"):
            sign *= 1 if self.advance() == "+" else -1
        return scale(self.primary(), sign)

    def primary(self) -> Terms:
        kind, start = self.kind, self.start
        if self.token == "(":
            return self.bracketed("", start)
        if kind is None:
            self.unexpected("a number, a name or '('")
        token = self.advance()
        if kind == "number":
            if len(token) > MAX_BITS // 3:
                self.fail(f"a number may have at most {MAX_BITS} bits", start)
            return constant(int(token))
        if kind == "quoted":
            token = re.sub(_ESCAPE, lambda found: decode(found[0], "unicode_escape"), token[1:-1])
        elif self.token == "(":
            return self.bracketed(token, start)
        return of_atom(symbol_atom(token))

    def bracketed(self, function: str, start: int) -> Terms:
        if function and function not in _FUNCTIONS:
            self.fail(f"there is no function {function!r}; {choices(function, _FUNCTIONS)}", start)
        self.brackets += 1
        if self.brackets > _MAX_BRACKETS:
            self.fail(f"brackets may nest at most {_MAX_BRACKETS} deep")
        self.advance()
        if function in _ROUNDINGS:
            numerator = self.product()
            self.expect("/", f"'/', as in {function}((a + b)/c)")
            result = _ROUNDINGS[function](numerator, self.signed())
        else:
            operands = [self.sum()]
            while function not in ("", "float32") and self.token == ",":
                self.advance()
                operands.append(self.sum())
            result = call(cast("Function", function), operands) if function else operands[0]
        self.expect(")", "')'")
        self.brackets -= 1
        return result
