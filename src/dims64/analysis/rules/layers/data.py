"""Layers that move, cut or make data."""

from itertools import product

from dims64.analysis import bounds
from dims64.analysis.element_types import is_float
from dims64.analysis.folding import filled, is_small, picked, reshaped
from dims64.analysis.node import Node, Output, axis_indices, rule
from dims64.analysis.rules.generators import given_shape
from dims64.analysis.rules.indexing import non_zero, top_k
from dims64.analysis.rules.resampling import scaled
from dims64.analysis.tensor import (
    RankError,
    Shape,
    TensorFact,
    Value,
    ValueRange,
    numbers,
    shape_text,
)
from dims64.analysis.value_ranges import merged_range, subset_of, value_range_of
from dims64.analysis.values import combine
from dims64.signature.limits import MAX_TOP_K
from dims64.symbolic.arithmetic import Extent, plain, volume

rule("INonZeroLayer")(non_zero)  # whose indices may be int32


@rule("ISqueezeLayer")
def squeeze(node: Node) -> TensorFact:
    shape = node.shape()
    axes = axis_indices(node.constants(1, "axes"), len(shape))
    node.does = lambda: f"removes the axes {axes} of {shape_text(shape)}, which must be 1"
    for axis in axes:
        node.same(shape[axis], 1)
    kept = tuple(extent for axis, extent in enumerate(shape) if axis not in axes)
    if not node.has(1):
        node.does = "is given no axes, so the dynamic axes of {0} must not be 1"
        for extent in kept:
            with node.context.only_where(extent):
                node.at_most(2, extent)
    return reshaped(node.input(0), kept)


@rule("ISliceLayer")
def slice_(node: Node) -> TensorFact:
    source, shape, mode = node.input(0), node.shape(), node.text("mode")
    named = node.has(5) or node.integers("axes")
    axes = axis_indices(node.constants(5, "axes") if named else range(len(shape)), len(shape))
    starts, strides = node.extents(1, "start"), node.extents(3, "stride")
    sizes = given_shape(node, 2) if node.has(2) else node.integers("shape")
    if not len(axes) == len(starts) == len(sizes) == len(strides):
        raise RankError(f"its start, shape and stride must each have {len(axes)} entries")
    cuts: list[tuple[Extent, Extent, Extent]] = [(0, extent, 1) for extent in shape]
    for axis, cut in zip(axes, zip(starts, sizes, strides, strict=True), strict=True):
        cuts[axis] = cut
        if mode != "FILL" and cut != (0, shape[axis], 1):
            _require_inside(node, axis, *cut)
    result = tuple(size for _, size, _ in cuts)
    positions = _positions(shape, cuts) if is_small(result) else None
    values = None if positions is None else picked(source, positions)
    if mode == "FILL" and values is None and value_range_of(node.context, source):
        fill = node.input(4) if node.has(4) else TensorFact((), [0.0 if is_float(source) else 0])
        both = merged_range(node.context, [source, fill], takes_all=False)
        return TensorFact(result, value_range=both)
    return subset_of(node, source, result, values)


def _require_inside(node: Node, axis: int, start: Extent, size: Extent, stride: Extent) -> None:
    shape = node.shape()
    node.does = lambda: (
        f"takes {size} from axis {axis} of {shape_text(shape)}, "
        f"starting at {start} in steps of {stride}"
    )
    context, extent = node.context, shape[axis]
    if node.text("mode") != "STRICT_BOUNDS":
        with context.only_where(size):
            node.at_most(1, extent)
    elif start == 0 and _broadcasts(node, extent, stride):
        node.does = lambda: f"expands axis {axis} of {shape_text(shape)} to {size}"
        with context.only_where(plain(extent - 1)):
            node.at_most(size, extent)
    else:
        last = plain(start + (size - 1) * stride)
        rises, falls = context.prove_at_most(0, stride), context.prove_at_most(stride, 0)
        with context.only_where(size):
            for least in [start] if rises else [last] if falls else [start, last]:
                node.at_most(0, least)
            for greatest in [last] if rises else [start] if falls else [start, last]:
                node.at_most(plain(greatest + 1), extent)


def _broadcasts(node: Node, extent: Extent, stride: Extent) -> bool:
    """Whether the stride is 0 where the extent is 1, and else 1, which is how a slice expands."""
    context = node.context
    return not isinstance(stride, int) and context.prove_equal(stride, context.less(1, extent))


