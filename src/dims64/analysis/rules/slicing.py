"""Operators that cut a tensor down along its axes, or pad it."""

from dims64.analysis.element_types import is_float
from dims64.analysis.folding import picked
from dims64.analysis.node import Node, Output, axis_indices, replaced, rule
from dims64.analysis.tensor import Shape, TensorFact, UnsupportedError, numbers, shape_text
from dims64.analysis.value_ranges import merged_range, subset_of, value_range_of
from dims64.symbolic.arithmetic import Extent, ceil_div, plain, total, volume

_TO_THE_END = (2**31 - 1, 2**63 - 1)  # what exporters write for a missing end
_BEYOND = 2**31 - 1


@rule("Slice")
def slice_(node: Node) -> TensorFact:
    shape = node.shape()
    starts, ends = node.extents(1, "starts"), node.extents(2, "ends")
    axes = axis_indices(node.constants(3, "axes") or range(len(starts)), len(shape))
    steps = node.constants(4) if node.has(4) else [1] * len(starts)
    result = list(shape)
    cuts = {}
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        first, result[axis] = _cut(node, shape[axis], start, end, step)
        cuts[axis] = first, step
    return _section(node, tuple(result), cuts)


def _cut(
    node: Node, extent: Extent, start: Extent, end: Extent, step: int
) -> tuple[Extent, Extent]:
    """The first position, and how many there are."""
    context = node.context
    if step == 0:
        raise UnsupportedError("it has a step of 0")
    if step > 0:
        first, last = (_position(node, index, extent, 0, extent) for index in (start, end))
        reach = plain(last - first)
        # The same without the start's clamping, which reads better: x[1:] has max(n - 1, 0).
        if isinstance(start, int) and 0 <= start < _BEYOND:
            reach = plain(last - start)
        elif isinstance(start, int) and -_BEYOND < start < 0:
            reach = context.minimum(plain(last - extent - start), last)
        return first, ceil_div(context.maximum(reach, 0), step)
    if end in _TO_THE_END:
        raise UnsupportedError(
            "runtimes differ on a backward slice that ends at the largest integer"
        )
    first = _position(node, start, extent, 0, plain(extent - 1))
    last = _position(node, end, extent, -1, plain(extent - 1))
    return first, ceil_div(context.maximum(plain(first - last), 0), -step)


def _position(node: Node, index: Extent, extent: Extent, low: int, high: Extent) -> Extent:
    context = node.context
    if isinstance(index, int) and not isinstance(extent, int) and abs(index) >= _BEYOND:
        return high if index > 0 else context.minimum(low, high)
    if context.prove_at_most(0, index):
        return context.minimum(index, high)
    from_end = context.minimum(context.maximum(plain(index + extent), low), high)
    return context.select(context.less(index, 0), from_end, context.minimum(index, high))


def _section(node: Node, shape: Shape, cuts: dict[int, tuple[Extent, int]]) -> TensorFact:
    """`cuts` gives an axis's first position and its step."""
    source = node.input(0)
    fixed = numbers(shape) if source.elements() else None
    positions = []
    for axis, length in enumerate(fixed or ()):
        first, step = cuts.get(axis, (0, 1))
        if isinstance(first, int):
            positions.append(range(first, first + length * step, step))
    values = picked(source, positions) if fixed and len(positions) == len(shape) else None
    if values is None and shape == source.shape:
        return TensorFact(shape, value_range=value_range_of(node.context, source))
    return subset_of(node, source, shape, values)


@rule("Split")
def split(node: Node) -> list[Output]:
    shape, parts = node.shape(), len(node.proto.output)
    axis = node.axis(len(shape), 0)
    sizes = node.extents(1, "split")
    pieces = f"parts of {shape_text(sizes)}" if sizes else f"{parts} parts"
    node.does = lambda: f"splits axis {axis} of {shape_text(shape)} into {pieces}"
    if not sizes and node.attribute("num_outputs"):
        chunk = ceil_div(shape[axis], parts)
        sizes = [chunk] * (parts - 1) + [plain(shape[axis] - chunk * (parts - 1))]
    sizes = sizes or [node.divide(shape[axis], parts)] * parts
    node.same(total(sizes), shape[axis])
    for size in sizes:
        node.at_most(0, size)
    sound = total(sizes) == shape[axis] and all(node.context.prove_at_most(0, n) for n in sizes)
    outputs: list[Output] = []
    first: Extent = 0
    for size in sizes:
        part = replaced(shape, axis, size)
        outputs.append(_section(node, part, {axis: (first, 1)}) if sound else part)
        first = plain(first + size)
    return outputs


@rule("Pad")
def pad(node: Node) -> TensorFact:
    shape, context = node.shape(), node.context
    pads = node.extents(1, "pads" if node.scope.opset > 1 else "paddings")
    axes = axis_indices(node.constants(3), len(shape)) if node.has(3) else range(len(shape))
    mode = node.text("mode", "constant")
    node.does = lambda: f"pads {shape_text(shape)} by {shape_text(pads)} in {mode} mode"
    result = list(shape)
    for axis, before, after in zip(axes, pads[: len(axes)], pads[len(axes) :], strict=True):
        result[axis] = plain(shape[axis] + before + after)
        node.at_most(0, result[axis])
        if mode == "constant" or before == after == 0:
            continue
        # Negative padding crops first, and what is left must supply the border.
        kept = plain(shape[axis] + context.minimum(before, 0) + context.minimum(after, 0))
        widest = context.maximum(context.maximum(before, after), 0)
        with context.only_where(context.maximum(context.absolute(before), context.absolute(after))):
            node.at_most(plain(widest + 1) if mode == "reflect" else 1, kept)
    if mode == "wrap":
        node.at_most(1, volume(shape))
    source = node.input(0)
    if mode != "constant" or value_range_of(context, source) is None:
        return subset_of(node, source, tuple(result), None)
    zero = 0.0 if is_float(source) else 0
    fill = node.input(2) if node.has(2) else TensorFact((), [zero])
    return TensorFact(
        tuple(result), value_range=merged_range(context, [source, fill], takes_all=False)
    )


@rule("CenterCropPad")
def center_crop_pad(node: Node) -> Shape:
    result = list(node.shape())
    axes = axis_indices(node.integers("axes", range(len(result))), len(result))
    for axis, extent in zip(axes, node.extents(1), strict=True):
        node.at_most(0, extent)
        result[axis] = extent
    return tuple(result)
