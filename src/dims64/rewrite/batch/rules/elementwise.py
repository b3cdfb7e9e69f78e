"""Operators that treat every element alike, and those that read only a shape or a type."""

from dims64.analysis.tensor import count
from dims64.core.element_types import BY_ONNX_CODE
from dims64.rewrite.batch.layout import Tensor
from dims64.rewrite.batch.site import ALL, Site, free_except, rule
from dims64.rewrite.findings import BlockedError
from dims64.symbolic import TDim
from dims64.symbolic.arithmetic import Extent, plain, volume

_BY_PLACE = "computes with a row's place in the batch"
_ANY_ROW = TDim.symbol("any row")
"""A step that fits no tensor, so that only the shape of such indices may be read."""


@rule(
    """Abs Acos Acosh Asin Asinh Atan Atanh Bernoulli BitwiseNot Ceil Celu Cos Cosh Dropout Elu
    Erf Exp Floor Gelu HardSigmoid HardSwish IsInf IsNaN LeakyRelu Log Mish Neg Not RandomNormalLike
    RandomUniformLike Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt
    Swish Tan Tanh ThresholdedRelu BitCast Expm1 Log1p ParametricSoftplus ScaledTanh
    com.microsoft::Gelu com.microsoft::QuickGelu com.microsoft::QLinearLeakyRelu
    com.microsoft::QLinearSigmoid"""
)
def unary(site: Site) -> None:
    labels = free_except(site.rank())
    site.align({0: labels}, [labels] * len(site.node.output), stacks=True)


@rule("RandomNormal RandomUniform")
def noise(site: Site) -> None:
    """Their shape is an attribute, so each becomes the operator that takes one from a tensor."""
    assert site.wanted is not None  # they have no inputs that rows could reach
    sizes = site.editor.vector(site.wanted.shape(site.result_shape(), site.mover.batch))
    site.operator += "Like"
    site.set_input(0, site.editor.add("ConstantOfShape", sizes))
    site.attributes["shape"] = None
    site.layouts, site.change = [site.wanted], "drawn for each row"


@rule("GeGLU SwiGLU")
def gated(site: Site) -> None:
    labels = free_except(site.rank())
    site.align({0: labels, 1: labels}, [labels], stacks=True)


@rule("Clip")
def clip(site: Site) -> None:
    """Its bounds are scalars, so a row's own bounds need Max and Min."""
    if not site.has_rows(1) and not site.has_rows(2):
        unary(site)
        return
    labels = free_except(site.rank())
    site.align(dict.fromkeys(site.operands, labels), [labels], broadcasts=ALL, stacks=True)
    name = site.operands[0].name
    for index, operator in ((1, "Max"), (2, "Min")):
        if index in site.operands:
            name = site.editor.add(operator, name, site.operands[index].name)
    site.results, site.change = [Tensor(name, site.shape(), site.layouts[0])], "kept within a row"


@rule("Identity Cast", takes_offsets=True)
def cast(site: Site) -> None:
    unary(site)
    site.step = site.operands[0].step
    to = BY_ONNX_CODE.get(site.attribute("to"))
    if site.step != 0 and site.operator == "Cast" and str(to) not in ("int32", "int64"):
        raise BlockedError(_BY_PLACE)


@rule("CastLike")
def cast_like(site: Site) -> None:
    site.set_input(1, site.operands[1].name)  # only its type is read
    if site.has_rows(0) or site.wanted:
        unary(site)
    else:
        site.layouts = [None]


@rule(
    """And BitShift BitwiseAnd BitwiseOr BitwiseXor Div Equal Greater GreaterOrEqual Less
    LessOrEqual Max Mean Min Mod Or Pow PRelu Sum Where Xor"""
)
def broadcasting(site: Site) -> None:
    if site.attribute("axis") is not None:
        raise BlockedError("broadcasts as before opset 7; convert the model to a newer opset")
    labels = free_except(len(site.result_shape()))
    # PRelu's first input alone decides its shape.
    broadcasts = (1,) if site.operator == "PRelu" else ALL
    site.align(dict.fromkeys(site.operands, labels), [labels], broadcasts=broadcasts, stacks=True)


@rule("Add Sub Mul", takes_offsets=True)
def linear(site: Site) -> None:
    """These keep an index of the form `own + row * step` in that form."""
    broadcasting(site)
    left, right = site.operands[0].step, site.operands[1].step
    if left == 0 and right == 0:
        return
    if isinstance(left, tuple) or isinstance(right, tuple):
        raise BlockedError(_BY_PLACE)
    if site.operator == "Mul":
        site.step = plain((left + right) * _factor(site, int(left != 0)))
    else:
        site.step = plain(left + right if site.operator == "Add" else left - right)
        # A row's number leaves no room for an index of its own, so data would lead to another row.
        if site.step == 1 and site.source.facts[site.node.input[int(left != 0)]].from_data:
            site.step = _ANY_ROW


def _factor(site: Site, index: int) -> Extent:
    is_one_number = not site.has_rows(index) and count(site.shape(index)) == 1
    values = site.source.extents(site.node.input[index]) if is_one_number else None
    if not values or values[0] is None:
        raise BlockedError(_BY_PLACE)
    return values[0]


@rule("Shape Size", takes_offsets=True)
def original_shape(site: Site) -> None:
    """Gives the original's answer, so all that was computed from it keeps its meaning."""
    if site.operator == "Size":
        name = site.editor.scalar(volume(site.shape()))
    else:
        name = site.editor.vector(site.shape()[site.attribute("start") : site.attribute("end")])
    site.results = [Tensor(name, site.result_shape())]


@rule("EyeLike")
def eye_like(site: Site) -> None:
    """It reads only a shape and a type, so its result is the same for all rows."""
    dtype = site.source.facts[site.node.output[0]].dtype
    site.set_input(0, site.editor.add("ConstantOfShape", site.editor.vector(site.shape())))
    site.attributes["dtype"], site.layouts = dtype and dtype.onnx_code, [None]
