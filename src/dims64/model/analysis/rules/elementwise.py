"""Operators that work on each element alone, with or without broadcasting."""

from functools import reduce

from dims64.model.analysis.folding import filled, is_small, repeated, span_of
from dims64.model.analysis.node import Node, Output, rule
from dims64.model.analysis.tensor import Double, Ratio, Shape, Span, Tensor, Value, plain
from dims64.model.analysis.values import (
    COMPARISONS,
    FOLDED,
    combine,
    to_boolean,
    to_float,
    to_integer,
    transform,
)
from dims64.model.schema import TensorProto
from dims64.symbolic import TDim

_MASK = Span(0, 1, False)
_LOGIC = COMPARISONS | {"And", "Or", "Xor"}


@rule(
    """Acos Acosh Asin Asinh Atan Atanh Bernoulli BitCast BitwiseNot Celu Cos Cosh Elu Erf Exp Expm1
    Gelu HardSigmoid HardSwish IsInf IsNaN LeakyRelu Log Log1p Mish RandomNormalLike
    RandomUniformLike RegexFullMatch Selu Shrink Sigmoid Sin Sinh Softplus Softsign Swish Tan Tanh
    ThresholdedRelu Trilu EyeLike LRN MeanVarianceNormalization LpNormalization
    ImageScaler ParametricSoftplus ScaledTanh com.microsoft::Gelu com.microsoft::QuickGelu"""
)
def keep_shape(node: Node) -> Shape:
    return node.shape()


@rule("Identity")
def identity(node: Node) -> Tensor:
    return node.input(0).copy()


@rule("Dropout")
def dropout(node: Node) -> list[Output]:
    return [node.shape(), node.shape()]


@rule("Abs Ceil Floor Neg Not Reciprocal Relu Round Sign Sqrt")
def unary(node: Node) -> Tensor:
    source, shape = node.input(0), node.shape()
    if source.values is not None:
        return filled(node, shape, (transform(node.known, node.operator, v) for v in source.values))
    if node.operator == "Neg" and (span := source.span):
        return Tensor(shape, span=Span(plain(-span.high), plain(-span.low), span.reached))
    return Tensor(shape, span=_MASK if node.operator == "Not" else None)


@rule("Add", "adds {0} to {1}")
@rule("Sub", "subtracts {1} from {0}")
@rule("Mul", "multiplies {0} by {1}")
@rule("Div Mod TRT_FloorDiv", "divides {0} by {1}")
@rule("Equal Less Greater LessOrEqual GreaterOrEqual", "compares {0} with {1}")
@rule("And Or Xor Pow Min Max Sum Mean BitShift BitwiseAnd BitwiseOr BitwiseXor StringConcat")
def broadcasting(node: Node) -> Tensor:
    name = node.operator
    if name == "Sum":
        name = "Add"
    elif name == "Mod" and node.integer("fmod", 0):
        name = "FMod"
    if node.scope.opset < 7 and node.integer("broadcast", 0):
        shape, part = node.shape(0), node.shape(1)
        start = node.axis(len(shape), len(shape) - len(part)) if part else 0
        node.stretch(part, shape[start : start + len(part)])
        return Tensor(shape)
    result, *others = node.tensors()
    for other in others:
        result = _pair(node, name, result, other)
    return result if others else result.copy()


def _pair(node: Node, name: str, left: Tensor, right: Tensor) -> Tensor:
    if left.shape is None or right.shape is None:
        raise TypeError("an input is not a tensor")
    shape = node.broadcast(left.shape, right.shape)
    if name not in FOLDED:
        return Tensor(shape)
    if left.values is not None and right.values is not None:
        firsts, seconds = repeated(left, shape), repeated(right, shape)
        if firsts is not None and seconds is not None:
            if name in ("Div", "Mod", "FMod"):
                for divisor in seconds:
                    _require_not_zero(node, divisor)
            pairs = zip(firsts, seconds, strict=True)
            values = [combine(node.known, name, a, b) for a, b in pairs]
            if any(value is not None for value in values):
                return filled(node, shape, values)
    if name in _LOGIC:
        return Tensor(shape, span=_MASK)
    if left.span or right.span or (left.values and right.values):
        return Tensor(shape, span=_span(node, name, left, right))
    return Tensor(shape)


def _require_not_zero(node: Node, divisor: Value) -> None:
    if isinstance(divisor, int | TDim) and not node.known.prove_unequal(divisor, 0):
        node.does = lambda: f"divides an integer by {divisor}"
        node.at_most(1, node.known.absolute(divisor))


