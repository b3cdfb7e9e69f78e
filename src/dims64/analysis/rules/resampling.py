"""Operators that sample an image at new positions."""

from collections.abc import Sequence

from dims64.analysis.node import Node, axis_indices, rule
from dims64.analysis.tensor import Placeholder, Shape, UnsupportedError, Value, numbers, shape_text
from dims64.analysis.value_ranges import require_indices
from dims64.analysis.values import combine, float32, to_float, to_integer
from dims64.symbolic import TDim
from dims64.symbolic.arithmetic import Extent


@rule("Resize Upsample")
def resize(node: Node) -> Shape:
    shape = node.shape()
    axes = axis_indices(node.integers("axes", range(len(shape))), len(shape))
    before = tuple(shape[axis] for axis in axes)
    if node.has(3) and node.shape(3) != (0,):
        after = _to_sizes(node, before, tuple(node.extents(3)))
    else:
        index = 1 if node.operator == "Upsample" or node.scope.opset < 11 else 2
        scales = node.values(index) if node.has(index) else node.floats("scales")
        after = [scaled(node, n, scale) for n, scale in zip(before, scales, strict=True)]
    changed = dict(zip(axes, after, strict=True))
    return tuple(changed.get(axis, extent) for axis, extent in enumerate(shape))


def _to_sizes(node: Node, before: Shape, sizes: Shape) -> Sequence[Extent]:
    node.does = lambda: f"resizes {shape_text(before)} to {shape_text(sizes)}"
    for extent, size in zip(before, sizes, strict=True):
        if extent != size:  # an empty axis can only stay empty, and no other can become so
            node.at_most(0, size)
            for one, other in ((extent, size), (size, extent)):
                with node.context.only_where(one):
                    node.at_most(1, other)
    policy = node.text("keep_aspect_ratio_policy", "stretch")
    if policy == "stretch":
        return sizes
    extents, wanted = numbers(before), numbers(sizes)
    if extents is None or wanted is None:
        raise UnsupportedError("keeping the aspect ratio depends on floating-point rounding")
    ratios = [float32(size / extent) for size, extent in zip(wanted, extents, strict=True)]
    scale = min(ratios) if policy == "not_larger" else max(ratios)
    return [int(float32(scale * extent) + 0.5) for extent in extents]


def scaled(node: Node, extent: Extent, scale: Value) -> Extent:
    context = node.context
    if isinstance(scale, Placeholder) and scale.from_data:
        return context.data_dependent_extent(node)
    if scale == 1:
        return extent
    if isinstance(scale, float) and scale <= 0:
        raise UnsupportedError(f"it has the scale {scale}")
    product = combine(context, "Mul", to_float(context, extent, double=False), scale)
    result = None if product is None else to_integer(context, product)
    if not isinstance(result, int | TDim):
        raise UnsupportedError("its output's size depends on floating-point rounding")
    return result


@rule("GridSample", "samples {0} on the grid {1}")
def grid_sample(node: Node) -> Shape:
    batch, channels, *spatial = node.shape()
    grid_batch, *places, coordinates = node.shape(1, rank=len(spatial) + 2)
    node.same(coordinates, len(spatial))
    node.not_empty(spatial)
    return node.same(batch, grid_batch), channels, *places


@rule("AffineGrid", "makes a grid from the matrices {0}")
def affine_grid(node: Node) -> Shape:
    batch, _, *spatial = node.extents(1)
    batch, _, _ = node.same_shape(node.shape(), (batch, len(spatial), len(spatial) + 1))
    for extent in spatial:
        node.at_most(0, extent)
    return batch, *spatial, len(spatial)


@rule("RoiAlign", "samples {0} in the regions {1}")
def roi_align(node: Node) -> Shape:
    (regions,) = node.shape(2, rank=1)
    regions, _ = node.same_shape(node.shape(1), (regions, 4))
    require_indices(node, node.input(2), node.shape(rank=4)[0], from_end=False)
    size = node.integer("output_height", 1), node.integer("output_width", 1)
    return regions, node.shape(rank=4)[1], *size


@rule("MaxRoiPool", "pools {0} in the regions {1}")
def max_roi_pool(node: Node) -> Shape:
    regions, columns = node.shape(1, rank=2)
    node.same(columns, 5)
    return regions, node.shape(rank=4)[1], *node.integers("pooled_shape")
