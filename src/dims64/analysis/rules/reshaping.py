"""Operators that rearrange or repeat all of a tensor's elements."""

from dims64.analysis.folding import is_small, picked, repeated, reshaped
from dims64.analysis.node import Node, axis_indices, rule
from dims64.analysis.rules.generators import given_shape
from dims64.analysis.tensor import (
    RankError,
    Shape,
    TensorFact,
    UnsupportedError,
    ValueRange,
    are_known,
    count,
    numbers,
    shape_text,
)
from dims64.analysis.value_ranges import merged_range, value_range_of
from dims64.symbolic.arithmetic import Extent, common_factor, factors_of, plain, total, volume
from dims64.symbolic.fact import MAX_AXES


@rule("Reshape")
def reshape(node: Node) -> TensorFact:
    target = tuple(node.extents(1, "shape"))
    return reshaped_to(node, node.input(0), target, not node.integer("allowzero", 0))


def reshaped_to(node: Node, source: TensorFact, target: Shape, zero_copies: bool) -> TensorFact:
    shape = source.shape or ()
    key = ("reshape", shape, target, zero_copies)
    if (result := node.context.memo.get(key)) is None:
        node.does = lambda: f"reshapes {shape_text(shape)} to {shape_text(target)}"
        result = _reshape(node, shape, target, zero_copies)
        node.context.memo[key] = result
    return reshaped(source, result)


