"""Bounds on the elements of tensors whose values are not followed, so that indices can be checked.

A tensor has no span if its values are taken on trust: data, or a stored table that is not read.
Anything else has one, if only `LOST`.
"""

from collections.abc import Sequence
from functools import reduce
from math import inf

from dims64.analysis import bounds
from dims64.analysis.node import Node
from dims64.analysis.tensor import (
    LOST,
    MASK,
    Bound,
    Placeholder,
    Shape,
    Span,
    Step,
    TensorFact,
    Value,
    are_known,
)
from dims64.symbolic import TDim
from dims64.symbolic.arithmetic import Extent, plain, volume
from dims64.symbolic.prover.algebra import Algebra

_MAX_COMPARED = 4  # symbolic values whose least and greatest are worked out
_MAX_STEPS = 8  # from a tensor that Where's test compares, to one that it chooses
_ORDERINGS = {
    "Less": (1, True),
    "LessOrEqual": (1, False),
    "Greater": (-1, True),
    "GreaterOrEqual": (-1, False),
}
"""Which way round its inputs rise, and whether strictly."""


def span_of(known: Algebra, tensor: TensorFact) -> Span | None:
    if tensor.span:
        return tensor.span
    values = [value for value in tensor.values or () if not isinstance(value, Placeholder)]
    if not values or len(values) < len(tensor.values or ()):
        return LOST if tensor.computed else None
    if len(values) == 1:
        return Span(values[0], values[0], True)
    fixed = [value for value in values if isinstance(value, int | float)]
    if len(fixed) == len(values):
        return Span(min(fixed), max(fixed), True)
    if len(values) <= _MAX_COMPARED:
        return hull(known, [Span(value, value, True) for value in values])
    low, high = values[0], values[-1]  # as in a range that starts at a symbol
    if all(bounds.at_most(known, low, v) and bounds.at_most(known, v, high) for v in values):
        return Span(low, high, True)
    lows, highs = zip(*(bounds.interval(known, Span(v, v, True)) for v in values), strict=True)
    return bounds.like(Span(low, high, True), min(lows), max(highs))


def is_data(tensor: TensorFact) -> bool:
    """Whether its bounds, if it has any, may be dropped, which leaves it on trust."""
    return tensor.from_data and tensor.span != LOST


def hull(known: Algebra, spans: Sequence[Span]) -> Span:
    """Of the elements of several tensors, none of them empty."""

    def both(first: Span, second: Span) -> Span:
        least, most = (bounds.apply(known, name, first, second) for name in ("Min", "Max"))
        return Span(least.low, most.high, least.reached and most.reached)

    return reduce(both, dict.fromkeys(spans))


def mixed(known: Algebra, tensors: Sequence[TensorFact], *, whole: bool) -> Span | None:
    """Of elements that are drawn from several tensors; with `whole`, all of theirs."""
    if not any(tensor.span or tensor.computed or tensor.values for tensor in tensors):
        return None
    spans = [span for tensor in tensors if (span := span_of(known, tensor))]
    if len(spans) < len(tensors):  # data is taken on trust, but not what stands beside it
        return doubted(hull(known, spans)) if spans else None
    span = hull(known, spans)
    if whole and len(set(spans)) > 1:
        whole = all(known.prove_at_most(1, volume(tensor.shape or ())) for tensor in tensors)
    return span if whole else some_of(span)


def some_of(span: Span) -> Span:
    return span if span.low == span.high else doubted(span)


def doubted(span: Span) -> Span:
    return Span(span.low, span.high, False)


def bounded(known: Algebra, result: TensorFact, operator: str, *inputs: TensorFact) -> TensorFact:
    """Gives the result of an elementwise operator its span."""
    from_data = any(tensor.from_data for tensor in inputs)
    if from_data and not any(t.span or (t.computed and t.shape) for t in inputs):
        result.span = MASK if operator in bounds.LOGIC else None
        return result
    result.from_data = from_data
    result.step = Step(operator, inputs)
    if not are_known(result.values):
        result.span = _after(known, result.step, [span_of(known, tensor) for tensor in inputs])
    return result


def _after(known: Algebra, step: Step, spans: Sequence[Span | None]) -> Span | None:
    name, inputs = step
    present = [span for span in spans if span]
    if name in bounds.LOGIC:
        return _decided(known, step, present) or MASK
    if len(present) < len(spans):
        # Positions are often counted by multiplying with a mask. Taking data for one can only
        # raise a doubt, since the result's bounds are not marked as reached.
        masked = name == "Mul" and present and any(tensor.from_data for tensor in inputs)
        if masked and not bounds.is_real(present[0]):
            return bounds.apply(known, name, present[0], MASK)
        return None
    if len(present) == 1:
        return bounds.transform(known, name, present[0])
    first, second = present
    span = bounds.apply(known, name, first, second)
    # Both extremes meet if every element of one side is paired with every element of the other.
    axes = zip(*(reversed(tensor.shape or ()) for tensor in inputs), strict=False)
    meet = first.low == first.high or second.low == second.high or all(1 in pair for pair in axes)
    return span if meet else doubted(span)