def _span(node: Node, name: str, left: Tensor, right: Tensor) -> Span | None:
    known = node.known
    # Positions are often counted by multiplying with a mask. Taking data for one can only raise
    # a doubt, since the result's bounds are not marked as reached.
    first, second = (
        span_of(node, side) or (_MASK if name == "Mul" and side.from_data else None)
        for side in (left, right)
    )
    if first is None or second is None:
        return None
    if name == "Sub":
        name, second = "Add", Span(plain(-second.high), plain(-second.low), second.reached)
    if name == "Mul" and not all(known.prove_at_most(0, s.low) for s in (first, second)):
        return None
    if name == "Div" and not (second.low == second.high and known.prove_at_most(1, second.low)):
        return None
    if name not in ("Add", "Mul", "Div", "Min", "Max"):
        return None
    low, high = (combine(known, name, a, b) for a, b in zip(first[:2], second[:2], strict=True))
    if not isinstance(low, int | TDim) or not isinstance(high, int | TDim):
        return None
    # Both extremes meet if every element of one side is paired with every element of the other.
    axes = zip(reversed(left.shape or ()), reversed(right.shape or ()), strict=False)
    meet = first.low == first.high or second.low == second.high or all(1 in pair for pair in axes)
    return Span(low, high, first.reached and second.reached and meet)


@rule("Clip")
def clip(node: Node) -> Tensor:
    result = node.input(0)
    if node.scope.opset < 11:
        return Tensor(node.shape())
    for index, name in ((1, "Max"), (2, "Min")):
        if node.has(index):
            limit = node.input(index)
            result = _pair(node, name, result, Tensor((), limit.values, from_data=limit.from_data))
    return result.copy()


@rule("Where", "chooses by {0} between {1} and {2}")
def where(node: Node) -> Tensor:
    shape = reduce(node.broadcast, node.shapes())
    if node.input(0).values is None or not is_small(shape):
        return Tensor(shape)
    tests, thens, otherwises = (repeated(node.input(index), shape) for index in range(3))
    if tests is None or thens is None or otherwises is None:
        return Tensor(shape)
    rows = zip(tests, thens, otherwises, strict=True)
    return filled(node, shape, (choose(node, *row) for row in rows))


def choose(node: Node, test: Value, then: Value, otherwise: Value) -> Value | None:
    if isinstance(test, int) or then is otherwise:
        return then if test else otherwise
    if isinstance(then, int | TDim) and isinstance(otherwise, int | TDim):
        if isinstance(test, TDim):
            return node.known.select(test, then, otherwise)
        return then if then == otherwise else None
    return None


@rule("PRelu", "scales {0} by {1}")
def prelu(node: Node) -> Shape:
    if node.scope.opset >= 7:
        node.stretch(node.shape(1), node.shape())
    return node.shape()


@rule("GeGLU SwiGLU")
def gated(node: Node) -> Shape:
    return node.same_shape(node.shape(0), node.shape(1))


@rule("Cast CastLike")
def cast(node: Node) -> Tensor:
    source, shape, known = node.input(0), node.shape(), node.known
    to = node.integer("to") if node.operator == "Cast" else _type_of(node.input(1))
    if to in (TensorProto.INT64, TensorProto.INT32):
        if (values := source.elements()) is None:
            return Tensor(shape, span=source.span)
        limit = 2**31 if to == TensorProto.INT32 else 2**63
        integers = (to_integer(known, value) for value in values)
        kept = (None if isinstance(n, int) and not -limit <= n < limit else n for n in integers)
        result = filled(node, shape, kept)
        result.span = source.span
        return result
    if to == TensorProto.BOOL:
        if source.values is None:
            return Tensor(shape, span=_MASK)
        return filled(node, shape, (to_boolean(known, value) for value in source.values))
    if to in (TensorProto.FLOAT, TensorProto.DOUBLE) and source.values is not None:
        double = to == TensorProto.DOUBLE
        return filled(node, shape, (to_float(value, double=double) for value in source.values))
    return Tensor(shape)


def _type_of(tensor: Tensor) -> int:
    """The element type, as far as the values show it: 0 and 1 could be booleans."""
    for value in tensor.values or ():
        if isinstance(value, float | Ratio):
            return TensorProto.DOUBLE if isinstance(value, Double) else TensorProto.FLOAT
        if isinstance(value, TDim) or (isinstance(value, int) and value not in (0, 1)):
            return TensorProto.INT64
    return TensorProto.UNDEFINED