def _reshape(node: Node, shape: Shape, target: Shape, zero_copies: bool) -> Shape:
    context = node.context
    if any(
        not isinstance(n, int) and context.is_of_inputs(n) and not context.prove_at_most(0, n)
        for n in target
    ):
        return _reshape_by_values(node, shape, target, zero_copies)
    if target.count(-1) > 1:
        raise UnsupportedError(f"its target {shape_text(target)} has more than one -1")
    copies = shape if zero_copies else ()
    result = [copies[i] if n == 0 and i < len(copies) else n for i, n in enumerate(target)]
    if zero_copies:
        node.not_empty(n for n in target[len(shape) :] if n == 0)  # there is no extent to copy
    stated = [extent for extent in result if extent != -1]
    has_wildcard = len(stated) < len(result)
    # A size that comes to 0 would be read as "copy the input's extent", which no model means.
    for axis, extent in enumerate(result if zero_copies else ()):
        copied = shape[axis] if axis < len(shape) else 1
        if not isinstance(extent, int) and extent != copied:
            with context.only_where(copied):
                context.assume_at_most(node, 1, extent)
    for extent in stated:
        node.at_most(int(has_wildcard), extent)
    before, after, shared = _cancelled(node, shape, stated)
    if has_wildcard:
        result[result.index(-1)] = node.divide(before, after)
    elif before != after:
        common = common_factor(before, after)
        with context.only_where(shared):
            node.same(plain(before // common), plain(after // common))
    return tuple(result)


def _cancelled(node: Node, shape: Shape, target: list[Extent]) -> tuple[Extent, Extent, Extent]:
    """Both volumes without the extents that they share, and the volume of those that may be 0."""
    before = [factor for extent in shape for factor in _factors(node, extent)]
    after, shared = [], []
    for extent in (factor for whole in target for factor in _factors(node, whole)):
        if extent in before:
            before.remove(extent)
            shared += [] if node.context.prove_at_most(1, extent) else [extent]
        else:
            after.append(extent)
    return volume(before), volume(after), volume(shared)


def _factors(node: Node, extent: Extent) -> list[Extent]:
    return factors_of(node.context.simplify(extent))


def _reshape_by_values(node: Node, shape: Shape, target: Shape, zero_copies: bool) -> Shape:
    """Any entry may be -1 or 0, as those of a shape-tensor input may."""
    context = node.context
    wild, stated = [], []
    for axis, value in enumerate(target):
        node.at_most(-1, value)
        wild.append(context.maximum(plain(-value), 0))
        extent = context.absolute(value)
        if zero_copies and axis < len(shape):
            extent = context.select(context.equal(value, 0), shape[axis], extent)
        elif zero_copies:
            node.at_most(1, extent)
        stated.append(extent)
    wildcards, before, after = total(wild), volume(shape), volume(stated)
    node.at_most(wildcards, 1)
    with context.only_where(plain(1 - wildcards)):
        node.same(before, after)
    with context.only_where(wildcards):
        node.divide(before, after)
    rest = plain(before // context.maximum(after, 1))
    result = tuple(context.select(test, rest, n) for test, n in zip(wild, stated, strict=True))
    for extent in result:
        context.learn_at_most(0, extent)
    return result


@rule("Flatten")
def flatten(node: Node) -> TensorFact:
    shape = node.shape()
    axis = node.integer("axis", 1)
    if abs(axis) > len(shape):
        raise RankError(f"it names axis {axis} of a tensor of rank {len(shape)}")
    return reshaped(node.input(0), (volume(shape[:axis]), volume(shape[axis:])))


@rule("Squeeze")
def squeeze(node: Node) -> TensorFact:
    shape = node.shape()
    axes = axis_indices(node.constants(1, "axes"), len(shape))
    if not axes:
        axes = [axis for axis, extent in enumerate(shape) if _is_one(node, extent)]
    node.does = lambda: f"removes the axes {axes} of {shape_text(shape)}, which must be 1"
    for axis in axes:
        node.same(shape[axis], 1)
    return reshaped(node.input(0), tuple(n for axis, n in enumerate(shape) if axis not in axes))


def _is_one(node: Node, extent: Extent) -> bool:
    test = node.context.equal(extent, 1)
    answer = bool(test) if isinstance(test, int) else node.fork(test)
    if answer is None:
        raise UnsupportedError("it names no axes, so its output's rank depends on the sizes")
    return answer


@rule("Unsqueeze")
def unsqueeze(node: Node) -> TensorFact:
    result = list(node.shape())
    axes = node.constants(1, "axes")
    for axis in sorted(axis_indices(axes, len(result) + len(axes))):
        result.insert(axis, 1)
    return reshaped(node.input(0), tuple(result))


@rule("Transpose")
def transpose(node: Node) -> TensorFact:
    return transposed(node.input(0), node.integers("perm", range(len(node.shape()))[::-1]))


def transposed(source: TensorFact, order: list[int]) -> TensorFact:
    shape = source.shape or ()
    if sorted(order) != list(range(len(shape))):
        raise RankError(f"{order} is no order for the axes of {shape_text(shape)}")
    result = tuple([shape[axis] for axis in order])
    fixed = numbers(result) if source.values else None
    values = picked(source, [range(n) for n in fixed], order) if fixed else None
    return TensorFact(result, values, source.value_range)


@rule("Expand")
def expand(node: Node) -> TensorFact:
    shape, target = node.shape(), given_shape(node, 1)
    node.does = lambda: f"expands {shape_text(shape)} to {shape_text(target)}"
    result = node.broadcast(shape, target)
    return (
        node.input(0) if result == shape and not node.input(1).from_data else _repeat(node, result)
    )


@rule("Tile")
def tile(node: Node) -> TensorFact:
    pairs = zip(node.shape(), given_shape(node, 1), strict=True)
    return _repeat(node, tuple(plain(extent * times) for extent, times in pairs))


def _repeat(node: Node, shape: Shape) -> TensorFact:
    source = node.input(0)
    values = repeated(source, shape)
    return TensorFact(
        shape, values, source.value_range if values else value_range_of(node.context, source)
    )


@rule("Concat")
def concat(node: Node) -> TensorFact:
    return joined(node, node.tensors(), node.integer("axis", 1))


def joined(node: Node, tensors: list[TensorFact], along: int) -> TensorFact:
    shapes = [tensor.shape or () for tensor in tensors]
    first = shapes[0]
    (axis,) = axis_indices([along], len(first))
    node.does = lambda: (
        f"joins {' and '.join(map(shape_text, dict.fromkeys(shapes)))} on axis {axis}"
    )
    rest = first[:axis] + first[axis + 1 :]
    for shape in shapes[1:]:
        if len(shape) != len(first):
            raise RankError(f"{shape_text(first)} and {shape_text(shape)} differ in rank")
        rest = node.same_shape(rest, shape[:axis] + shape[axis + 1 :])
    result = (*rest[:axis], total([shape[axis] for shape in shapes]), *rest[axis:])
    context = node.context
    parts = [p for t in tensors if (p := t.elements()) is not None] if is_small(result) else []
    listed = len(parts) == len(tensors) and sum(map(len, parts)) == count(result)
    joint = TensorFact(result)
    if not listed or not all(map(are_known, parts)):
        joint.value_range = merged_range(context, tensors, takes_all=True)
        if axis == len(first) - 1:
            joint.columns = _columns(node, tensors)
    if not listed:
        return joint
    rows = count(result[:axis]) if count(result) else 0
    chunks = (
        p[row * len(p) // rows : (row + 1) * len(p) // rows] for row in range(rows) for p in parts
    )
    joint.values = [value for chunk in chunks for value in chunk]
    return joint


def _columns(node: Node, tensors: list[TensorFact]) -> list[ValueRange | None]:
    """Of tensors that stand side by side, if they are narrow enough to be coordinates."""
    columns: list[ValueRange | None] = []
    for tensor in tensors:
        if not tensor.columns and (tensor.shape or ())[-1] != 1:
            return []
        columns += tensor.columns or [value_range_of(node.context, tensor)]
    return columns if len(columns) <= MAX_AXES else []


@rule("DepthToSpace", "spreads the channels of {0} over square blocks")
def depth_to_space(node: Node) -> Shape:
    batch, channels, height, width = node.shape(rank=4)
    block = node.integer("blocksize")
    return batch, node.divide(channels, block * block), height * block, width * block


@rule("SpaceToDepth", "cuts {0} into square blocks")
def space_to_depth(node: Node) -> Shape:
    batch, channels, height, width = node.shape(rank=4)
    block = node.integer("blocksize")
    return batch, channels * block * block, node.divide(height, block), node.divide(width, block)
