"""Convolution and pooling layers, which take any number of batch axes and may give nothing."""

from collections.abc import Sequence

from dims64.analysis.node import Node, rule
from dims64.analysis.rules.windows import Window
from dims64.analysis.tensor import RankError, Shape, shape_text
from dims64.symbolic import Condition
from dims64.symbolic.arithmetic import Extent, ceil_div, plain, volume


def _split(node: Node, kernel: Sequence[int]) -> tuple[Shape, Extent, list[tuple[Extent, Window]]]:
    """The batch axes, the channels, and each spatial extent with its window."""
    shape, rank = node.shape(), len(kernel)
    if len(shape) < rank + 2:
        raise RankError(
            f"it slides a window of {shape_text(kernel)} over {shape_text(shape)}, "
            f"which must have rank {rank + 2} or more"
        )

    def per_axis(name: str, default: int) -> list[int]:
        return ([default] * rank + node.integers(name))[-rank:]

    reaches = [(k - 1) * d + 1 for k, d in zip(kernel, per_axis("dilation_nd", 1), strict=True)]
    padding = per_axis("pre_padding", 0), per_axis("post_padding", 0)
    windows = map(Window, reaches, per_axis("stride_nd", 1), *padding)
    return shape[: -rank - 1], shape[-rank - 1], list(zip(shape[-rank:], windows, strict=True))


def _places(node: Node, extent: Extent, window: Window) -> Extent:
    """Unlike ONNX, TensorRT keeps a last window that starts in the padding."""
    mode = node.text("padding_mode")
    reach, stride, before, after = window
    node.does = lambda: window.sliding_along(extent)
    if mode.startswith("SAME"):
        return ceil_div(extent, stride)
    spare = before + after - reach + (stride - 1 if mode == "EXPLICIT_ROUND_UP" else 0)
    node.at_most(plain(-spare - stride), extent)
    if node.operator == "IConvolutionLayer":
        if node.context.prove_at_most(0, spare):
            node.at_most(1, extent)  # or it would make something out of an empty axis
        elif spare != -1:
            _expect_output(node, plain(-spare), extent)
    return plain((extent + (spare + stride)) // stride)


def _expect_output(node: Node, least: Extent, extent: Extent) -> None:
    """TensorRT refuses a convolution whose output is always empty, but not one that may be.

    Whether that runs is unknown. As an assumption, it leaves the analysis of other sizes complete.
    """
    context = node.context
    with context.only_where(extent):  # an empty input simply stays empty
        if isinstance(extent, int):
            context.doubt_at_most(node, least, extent)
        elif context.is_of_inputs(extent) and not context.prove_at_most(least, extent):
            reason = f"below this, {node.name} gives an empty tensor"
            assumption = Condition("<=", least, extent, context.guard, explanation=reason)
            context.assumptions.setdefault(assumption)


@rule("IPoolingLayer")
def pooling(node: Node) -> Shape:
    batch, channels, axes = _split(node, node.integers("window_size_nd"))
    return (*batch, channels, *(_places(node, *axis) for axis in axes))


@rule("IConvolutionLayer")
def convolution(node: Node) -> Shape:
    batch, channels, axes = _split(node, node.integers("kernel_size_nd"))
    maps = _output_maps(node, channels)
    return (*batch, maps, *(_places(node, *axis) for axis in axes))


@rule("IDeconvolutionLayer")
def deconvolution(node: Node) -> Shape:
    batch, channels, axes = _split(node, node.integers("kernel_size_nd"))
    maps, spatial = _output_maps(node, channels), []
    node.does = "spreads {0}"
    for extent, (reach, stride, before, after) in axes:
        full = plain((extent - 1) * stride + reach)
        if node.text("padding_mode").startswith("SAME"):
            spatial.append(node.context.minimum(full, plain(extent * stride)))
        else:
            spatial.append(plain(full - before - after))
            if node.context.prove_at_most(stride + before + after + 1, reach):
                node.at_most(1, extent)  # or it would make something out of an empty axis
        node.at_most(0, spatial[-1])
    return (*batch, maps, *spatial)


def _output_maps(node: Node, channels: Extent) -> int:
    """Requires the input channels that the number of weights implies."""
    maps, shape = node.integer("num_output_maps"), node.shape()
    weights = volume(node.shape(1)) if node.has(1) else node.integer("kernel", 0)
    per_channel = volume((maps, *node.integers("kernel_size_nd")))
    if weights != 0:  # a kernel that is to be refitted may have none yet
        wanted = plain(weights * node.integer("num_groups") // per_channel)
        node.does = lambda: f"has weights for {wanted} channels, and is given {shape_text(shape)}"
        node.same(channels, wanted)
    return maps
