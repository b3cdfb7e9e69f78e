"""Arithmetic on extents that uses what is known to keep its results simple."""

from functools import reduce

from dims64.symbolic import TDim
from dims64.symbolic.arithmetic import Extent, plain, total, volume
from dims64.symbolic.fact import complexity
from dims64.symbolic.functions import float32
from dims64.symbolic.prover.proofs import Prover
from dims64.symbolic.tdim import from_terms, terms_of
from dims64.symbolic.terms import FLOAT32_BITS, Atom, of_atom, split_constant


class Algebra(Prover):
    """A comparison gives an expression that is 1 where it is true, and 0 elsewhere."""

    def minimum(self, left: Extent, right: Extent) -> Extent:
        if self.prove_at_most(left, right):
            return left
        return right if self.prove_at_most(right, left) else plain(TDim(left).min(right))

    def maximum(self, left: Extent, right: Extent) -> Extent:
        if self.prove_at_most(right, left):
            return left
        return right if self.prove_at_most(left, right) else plain(TDim(left).max(right))

    def absolute(self, value: Extent) -> Extent:
        return self.maximum(value, -value)

    def less(self, left: Extent, right: Extent) -> Extent:
        if self.prove_at_most(right, left):
            return 0
        return self.minimum(self.maximum(plain(right - left), 0), 1)

    def equal(self, left: Extent, right: Extent) -> Extent:
        if self.prove_unequal(left, right):
            return 0
        if self.prove_equal(left, right):
            return 1
        return plain(1 - self.minimum(self.absolute(plain(left - right)), 1))

    def select(self, test: Extent, then: Extent, otherwise: Extent) -> Extent:
        if isinstance(test, int):
            return then if test else otherwise
        return plain(otherwise + test * (then - otherwise))

    def truncated(self, numerator: Extent, divisor: Extent) -> Extent:
        """Division that rounds towards zero, as ONNX's does."""
        if self.prove_at_most(0, numerator) and self.prove_at_most(0, divisor):
            return plain(numerator // divisor)
        size = self.absolute(divisor)
        quotient = self.maximum(numerator, 0) // size - self.maximum(-numerator, 0) // size
        return self.select(self.less(divisor, 0), plain(-quotient), plain(quotient))

    def float32(self, value: Extent) -> Extent:
        """The value after a round trip through float32."""
        if max(map(abs, self.bounds(value))) <= 2**FLOAT32_BITS:
            return value
        return plain(from_terms(float32(terms_of(TDim(value)))))

    def prove_one_implies_one(self, first: Extent, second: Extent) -> bool:
        with self.supposing():
            self.learn_equal(1, first)
            return self.prove_equal(second, 1)

    def learn_equal(self, simpler: Extent, other: Extent) -> None:
        super().learn_equal(simpler, other)
        first, second = balanced(simpler, other)
        if second != other and isinstance(second, TDim):
            self.learn_alias(*sorted((TDim(first), second), key=complexity))

    def simplify(self, extent: Extent) -> Extent:
        """The same value at every size that has been accepted so far, in a form no worse."""
        if isinstance(extent, int):
            return extent
        key = ("simplify", extent)
        if (result := self.memo.get(key)) is None:
            self.memo[key] = extent  # an alias may lead back to it
            result = self._aliased(extent)
            if isinstance(result, TDim):
                result = total(volume([c, *map(self._atom, p)]) for p, c in terms_of(result))
            result = self.memo[key] = simpler(self._aliased(result), extent)
        return result

    def _aliased(self, extent: Extent) -> Extent:
        low, high = self.bounds(extent)
        if low == high or isinstance(extent, int):
            return int(low)
        varying, offset = split_constant(terms_of(extent))
        alias = self.aliases.get(varying)
        return extent if alias is None else plain(from_terms(alias) + offset)

    def _atom(self, atom: Atom) -> Extent:
        whole = from_terms(of_atom(atom))
        if (alias := self._aliased(whole)) is not whole or atom.kind == "symbol":
            return alias
        before = [plain(from_terms(operand)) for operand in atom.operands]
        operands = [self.simplify(operand) for operand in before]
        if atom.kind == "floordiv":
            return whole if operands == before or not operands[1] else operands[0] // operands[1]
        if atom.kind == "float32":
            return self.float32(*operands)
        if atom.kind == "broadcast":
            decided = [operand for operand in operands if self.prove_unequal(operand, 1)]
            return decided[0] if decided else plain(TDim.broadcast(*operands))
        return reduce(self.minimum if atom.kind == "min" else self.maximum, operands)


def balanced(left: Extent, right: Extent) -> tuple[Extent, Extent]:
    """The sides of an equation, with what they share taken out and nothing subtracted."""
    difference = terms_of(TDim(left - right))
    kept = tuple(term for term in difference if term[1] > 0)
    moved = tuple((product, -factor) for product, factor in difference if factor < 0)
    return plain(from_terms(kept)), plain(from_terms(moved))


def simpler(first: Extent, second: Extent) -> Extent:
    if isinstance(first, int) or first == second:
        return first
    return second if isinstance(second, int) else min(first, second, key=complexity)
