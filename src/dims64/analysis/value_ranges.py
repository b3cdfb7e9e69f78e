"""Bounds on the elements of tensors whose values are not followed, so that indices can be checked.

Input data and large stored tables have no value range, and are assumed to be valid as indices.
Every other tensor has one, which is `UNBOUNDED` if nothing could be worked out.
"""

from collections.abc import Sequence
from functools import reduce
from math import inf

from dims64.analysis import bounds
from dims64.analysis.findings import Findings
from dims64.analysis.node import Node
from dims64.analysis.tensor import (
    MASK,
    UNBOUNDED,
    Bound,
    Placeholder,
    Producer,
    Shape,
    TensorFact,
    Value,
    ValueRange,
    are_known,
)
from dims64.core.dims import MAX_RANK
from dims64.symbolic import TDim
from dims64.symbolic.arithmetic import Extent, plain, volume

_MAX_COMPARED = 4  # symbolic values whose least and greatest are worked out
_MAX_STEPS = 8  # from a tensor that Where's test compares, to one that it chooses
_ORDERINGS = {
    "Less": (1, True),
    "LessOrEqual": (1, False),
    "Greater": (-1, True),
    "GreaterOrEqual": (-1, False),
}
"""For each comparison: 1 for left < right or -1 for left > right, and whether it is strict."""


def value_range_of(context: Findings, tensor: TensorFact) -> ValueRange | None:
    if tensor.value_range:
        return tensor.value_range
    values = [value for value in tensor.values or () if not isinstance(value, Placeholder)]
    if not values or len(values) < len(tensor.values or ()):
        return UNBOUNDED if tensor.computed else None
    if len(values) == 1:
        return ValueRange(values[0], values[0], True)
    fixed = [value for value in values if isinstance(value, int | float)]
    if len(fixed) == len(values):
        return ValueRange(min(fixed), max(fixed), True)
    if len(values) <= _MAX_COMPARED:
        return hull(context, [ValueRange(value, value, True) for value in values])
    low, high = values[0], values[-1]  # as in a range that starts at a symbol
    if all(bounds.at_most(context, low, v) and bounds.at_most(context, v, high) for v in values):
        return ValueRange(low, high, True)
    lows, highs = zip(
        *(bounds.interval(context, ValueRange(v, v, True)) for v in values), strict=True
    )
    return bounds.like(ValueRange(low, high, True), min(lows), max(highs))


def is_data(tensor: TensorFact) -> bool:
    """Whether the values come from the model's inputs, so that as indices they are not checked."""
    return tensor.from_data and tensor.value_range != UNBOUNDED


def hull(context: Findings, value_ranges: Sequence[ValueRange]) -> ValueRange:
    """The smallest range that covers those of several tensors, none of them empty."""

    def both(first: ValueRange, second: ValueRange) -> ValueRange:
        least, most = (bounds.apply(context, name, first, second) for name in ("Min", "Max"))
        return ValueRange(least.low, most.high, least.is_tight and most.is_tight)

    return reduce(both, dict.fromkeys(value_ranges))


def merged_range(
    context: Findings, tensors: Sequence[TensorFact], *, takes_all: bool
) -> ValueRange | None:
    """The range of a tensor made of elements of `tensors`: all of them, or only some."""
    if not any(tensor.value_range or tensor.computed or tensor.values for tensor in tensors):
        return None
    value_ranges = [
        value_range for tensor in tensors if (value_range := value_range_of(context, tensor))
    ]
    if len(value_ranges) < len(tensors):  # data is not checked, but the other parts are
        return loosened(hull(context, value_ranges)) if value_ranges else None
    value_range = hull(context, value_ranges)
    if takes_all and len(set(value_ranges)) > 1:
        takes_all = all(context.prove_at_most(1, volume(tensor.shape or ())) for tensor in tensors)
    return value_range if takes_all else subset_range(value_range)


def subset_range(value_range: ValueRange) -> ValueRange:
    """The range of some of a tensor's elements, which may leave out its extremes."""
    return value_range if value_range.low == value_range.high else loosened(value_range)


def loosened(value_range: ValueRange) -> ValueRange:
    return ValueRange(value_range.low, value_range.high, False)


