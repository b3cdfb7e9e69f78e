"""Writes expressions as text that parses back to the same expression."""

import re

from dims64.symbolic.terms import (
    Atom,
    Kind,
    Terms,
    add,
    as_atom,
    as_constant,
    split_constant,
)

BARE_NAME = r"[^\W\d][\w.]*(?:\[[0-9]+\])?"
_is_bare = re.compile(BARE_NAME).fullmatch


def symbol_atom(name: str) -> Atom:
    return Atom("symbol", name if _is_bare(name) else repr(name), name=name)


def call_atom(kind: Kind, operands: tuple[Terms, ...]) -> Atom:
    return Atom(kind, f"{kind}({', '.join(map(write, operands))})", operands)


def quotient_atom(numerator: Terms, divisor: Terms) -> Atom:
    if rounded_up := _rounded_up(numerator, divisor):
        text = f"ceil({_operand(rounded_up)}/{write(divisor)})"
    else:
        text = f"{_operand(numerator)}//{_operand(divisor)}"
    return Atom("floordiv", text, (numerator, divisor))


def write(terms: Terms) -> str:
    terms, parts = _take_remainders(terms)
    for product, coefficient in terms:
        alone = len(product) == 1 and coefficient == 1
        factors = [atom.text if alone else _factor(atom) for atom in product]
        if abs(coefficient) != 1 or not product:
            factors.insert(0, str(abs(coefficient)))
        parts.append((coefficient < 0, "*".join(factors)))
    if not parts:
        return "0"
    parts.sort(key=lambda part: part[0])  # `512 - x` reads better than `-x + 512`
    (negative, first), *rest = parts
    return "-" * negative + first + "".join(f" {'+-'[minus]} {text}" for minus, text in rest)


def _rounded_up(numerator: Terms, divisor: Terms) -> Terms | None:
    """x, if the quotient is `(x + d - 1)//d`."""
    varying, offset = split_constant(numerator)
    return varying if as_constant(divisor) == offset + 1 else None


def _take_remainders(terms: Terms) -> tuple[Terms, list[tuple[bool, str]]]:
    """Finds each `x - d*(x//d)`, to be written `x % d`."""
    parts = []
    for term in terms:
        product, coefficient = term
        if coefficient > 0 or len(product) != 1 or product[0].kind != "floordiv":
            continue
        numerator, divisor = product[0].operands
        modulus = as_constant(divisor)
        if not modulus or coefficient % modulus or term not in terms:
            continue
        times = -coefficient // modulus
        if all((p, c * times) in terms for p, c in split_constant(numerator)[0]):
            terms = add(add(terms, (term,), -1), numerator, -times)
            text = f"{_operand(numerator)} % {modulus}"
            parts.append((False, text if times == 1 else f"{times}*({text})"))
    return terms, parts


def _factor(atom: Atom) -> str:
    infix = atom.kind == "floordiv" and not _rounded_up(*atom.operands)
    return f"({atom.text})" if infix else atom.text


def _operand(terms: Terms) -> str:
    if atom := as_atom(terms):
        return _factor(atom)
    return write(terms) if (as_constant(terms) or 0) > 0 else f"({write(terms)})"
