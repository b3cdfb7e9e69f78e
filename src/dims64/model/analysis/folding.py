"""Moves the values of small tensors about, and bounds those of large ones."""

from collections.abc import Iterable, Sequence
from functools import reduce
from math import prod

from dims64.model.analysis.node import Node
from dims64.model.analysis.tensor import (
    MAX_FOLDED,
    Extent,
    Placeholder,
    Shape,
    Span,
    Tensor,
    Value,
    count,
    numbers,
    plain,
    volume,
)
from dims64.symbolic import TDim

_MAX_COMPARED = 4  # symbolic values whose least and greatest are worked out


def is_small(shape: Shape | None) -> bool:
    return 0 <= count(shape) <= MAX_FOLDED


def filled(node: Node, shape: Shape, values: Iterable[Value | None]) -> Tensor:
    """A tensor of these values, with placeholders for those that are not known."""
    return Tensor(shape, [_placeholder(node) if value is None else value for value in values])


def _placeholder(node: Node) -> Placeholder:
    return Placeholder(any(tensor.from_data for tensor in node.tensors()))


def reshaped(source: Tensor, shape: Shape) -> Tensor:
    """The same elements in the same order."""
    values = source.elements()
    if values is not None and len(values) != count(shape):
        return Tensor(shape)
    return Tensor(shape, values, source.span)


def picked(
    source: Tensor, positions: Sequence[Sequence[int]], order: Sequence[int] | None = None
) -> list[Value] | None:
    """The elements at each combination of positions; list i is for the source's axis order[i]."""
    shape, values = numbers(source.shape), source.elements()
    if shape is None or values is None:
        return None
    offsets = [0]
    for axis, chosen in zip(order or range(len(shape)), positions, strict=True):
        stride = prod(shape[axis + 1 :])
        offsets = [offset + position * stride for offset in offsets for position in chosen]
    return [values[offset] for offset in offsets]


def repeated(source: Tensor, shape: Shape) -> Sequence[Value] | None:
    """The elements after broadcasting, or tiling, to `shape`."""
    if source.shape == shape:
        return source.elements()
    own, target = numbers(source.shape), numbers(shape)
    if own is None or target is None or not is_small(shape) or source.elements() is None:
        return None
    if not prod(target) or not prod(own):
        return None if prod(target) else []
    own = (1,) * (len(target) - len(own)) + own
    positions = [[i % have for i in range(want)] for have, want in zip(own, target, strict=True)]
    return picked(Tensor(own, source.values), positions)


def span_of(node: Node, tensor: Tensor) -> Span | None:
    values = tensor.values
    if tensor.span or not values:
        return tensor.span
    integers = [value for value in values if isinstance(value, int | TDim)]
    if len(integers) < len(values):
        return None
    if fixed := numbers(tuple(integers)):
        return Span(min(fixed), max(fixed), True)
    if len(integers) > _MAX_COMPARED:
        ends = integers[0], integers[-1]  # as in a range that starts at a symbol
        known = node.known
        ordered = all(
            known.prove_at_most(ends[0], value) and known.prove_at_most(value, ends[1])
            for value in integers
        )
        return Span(*ends, True) if ordered else None
    return Span(reduce(node.known.minimum, integers), reduce(node.known.maximum, integers), True)


def part_of(node: Node, source: Tensor, shape: Shape, values: list[Value] | None) -> Tensor:
    """A tensor that holds some of the source's elements."""
    span = span_of(node, source) if values is None else None
    return Tensor(shape, values, span and span._replace(reached=span.low == span.high))


def require_indices(node: Node, indices: Tensor, extent: Extent) -> None:
    """Indices that come from sizes must lie inside an axis. Those from data are taken on trust."""
    known = node.known
    span = span_of(node, indices)
    if span is None and known.prove_at_most(1, extent):
        return
    with known.only_where(volume(indices.shape or ())):
        if span is None or not span.reached:
            node.at_most(1, extent)
        if span is not None:
            low, high, reached = span
            node.does = lambda: (
                f"{'reads' if reached else 'may read'} index {high if low != high else low}"
                f"{'' if known.prove_at_most(0, low) or low == high else f' and index {low}'}"
                f" on an axis of extent {extent}"
            )
            impose = known.require_at_most if reached else known.doubt_at_most
            impose(node, plain(high + 1), extent)
            impose(node, plain(-low), extent)
