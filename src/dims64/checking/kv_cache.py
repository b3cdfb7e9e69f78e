"""Recognises a decoder's KV cache: inputs that come back as outputs, longer by the new tokens."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from dims64.analysis import Analysis
from dims64.errors import ShapeError
from dims64.profile.derived import formula_in_name
from dims64.signature.signature import Signature
from dims64.symbolic import ShapeFact, TDim
from dims64.symbolic.condition import first_broken
from dims64.symbolic.sizes import AcceptedSizes
from dims64.symbolic.tdim import is_symbol

# Lengths of the cache and of the new tokens. They are short, since a sliding window stops growing.
_SAMPLES = ((1, 1), (2, 1), (1, 2))


class KvCache(NamedTuple):
    past: str
    """The axis of the cached positions."""
    sequence: str
    """The axis of the new tokens."""
    totals: Mapping[str, TDim]
    """The axes, such as an attention mask's, that cover both, each with that formula."""


def find_kv_cache(
    analysis: Analysis, signature: Signature, accepted: AcceptedSizes
) -> KvCache | None:
    outputs = dict.fromkeys(shape for shape in analysis.outputs.values() if shape.rank)
    # The new tokens may have a cache's rank too, but caches are many, and are listed last.
    inputs = Counter(shape for shape in reversed(list(analysis.inputs.values())) if shape.rank)
    for before, _ in inputs.most_common():
        for past, grown in (pair for after in outputs for pair in _grown_axes(before, after)):
            tied = accepted.depends_on.get(past, ())
            for sequence in sorted({*grown.symbols, *tied} - {past}):
                total = TDim.symbol(past) + TDim.symbol(sequence)
                totals = dict.fromkeys(_totals(past, sequence, signature, accepted), total)
                if _is_sum(grown.substitute(totals), past, sequence):
                    return KvCache(past, sequence, totals)
    return None


def _grown_axes(before: ShapeFact, after: ShapeFact) -> Iterator[tuple[str, TDim]]:
    """The one dynamic axis on which the shapes differ, with its extent afterwards."""
    if before.rank == after.rank:
        changed = [(old, new) for old, new in zip(before, after, strict=True) if old != new]
        for old, new in changed if len(changed) == 1 else ():
            if old is not None and new is not None and is_symbol(old) and new.symbols:
                yield min(old.symbols), new


def _is_sum(extent: TDim, past: str, sequence: str) -> bool:
    try:
        return all(extent.evaluate({past: a, sequence: b}) == a + b for a, b in _SAMPLES)
    except ShapeError:  # it depends on another axis too
        return False


def _totals(
    past: str, sequence: str, signature: Signature, accepted: AcceptedSizes
) -> Iterator[str]:
    """The axes that take the sum of both lengths, as the graph or their names have it."""
    for name in signature.places:
        if name in (past, sequence):
            continue
        ties = [c for c in accepted.rules if c.symbols == {name, past, sequence}]
        points = ({past: a, sequence: b, name: a + b} for a, b in _SAMPLES)
        named = formula_in_name(name, signature.places)
        is_tied = ties and not any(first_broken(ties, point) for point in points)
        if is_tied or (named and _is_sum(named, past, sequence)):
            yield name