def with_value_range(
    context: Findings, result: TensorFact, operator: str, *inputs: TensorFact
) -> TensorFact:
    """Gives the result of an elementwise operator its value range."""
    from_data = any(tensor.from_data for tensor in inputs)
    if from_data and not any(t.value_range or (t.computed and t.shape) for t in inputs):
        result.value_range = MASK if operator in bounds.LOGIC else None
        return result
    result.from_data = from_data
    result.producer = Producer(operator, inputs)
    if not are_known(result.values):
        result.value_range = _elementwise_range(
            context, result.producer, [value_range_of(context, tensor) for tensor in inputs]
        )
        if operator in ("Add", "Mul") and not from_data and (width := _width(result)):
            pairs = zip(*(_by_column(context, tensor, width) for tensor in inputs), strict=False)
            result.columns = [loosened(bounds.apply(context, operator, *pair)) for pair in pairs]
    return result


def _width(tensor: TensorFact) -> int:
    """How many coordinates it could hold on its last axis, or 0."""
    width = tensor.shape[-1] if tensor.shape and len(tensor.shape) > 1 else 0
    return width if isinstance(width, int) and 1 < width <= MAX_RANK else 0


def column_ranges(values: Sequence[Value], width: int) -> list[ValueRange]:
    """For each place on a last axis of this extent. Empty unless all values are plain integers."""
    numbers = [value for value in values if type(value) is int]
    if not numbers or len(numbers) < len(values) or not 1 < width <= MAX_RANK:
        return []
    return [ValueRange(min(numbers[i::width]), max(numbers[i::width]), False) for i in range(width)]


def _by_column(context: Findings, tensor: TensorFact, width: int) -> list[ValueRange]:
    """Empty unless each column has integer bounds."""
    columns: Sequence[ValueRange | None]
    if (tensor.shape or (1,))[-1] == 1:
        columns = [value_range_of(context, tensor)] * width
    else:
        columns = tensor.columns or column_ranges(tensor.values or (), width)
    known = [c for c in columns if c and all(isinstance(end, int | TDim) for end in c[:2])]
    return known if len(known) == width else []


def _elementwise_range(
    context: Findings, producer: Producer, value_ranges: Sequence[ValueRange | None]
) -> ValueRange | None:
    name, inputs = producer
    present = [value_range for value_range in value_ranges if value_range]
    if name in bounds.LOGIC:
        return _constant_comparison(context, producer, present) or MASK
    if len(present) < len(value_ranges):
        # Positions are often computed by multiplying with a mask, so the data is assumed to be 0
        # or 1. The result is not tight, so a wrong assumption can never refuse a size.
        masked = name == "Mul" and present and any(tensor.from_data for tensor in inputs)
        if masked and not bounds.is_real(present[0]):
            return bounds.apply(context, name, present[0], MASK)
        return None
    if len(present) == 1:
        return bounds.transform(context, name, present[0])
    first, second = present
    value_range = bounds.apply(context, name, first, second)
    # Both extremes meet if every element of one side is paired with every element of the other.
    axes = zip(*(reversed(tensor.shape or ()) for tensor in inputs), strict=False)
    meet = first.low == first.high or second.low == second.high or all(1 in pair for pair in axes)
    return value_range if meet else loosened(value_range)


def _constant_comparison(
    context: Findings, producer: Producer, value_ranges: Sequence[ValueRange]
) -> ValueRange | None:
    """The range of a comparison's result, if that is the same for every element."""
    if (
        producer.operator not in _ORDERINGS
        or len(value_ranges) < 2
        or any(t.from_data for t in producer.inputs)
    ):
        return None
    direction, strict = _ORDERINGS[producer.operator]
    lesser, greater = value_ranges[::direction]
    if bounds.at_most(context, lesser.high, greater.low, strictly=strict):
        return ValueRange(1, 1, True)
    if bounds.at_most(context, greater.high, lesser.low, strictly=not strict):
        return ValueRange(0, 0, True)
    return None


def where_range(
    node: Node, test: TensorFact, then: TensorFact, otherwise: TensorFact
) -> ValueRange | None:
    """The range of Where's result. Each side counts only where the condition picks it."""
    if is_data(then) and is_data(otherwise):
        return None
    context = node.context
    outcome = value_range_of(context, test)
    if outcome and outcome.is_tight and outcome.low in (0, 1) and outcome.low == outcome.high:
        return value_range_of(context, then if outcome.low else otherwise)
    sides = []
    for tensor, holds in ((then, True), (otherwise, False)):
        narrowed = _narrowed(context, test, holds)
        value_range = _recomputed(context, tensor, narrowed, _MAX_STEPS if narrowed else 0)
        sides.append(TensorFact(tensor.shape, value_range=value_range))
    value_range = merged_range(context, sides, takes_all=False)
    return value_range and loosened(value_range)


