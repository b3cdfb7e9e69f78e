"""Operators that work along some axes, and treat all others alike."""

from dims64.rewrite.batch.layout import STACKED, Layout
from dims64.rewrite.batch.site import Site, free_except, rule
from dims64.rewrite.findings import BlockedError

_WITHIN_A_ROW = "kept within a row"
_KEEP_ONE_ELEMENT = ("ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd")


def shift_axis(site: Site, axis: int) -> None:
    """For operands that have gained a first axis."""
    site.attributes["axis"], site.change = axis + 1, _WITHIN_A_ROW


@rule("Softmax LogSoftmax Hardmax com.microsoft::QLinearSoftmax")
def softmax(site: Site) -> None:
    flattens = site.attribute("opset", site.editor.opset) < 13
    axis = site.axis(1 if flattens and not site.node.domain else -1)
    labels = free_except(site.rank(), range(axis, site.rank()) if flattens else [axis])
    if site.align({0: labels}, [labels], stacks=True).is_stacked:
        shift_axis(site, axis)


@rule("TopK LpNormalization LogCumSumExp")
def along_one_axis(site: Site) -> None:
    axis = site.axis(-1)
    labels = free_except(site.rank(), [axis])
    if site.align({0: labels}, [labels] * len(site.node.output), stacks=True).is_stacked:
        shift_axis(site, axis)


@rule("CumSum CumProd")
def cumulative(site: Site) -> None:
    (axis,) = site.axes(1, site.rank()) or [0]
    labels = free_except(site.rank(), [axis])
    if site.align({0: labels}, [labels], stacks=True).is_stacked:
        site.set_input(1, site.editor.constant(axis + 1))
        site.change = _WITHIN_A_ROW


@rule("ArgMax ArgMin")
def arg_extreme(site: Site) -> None:
    axis = site.axis(0)
    labels = free_except(site.rank(), [axis])
    if site.align({0: labels}, [_reduced(site, labels)], stacks=True).is_stacked:
        shift_axis(site, axis)


@rule(
    """ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd
    ReduceSum ReduceSumSquare"""
)
def reduction(site: Site) -> None:
    site.require_shared([1])
    named, layout = site.axes(1, site.rank()), site.operands[0].layout
    axes = named or ([] if site.attribute("noop_with_empty_axes") else list(range(site.rank())))
    since = 13 if site.operator == "ReduceSum" else 18
    keeps_axes = site.attribute("keepdims", 1)
    if site.frozen == 1 and layout and layout.is_whole_axis and not layout.added:
        others = [axis for axis in axes if axis != layout.axis]
        if layout.axis in axes and others and (keeps_axes or layout.axis == 0):
            site.require_frozen(0, layout.axis)
            site.set_integers(1, "axes", others, since)
            site.layouts = [Layout(layout.axis) if keeps_axes else STACKED]
            site.change = _WITHIN_A_ROW
            return
    labels = free_except(site.rank(), axes)
    if not site.align({0: labels}, [_reduced(site, labels)], stacks=True).is_stacked:
        return
    site.change = _WITHIN_A_ROW
    if axes:
        site.set_integers(1, "axes", [axis + 1 for axis in axes], since)
    elif site.operator in _KEEP_ONE_ELEMENT:
        site.become("Identity", site.operands[0].name)
    elif not site.attribute("noop_with_empty_axes"):
        raise BlockedError("reduces a scalar, which has no axis to keep the rows apart")


def _reduced(site: Site, labels: list[int | None]) -> list[int | None]:
    keeps_axes = site.attribute("keepdims", 1)
    return [label for label in labels if keeps_axes or label is not None]


@rule("LayerNormalization RMSNormalization SimplifiedLayerNormalization")
def layer_normalization(site: Site) -> None:
    axis = site.axis(-1)
    labels = free_except(site.rank(), range(axis, site.rank()))
    operands, outputs = dict.fromkeys(range(3), labels), [labels] * len(site.node.output)
    if site.align(operands, outputs, broadcasts=(1, 2), stacks=True).is_stacked:
        shift_axis(site, axis)


@rule("MeanVarianceNormalization")
def mean_variance_normalization(site: Site) -> None:
    axes = [axis % site.rank() for axis in site.attribute("axes", (0, 2, 3))]
    labels = free_except(site.rank(), axes)
    if site.align({0: labels}, [labels], stacks=True).is_stacked:
        site.attributes["axes"], site.change = [axis + 1 for axis in axes], _WITHIN_A_ROW


@rule("Trilu Det")
def on_matrices(site: Site) -> None:
    labels = free_except(site.rank(), range(site.rank() - 2, site.rank()))
    site.align({0: labels}, [labels[: len(site.result_shape())]], stacks=True)


@rule("OneHot")
def one_hot(site: Site) -> None:
    axis, labels = site.axis(-1, site.rank() + 1), free_except(site.rank())
    if site.align({0: labels}, [[*labels[:axis], None, *labels[axis:]]], stacks=True).is_stacked:
        shift_axis(site, axis)


@rule("NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss")
def loss(site: Site) -> None:
    if site.attribute("reduction", "mean") != "none":
        raise BlockedError("gives one loss for the whole batch")
    scores = free_except(site.rank(), [1])
    targets: list[int | None] = [label for label in scores if label is not None]
    site.align({0: scores, 1: targets}, [targets, scores][: len(site.node.output)])
