"""Operators that work on each element alone, with or without broadcasting."""

from dataclasses import replace
from functools import reduce

from dims64.analysis import bounds
from dims64.analysis.folding import filled, is_small, repeated
from dims64.analysis.node import Node, Output, rule
from dims64.analysis.tensor import (
    UNBOUNDED,
    Shape,
    TensorFact,
    UnsupportedError,
    Value,
    are_known,
)
from dims64.analysis.value_ranges import is_data, where_range, with_value_range
from dims64.analysis.values import (
    FOLDED,
    combine,
    to_boolean,
    to_float,
    to_integer,
    transform,
)
from dims64.model.schema import TensorProto
from dims64.symbolic import TDim

_CASTS: dict[int, str] = {
    TensorProto.INT64: "ToInteger",
    TensorProto.INT32: "ToInteger",
    TensorProto.BOOL: "ToBoolean",
    TensorProto.FLOAT: "ToFloat",
    TensorProto.DOUBLE: "ToDouble",
}


@rule(
    """Acos Acosh Asin Asinh Atan Atanh Bernoulli BitCast BitwiseNot Celu Cos Cosh Elu Erf Exp Expm1
    Gelu HardSigmoid HardSwish IsInf IsNaN LeakyRelu Log1p Mish RandomNormalLike
    RandomUniformLike RegexFullMatch Selu Shrink Sigmoid Sin Sinh Softplus Softsign Swish Tan Tanh
    ThresholdedRelu Trilu EyeLike LRN MeanVarianceNormalization LpNormalization
    ImageScaler ParametricSoftplus ScaledTanh com.microsoft::Gelu com.microsoft::QuickGelu
    com.microsoft::QLinearLeakyRelu com.microsoft::QLinearSigmoid com.microsoft::QLinearSoftmax"""
)
def keep_shape(node: Node) -> Shape:
    return node.shape()


@rule("Identity")
def identity(node: Node) -> TensorFact:
    return node.input(0).copy()


@rule("Dropout")
def dropout(node: Node) -> list[Output]:
    return [node.shape(), node.shape()]


@rule("Abs Ceil Floor Log Neg Not Reciprocal Relu Round Sign Sqrt")
def unary(node: Node) -> TensorFact:
    source, shape, name = node.input(0), node.shape(), node.operator
    result = TensorFact(shape)
    if source.values is not None:
        result = filled(node, shape, (transform(node.context, name, v) for v in source.values))
    return with_value_range(node.context, result, name, source)


@rule("Add", "adds {0} to {1}")
@rule("Sub", "subtracts {1} from {0}")
@rule("Mul", "multiplies {0} by {1}")
@rule("Div Mod TRT_FloorDiv", "divides {0} by {1}")
@rule("Equal Less Greater LessOrEqual GreaterOrEqual", "compares {0} with {1}")
@rule("And Or Xor Pow Min Max Sum Mean BitShift BitwiseAnd BitwiseOr BitwiseXor StringConcat")
def broadcasting(node: Node) -> TensorFact:
    name = node.operator
    if name == "Sum":
        name = "Add"
    elif name == "Mod" and node.integer("fmod", 0):
        name = "FMod"
    if node.scope.opset < 7 and node.integer("broadcast", 0):
        shape, part = node.shape(0), node.shape(1)
        start = node.axis(len(shape), len(shape) - len(part)) if part else 0
        node.stretch(part, shape[start : start + len(part)])
        return TensorFact(shape)
    if node.scope.opset < 8 and node.operator in ("Max", "Mean", "Min", "Sum"):
        reduce(node.same_shape, node.shapes())  # these did not broadcast yet
    result, *others = node.tensors()
    for other in others:
        result = _pair(node, name, result, other)
    return result if others else result.copy()


def _pair(node: Node, name: str, left: TensorFact, right: TensorFact) -> TensorFact:
    if left.shape is None or right.shape is None:
        raise UnsupportedError("an input is not a tensor")
    shape = node.broadcast(left.shape, right.shape)
    if name not in FOLDED:
        return TensorFact(shape)
    result = TensorFact(shape)
    if left.values is not None and right.values is not None:
        firsts, seconds = repeated(left, shape), repeated(right, shape)
        if firsts is not None and seconds is not None:
            if name in ("Div", "Mod", "FMod", "TRT_FloorDiv"):
                for divisor in seconds:
                    _require_not_zero(node, divisor)
            pairs = zip(firsts, seconds, strict=True)
            values = [combine(node.context, name, a, b) for a, b in pairs]
            if any(value is not None for value in values):
                result = filled(node, shape, values)
    return with_value_range(node.context, result, name, left, right)


def _require_not_zero(node: Node, divisor: Value) -> None:
    if isinstance(divisor, int | TDim) and not node.context.prove_unequal(divisor, 0):
        node.does = lambda: f"divides an integer by {divisor}"
        node.at_most(1, node.context.absolute(divisor))


@rule("Clip")
def clip(node: Node) -> TensorFact:
    result = node.input(0)
    if node.scope.opset < 11:
        return TensorFact(node.shape())
    for index, name in ((1, "Max"), (2, "Min")):
        if node.has(index):
            limit = node.input(index)
            result = _pair(node, name, result, replace(limit, shape=()))
    return result.copy()


@rule("Where", "chooses by {0} between {1} and {2}")
def where(node: Node) -> TensorFact:
    shape = reduce(node.broadcast, node.shapes())
    result = TensorFact(shape)
    if node.input(0).values is not None and is_small(shape):
        tests, thens, otherwises = (repeated(node.input(index), shape) for index in range(3))
        if tests is not None and thens is not None and otherwises is not None:
            rows = zip(tests, thens, otherwises, strict=True)
            result = filled(node, shape, (choose(node, *row) for row in rows))
    if not are_known(result.values):
        result.value_range = where_range(node, *map(node.input, range(3)))
    return result


def choose(node: Node, test: Value, then: Value, otherwise: Value) -> Value | None:
    if isinstance(test, int) or then is otherwise:
        return then if test else otherwise
    if isinstance(then, int | TDim) and isinstance(otherwise, int | TDim):
        if isinstance(test, TDim):
            return node.context.select(test, then, otherwise)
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
def cast(node: Node) -> TensorFact:
    source, shape, context = node.input(0), node.shape(), node.context
    if node.operator == "Cast":
        to = node.integer("to")
    else:
        like = node.input(1).dtype
        to = TensorProto.UNDEFINED if like is None else like.onnx_code
    if (name := _CASTS.get(to)) is None:
        return TensorFact(shape, value_range=UNBOUNDED if source.computed else None)
    values = source.elements() if name == "ToInteger" else source.values
    result = TensorFact(shape)
    if values is not None:
        result = filled(node, shape, (_converted(node, value, to) for value in values))
    if name in ("ToFloat", "ToDouble") and is_data(source):
        return result
    result.columns = [
        value_range and bounds.transform(context, name, value_range)
        for value_range in source.columns
    ]
    return with_value_range(context, result, name, source)


def _converted(node: Node, value: Value, to: int) -> Value | None:
    context = node.context
    if to == TensorProto.BOOL:
        return to_boolean(context, value)
    if to in (TensorProto.FLOAT, TensorProto.DOUBLE):
        return to_float(context, value, double=to == TensorProto.DOUBLE)
    if isinstance(value, float) and to == TensorProto.INT32 and not -(2**31) <= value < 2**31:
        return None  # C++ leaves it undefined, where an integer wraps around
    return to_integer(context, value)
