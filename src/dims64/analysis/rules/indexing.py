"""Operators that read or write by index, and those whose output's size depends on data."""

from functools import reduce

from dims64.analysis import bounds
from dims64.analysis.folding import is_small, picked
from dims64.analysis.node import Node, Output, replaced, rule
from dims64.analysis.tensor import (
    Shape,
    TensorFact,
    UnsupportedError,
    ValueRange,
    are_known,
    numbers,
)
from dims64.analysis.value_ranges import (
    require_indices,
    require_room,
    subset_of,
    subset_range,
    value_range_of,
)
from dims64.symbolic.arithmetic import Extent, plain, volume


@rule("Gather", "reads from {0} at the indices {1}")
def gather(node: Node) -> TensorFact:
    source, indices, shape = node.input(0), node.input(1), node.shape()
    axis = node.axis(len(shape), 0)
    result = replaced(shape, axis, *node.shape(1))
    fixed = numbers(shape) if source.elements() else None
    chosen = [i for i in indices.values or () if isinstance(i, int)]
    extent = fixed[axis] if fixed else 0
    inside = [i % extent for i in chosen if -extent <= i < extent]
    if fixed and indices.values and len(inside) == len(indices.values) and is_small(result):
        positions = [inside if i == axis else range(n) for i, n in enumerate(fixed)]
        return subset_of(node, source, result, picked(source, positions))
    require_indices(node, indices, shape[axis])
    if source.columns and axis == len(shape) - 1 and len(chosen) == len(indices.values or ()) == 1:
        return TensorFact(result, value_range=source.columns[chosen[0] % len(source.columns)])
    return subset_of(node, source, result, None)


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
def gather_elements(node: Node) -> TensorFact:
    return subset_of(node, node.input(0), _by_elements(node), None)


@rule("Scatter ScatterElements", "writes {2} into {0} at the indices {1}")
def scatter_elements(node: Node) -> Shape:
    node.expect(2, node.shape(1))
    _by_elements(node)
    return node.shape()


def _by_tuples(node: Node, batch_axes: int) -> Shape:
    """Checks indices whose last axis holds coordinates, and gives the shape that they select."""
    shape, (*outer, depth) = node.shape(0), node.shape(1)
    if not isinstance(depth, int) or batch_axes + depth > len(shape):
        raise UnsupportedError(f"each index has {depth} coordinates")
    batch = node.same_shape(shape[:batch_axes], tuple(outer[:batch_axes]))
    indices, selected = node.input(1), (*batch, *outer[batch_axes:], *shape[batch_axes + depth :])
    for place, extent in enumerate(shape[batch_axes : batch_axes + depth]):
        values = None if indices.values is None else indices.values[place::depth]
        column = TensorFact(tuple(outer), values)
        if not are_known(values):
            column.value_range = _column(node, indices, place, depth)
        # GatherND does not look at its indices when each selects an empty slice.
        is_read = volume(shape[batch_axes + depth :]) if node.operator == "GatherND" else 1
        with node.context.only_where(is_read):
            require_indices(node, column, extent)
    return selected


def _column(node: Node, indices: TensorFact, place: int, depth: int) -> ValueRange | None:
    if indices.columns:
        return indices.columns[place]
    value_range = value_range_of(node.context, indices)
    if value_range is None or depth == 1:
        return value_range
    return None if indices.from_data else subset_range(value_range)


@rule("GatherND", "reads from {0} at the indices {1}")
def gather_nd(node: Node) -> TensorFact:
    return subset_of(node, node.input(0), _by_tuples(node, node.integer("batch_dims", 0)), None)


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
    steps = node.shape()[node.integer("time_axis", 0)]
    require_room(node, node.input(1), steps, "is given lengths that must fit the time axis of {0}")
    return node.shape()


@rule("TopK TRT_TopK_Min")
def top_k(node: Node) -> list[Output]:
    shape = node.shape()
    axis = node.axis(len(shape), -1)
    (k,) = node.extents(1) if node.has(1) else [node.integer("k")]
    node.does = lambda: f"takes the top {k} of {shape[axis]}"
    node.at_most(0, k)
    node.at_most(k, shape[axis])
    source, result = node.input(0), replaced(shape, axis, k)
    places = ValueRange(0, plain(shape[axis] - 1), False) if source.computed else None
    return [subset_of(node, source, result, None), TensorFact(result, value_range=places)]


@rule("NonZero")
def non_zero(node: Node) -> TensorFact:
    source, shape = node.input(0), node.shape()
    values, value_range = source.values, source.value_range
    if len(shape) == 1 and values is not None and all(isinstance(v, int | float) for v in values):
        found = [index for index, value in enumerate(values) if value]
        return TensorFact((1, len(found)), found)
    if (
        len(shape) == 1
        and value_range
        and value_range.is_tight
        and bounds.at_most(node.context, 0, value_range.low, strictly=True)
    ):
        # arange, before there was Range
        return TensorFact((1, shape[0]), value_range=ValueRange(0, plain(shape[0] - 1), True))
    if (length := node.context.non_zeros.get(source)) is None:
        length = node.context.non_zeros[source] = node.context.data_dependent_extent(
            node, volume(shape)
        )
    longest = reduce(node.context.maximum, shape or (1,))
    places = None if source.from_data else ValueRange(0, plain(longest - 1), False)
    return TensorFact((max(len(shape), 1), length), value_range=places, from_data=True)


@rule("Compress")
def compress(node: Node) -> TensorFact:
    shape, (length,) = node.shape(), node.shape(1, rank=1)
    shape = shape if node.attribute("axis") else (volume(shape),)
    axis = node.axis(len(shape), 0)
    flags = node.input(1).values
    if flags is not None and isinstance(extent := shape[axis], int) and set(flags) <= {0, 1}:
        kept: Extent = list(flags[:extent]).count(1)
    else:
        kept = node.context.data_dependent_extent(node, node.context.minimum(shape[axis], length))
    return subset_of(node, node.input(0), replaced(shape, axis, kept), None)


@rule("Unique")
def unique(node: Node) -> list[Output]:
    shape = node.shape() if node.attribute("axis") else (volume(node.shape()),)
    axis = node.axis(len(shape), 0)
    values = node.input(0).values
    if len(shape) == 1 and values is not None and all(isinstance(v, int) for v in values):
        found: Extent = len(set(values))
    else:
        found = node.context.data_dependent_extent(node, shape[axis])
    return [replaced(shape, axis, found), (found,), (shape[axis],), (found,)]


@rule("NonMaxSuppression", "pairs the boxes {0} with the scores {1}")
def non_max_suppression(node: Node) -> TensorFact:
    batch, classes, boxes = node.shape(1, rank=3)
    batch, boxes, _ = node.same_shape(node.shape(0), (batch, boxes, 4))
    (limit,) = node.values(2) if node.has(2) else [0]
    kept = node.context.minimum(boxes, max(limit, 0)) if isinstance(limit, int) else boxes
    found = node.context.data_dependent_extent(node, volume((batch, classes, kept)))
    return TensorFact((found, 3), from_data=True)