def _decided(known: Algebra, step: Step, spans: Sequence[Span]) -> Span | None:
    """Of a comparison that comes out the same for every element."""
    if step.operator not in _ORDERINGS or len(spans) < 2 or any(t.from_data for t in step.inputs):
        return None
    way, strict = _ORDERINGS[step.operator]
    lesser, greater = spans[::way]
    if bounds.at_most(known, lesser.high, greater.low, strictly=strict):
        return Span(1, 1, True)
    if bounds.at_most(known, greater.high, lesser.low, strictly=not strict):
        return Span(0, 0, True)
    return None


def chosen(node: Node, test: TensorFact, then: TensorFact, otherwise: TensorFact) -> Span | None:
    """Of Where's result. Each side is bounded only where the test picks it."""
    if is_data(then) and is_data(otherwise):
        return None
    known = node.known
    outcome = span_of(known, test)
    if outcome and outcome.reached and outcome.low in (0, 1) and outcome.low == outcome.high:
        return span_of(known, then if outcome.low else otherwise)
    sides = []
    for tensor, holds in ((then, True), (otherwise, False)):
        narrowed = _narrowed(known, test, holds)
        span = _given(known, tensor, narrowed, _MAX_STEPS if narrowed else 0)
        sides.append(TensorFact(tensor.shape, span=span))
    span = mixed(known, sides, whole=False)
    return span and doubted(span)


def _narrowed(known: Algebra, test: TensorFact, holds: bool) -> dict[TensorFact, Span | None]:
    """The spans of the tensors that a test compares, where it comes out one way."""
    while test.step and test.step.operator in ("Not", "ToBoolean"):
        holds ^= test.step.operator == "Not"
        (test,) = test.step.inputs
    if test.step is None or test.step.operator not in _ORDERINGS:
        return {}
    way, strict = _ORDERINGS[test.step.operator]
    lesser, greater = test.step.inputs[:: way if holds else -way]
    below, above = span_of(known, lesser), span_of(known, greater)
    if below is None or above is None:
        return {}
    integers = any(isinstance(v, int | TDim) for t in (lesser, greater) for v in t.values or ())
    gap = int(strict == holds and integers)

    def moved(bound: Bound, by: int) -> Bound:
        return plain(bound + by) if isinstance(bound, int | TDim) else bound

    ceiling = Span(-inf, moved(above.high, -gap), False)
    floor = Span(moved(below.low, gap), inf, False)
    return {
        lesser: Span(below.low, bounds.apply(known, "Min", below, ceiling).high, False),
        greater: Span(bounds.apply(known, "Max", above, floor).low, above.high, False),
    }


def _given(
    known: Algebra, tensor: TensorFact, spans: dict[TensorFact, Span | None], steps: int
) -> Span | None:
    """A tensor's span, worked out again from narrower `spans` of those that it comes from."""
    if tensor in spans:
        return spans[tensor]
    span = span_of(known, tensor)
    if (step := tensor.step) and steps:
        narrower = [_given(known, each, spans, steps - 1) for each in step.inputs]
        if narrower != [span_of(known, each) for each in step.inputs]:
            span = _after(known, step, narrower)
    spans[tensor] = span
    return span


def part_of(node: Node, source: TensorFact, shape: Shape, values: list[Value] | None) -> TensorFact:
    """A tensor that holds some of the source's elements."""
    span = None if are_known(values) else span_of(node.known, source)
    return TensorFact(shape, values, span and some_of(span))


def require_indices(
    node: Node, indices: TensorFact, extent: Extent, *, from_end: bool = True
) -> None:
    """Indices that come from sizes must lie inside an axis. Those from data are taken on trust."""
    known = node.known
    span = span_of(known, indices)
    if span is None and known.prove_at_most(1, extent):
        return
    with known.only_where(volume(indices.shape or ())):
        if span is None or not span.reached:
            node.at_most(1, extent)
        if span is None or known.guard == 0:
            return
        low, high, reached = span
        node.does = lambda: (
            f"{'reads' if reached else 'may read'} index {high}"
            f"{'' if bounds.at_most(known, 0, low) or low == high else f' and index {low}'}"
            f" on an axis of extent {extent}"
        )
        if not isinstance(low, int | TDim) or not isinstance(high, int | TDim):
            node.give_up("the bounds of its indices could not be worked out")
            return
        impose = known.require_at_most if reached else known.doubt_at_most
        impose(node, plain(high + 1), extent)
        impose(node, plain(-low), extent if from_end else 0)


def require_room(node: Node, counts: TensorFact, room: Extent, does: str) -> None:
    """Like `require_indices`, for lengths or offsets, which must lie in 0 to `room`."""
    known = node.known
    if (span := span_of(known, counts)) is None:
        return
    low, high, reached = span
    if not isinstance(low, int | TDim) or not isinstance(high, int | TDim):
        node.give_up("the bounds of its lengths or offsets could not be worked out")
        return
    node.does = does
    impose = known.require_at_most if reached else known.doubt_at_most
    with known.only_where(volume(counts.shape or ())):
        impose(node, high, room)
        impose(node, 0, low)
