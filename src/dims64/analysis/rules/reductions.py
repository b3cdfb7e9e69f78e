"""Operators that work along whole axes."""

from collections.abc import Sequence
from functools import partial, reduce
from itertools import accumulate

from dims64.analysis import bounds
from dims64.analysis.folding import filled
from dims64.analysis.node import Node, Output, axis_index, replaced, rule
from dims64.analysis.tensor import MASK, UNBOUNDED, Shape, TensorFact, Value, ValueRange, count
from dims64.analysis.value_ranges import subset_of, value_range_of
from dims64.analysis.values import combine
from dims64.symbolic.arithmetic import plain, volume

_STEPS = {"ReduceSum": "Add", "ReduceProd": "Mul", "ReduceMin": "Min", "ReduceMax": "Max"}


@rule(
    """ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd
    ReduceSum ReduceSumSquare"""
)
def reduction(node: Node) -> TensorFact:
    shape, values = node.shape(), node.input(0).values
    keep = node.integer("keepdims", 1)
    if node.has(1) and node.shape(1) == (1,) and len(shape) == 1 and not node.input(1).values:
        axes = {0}  # there is no other
    else:
        axes = {axis_index(axis, len(shape)) for axis in node.constants(1, "axes")}
    if not axes and not node.integer("noop_with_empty_axes", 0):
        axes = set(range(len(shape)))
    result = tuple([1 if i in axes else n for i, n in enumerate(shape) if keep or i not in axes])
    if values and count(result) == 1 and (step := _STEPS.get(node.operator)):
        first: Value | None = values[0]
        folded = reduce(lambda a, b: combine(node.context, step, a, b), values[1:], first)
        if folded is not None:
            return TensorFact(result, [folded])
    if node.operator in ("ReduceMin", "ReduceMax"):
        return subset_of(node, node.input(0), result, None)
    return TensorFact(result)


@rule("ArgMax ArgMin", "looks for an extreme along an axis of {0}")
def arg_extreme(node: Node) -> TensorFact:
    shape = node.shape()
    axis = node.axis(len(shape), 0)
    node.at_most(1, shape[axis])
    places = ValueRange(0, plain(shape[axis] - 1), False) if node.input(0).computed else None
    return TensorFact(
        replaced(shape, axis, *[1] * bool(node.integer("keepdims", 1))), value_range=places
    )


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
def running_sum(node: Node) -> TensorFact:
    source, shape = node.input(0), node.shape()
    (along,) = node.values(1)
    if not isinstance(along, int):
        return TensorFact(shape)
    extent = shape[axis_index(along, len(shape))]
    exclusive = node.integer("exclusive", 0)
    ordinary = not exclusive and not node.integer("reverse", 0)
    value_range = value_range_of(node.context, source)
    if (
        ordinary
        and value_range
        and source.values
        and extent == volume(shape)
        and not source.value_range
    ):
        values: Sequence[Value | None] = source.values
        return filled(node, shape, accumulate(values, partial(combine, node.context, "Add")))
    # Positions are often a running sum of a mask. Assuming that of data never refuses a size.
    if source.from_data and (value_range is None or bounds.is_real(value_range)):
        value_range = MASK
    if value_range is None or not bounds.at_most(node.context, 0, value_range.low):
        return TensorFact(shape, value_range=value_range and UNBOUNDED)
    terms = ValueRange(0, plain(extent - 1), True) if exclusive else ValueRange(1, extent, True)
    if bounds.is_real(value_range):
        terms = bounds.transform(node.context, "ToFloat", terms)
    low, high, is_tight = bounds.apply(node.context, "Mul", value_range, terms)
    return TensorFact(
        shape, value_range=ValueRange(low, high, is_tight and value_range.low == value_range.high)
    )


@rule("NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", "scores {0} against the labels {1}")
def loss(node: Node) -> list[Output]:
    scores = node.shape()
    labels = node.same_shape(replaced(scores, 1), node.shape(1))
    node.expect(2, scores[1:2])
    return [labels if node.text("reduction") == "none" else (), scores]
