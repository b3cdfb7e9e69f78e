"""Operators that change how numbers are stored."""

from dims64.analysis.tensor import count
from dims64.rewrite.batch.rules.along_axes import shift_axis
from dims64.rewrite.batch.site import ALL, Site, free_except, rule


@rule(
    """QuantizeLinear DequantizeLinear com.microsoft::QuantizeLinear com.microsoft::DequantizeLinear
    TRT_FP8QuantizeLinear TRT_FP8DequantizeLinear TRT_INT4QuantizeLinear TRT_INT4DequantizeLinear
    TRT_MXFP8QuantizeLinear TRT_MXFP8DequantizeLinear"""
)
def quantize(site: Site) -> None:
    axes = [] if count(site.shape(1)) == 1 and site.rank(1) < 2 else [site.axis(1)]
    labels = free_except(site.rank(), axes)
    # Scales and zero points for blocks have the tensor's own axes, and so its rows.
    operands = dict.fromkeys(range(3 if site.attribute("block_size") else 1), labels)
    if site.align(operands, [labels], stacks=True).is_stacked and axes:
        site.attributes["axis"] = axes[0] + 1


@rule("TRT_FP4DynamicQuantize TRT_MXFP8DynamicQuantize")
def quantize_by_blocks(site: Site) -> None:
    labels = free_except(site.rank(), [site.axis(1 if "FP4" in site.operator else -1)])
    site.align({0: labels}, [labels, labels])


@rule("com.microsoft::QLinearAdd com.microsoft::QLinearMul com.microsoft::QLinearWhere")
def quantized_broadcasting(site: Site) -> None:
    labels = free_except(len(site.result_shape()))
    indices = (0, 1, 4) if site.operator == "QLinearWhere" else (0, 3)
    site.align(dict.fromkeys(indices, labels), [labels], broadcasts=ALL, stacks=True)


@rule("com.microsoft::QLinearConcat")
def quantized_concat(site: Site) -> None:
    """Each tensor is followed by its scale and zero point, and the result's come first."""
    axis = site.axis(0, site.rank(2))
    labels, indices = free_except(site.rank(2), [axis]), range(2, len(site.node.input), 3)
    if site.align(dict.fromkeys(indices, labels), [labels], stacks=True).is_stacked:
        shift_axis(site, axis)
