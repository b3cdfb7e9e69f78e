"""Recognises a decoder's KV cache: inputs that come back as outputs, longer by the new tokens."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from dims64.analysis import Analysis, carried_inputs
from dims64.errors import ShapeError
from dims64.profile.derived import formula_in_name, natural_formulas, with_one_of
from dims64.signature.signature import Signature
from dims64.signature.spec import TensorSpec
from dims64.symbolic import Condition, ShapeFact, TDim
from dims64.symbolic.condition import first_broken, substituted
from dims64.symbolic.sizes import AcceptedSizes
from dims64.symbolic.tdim import is_symbol

# Lengths of the cache and of the new tokens. They are short, since a sliding window stops growing.
_SAMPLES = ((1, 1), (2, 1), (1, 2))
_LEAST_RANK = 3  # batch, positions and features
_MOST_SHAPES = 16
_ROUNDS = 3


class KvCache(NamedTuple):
    past: str
    """The axis of the cached positions."""
    sequence: str
    """The axis of the new tokens."""
    formulas: Mapping[str, TDim]
    """For the axes that follow from others, such as an attention mask's, which covers both."""


def model_formulas(
    analysis: Analysis, signature: Signature, accepted: AcceptedSizes
) -> tuple[dict[str, TDim], KvCache | None]:
    """Formulas for the axes that need no range. The graph's word goes before a name's."""
    cache = find_kv_cache(analysis, signature, accepted)
    formulas = dict(cache.formulas) if cache else {}
    free = {cache.past, cache.sequence} if cache else set()
    equalities = [each for each in accepted.rules if each.relation == "==" and each.guard == 1]
    named = [{n: f} for n in signature.places if (f := formula_in_name(n, signature.places))]
    for options in (*map(natural_formulas, equalities), *named):
        formulas = with_one_of(formulas, {n: f for n, f in options.items() if n not in free})
    return formulas, cache


def find_kv_cache(
    analysis: Analysis, signature: Signature, accepted: AcceptedSizes
) -> KvCache | None:
    # The new tokens may be carried to the outputs too, but caches are many, and are listed last.
    order = {name: index for index, name in enumerate(analysis.inputs)}
    carried = sorted(set(carried_inputs(analysis)), key=lambda pair: (-order[pair[0]], pair[1]))
    carried = [(a, b) for a, b in carried if analysis.inputs[a] != analysis.outputs[b]]
    if not carried:
        return None
    counts = Counter(name for name, _ in carried)
    caches = [signature.inputs[name] for name in signature.inputs if counts[name] == 1]
    same = _same_axes(accepted.rules, signature, caches)
    rules = [substituted(each, same) for each in accepted.rules]
    uses = Counter(_renamed(shape, same) for shape in analysis.inputs.values())
    pairs = dict.fromkeys(
        (_renamed(analysis.inputs[a], same), _renamed(analysis.outputs[b], same))
        for a, b in carried
    )
    for before, after in sorted(pairs, key=lambda pair: -uses[pair[0]])[:_MOST_SHAPES]:
        for past, grown in _grown_axes(before, after):
            tied = (name for each in rules if past in each.symbols for name in each.symbols)
            for sequence in sorted({*grown.symbols, *tied} - {past}):
                total = TDim.symbol(past) + TDim.symbol(sequence)
                totals = dict.fromkeys(_totals(past, sequence, signature, rules), total)
                if _is_sum(grown.substitute(totals), past, sequence):
                    formulas = {name: each.substitute(totals) for name, each in same.items()}
                    cache = KvCache(past, sequence, formulas | totals)
                    if _decodes(cache, analysis, accepted):
                        return cache
    return None


def _same_axes(
    rules: Sequence[Condition], signature: Signature, caches: Sequence[TensorSpec]
) -> dict[str, TDim]:
    """Axes that would share a name in a decoder, if its exporter had given names."""
    same: dict[str, TDim] = {}
    firsts: dict[object, str] = {}
    for spec in signature.inputs.values():
        fixed = tuple(each if isinstance(each, int) else None for each in spec.variables)
        for index, name in enumerate(spec.variables):
            # Every input starts with the batch, and caches of one shape have one length.
            if (
                name == spec.slot(index)
                and not spec.is_shape_tensor
                and (not index or spec in caches)
            ):
                first = firsts.setdefault(index and (index, fixed), spec.slot(index))
                same = with_one_of(same, {spec.slot(index): TDim.symbol(first)})
    order = {name: index for index, name in enumerate(signature.places)}
    for condition in [*rules] * _ROUNDS:  # a later tie may make an earlier condition plain
        options = natural_formulas(substituted(condition, same))
        if len(options) == 2:
            later = max(options, key=order.__getitem__)
            same = with_one_of(same, {later: options[later]})
    return same


def _decodes(cache: KvCache, analysis: Analysis, accepted: AcceptedSizes) -> bool:
    """Whether the graph takes a step of decoding with these formulas, which confirms them."""
    sizes = {name: axis.sizes.at_least(1) or 1 for name, axis in accepted.axes.items()}
    sizes[cache.past] = accepted.axes[cache.past].sizes.at_least(2) or 1
    sizes |= {name: formula.evaluate(sizes) for name, formula in cache.formulas.items()}
    return analysis.broken_at(sizes) is None


def _renamed(shape: ShapeFact, same: Mapping[str, TDim]) -> ShapeFact:
    return shape if shape.rank is None else ShapeFact([n and n.substitute(same) for n in shape])


def _grown_axes(before: ShapeFact, after: ShapeFact) -> Iterator[tuple[str, TDim]]:
    """The one dynamic axis on which the shapes differ, with its extent afterwards."""
    if before.rank == after.rank and (before.rank or 0) >= _LEAST_RANK:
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
    past: str, sequence: str, signature: Signature, rules: Sequence[Condition]
) -> Iterator[str]:
    """The axes that take the sum of both lengths, as the graph or their names have it."""
    ones = dict.fromkeys(signature.places, 1)
    tying = [each for each in rules if {past, sequence} < each.symbols]
    for name in signature.places:
        if name in (past, sequence):
            continue
        ties = [c for c in tying if name in c.symbols]
        points = (ones | {past: a, sequence: b, name: a + b} for a, b in _SAMPLES)
        named = formula_in_name(name, signature.places)
        is_tied = ties and not any(first_broken(ties, point) for point in points)
        if is_tied or (named and _is_sum(named, past, sequence)):
            yield name
