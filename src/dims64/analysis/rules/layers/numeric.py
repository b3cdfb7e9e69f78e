"""Layers that compute on a tensor and keep its shape, with weights or scales that must fit."""

from dims64.analysis.node import Node, Output, axis_index, replaced, rule
from dims64.analysis.rules.elementwise import keep_shape
from dims64.analysis.tensor import RankError, Shape, shape_text
from dims64.symbolic.arithmetic import volume

# Scales must fit axes that are fixed, which TensorRT checks as the layer is added.
rule("IDequantizeLayer IQuantizeLayer")(keep_shape)
rule("IActivationLayer ILRNLayer ISoftMaxLayer IUnaryLayer")(keep_shape)


@rule("IParametricReLULayer", "scales {0} by {1}")
def parametric_relu(node: Node) -> Shape:
    return node.broadcast(node.shape(0), node.shape(1))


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


@rule("INormalizationLayer", "normalises {0} with the scale {1} and the bias {2}")
def normalization(node: Node) -> Shape:
    (shape, scale, bias), groups = node.shapes(), node.integer("num_groups")
    if groups != 1:
        node.divide(shape[1], groups)
        for parameter in (scale, bias):
            node.same(parameter[1], shape[1] if node.integer("is_v2", 0) else groups)
        return shape
    over_spatial_axes = len(shape) > 2 and node.integer("axes") == 2 ** len(shape) - 4
    if over_spatial_axes and volume(scale[2:]) == 1:  # an instance norm, unless it has one scale
        with node.context.only_where(node.context.less(1, scale[1])):
            for parameter in (scale, bias):
                node.same(parameter[1], shape[1])
    for parameter in (scale, bias):
        node.broadcast(shape, parameter)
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