def _narrowed(
    context: Findings, test: TensorFact, holds: bool
) -> dict[TensorFact, ValueRange | None]:
    """The value ranges of the tensors that a test compares, where it comes out one way."""
    while test.producer and test.producer.operator in ("Not", "ToBoolean"):
        holds ^= test.producer.operator == "Not"
        (test,) = test.producer.inputs
    if test.producer is None or test.producer.operator not in _ORDERINGS:
        return {}
    direction, strict = _ORDERINGS[test.producer.operator]
    lesser, greater = test.producer.inputs[:: direction if holds else -direction]
    below, above = value_range_of(context, lesser), value_range_of(context, greater)
    if below is None or above is None:
        return {}
    integers = any(isinstance(v, int | TDim) for t in (lesser, greater) for v in t.values or ())
    gap = int(strict == holds and integers)

    def moved(bound: Bound, by: int) -> Bound:
        return plain(bound + by) if isinstance(bound, int | TDim) else bound

    ceiling = ValueRange(-inf, moved(above.high, -gap), False)
    floor = ValueRange(moved(below.low, gap), inf, False)
    return {
        lesser: ValueRange(below.low, bounds.apply(context, "Min", below, ceiling).high, False),
        greater: ValueRange(bounds.apply(context, "Max", above, floor).low, above.high, False),
    }


def _recomputed(
    context: Findings,
    tensor: TensorFact,
    value_ranges: dict[TensorFact, ValueRange | None],
    steps: int,
) -> ValueRange | None:
    """A tensor's value range, given narrower ones for the tensors that it comes from."""
    if tensor in value_ranges:
        return value_ranges[tensor]
    value_range = value_range_of(context, tensor)
    if (producer := tensor.producer) and steps:
        narrower = [_recomputed(context, each, value_ranges, steps - 1) for each in producer.inputs]
        if narrower != [value_range_of(context, each) for each in producer.inputs]:
            value_range = _elementwise_range(context, producer, narrower)
    value_ranges[tensor] = value_range
    return value_range


def subset_of(
    node: Node, source: TensorFact, shape: Shape, values: list[Value] | None
) -> TensorFact:
    """A tensor that holds some of the source's elements."""
    value_range = None if are_known(values) else value_range_of(node.context, source)
    return TensorFact(shape, values, value_range and subset_range(value_range))


def require_indices(
    node: Node, indices: TensorFact, extent: Extent, *, from_end: bool = True
) -> None:
    """Indices that come from sizes must lie inside an axis. Those from data are not checked."""
    context = node.context
    value_range = value_range_of(context, indices)
    if value_range is None and context.prove_at_most(1, extent):
        return
    with context.only_where(volume(indices.shape or ())):
        if value_range is None or not value_range.is_tight:
            node.at_most(1, extent)
        if value_range is None or context.guard == 0:
            return
        low, high, is_tight = value_range
        node.does = lambda: (
            f"{'reads' if is_tight else 'may read'} index {high}"
            f"{'' if bounds.at_most(context, 0, low) or low == high else f' and index {low}'}"
            f" on an axis of extent {extent}"
        )
        if not isinstance(low, int | TDim) or not isinstance(high, int | TDim):
            node.mark_unsupported("the bounds of its indices could not be worked out")
            return
        impose = context.require_at_most if is_tight else context.doubt_at_most
        impose(node, plain(high + 1), extent)
        impose(node, plain(-low), extent if from_end else 0)


def require_room(node: Node, counts: TensorFact, room: Extent, does: str) -> None:
    """Like `require_indices`, for lengths or offsets, which must lie in 0 to `room`."""
    context = node.context
    if (value_range := value_range_of(context, counts)) is None:
        return
    low, high, is_tight = value_range
    if not isinstance(low, int | TDim) or not isinstance(high, int | TDim):
        node.mark_unsupported("the bounds of its lengths or offsets could not be worked out")
        return
    node.does = does
    impose = context.require_at_most if is_tight else context.doubt_at_most
    with context.only_where(volume(counts.shape or ())):
        impose(node, high, room)
        impose(node, 0, low)
