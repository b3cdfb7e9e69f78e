"""Moves the values of small tensors about."""

from collections.abc import Iterable, Sequence
from math import prod

from dims64.analysis.node import Node
from dims64.analysis.tensor import (
    MAX_FOLDED,
    Placeholder,
    Shape,
    TensorFact,
    Value,
    count,
    numbers,
)


def is_small(shape: Shape | None) -> bool:
    return 0 <= count(shape) <= MAX_FOLDED


def filled(node: Node, shape: Shape, values: Iterable[Value | None]) -> TensorFact:
    """A tensor of these values, with placeholders for those that are not known."""
    return TensorFact(shape, [_placeholder(node) if value is None else value for value in values])


def _placeholder(node: Node) -> Placeholder:
    return Placeholder(any(tensor.from_data for tensor in node.tensors()))


def reshaped(source: TensorFact, shape: Shape) -> TensorFact:
    """The same elements in the same order."""
    values = source.elements()
    if values is not None and len(values) != count(shape):
        return TensorFact(shape)
    same_rows = source.columns and shape[-1:] == (source.shape or ())[-1:]
    return TensorFact(
        shape, values, source.value_range, columns=source.columns if same_rows else ()
    )


def picked(
    source: TensorFact, positions: Sequence[Sequence[int]], order: Sequence[int] | None = None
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


def repeated(source: TensorFact, shape: Shape) -> Sequence[Value] | None:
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
    return picked(TensorFact(own, source.values), positions)
