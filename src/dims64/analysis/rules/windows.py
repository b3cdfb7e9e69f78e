"""Convolution and pooling: operators that slide a window."""

from collections.abc import Sequence
from typing import NamedTuple

from dims64.analysis.node import Node, Output, rule
from dims64.analysis.tensor import RankError, Shape, UnsupportedError, shape_text
from dims64.symbolic.arithmetic import Extent, ceil_div, plain, volume


class Window(NamedTuple):
    """Along one axis."""

    reach: Extent
    """The kernel's extent with its dilation."""
    stride: int
    before: int
    after: int

    def sliding_along(self, extent: Extent) -> str:
        reach, stride, before, after = self
        return (
            f"slides a window of {reach} in steps of {stride} along an axis of extent {extent}"
            + (f", padded by {before + after}" if before + after else "")
        )


def _windows(node: Node, kernel: Sequence[Extent]) -> list[Window]:
    rank = len(kernel)
    strides, dilations = (node.integers(name) or [1] * rank for name in ("strides", "dilations"))
    pads = node.integers("pads") if node.text("auto_pad", "NOTSET") == "NOTSET" else []
    pads = pads or [0] * 2 * rank
    if min(strides + dilations, default=1) < 1:
        raise UnsupportedError("its strides and dilations must be at least 1")
    rows = zip(kernel, dilations, strides, pads[:rank], pads[rank:], strict=True)
    return [Window((k - 1) * d + 1, stride, before, after) for k, d, stride, before, after in rows]


def _slide(node: Node, spatial: Shape, kernel: Sequence[Extent]) -> Shape:
    """How many places the window takes on each axis."""
    same = node.text("auto_pad").startswith("SAME")
    rounds_up = bool(node.integer("ceil_mode", 0))
    memo, result = node.context.memo, []
    for extent, window in zip(spatial, _windows(node, kernel), strict=True):
        key = (node.operator, extent, window, same, rounds_up)
        if (places := memo.get(key)) is None:
            places = memo[key] = _places(node, extent, window, same, rounds_up)
        result.append(places)
    return tuple(result)


