"""Sequences, as far as their lengths are fixed, and optionals that are known to be there."""

from dims64.analysis.folding import reshaped
from dims64.analysis.node import Node, axis_index, replaced, rule
from dims64.analysis.rules.reshaping import joined
from dims64.analysis.tensor import MAX_FOLDED, TensorFact, UnsupportedError
from dims64.analysis.value_ranges import subset_of
from dims64.symbolic.arithmetic import Extent, total


def _items(node: Node) -> list[TensorFact]:
    items = node.input(0).items
    if items is None:
        raise UnsupportedError("its input is not a sequence")
    return list(items)


def _sequence(items: list[TensorFact]) -> TensorFact:
    if len(items) > MAX_FOLDED:
        raise UnsupportedError(f"it makes a sequence of more than {MAX_FOLDED} tensors")
    return TensorFact(None, items=tuple(items))


@rule("Optional OptionalGetElement")
def optional(node: Node) -> TensorFact:
    return node.input(0).copy()


@rule("OptionalHasElement")
def has_element(node: Node) -> TensorFact:
    return TensorFact((), [int(node.has(0))])


@rule("SequenceEmpty SequenceConstruct")
def construct(node: Node) -> TensorFact:
    return _sequence(node.tensors())


@rule("SequenceAt")
def at(node: Node) -> TensorFact:
    return _items(node)[node.constants(1)[0]].copy()


@rule("SequenceLength")
def length(node: Node) -> TensorFact:
    return TensorFact((), [len(_items(node))])


@rule("SequenceInsert")
def insert(node: Node) -> TensorFact:
    items = _items(node)
    position = node.constants(2)[0] if node.has(2) else len(items)
    if abs(position) > len(items):
        raise UnsupportedError(f"it names position {position} of {len(items)}")
    items.insert(position, node.input(1))
    return _sequence(items)


@rule("SequenceErase")
def erase(node: Node) -> TensorFact:
    items = _items(node)
    del items[node.constants(1)[0] if node.has(1) else -1]
    return _sequence(items)


@rule("SplitToSequence", "splits {0} into parts of given sizes")
def split(node: Node) -> TensorFact:
    shape = node.shape()
    axis = node.axis(len(shape), 0)
    extent = shape[axis]
    sizes: list[Extent] = node.extents(1) if node.has(1) else [1]
    if node.has(1) and node.shape(1):
        node.same(total(sizes), extent)
        for size in sizes:
            node.at_most(0, size)
    elif isinstance(extent, int) and isinstance(chunk := sizes[0], int) and chunk > 0:
        sizes = [min(chunk, extent - start) for start in range(0, extent, chunk)[: MAX_FOLDED + 1]]
    else:
        raise UnsupportedError("the length of its sequence depends on the sizes")
    keep = node.has(1) or node.integer("keepdims", 1)
    parts = (replaced(shape, axis, *[size] * bool(keep)) for size in sizes)
    return _sequence([subset_of(node, node.input(0), part, None) for part in parts])


@rule("ConcatFromSequence")
def concatenate(node: Node) -> TensorFact:
    items, axis = _items(node), node.integer("axis")
    if node.integer("new_axis", 0):
        axis = axis_index(axis, len(items[0].shape or ()) + 1)
        shapes = [item.shape or () for item in items]
        items = [reshaped(i, (*s[:axis], 1, *s[axis:])) for i, s in zip(items, shapes, strict=True)]
    return joined(node, items, axis)
