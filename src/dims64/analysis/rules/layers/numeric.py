"""Layers that compute on a tensor and keep its shape, with weights or scales that must fit."""

from dims64.analysis.node import Node, Output, axis_index, replaced, rule
from dims64.analysis.rules.elementwise import keep_shape
from dims64.analysis.rules.matrices import einsum
from dims64.analysis.rules.resampling import grid_sample
from dims64.analysis.tensor import RankError, Shape, shape_text
from dims64.symbolic.arithmetic import ceil_div, volume

rule("IActivationLayer ILRNLayer ISoftMaxLayer IUnaryLayer")(keep_shape)
rule("IEinsumLayer")(einsum)
rule("IGridSampleLayer", "samples {0} on the grid {1}")(grid_sample)


@rule("IScaleLayer")
def scale(node: Node) -> Shape:
    """Its attributes are the lengths of its three sets of weights, each of which may be empty."""
    shape, mode = node.shape(), node.text("mode")
    length = max(node.integer(name, 0) for name in ("scale", "shift", "power"))
    if mode != "UNIFORM" and length:
        axis = axis_index(node.integer("channel_axis"), len(shape))
        node.does = lambda: f"scales {shape_text(shape)} from axis {axis} by {length} weights"
        node.same(shape[axis] if mode == "CHANNEL" else volume(shape[axis:]), length)
    return shape


@rule("INormalizationLayer", "normalises {0} with the scale {1}")
def normalization(node: Node) -> Shape:
    shape, groups = node.shape(), node.integer("num_groups")
    target = shape
    if groups != 1:
        node.divide(shape[1], groups)
        target = shape if node.integer("is_v2", 0) else replaced(shape, 1, groups)
    for parameter in node.shapes()[1:]:
        node.stretch(parameter, target)
    return shape


@rule("IQuantizeLayer IDequantizeLayer", "gives {0} the scales {1}")
def quantize(node: Node) -> Shape:
    shape, scales = node.shape(0), node.shape(1)
    if blocks := node.integers("block_shape"):
        pairs = zip(shape, blocks, strict=True)
        node.expect(1, tuple(1 if size == -1 else ceil_div(n, size) for n, size in pairs))
    elif len(scales) == 1 and scales != (1,):
        node.same(shape[node.axis(len(shape))], scales[0])
    elif len(scales) > 1 and volume(scales) != 1:  # the size of a block follows from the two
        for extent, count in zip(shape, scales, strict=True):
            node.divide(extent, count)
    return shape


@rule("IDynamicQuantizeLayer", "cuts {0} into blocks")
def dynamic_quantize(node: Node) -> list[Output]:
    shape = node.shape()
    blocks: Shape = tuple(node.integers("block_shape"))
    if not blocks:
        blocks = replaced((1,) * len(shape), node.axis(len(shape)), node.integer("block_size"))
    if len(blocks) != len(shape):
        raise RankError(f"it cuts {shape_text(shape)} into blocks of {shape_text(blocks)}")
    pairs = zip(shape, blocks, strict=True)
    return [shape, tuple(1 if size == -1 else node.divide(n, size) for n, size in pairs)]