def _places(node: Node, extent: Extent, window: Window, same: bool, rounds_up: bool) -> Extent:
    reach, stride, before, after = window
    node.does = lambda: window.sliding_along(extent)
    node.at_most(1, extent)
    if same:
        places = ceil_div(extent, stride)
        if node.operator == "MaxPool":
            node.does = f"needs negative padding for steps of {stride}, which ONNX Runtime refuses"
            node.at_most(extent, plain((places - 1) * stride + reach))
        return places
    overhang = stride - 1 if rounds_up else 0
    node.at_most(plain(reach - before - after - overhang), extent)
    places = plain((extent + (before + after - reach + overhang + stride)) // stride)
    if not rounds_up:
        return places
    # ONNX drops a last window that starts past the input, and TensorRT keeps it.
    inside = ceil_div(extent + before, stride)
    kept = node.context.minimum(places, inside)
    node.does = lambda: (
        f"may start its last window past an axis of extent {extent}, "
        "where TensorRT and ONNX Runtime give different sizes"
    )
    node.at_most(places, inside)
    return kept


@rule(
    "Conv ConvInteger DeformConv TRT_Conv com.microsoft::FusedConv",
    "convolves {0} with the weights {1}",
)
@rule("QLinearConv", "convolves {0} with the weights {3}")
def convolution(node: Node) -> Shape:
    shape = node.shape()
    weights = node.shape(3 if node.operator == "QLinearConv" else 1, rank=len(shape))
    node.same(shape[1], plain(weights[1] * node.integer("group", 1)))
    if node.operator == "Conv":
        node.expect(2, weights[:1])
    places = _slide(node, shape[2:], weights[2:])
    if node.operator == "DeformConv":
        node.does = "deforms {0} by the offsets {2}"
        taps = volume((node.integer("offset_group", 1), *weights[2:]))
        node.expect(2, (shape[0], plain(taps * len(places)), *places))
        node.expect(4, (shape[0], taps, *places))
    return shape[0], weights[0], *places


@rule("ConvTranspose TRT_Deconv", "spreads {0} with the weights {1}")
def transposed_convolution(node: Node) -> Shape:
    batch, channels, *spatial = node.shape()
    inward, outward, *kernel = node.shape(1, rank=len(spatial) + 2)
    node.same(channels, inward)
    node.not_empty(spatial)
    extras = node.integers("output_padding") or [0] * len(spatial)
    given = node.integers("output_shape")[-len(spatial) :]
    same = node.text("auto_pad").startswith("SAME")
    result: list[Extent] = []
    for extent, window, extra in zip(spatial, _windows(node, kernel), extras, strict=True):
        if extra >= window.stride:
            does, node.does = node.does, "has an output_padding that is not below its stride"
            node.at_most(extra + 1, window.stride)
            node.does = does
        full = plain((extent - 1) * window.stride + window.reach + extra)
        if given:
            result.append(given[len(result)])
            node.at_most(result[-1], plain(full + window.stride - 1))
        elif same:
            result.append(node.context.minimum(full, plain(extent * window.stride)))
        else:
            result.append(plain(full - window.before - window.after))
    node.not_empty(result)
    return batch, outward * node.integer("group", 1), *result


@rule("AveragePool LpPool MaxPool TRT_AveragePool TRT_MaxAverageBlendPool TRT_MaxPool", "pools {0}")
def pool(node: Node) -> list[Output]:
    shape = node.shape()
    node.at_most(1, shape[1])
    kernel = node.integers("kernel_shape")
    if len(kernel) != len(shape) - 2 and kernel:
        raise RankError(f"it slides a window of {shape_text(kernel)} over {shape_text(shape)}")
    if node.text("auto_pad").startswith("SAME") and max(node.integers("dilations"), default=1) > 1:
        # The shape is the specification's. ONNX Runtime's is smaller, and TensorRT has none.
        node.mark_unsupported("runtimes differ on a pool that has both SAME padding and a dilation")
    return [(*shape[:2], *_slide(node, shape[2:], kernel))] * 2


@rule("GlobalAveragePool GlobalLpPool GlobalMaxPool", "pools {0}")
def global_pool(node: Node) -> Shape:
    batch, channels, *spatial = node.shape()
    node.not_empty((channels, *spatial))
    return batch, channels, *[1] * len(spatial)


@rule("MaxUnpool", "unpools {0} at the indices {1}")
def unpool(node: Node) -> Shape:
    shape = node.same_shape(node.shape(0), node.shape(1))
    pairs = zip(shape[2:], _windows(node, node.integers("kernel_shape")), strict=True)
    least = (
        *shape[:2],
        *(plain((n - 1) * w.stride + w.reach - w.before - w.after) for n, w in pairs),
    )
    node.not_empty(least[2:])
    if not node.has(2):
        return least
    given = tuple(node.extents(2))
    node.at_most(volume(least), volume(given))
    return given


@rule("Col2Im")
def columns_to_image(node: Node) -> Shape:
    batch, rows, columns = node.shape(rank=3)
    image, block = tuple(node.extents(1)), tuple(node.extents(2))
    places = _slide(node, image, block)
    node.does = lambda: (
        f"folds {shape_text(node.shape())} into {shape_text(image)} "
        f"in blocks of {shape_text(block)}"
    )
    node.same(columns, volume(places))
    return batch, node.divide(rows, volume(block)), *image


@rule("CausalConvWithState", "convolves {0} with the weights {1}")
def causal_convolution(node: Node) -> list[Output]:
    (batch, channels, length), (depth, _, kernel) = node.shape(0, rank=3), node.shape(1, rank=3)
    channels = node.same(channels, depth)
    state = (batch, channels, plain((kernel - 1) * node.integer("dilation", 1)))
    node.expect(2, (channels,))
    node.expect(3, state)
    return [(batch, channels, length), state]
