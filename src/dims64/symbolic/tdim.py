"""`TDim`: an integer expression over named symbols."""

from collections.abc import Callable, Mapping
from operator import index
from reprlib import repr as brief
from typing import Any, SupportsIndex

from dims64.core.text import listing
from dims64.errors import ShapeError, ShapeTypeError
from dims64.symbolic import division, evaluation, functions, intervals, parsing, printing
from dims64.symbolic.folder import Folded, Folder, fold_terms
from dims64.symbolic.intervals import ANY, Interval
from dims64.symbolic.terms import (
    Terms,
    ZeroDivisorError,
    add,
    as_constant,
    atoms,
    constant,
    multiply,
    of_atom,
    scale,
)


def _operator(
    function: Callable[[Terms, Terms], Terms], *, reflected: bool = False
) -> Callable[["TDim", SupportsIndex], "TDim"]:
    def method(self: "TDim", other: SupportsIndex) -> "TDim":
        try:
            theirs = _terms(other)
        except ShapeTypeError:
            return NotImplemented  # type: ignore[no-any-return]
        ours = self._terms
        return from_terms(function(theirs, ours) if reflected else function(ours, theirs))

    return method


def _subtract(left: Terms, right: Terms) -> Terms:
    return add(left, right, -1)


class TDim:
    """An immutable integer expression. `+ - * // %` mean what they do for Python's integers.

    It is kept in a canonical form, and `==` compares forms. A constant equals its int.
    """

    __slots__ = ("_evaluator", "_hash", "_symbols", "_terms")
    _terms: Terms
    _hash: int | None
    _symbols: frozenset[str] | None
    _evaluator: evaluation.Evaluator | None

    def __new__(cls, value: SupportsIndex = 0) -> "TDim":
        return value if isinstance(value, TDim) else from_terms(_terms(value))

    @classmethod
    def symbol(cls, name: str) -> "TDim":
        """A symbol that may stand for any integer. Any text is a name."""
        return from_terms(of_atom(printing.symbol_atom(_text(name, "a symbol's name"))))

    @classmethod
    def parse(cls, text: str) -> "TDim":
        """Reads what `str` writes: `32*ceil(H/32)`, `min(n, 512) % 8`, `'past + 1' - 1`."""
        return from_terms(parsing.parse(_text(text, "an expression")))

    @property
    def symbols(self) -> frozenset[str]:
        """The names that it uses."""
        if self._symbols is None:
            self._symbols = frozenset().union(*(atom.symbols for atom in atoms(self._terms)))
        return self._symbols

    def as_int(self) -> int | None:
        """The value, if there are no symbols."""
        return as_constant(self._terms)

    def evaluate(self, values: Mapping[str, int]) -> int:
        """Its value at these sizes. `ShapeError` if one is missing, or it has no value there."""
        if self._evaluator is None:
            self._evaluator = evaluation.evaluator(self._terms)
        try:
            return self._evaluator(values)
        except KeyError:
            missing = listing(sorted(self.symbols - values.keys()))
            raise ShapeError(f"{self} needs a value for {missing}") from None
        except ZeroDivisionError:
            used = {name: values[name] for name in sorted(self.symbols & values.keys())}
            raise ZeroDivisorError(f"{self} divides by 0 at {used}") from None
        except TypeError:
            raise ShapeTypeError(
                f"{self} needs a mapping from names to integers, but was given {brief(values)}"
            ) from None

    def substitute(self, replacements: Mapping[str, SupportsIndex]) -> "TDim":
        """Replaces symbols, all at once, by integers or other expressions."""
        used = {name: _terms(replacements[name]) for name in self.symbols if name in replacements}
        return from_terms(evaluation.substitute(self._terms, used)) if used else self

    def bounds(self, ranges: Mapping[str, Interval]) -> Interval:
        """A (low, high) that holds every value, given the same for symbols; `math.inf` is open.

        A symbol left out may be any integer. The bounds need not be reached.
        """
        return intervals.bounds(self._terms, lambda name: ranges.get(name, ANY))

    def ceil_div(self: SupportsIndex, divisor: SupportsIndex) -> "TDim":
        """The quotient, rounded up."""
        return from_terms(division.ceil_divide(_terms(self), _terms(divisor)))

    def min(self: SupportsIndex, *others: SupportsIndex) -> "TDim":
        """The least of itself and the others."""
        return from_terms(functions.extreme("min", map(_terms, (self, *others))))

    def max(self: SupportsIndex, *others: SupportsIndex) -> "TDim":
        """The greatest of itself and the others."""
        return from_terms(functions.extreme("max", map(_terms, (self, *others))))

    def broadcast(self: SupportsIndex, *others: SupportsIndex) -> "TDim":
        """The operand that is not 1, if any. It has no value where two such operands differ."""
        return from_terms(functions.broadcast(map(_terms, (self, *others))))

    __add__ = __radd__ = _operator(add)
    __mul__ = __rmul__ = _operator(multiply)
    __sub__ = _operator(_subtract)
    __rsub__ = _operator(_subtract, reflected=True)
    __floordiv__ = _operator(division.floor_divide)
    __rfloordiv__ = _operator(division.floor_divide, reflected=True)
    __mod__ = _operator(division.remainder)
    __rmod__ = _operator(division.remainder, reflected=True)

    def __neg__(self) -> "TDim":
        return from_terms(scale(self._terms, -1))

    def __pos__(self) -> "TDim":
        return self

    def __index__(self) -> int:
        if (value := as_constant(self._terms)) is None:
            raise ShapeTypeError(f"{self} is not a constant; evaluate it to get an integer")
        return value

    def __bool__(self) -> bool:
        """False only for the constant 0."""
        return bool(self._terms)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, TDim):
            return self._terms == other._terms
        value = as_constant(self._terms)
        return NotImplemented if value is None else value == other

    def __hash__(self) -> int:
        if self._hash is None:
            value = as_constant(self._terms)
            self._hash = hash(self._terms if value is None else value)
        return self._hash

    def __str__(self) -> str:
        return printing.write(self._terms)

    def __repr__(self) -> str:
        return f"TDim.parse({str(self)!r})" if self.symbols else f"TDim({self})"

    def __reduce__(self) -> tuple[Any, ...]:
        return TDim.parse, (str(self),)


def fold(dim: TDim, folder: Folder[Folded]) -> Folded:
    """How other packages read a formula's structure."""
    return fold_terms(dim._terms, folder)


def terms_of(dim: TDim) -> Terms:
    """The normal form, which is private to `symbolic`: products of atoms, with coefficients."""
    return dim._terms


def from_terms(terms: Terms) -> TDim:
    """Wraps a part of another expression: some of its terms, or an atom's operand."""
    dim = object.__new__(TDim)
    dim._terms = terms
    dim._hash = dim._symbols = dim._evaluator = None
    return dim


def _terms(value: SupportsIndex) -> Terms:
    if isinstance(value, TDim):
        return value._terms
    try:
        if isinstance(value, bool):
            raise TypeError
        return constant(index(value))
    except TypeError:
        hint = "; TDim.parse and TDim.symbol take text" if isinstance(value, str) else ""
        raise ShapeTypeError(
            f"{brief(value)} is a {type(value).__name__}, not an integer or a TDim{hint}"
        ) from None


def _text(value: str, subject: str) -> str:
    if not isinstance(value, str):
        raise ShapeTypeError(f"{subject} must be text, not {brief(value)}")
    return str(value)


def is_symbol(extent: TDim) -> bool:
    return len(extent.symbols) == 1 and extent == TDim.symbol(*extent.symbols)