def _positions(shape: Shape, cuts: list[tuple[Extent, Extent, Extent]]) -> list[list[int]] | None:
    """The places that are read on each axis, if all are numbers and lie inside."""
    positions = []
    for extent, cut in zip(shape, cuts, strict=True):
        if (fixed := numbers((extent, *cut))) is None:
            return None
        end, start, size, stride = fixed
        positions.append([start + step * stride for step in range(size)])
        if not all(0 <= position < end for position in positions[-1]):
            return None
    return positions


@rule("IPaddingLayer")
def padding(node: Node) -> Shape:
    shape = node.shape()
    befores, afters = node.integers("pre_padding_nd"), node.integers("post_padding_nd")
    node.does = lambda: f"pads {shape_text(shape)} by {befores} and {afters}"
    if (outer := len(shape) - len(befores)) < 0:
        raise RankError(f"it pads {len(befores)} axes of {shape_text(shape)}")
    padded = [plain(sum(parts)) for parts in zip(shape[outer:], befores, afters, strict=True)]
    for extent in padded:
        node.at_most(0, extent)
    return (*shape[:outer], *padded)


@rule("IResizeLayer")
def resize(node: Node) -> Shape:
    shape = node.shape()
    if node.has(1):
        result = given_shape(node, 1)
    elif node.attribute("shape") and not node.attribute("scales"):
        result = tuple(node.integers("shape"))
    else:
        scales = node.floats("scales") if node.attribute("scales") else [1.0] * len(shape)
        if len(scales) != len(shape):
            raise RankError(f"it has {len(scales)} scales for {shape_text(shape)}")
        result = tuple(scaled(node, *pair) for pair in zip(shape, scales, strict=True))
    if len(result) != len(shape):
        raise RankError(f"{shape_text(shape)} and {shape_text(result)} differ in rank")
    node.does = lambda: f"resizes {shape_text(shape)} to {shape_text(result)}"
    for extent, size in zip(shape, result, strict=True):
        if extent != size:
            with node.context.only_where(size):
                node.at_most(1, extent)
    return result


@rule("IFillLayer")
def fill(node: Node) -> TensorFact:
    shape = given_shape(node, 0) if node.has(0) else tuple(node.integers("shape"))
    if node.text("operation") != "LINSPACE":
        return TensorFact(shape, from_data=True)
    (start,), steps = _fill_operand(node, 1, "alpha"), _fill_operand(node, 2, "beta")
    if len(steps) != len(shape):
        return TensorFact(shape)
    context = node.context
    if (fixed := numbers(shape)) is not None and is_small(shape):

        def element(place: tuple[int, ...]) -> Value | None:
            value: Value | None = start
            for step, index in zip(steps, place, strict=True):
                value = combine(context, "Add", value, combine(context, "Mul", step, index))
            return value

        return filled(node, shape, map(element, product(*map(range, fixed))))
    first, *strides = (value_range_of(context, TensorFact((), [v])) for v in (start, *steps))
    for extent, stride in zip(shape, strides, strict=True):
        if first is None or stride is None:
            return TensorFact(shape)
        turns = ValueRange(0, plain(extent - 1), True)
        if bounds.is_real(stride):
            turns = bounds.transform(context, "ToFloat", turns)
        first = bounds.apply(context, "Add", bounds.apply(context, "Mul", turns, stride), first)
    return TensorFact(shape, value_range=first)


def _fill_operand(node: Node, index: int, name: str) -> list[Value]:
    if node.has(index):
        return list(node.values(index))
    return [*(node.integers(name) if node.integer("is_integer") else node.floats(name))]


@rule("ITopKLayer")
def top_k_layer(node: Node) -> Output | list[Output]:
    results = top_k(node)
    (k,) = node.extents(1) if node.has(1) else [node.integer("k")]
    node.does = lambda: f"takes the top {k}, and TensorRT takes at most {MAX_TOP_K}"
    node.at_most(k, MAX_TOP_K)
    return results


@rule("INMSLayer", "pairs the boxes {0} with the scores {1}")
def non_max_suppression(node: Node) -> list[Output]:
    batch, boxes, classes = node.shape(1, rank=3)
    per_class = (
        (classes,) if len(node.shape()) == 4 and node.shape()[2] != 1 else node.shape()[2:-1]
    )
    batch, boxes, *_ = node.same_shape(node.shape(), (batch, boxes, *per_class, 4))
    (limit,) = node.values(2)
    kept = node.context.minimum(boxes, max(limit, 0)) if isinstance(limit, int) else boxes
    found = node.context.data_dependent_extent(node, volume((batch, classes, kept)))
    return [TensorFact((found, 3), from_data=True), TensorFact((), [found], from_data=True)]
