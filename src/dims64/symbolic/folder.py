"""The one traversal of a formula. Evaluators and code generators give it a `Folder`."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

from dims64.symbolic.terms import Atom, Function, Terms, split_constant

Folded = TypeVar("Folded")


class Folder(Protocol[Folded]):
    """Builds a result for a formula from the results for its parts."""

    def symbol(self, name: str) -> Folded: ...

    def sum(self, products: Sequence[tuple[int, Sequence[Folded]]], offset: int) -> Folded:
        """`offset` plus each coefficient times its factors. A constant has no products."""

    def function(self, name: Function, operands: Sequence[Folded]) -> Folded:
        """ "floordiv" has two operands, "float32" one, and the others two or more."""


def fold_terms(terms: Terms, folder: Folder[Folded]) -> Folded:
    def of_atom(atom: Atom) -> Folded:
        if atom.kind == "symbol":
            return folder.symbol(atom.name)
        return folder.function(atom.kind, [fold_terms(each, folder) for each in atom.operands])

    varying, offset = split_constant(terms)
    return folder.sum([(c, list(map(of_atom, product))) for product, c in varying], offset)
