"""What must hold for a run to get this far, and what can be proved from that.

Every `prove_*` is one-sided: False means only that no proof was found.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from math import gcd, inf
from typing import Any

from dims64.symbolic import TDim
from dims64.symbolic.arithmetic import Extent
from dims64.symbolic.intervals import ANY, Interval, function_bounds, sum_bounds
from dims64.symbolic.periods import cycle
from dims64.symbolic.tdim import from_terms, terms_of
from dims64.symbolic.terms import (
    Atom,
    Terms,
    add,
    as_constant,
    constant,
    multiply,
    of_atom,
    scale,
    shift,
    split_constant,
)

_PROOF_STEPS = 48
_TERMS_A_STEP = 5  # a long sum costs more steps, so that no proof takes long
_MAX_DEGREE = 6
_MAX_INEQUALITIES = 4


class Prover:
    def __init__(self) -> None:
        self.ceilings: dict[str, Extent] = {}
        """Upper bounds of data-dependent symbols."""
        self.aliases: dict[Terms, Terms] = {}
        """For a sum with no constant, a simpler expression that equals it."""
        self.memo: dict[Any, Any] = {}
        """Results that hold until something new is learned."""
        self._facts: dict[Terms, Interval] = {}
        self._undo: list[tuple[dict[Terms, Any], Terms, Any]] = []
        self._inequalities: tuple[Terms, ...] = ()
        """The latest sums of several terms that are known not to be negative."""
        self._steps = 0

    @contextmanager
    def supposing(self) -> Iterator[None]:
        """Whatever is learned inside is forgotten on the way out."""
        mark, memo, margins = len(self._undo), self.memo, self._inequalities
        self.memo = {}
        try:
            yield
        finally:
            while len(self._undo) > mark:
                table, key, old = self._undo.pop()
                if old is None:
                    del table[key]
                else:
                    table[key] = old
            self.memo, self._inequalities = memo, margins

    def bounds(self, extent: Extent) -> Interval:
        return (extent, extent) if isinstance(extent, int) else self._bounds(terms_of(extent))

    def prove_at_most(self, left: Extent, right: Extent) -> bool:
        if isinstance(left, int) and isinstance(right, int):
            return left <= right
        key = ("<=", left, right)
        if (proved := self.memo.get(key)) is None:
            self._steps = _PROOF_STEPS
            proved = self.memo[key] = self._prove_not_negative(_difference(right, left))
        return proved

    def prove_equal(self, left: Extent, right: Extent) -> bool:
        return left == right or (
            self.prove_at_most(left, right) and self.prove_at_most(right, left)
        )

    def prove_unequal(self, left: Extent, right: Extent) -> bool:
        if isinstance(left, int) and isinstance(right, int):
            return left != right
        key = ("!=", left, right)
        if (proved := self.memo.get(key)) is None:
            varying, offset = split_constant(_difference(left, right))
            proved = self.memo[key] = (
                bool(varying and offset % gcd(*(c for _, c in varying)))
                or self.prove_at_most(left + 1, right)
                or self.prove_at_most(right + 1, left)
            )
        return proved

    def learn_at_most(self, left: Extent, right: Extent) -> None:
        self._learn_not_negative(_difference(right, left))

    def learn_equal(self, simpler: Extent, other: Extent) -> None:
        self.learn_at_most(simpler, other)
        self.learn_at_most(other, simpler)
        self.learn_alias(simpler, other)

    def learn_alias(self, simpler: Extent, other: Extent) -> None:
        varying, offset = split_constant(_terms(other))
        if varying:
            self._set(self.aliases, varying, shift(_terms(simpler), -offset))

    def _set(self, table: dict[Terms, Any], key: Terms, value: Any) -> None:
        self._undo.append((table, key, table.get(key)))
        table[key] = value
        self.memo = {}

    def _bounds(self, terms: Terms) -> Interval:
        if (number := as_constant(terms)) is not None:
            return number, number
        if (interval := self.memo.get(terms)) is None:
            low, high = sum_bounds(terms, self._atom_bounds)
            key, factor, offset = _normalised(terms)
            if len(key) > 1 and (repeating := cycle(key)):
                exact = repeating.bounds(*self._facts.get(repeating.variable, ANY))
                least, greatest = sorted(bound * factor + offset for bound in exact)
                low, high = max(low, least), min(high, greatest)
            if fact := self._facts.get(key):
                least, greatest = sorted(bound * factor + offset for bound in fact)
                low, high = max(low, least), min(high, greatest)
            interval = self.memo[terms] = low, high
        return interval

    def _atom_bounds(self, atom: Atom) -> Interval:
        low, high = self._facts.get(of_atom(atom), ANY)
        if atom.kind == "symbol":
            return low, high
        least, greatest = function_bounds(atom, self._bounds)
        return max(low, least), min(high, greatest)

    def _prove_not_negative(self, terms: Terms) -> bool:
        low, high = self._bounds(terms)
        self._steps -= 1 + (len(terms) // _TERMS_A_STEP) ** 2
        if low >= 0 or high < 0 or self._steps < 0:
            return low >= 0
        if any(self._bounds(add(terms, margin, -1))[0] >= 0 for margin in self._inequalities):
            return True
        if len(terms[0][0]) > 1 and self._prove_from_least(terms):
            return True
        splits = list(self._splits(terms))
        if not splits:
            return False
        # Prefer a split whose cases must all hold, since each case can then be proved differently.
        # Next prefer the deepest atom, whose operands may cancel the shallower atoms.
        every, _, cases = max(splits, key=lambda split: split[:2])
        return (all if every else any)(map(self._prove_not_negative, cases))

    def _prove_from_least(self, terms: Terms) -> bool:
        """Writes each atom as its least value plus the rest, which proves n*n - n >= 0."""
        expanded: Terms = ()
        for product, coefficient in terms:
            term = constant(coefficient)
            for atom in product:
                if (least := self._atom_bounds(atom)[0]) == -inf or len(product) > _MAX_DEGREE:
                    return False
                term = multiply(term, shift(of_atom(atom), int(least)))
            expanded = add(expanded, term)
        return all(coefficient > 0 for _, coefficient in expanded)

    def _splits(self, terms: Terms) -> Iterator[tuple[bool, int, Iterator[Terms]]]:
        """Case splits that each remove one atom: (all cases must hold, the atom's depth, cases).

        Each case is a sum to be proved >= 0. For min(a, b) they are a and b, and both must hold.
        """
        for term in terms:
            product, coefficient = term
            for place, atom in enumerate(product):
                if atom.kind == "float32" or (
                    atom.kind == "symbol" and atom.name not in self.ceilings
                ):
                    continue
                others = product[:place] + product[place + 1 :]
                if self._bounds(((others, 1),))[0] < 0:
                    continue
                rising = coefficient > 0
                cases = self._cases(terms, (term,), ((others, coefficient),), atom)
                if atom.kind in ("min", "max"):
                    yield (atom.kind == "min") == rising, atom.depth, cases
                elif atom.kind == "broadcast":
                    yield True, atom.depth, cases
                elif as_constant(atom.operands[1]) if atom.kind == "floordiv" else not rising:
                    yield False, atom.depth, cases

    def _cases(self, terms: Terms, term: Terms, cofactor: Terms, atom: Atom) -> Iterator[Terms]:
        rest = add(terms, term, -1)
        operands = atom.operands
        if atom.kind == "symbol":
            operands = (_terms(self.ceilings[atom.name]),)
        elif atom.kind == "floordiv":
            # d*(n//d) lies in n - d + 1 to n, and an integer above -1 is at least 0.
            divisor = operands[1][0][1]
            rest = shift(scale(rest, divisor), divisor - 1)
            operands = (shift(operands[0], 1 - divisor if cofactor[0][1] > 0 else 0),)
        return (add(rest, multiply(cofactor, operand)) for operand in operands)

    def _learn_not_negative(self, terms: Terms) -> None:
        if as_constant(terms) is not None:
            return
        key, factor, offset = _normalised(terms)
        low, high = self._facts.get(key, ANY)
        rising = factor > 0
        bound = -(offset // factor) if rising else offset // -factor
        if bound <= low if rising else bound >= high:
            return
        self._set(self._facts, key, (bound, high) if rising else (low, bound))
        if len(key) > 1:
            if cycle(key) is None:
                self._inequalities = (terms, *self._inequalities[: _MAX_INEQUALITIES - 1])
            return
        product = key[0][0]
        if len(product) == 1:
            self._learn_of_operands(product[0], bound, rising)
        elif rising and bound > 0 and all(self._atom_bounds(atom)[0] >= 0 for atom in product):
            for atom in product:
                self._learn_not_negative(shift(of_atom(atom), -1))

    def _learn_of_operands(self, atom: Atom, bound: int, rising: bool) -> None:
        """Learns what `atom >= bound` (if `rising`) or `atom <= bound` implies for its operands."""
        sign = 1 if rising else -1
        if atom.kind == "floordiv" and (divisor := as_constant(atom.operands[1])):
            edge = bound * divisor + (0 if rising else divisor - 1)
            self._learn_not_negative(scale(shift(atom.operands[0], -edge), sign))
        elif atom.kind in ("min", "max"):
            margins = [scale(shift(operand, -bound), sign) for operand in atom.operands]
            if (atom.kind == "min") != rising:  # one operand is enough, so it must be clear which
                margins = [margin for margin in margins if self._bounds(margin)[1] >= 0]
                margins = margins if len(margins) == 1 else []
            for margin in margins:
                self._learn_not_negative(margin)

    def ceiling(self, extent: Extent) -> Extent | None:
        """An upper bound that has no symbol with a ceiling, if one can be found."""
        if isinstance(extent, int) or self.ceilings.keys().isdisjoint(extent.symbols):
            return extent
        bound = TDim(0)
        for product, coefficient in terms_of(extent):
            term = from_terms(((product, coefficient),))
            if self.ceilings.keys().isdisjoint(term.symbols):
                bound += term
            elif coefficient > 0 and all(map(self._rises, product)):
                bound += term.substitute(self.ceilings)
            elif (high := self.bounds(term)[1]) < inf:
                bound += int(high)
            else:
                return None
        return bound

    def _rises(self, atom: Atom) -> bool:
        """Whether it is not negative, and never falls as a symbol with a ceiling grows."""
        if self._atom_bounds(atom)[0] < 0 or atom.kind == "broadcast":
            return False
        if atom.kind == "floordiv" and as_constant(atom.operands[1]) is None:
            return False
        return all(
            coefficient > 0 and all(map(self._rises, product))
            for operand in atom.operands
            for product, coefficient in operand
            if any(not self.ceilings.keys().isdisjoint(inner.symbols) for inner in product)
        )


def _terms(extent: Extent) -> Terms:
    return constant(extent) if isinstance(extent, int) else terms_of(extent)


def _difference(left: Extent, right: Extent) -> Terms:
    return add(_terms(left), _terms(right), -1)


@lru_cache(maxsize=4096)
def _normalised(terms: Terms) -> tuple[Terms, int, int]:
    """(key, factor, offset) where the sum is factor*key + offset; multiples share their key."""
    varying, offset = split_constant(terms)
    factor = gcd(*(c for _, c in varying)) * (1 if varying[0][1] > 0 else -1)
    return tuple((product, c // factor) for product, c in varying), factor, offset
