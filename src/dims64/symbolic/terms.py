"""What a TDim is made of: a sum of products of atoms, and the ring operations on such sums."""

from collections.abc import Iterator
from typing import Any, Literal, TypeAlias

from dims64.errors import ShapeError, ShapeOverflowError

MAX_DEPTH = 48
MAX_TERMS = 1024
MAX_FACTORS = 64
MAX_BITS = 4096
MAX_CHARACTERS = 50_000
FLOAT32_BITS = 24

Function: TypeAlias = Literal["floordiv", "min", "max", "broadcast", "float32"]
Kind: TypeAlias = Literal["symbol"] | Function
Product: TypeAlias = tuple["Atom", ...]
"""Sorted, with an atom repeated for a power. The constant term's is empty."""
Terms: TypeAlias = tuple[tuple[Product, int], ...]
"""Products with their coefficients, none 0: higher degrees first, so the constant is last."""

ZERO: Terms = ()
ONE: Terms = (((), 1),)


class ZeroDivisorError(ShapeError, ZeroDivisionError):
    """An expression divides by zero."""


class Atom:
    """A symbol, or a function that does not distribute over sums. Immutable."""

    # In this order, since pickles list the values without their names.
    __slots__ = ("kind", "text", "operands", "name", "symbols", "depth", "size")  # noqa: RUF023

    kind: Kind
    text: str
    """How it prints. That is unique to it, so it also serves to compare and sort atoms."""
    operands: tuple[Terms, ...]
    """For "floordiv", the numerator and the divisor; a constant divisor is at least 2."""
    name: str
    """A symbol's name."""
    symbols: frozenset[str]
    depth: int
    size: int
    """How hard it is to read: a symbol counts 1, and a function 2 more than its operands."""

    def __init__(
        self, kind: Kind, text: str, operands: tuple[Terms, ...] = (), name: str = ""
    ) -> None:
        self.kind, self.text, self.operands, self.name = kind, text, operands, name
        inner = [atom for operand in operands for atom in atoms(operand)]
        self.symbols = frozenset().union(*(atom.symbols for atom in inner)) or frozenset((name,))
        self.depth = max((atom.depth + 1 for atom in inner), default=0)
        self.size = sum(atom.size for atom in inner) + (2 if inner else 1)
        if self.depth > MAX_DEPTH:
            raise too_large(f"nests more than {MAX_DEPTH} deep")
        if inner and len(text) > MAX_CHARACTERS:
            raise too_large(f"is longer than {MAX_CHARACTERS:,} characters")

    def __getstate__(self) -> list[Any]:
        return [getattr(self, name) for name in self.__slots__]

    def __setstate__(self, state: list[Any]) -> None:
        for name, value in zip(self.__slots__, state, strict=True):
            setattr(self, name, value)

    def __hash__(self) -> int:
        return hash(self.text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Atom) and self.text == other.text

    def __lt__(self, other: "Atom") -> bool:
        return self.text < other.text

    def __repr__(self) -> str:
        return f"<Atom {self.text}>"


def too_large(how: str) -> ShapeOverflowError:
    return ShapeOverflowError(f"the expression {how}; give a part of it a symbol of its own")


def atoms(terms: Terms) -> Iterator[Atom]:
    """The outermost atoms."""
    return (atom for product, _ in terms for atom in product)


def constant(value: int) -> Terms:
    return (((), _checked(value)),) if value else ZERO


def of_atom(atom: Atom) -> Terms:
    return (((atom,), 1),)


def as_constant(terms: Terms) -> int | None:
    if not terms:
        return 0
    return None if terms[0][0] else terms[0][1]


def as_atom(terms: Terms) -> Atom | None:
    if len(terms) == 1 and terms[0][1] == 1 and len(terms[0][0]) == 1:
        return terms[0][0][0]
    return None


def is_total(terms: Terms) -> bool:
    """Whether it has a value at every size: it neither broadcasts nor divides by a symbol."""
    return all(
        atom.kind != "broadcast"
        and (atom.kind != "floordiv" or as_constant(atom.operands[1]))
        and all(map(is_total, atom.operands))
        for atom in atoms(terms)
    )


def split_constant(terms: Terms) -> tuple[Terms, int]:
    if terms and not terms[-1][0]:
        return terms[:-1], terms[-1][1]
    return terms, 0


def shift(terms: Terms, amount: int) -> Terms:
    varying, offset = split_constant(terms)
    return varying + constant(offset + amount)


def scale(terms: Terms, factor: int) -> Terms:
    if factor == 1:
        return terms
    return tuple([(p, _checked(c * factor)) for p, c in terms]) if factor else ZERO


def add(left: Terms, right: Terms, factor: int = 1) -> Terms:
    """`left + factor*right`."""
    if (amount := as_constant(right)) is not None:
        return shift(left, amount * factor)
    total = dict(left)
    for product, coefficient in right:
        total[product] = total.get(product, 0) + coefficient * factor
    return collect(total)


def multiply(left: Terms, right: Terms) -> Terms:
    if (factor := as_constant(right)) is not None:
        return scale(left, factor)
    if (factor := as_constant(left)) is not None:
        return scale(right, factor)
    if len(left[0][0]) + len(right[0][0]) > MAX_FACTORS:
        raise too_large(f"multiplies more than {MAX_FACTORS} factors")
    total: dict[Product, int] = {}
    for first, a in left:
        for second, b in right:
            product = tuple(sorted(first + second))
            total[product] = total.get(product, 0) + a * b
        if len(total) > MAX_TERMS:
            break  # collect refuses it
    return collect(total)


def collect(coefficients: dict[Product, int]) -> Terms:
    if len(coefficients) > MAX_TERMS:
        raise too_large(f"has more than {MAX_TERMS} terms")
    terms = [(product, _checked(c)) for product, c in coefficients.items() if c]
    terms.sort(key=lambda term: (-len(term[0]), term[0]))
    return tuple(terms)


def _checked(number: int) -> int:
    if number.bit_length() > MAX_BITS:
        raise too_large(f"holds a number of more than {MAX_BITS} bits")
    return number


def nearest_float32(number: int) -> int:
    """What a float32 makes of an integer: its 24 leading bits, rounded half to even."""
    spare = number.bit_length() - FLOAT32_BITS
    if spare <= 0:
        return number
    kept, lost = divmod(number, 1 << spare)
    return (kept + (2 * lost + kept % 2 > 1 << spare)) << spare
