"""Operators that make a tensor from attributes, sizes or a few numbers."""

import math

from dims64.analysis import bounds
from dims64.analysis.constants import of_numbers, read_constant, read_sparse
from dims64.analysis.element_types import FLOAT32, INT64, STRING, is_float
from dims64.analysis.folding import filled, is_small
from dims64.analysis.node import Node, replaced, rule
from dims64.analysis.tensor import (
    Placeholder,
    Ratio,
    Shape,
    TensorFact,
    UnsupportedError,
    Value,
    ValueRange,
    count,
    shape_text,
)
from dims64.analysis.value_ranges import value_range_of
from dims64.analysis.values import as_ratio, combine, is_exact
from dims64.symbolic.arithmetic import Extent, ceil_div, plain, volume


@rule("Constant")
def constant(node: Node) -> TensorFact:
    for own in node.proto.attribute:
        attribute = node.attribute(own.name) if own.ref_attr_name else own
        if attribute is None:
            continue
        match own.name:
            case "value":
                return read_constant(attribute.t, node.scope.path)
            case "value_int":
                return TensorFact((), [attribute.i], dtype=INT64)
            case "value_float":
                return TensorFact((), [attribute.f], dtype=FLOAT32)
            case "value_ints":
                return of_numbers((len(attribute.ints),), attribute.ints[:], INT64)
            case "value_floats":
                return of_numbers((len(attribute.floats),), attribute.floats[:], FLOAT32)
            case "value_string":
                return TensorFact((), dtype=STRING)
            case "value_strings":
                return TensorFact((len(attribute.strings),), dtype=STRING)
            case "sparse_value":
                return read_sparse(attribute.sparse_tensor)
    raise UnsupportedError("it has no value")


@rule("Shape")
def shape_of(node: Node) -> TensorFact:
    shape = node.shape()
    if node.proto.attribute:
        shape = shape[node.integer("start", 0) : node.integer("end", len(shape))]
    return TensorFact((len(shape),), shape)


@rule("Size")
def size(node: Node) -> TensorFact:
    return TensorFact((), [volume(node.shape())])


def given_shape(node: Node, index: int) -> Shape:
    """The extents that an input holds."""
    shape = tuple(node.extents(index))
    node.does = lambda: f"is given the extents {shape_text(shape)}"
    for extent in shape:
        node.at_most(0, extent)
    return shape


@rule("ConstantOfShape")
def constant_of_shape(node: Node) -> TensorFact:
    shape = given_shape(node, 0)
    attribute = node.attribute("value")
    fill = read_constant(attribute.t, node.scope.path) if attribute else TensorFact((), [0.0])
    if fill.values and is_small(shape):
        return TensorFact(shape, [fill.values[0]] * count(shape))
    return TensorFact(shape, value_range=value_range_of(node.context, fill))


@rule("RandomNormal RandomUniform DequantizePacked")
def of_attribute(node: Node) -> TensorFact:
    return TensorFact(tuple(node.integers("shape")), from_data=True)


@rule("Multinomial")
def multinomial(node: Node) -> TensorFact:
    batch, classes = node.shape(rank=2)
    node.not_empty((batch, classes))
    return TensorFact((batch, node.integer("sample_size", 1)), from_data=True)


@rule("Range")
def arange(node: Node) -> TensorFact:
    (start,), (limit,), (step,) = (node.values(index) for index in range(3))
    if is_float(node.input(0)):
        return _float_range(node, start, limit, step)
    first, last, stride = map(node.extent, (start, limit, step))
    context = node.context
    node.does = lambda: f"counts in steps of {stride}"
    node.at_most(1, context.absolute(stride))
    steps = ceil_div(plain(last - first), stride or 1)
    length = context.maximum(steps, 0)
    if isinstance(length, int) and is_small((length,)):
        return TensorFact((length,), [plain(first + i * stride) for i in range(length)])
    # The ends matter only when there are elements, so the length needs no clamping in them.
    final = plain(first + (steps - 1) * stride)
    if context.prove_at_most(0, stride):
        return TensorFact((length,), value_range=ValueRange(first, final, True))
    falling = context.prove_at_most(stride, 0)
    return TensorFact((length,), value_range=ValueRange(final, first, True) if falling else None)


def _float_range(node: Node, start: Value, limit: Value, step: Value) -> TensorFact:
    context = node.context
    if any(isinstance(value, Placeholder) and value.from_data for value in (start, limit, step)):
        return TensorFact((context.data_dependent_extent(node),))
    distance = combine(context, "Sub", limit, start)
    if isinstance(distance, float) and isinstance(step, float):
        length = max(math.ceil(distance / step), 0)
        if length != max(math.ceil(float(combine(context, "Div", distance, step))), 0):  # type: ignore[arg-type]
            raise UnsupportedError("its length depends on how a runtime rounds")
        if not is_small((length,)):
            return TensorFact((length,), value_range=_stepped_range(node, start, step, length))
        steps = (combine(context, "Mul", step, i) for i in range(length))
        return filled(node, (length,), (combine(context, "Add", start, by) for by in steps))
    whole = isinstance(distance, Ratio) and is_exact(distance)
    if whole and isinstance(step, float) and (stride := as_ratio(step)):
        numerator, denominator = distance  # type: ignore[misc]
        steps_in = ceil_div(numerator * stride.denominator, denominator * stride.numerator)
        return TensorFact(
            (context.maximum(steps_in, 0),), value_range=_stepped_range(node, start, step, steps_in)
        )
    raise UnsupportedError("its length depends on floating-point rounding")


def _stepped_range(node: Node, start: Value, step: float, length: Extent) -> ValueRange | None:
    """Only where no step rounds, since runtimes add the steps up in different ways."""
    if not isinstance(start, float | Ratio):
        return None
    if not all((ratio := as_ratio(value)) and is_exact(ratio) for value in (start, step)):
        return None
    context = node.context
    turns = bounds.transform(context, "ToFloat", ValueRange(0, plain(length - 1), True))
    distances = bounds.apply(context, "Mul", turns, ValueRange(step, step, True))
    return bounds.apply(context, "Add", distances, ValueRange(start, start, True))


@rule("OneHot")
def one_hot(node: Node) -> Shape | TensorFact:
    shape = node.shape()
    (value,) = node.values(1)
    depth: Extent = int(value) if isinstance(value, float) else node.extent(value)
    node.does = lambda: f"is given the depth {depth}"
    node.at_most(1, depth)
    axis = node.axis(len(shape) + 1, -1)
    result = replaced(shape, axis, depth, *shape[axis : axis + 1])
    # PyTorch makes the repeats of `repeat_interleave` by setting one of a row of ones.
    if count(shape) == 1 and is_small(result) and count(node.shape(2)) == 2:
        (index,), (off, on) = node.values(0), node.values(2)
        if isinstance(index, int) and index >= 0:
            return TensorFact(result, [on if i == index else off for i in range(count(result))])
    return result
