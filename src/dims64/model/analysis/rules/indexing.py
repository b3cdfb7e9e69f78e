"""Operators that read or write by index, and those whose output's size depends on data."""

from dims64.model.analysis.folding import is_small, part_of, picked, require_indices
from dims64.model.analysis.node import Node, Output, replaced, rule
from dims64.model.analysis.tensor import (
    Extent,
    Shape,
    Span,
    Tensor,
    UnseenError,
    numbers,
    plain,
    volume,
)


@rule("Gather", "reads from {0} at the indices {1}")
def gather(node: Node) -> Tensor:
    source, indices, shape = node.input(0), node.input(1), node.shape()
    axis = node.axis(len(shape), 0)
    result = replaced(shape, axis, *node.shape(1))
    fixed = numbers(shape) if source.elements() else None
    chosen = [i for i in indices.values or () if isinstance(i, int)]
    extent = fixed[axis] if fixed else 0
    inside = [i % extent for i in chosen if -extent <= i < extent]
    if fixed and indices.values and len(inside) == len(indices.values) and is_small(result):
        positions = [inside if i == axis else range(n) for i, n in enumerate(fixed)]
        return Tensor(result, picked(source, positions))
    require_indices(node, indices, shape[axis])
    return part_of(node, source, result, None)


def _by_elements(node: Node) -> Shape:
    """Checks indices that name a place along one axis, and stand at their own on the others."""
    shape, indices = node.shape(0), node.shape(1, rank=len(node.shape(0)))
    axis = node.axis(len(shape), 0)
    for other, (needed, extent) in enumerate(zip(indices, shape, strict=True)):
        if other != axis:
            node.at_most(needed, extent)
    require_indices(node, node.input(1), shape[axis])
    return indices


@rule("GatherElements", "reads from {0} at the indices {1}")
def gather_elements(node: Node) -> Tensor:
    return part_of(node, node.input(0), _by_elements(node), None)


@rule("Scatter ScatterElements", "writes {2} into {0} at the indices {1}")
def scatter_elements(node: Node) -> Shape:
    node.expect(2, node.shape(1))
    _by_elements(node)
    return node.shape()


def _by_tuples(node: Node, batch_axes: int) -> Shape:
    """Checks indices whose last axis holds coordinates, and gives the shape that they select."""
    shape, (*outer, depth) = node.shape(0), node.shape(1)
    if not isinstance(depth, int) or batch_axes + depth > len(shape):
        raise UnseenError(f"each index has {depth} coordinates")
    batch = node.same_shape(shape[:batch_axes], tuple(outer[:batch_axes]))
    indices = node.input(1)
    for place, extent in enumerate(shape[batch_axes : batch_axes + depth]):
        values = None if indices.values is None else indices.values[place::depth]
        span = indices.columns[place] if indices.columns else indices.span if depth == 1 else None
        require_indices(node, Tensor(tuple(outer), values, span), extent)
    return (*batch, *outer[batch_axes:], *shape[batch_axes + depth :])


@rule("GatherND", "reads from {0} at the indices {1}")
def gather_nd(node: Node) -> Shape:
    return _by_tuples(node, node.integer("batch_dims", 0))


@rule("ScatterND", "writes {2} into {0} at the indices {1}")
def scatter_nd(node: Node) -> Shape:
    does = node.does
    selected = _by_tuples(node, 0)
    node.does = does
    node.expect(2, selected)
    return node.shape()


@rule("TensorScatter", "writes {1} into the cache {0}")
def tensor_scatter(node: Node) -> Shape:
    cache, update = node.shape(0), node.shape(1)
    axis = node.axis(len(cache), -2)
    node.same_shape(replaced(cache, axis), replaced(update, axis))
    node.at_most(update[axis], cache[axis])
    node.expect(2, cache[:1])
    return cache


@rule("ReverseSequence", "reverses {0} by the lengths {1}")
def reverse_sequence(node: Node) -> Shape:
    node.expect(1, (node.shape()[node.integer("batch_axis", 1)],))
    return node.shape()


@rule("TopK TRT_TopK_Min")
def top_k(node: Node) -> list[Output]:
    shape = node.shape()
    axis = node.axis(len(shape), -1)
    (k,) = node.extents(1) if node.has(1) else [node.integer("k")]
    node.does = lambda: f"takes the top {k} of {shape[axis]}"
    node.at_most(0, k)
    node.at_most(k, shape[axis])
    return [replaced(shape, axis, k)] * 2


@rule("NonZero")
def non_zero(node: Node) -> Tensor:
    source, shape = node.input(0), node.shape()
    values, span = source.values, source.span
    if len(shape) == 1 and values is not None and all(isinstance(v, int | float) for v in values):
        found = [index for index, value in enumerate(values) if value]
        return Tensor((1, len(found)), found)
    if len(shape) == 1 and span and node.known.prove_at_most(1, span.low):  # arange, before Range
        return Tensor((1, shape[0]), span=Span(0, plain(shape[0] - 1), True))
    if (length := node.known.non_zeros.get(source)) is None:
        length = node.known.non_zeros[source] = node.known.invent_extent(node, volume(shape))
    return Tensor((max(len(shape), 1), length), from_data=True)


@rule("Compress")
def compress(node: Node) -> Shape:
    shape, (length,) = node.shape(), node.shape(1, rank=1)
    shape = shape if node.attribute("axis") else (volume(shape),)
    axis = node.axis(len(shape), 0)
    flags = node.input(1).values
    if flags is not None and isinstance(extent := shape[axis], int) and set(flags) <= {0, 1}:
        return replaced(shape, axis, list(flags[:extent]).count(1))
    most = node.known.minimum(shape[axis], length)
    return replaced(shape, axis, node.known.invent_extent(node, most))


@rule("Unique")
def unique(node: Node) -> list[Output]:
    shape = node.shape() if node.attribute("axis") else (volume(node.shape()),)
    axis = node.axis(len(shape), 0)
    values = node.input(0).values
    if len(shape) == 1 and values is not None and all(isinstance(v, int) for v in values):
        found: Extent = len(set(values))
    else:
        found = node.known.invent_extent(node, shape[axis])
    return [replaced(shape, axis, found), (found,), (shape[axis],), (found,)]


@rule("NonMaxSuppression", "pairs the boxes {0} with the scores {1}")
def non_max_suppression(node: Node) -> Tensor:
    batch, classes, boxes = node.shape(1, rank=3)
    batch, boxes, _ = node.same_shape(node.shape(0), (batch, boxes, 4))
    (limit,) = node.values(2) if node.has(2) else [0]
    kept = node.known.minimum(boxes, max(limit, 0)) if isinstance(limit, int) else boxes
    found = node.known.invent_extent(node, volume((batch, classes, kept)))
    return Tensor((found, 3), from_data=True)
