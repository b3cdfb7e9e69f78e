"""Operators that normalise, with a scale and a bias that must fit."""

from dims64.analysis.node import Node, Output, rule
from dims64.analysis.tensor import RankError, Shape, shape_text
from dims64.symbolic.arithmetic import volume

_DOES = "normalises {0} with the scale {1}"


@rule("BatchNormalization InstanceNormalization", _DOES)
def per_channel(node: Node) -> list[Output]:
    shape = node.shape()
    if node.operator == "InstanceNormalization" and len(shape) < 3:
        raise RankError(f"input 0 is {shape_text(shape)}, but must have rank 3 or more")
    parameters = (shape[1:2] or (1,)) if node.integer("spatial", 1) else shape[1:]
    for index in range(1, len(node.inputs)):
        node.expect(index, parameters)
    return [shape, *[parameters] * 4]


@rule("GroupNormalization", _DOES)
def group(node: Node) -> Shape:
    shape, groups = node.shape(), node.integer("num_groups")
    node.not_empty(shape[:2])
    node.divide(shape[1], groups)
    for index in (1, 2):
        node.expect(index, (shape[1] if node.scope.opset >= 21 else groups,))
    return shape


@rule("LayerNormalization RMSNormalization SimplifiedLayerNormalization", _DOES)
def layer(node: Node) -> list[Output]:
    shape, *parameters = node.shapes()
    axis = node.axis(len(shape), -1)
    node.at_most(1, volume(shape[axis:]))
    for parameter in parameters:
        node.stretch(parameter, shape)
    statistics = (*shape[:axis], *[1] * (len(shape) - axis))
    return [shape, statistics, statistics]
