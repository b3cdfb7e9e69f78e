"""Convolutions, including those for which each row computes its own weights."""

from math import prod

import numpy as np

from dims64.analysis.tensor import Shape, numbers
from dims64.rewrite.batch.layout import Layout, Tensor, quotient
from dims64.rewrite.batch.site import MIXES, Site, only, rule
from dims64.rewrite.findings import BlockedError
from dims64.rewrite.graphs import attribute
from dims64.symbolic.arithmetic import volume


@rule("Conv ConvTranspose")
def convolution(site: Site) -> None:
    layout = site.operands[0].layout
    is_in_channels = site.frozen > 1 and layout is not None and layout.axis == 1
    if is_in_channels or site.has_rows(1) or site.has_rows(2):
        _with_own_weights(site)
    else:
        site.align({0: only(site.rank())}, [only(site.rank())])


def _with_own_weights(site: Site) -> None:
    """Exporters give each row its own groups, as for a modulated convolution or a correlation.

    The number of groups cannot be dynamic. So a convolution with a fixed kernel only lays the
    windows out as channels, or adds them up again, and a MatMul applies each row's weights.
    """
    editor, mover, batch = site.editor, site.mover, site.mover.batch
    (images, channels, *area), (_, filters, *result_area) = site.shape(), site.result_shape()
    kernel = numbers(site.shape(1)[2:])
    totals = (site.attribute("group", 1), channels, filters)
    per_row = [quotient(total, site.frozen) for total in totals]
    if not all(isinstance(n, int) for n in per_row) or (site.frozen > 1 and images != 1):
        raise BlockedError(MIXES)
    if kernel is None:
        raise BlockedError("has a kernel of a dynamic size")
    groups, inward, outward = (int(n or 0) for n in per_row)
    taps = prod(kernel)

    def rows(index: int, layout: Layout, shape: Shape) -> str:
        tensor = site.scope.as_rows(site.operands[index], layout)
        return mover.reshape(tensor.name, mover.shape(tensor), shape)

    def windows(name: str, count: int) -> str:
        dtype = site.source.facts[site.node.output[0]].dtype
        taken = np.eye(taps, dtype=dtype.numpy_dtype() if dtype else np.float32)
        picks = editor.constant(np.tile(taken, (count, 1)).reshape(count * taps, 1, *kernel))
        given = {each.name: attribute(site.node, each.name) for each in site.node.attribute}
        return editor.add(site.operator, name, picks, **(given | {"group": count}))

    by_image = Layout(0, 1, images)
    source, stack = (Layout(1, 1, inward) if site.frozen > 1 else by_image), by_image.extent(batch)
    own = Layout(0, 1, site.shape(1)[0] // site.frozen)
    shape = (stack, outward, *result_area)
    if site.operator == "Conv":
        depth = inward // groups * taps
        laid_out = windows(rows(0, source, (stack, inward, *area)), inward)
        columns = mover.reshape(laid_out, (), (batch, images, groups, depth, volume(result_area)))
        weights = rows(1, own, (batch, 1, groups, outward // groups, depth))
        name = mover.reshape(editor.add("MatMul", weights, columns), (), shape)
    else:
        columns = rows(0, source, (batch, images, groups, inward // groups, volume(area)))
        weights = rows(1, own, (batch, 1, groups, inward // groups, outward // groups * taps))
        weights = editor.add("Transpose", weights, perm=[0, 1, 2, 4, 3])
        spread = editor.add("MatMul", weights, columns)
        name = windows(mover.reshape(spread, (), (stack, outward * taps, *area)), outward)
    if 2 in site.operands:
        ones = (1,) * len(area)
        split = (batch, images, outward, *result_area)
        bias = rows(2, Layout(0, 1, outward), (batch, 1, outward, *ones))
        name, shape = editor.add("Add", mover.reshape(name, shape, split), bias), split
    layout = Layout(1, 1, outward) if site.frozen > 1 else by_image
    name = mover.reshape(name, shape, layout.shape(site.result_shape(), batch))
    site.results = [Tensor(name, site.result_shape(), layout)]
    site.change = "each row's weights applied by a MatMul"
