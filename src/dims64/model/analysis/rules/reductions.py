"""Operators that work along whole axes."""

from collections.abc import Sequence
from functools import partial, reduce
from itertools import accumulate

from dims64.model.analysis.folding import filled, span_of
from dims64.model.analysis.node import Node, Output, axis_index, replaced, rule
from dims64.model.analysis.tensor import Shape, Span, Tensor, Value, count, plain, volume
from dims64.model.analysis.values import combine

_STEPS = {"ReduceSum": "Add", "ReduceProd": "Mul", "ReduceMin": "Min", "ReduceMax": "Max"}


@rule(
    """ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd
    ReduceSum ReduceSumSquare"""
)
def reduction(node: Node) -> Tensor:
    shape, values = node.shape(), node.input(0).values
    keep = node.integer("keepdims", 1)
    if node.has(1) and not keep and node.shape(1) == (len(shape),) and shape:
        axes = set(range(len(shape)))  # as many axes as there are, in whatever order
    else:
        axes = {axis_index(axis, len(shape)) for axis in node.constants(1, "axes")}
    if not axes and not node.integer("noop_with_empty_axes", 0):
        axes = set(range(len(shape)))
    result = tuple([1 if i in axes else n for i, n in enumerate(shape) if keep or i not in axes])
    if values and count(result) == 1 and (step := _STEPS.get(node.operator)):
        first: Value | None = values[0]
        folded = reduce(lambda a, b: combine(node.known, step, a, b), values[1:], first)
        return filled(node, result, [folded])
    return Tensor(result)


@rule("ArgMax ArgMin", "looks for an extreme along an axis of {0}")
def arg_extreme(node: Node) -> Shape:
    shape = node.shape()
    axis = node.axis(len(shape), 0)
    node.at_most(1, shape[axis])
    return replaced(shape, axis, *[1] * bool(node.integer("keepdims", 1)))


@rule("Softmax LogSoftmax Hardmax")
def softmax(node: Node) -> Shape:
    shape = node.shape()
    axis = node.axis(len(shape), -1 if node.scope.opset >= 13 else min(1, len(shape) - 1))
    if node.operator == "Hardmax":
        node.at_most(1, shape[axis])
    return shape


@rule("CumProd LogCumSumExp")
def running(node: Node) -> Shape:
    return node.shape()


@rule("CumSum")
def running_sum(node: Node) -> Tensor:
    source, shape = node.input(0), node.shape()
    (along,) = node.values(1)
    if not isinstance(along, int):
        return Tensor(shape)
    extent = shape[axis_index(along, len(shape))]
    ordinary = not node.integer("exclusive", 0) and not node.integer("reverse", 0)
    span = span_of(node, source)
    if ordinary and span and source.values and extent == volume(shape) and not source.span:
        values: Sequence[Value | None] = source.values
        return filled(node, shape, accumulate(values, partial(combine, node.known, "Add")))
    # Positions are often counted along a mask, and taking data for one can only raise a doubt.
    span = span or (Span(0, 1, False) if source.from_data else None)
    if span is None or not ordinary or not node.known.prove_at_most(0, span.low):
        return Tensor(shape)
    reached = span.reached and span.low == span.high
    return Tensor(shape, span=Span(span.low, plain(span.high * extent), reached))


@rule("NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", "scores {0} against the labels {1}")
def loss(node: Node) -> list[Output]:
    scores = node.shape()
    labels = node.same_shape(replaced(scores, 1), node.shape(1))
    node.expect(2, scores[1:2])
    return [labels if node.text("reduction") == "none" else (), scores]
