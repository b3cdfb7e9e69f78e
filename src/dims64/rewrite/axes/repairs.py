"""For each operator that can hold a frozen size: a repaired node, or None if it needs no repair.

A constant that fits the frozen size by chance looks the same as one that came from it. Where a
wrong reading would go unnoticed, the node is refused.
"""

from collections.abc import Callable
from math import prod
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from onnx import NodeProto

from dims64.analysis.tensor import Shape, numbers, shape_text
from dims64.core.dims import INT64_MAX
from dims64.rewrite.axes.factors import Factor
from dims64.rewrite.axes.frozen_numbers import MAY_VARY
from dims64.rewrite.axes.stretching import BROADCASTING, stretched
from dims64.rewrite.findings import BlockedError
from dims64.rewrite.graphs import attribute, with_inputs
from dims64.symbolic import TDim
from dims64.symbolic.arithmetic import Extent, volume

if TYPE_CHECKING:
    from dims64.rewrite.axes.tracer import Tracer

Repair: TypeAlias = Callable[["Tracer", NodeProto], NodeProto | None]
REPAIRS: dict[str, Repair] = {}

_PLAIN_KERNEL, _MOST_BINS = 3, 8
"""A pooling kernel up to 3 is the ordinary one. Adaptive pooling gives up to 8 bins an axis."""


def repairs(operators: str) -> Callable[[Repair], Repair]:
    def register(function: Repair) -> Repair:
        REPAIRS.update(dict.fromkeys(operators.split(), function))
        return function

    return register


def _given(tracer: "Tracer", name: str) -> Shape:
    """The integers of an input, as numbers or formulas."""
    values = tracer.fact(name).elements()
    if values is None or not all(isinstance(value, int | TDim) for value in values):
        raise BlockedError(f"takes {name!r}, whose values could not be worked out")
    return tuple(values)  # type: ignore[arg-type]


@repairs("Reshape")
def reshape(tracer: "Tracer", node: NodeProto) -> NodeProto | None:
    shape, target = tracer.shape(node.input[0]), tracer.source.shape(node.output[0])
    if not any(map(tracer.varies, shape)) or target is None:
        return None
    given = _given(tracer, node.input[1])
    if not attribute(node, "allowzero"):
        given = tuple(shape[i] if n == 0 and i < len(shape) else n for i, n in enumerate(given))
    if any(map(tracer.varies, given)) and -1 not in given and volume(given) == volume(shape):
        return None
    if (traced := _traced(tracer, shape, target, given)) is None:
        if any(map(tracer.varies, given)):
            return None  # it computes its target, and the analysis tells whether that holds
        raise BlockedError(
            f"reshapes {shape_text(shape)} to {shape_text(target)}, "
            "and does not say which of those sizes vary"
        )
    if all(old in (-1, new) or tracer.varies(old) for old, new in zip(given, traced, strict=True)):
        return None
    vector = tracer.editor.vector(tracer.editor.target(shape, traced))
    return with_inputs(node, {1: vector}, allowzero=None)


def _traced(tracer: "Tracer", shape: Shape, target: Shape, given: Shape) -> Shape | None:
    factors = [Factor(tracer.at_frozen(extent), extent) for extent in shape]
    has_lost_place = any(each.frozen == 1 != each.free for each in factors)
    return None if has_lost_place else tracer.merges.trace(factors, target, given)


@repairs("Flatten")
def flatten(tracer: "Tracer", node: NodeProto) -> None:
    """It needs no repair, but a later node may split what it merges."""
    if target := tracer.source.shape(node.output[0]):
        _traced(tracer, tracer.shape(node.input[0]), target, target)


@repairs("Expand")
def expand(tracer: "Tracer", node: NodeProto) -> NodeProto | None:
    """Only its input's own axes are traced here. Those that it adds wait for a node to need it."""
    shape = tracer.shape(node.input[0])
    if not any(map(tracer.varies, shape)):
        return None
    given = list(_given(tracer, node.input[1]))
    own = dict(enumerate(shape, len(given) - len(shape)))
    frozen = [i for i, n in enumerate(given) if tracer.varies(own.get(i)) and not tracer.varies(n)]
    sizes = [1 if i in frozen and n == tracer.at_frozen(own[i]) else n for i, n in enumerate(given)]
    return with_inputs(node, {1: tracer.editor.vector(sizes)}) if sizes != given else None


@repairs("Resize")
def resize(tracer: "Tracer", node: NodeProto) -> NodeProto | None:
    """Frozen sizes are traced to the feature map that has the same size."""
    if not node.input[3:] or not node.input[3] or tracer.shape(node.input[3]) == (0,):
        return None
    shape, given = tracer.shape(node.input[0]), _given(tracer, node.input[3])
    axes = [axis % len(shape) - len(shape) for axis in attribute(node, "axes", range(len(shape)))]
    sizes = list(given)
    for index, axis in enumerate(axes):
        if isinstance(size := given[index], TDim):
            continue
        symbols = TDim(shape[axis]).symbols
        found = [
            each for each in tracer.seen.get((axis, size), ()) if symbols <= TDim(each).symbols
        ]
        is_scaled = tracer.varies(shape[axis]) or size != shape[axis]
        if is_scaled and len({tracer.at_frozen(each, 6) for each in found}) == 1:
            sizes[index] = found[0]
        elif tracer.varies(shape[axis]):
            raise BlockedError(f"resizes to {size}, which could not be traced to the axis")
    return with_inputs(node, {3: tracer.editor.vector(sizes)}) if tuple(sizes) != given else None


def _require_near_an_end(tracer: "Tracer", position: object, extent: Extent) -> None:
    """A position in the far half may have been worked out from the other end."""
    if not isinstance(position, int) or not isinstance(size := tracer.at_frozen(extent), int):
        return
    if max(2, size // 2) <= abs(position) <= size + 1:
        raise BlockedError(f"uses position {position} of {size}, which may or may not vary")


@repairs("Slice")
def slice_(tracer: "Tracer", node: NodeProto) -> NodeProto | None:
    shape = tracer.shape(node.input[0])
    if not any(map(tracer.varies, shape)):
        return None
    if len(node.input) == 1:
        starts, ends = attribute(node, "starts", ()), attribute(node, "ends", ())
    else:
        starts, ends = _given(tracer, node.input[1]), _given(tracer, node.input[2])
    axes = tracer.source.integers(node, 3, "axes") or range(len(starts))
    steps = tracer.source.integers(node, 4) or [1] * len(starts)
    opened = list(ends)
    for index, axis in enumerate(axes):
        if tracer.varies(shape[axis]):
            _require_near_an_end(tracer, starts[index], shape[axis])
            size = tracer.at_frozen(shape[axis])
            if steps[index] > 0 and ends[index] == size:
                opened[index] = INT64_MAX
            elif steps[index] < 0 and ends[index] == -size - 1:  # back to the first element
                opened[index] = -INT64_MAX
            else:
                _require_near_an_end(tracer, ends[index], shape[axis])
    if opened == list(ends):
        return None
    if len(node.input) == 1:
        return with_inputs(node, {}, ends=opened)
    if str(tracer.fact(node.input[2]).dtype) == "int32":
        raise BlockedError("has frozen bounds of type int32")
    return with_inputs(node, {2: tracer.editor.vector(opened)})


@repairs("Gather")
def gather(tracer: "Tracer", node: NodeProto) -> NodeProto | None:
    extent = tracer.shape(node.input[0])[attribute(node, "axis", 0)]
    indices = tracer.fact(node.input[1])
    is_frozen = not any(map(tracer.varies, (*(indices.shape or ()), *(indices.values or ()))))
    if tracer.varies(extent) and is_frozen:
        array = tracer.source.value(node.input[1])
        if array is not None and array.size > 2 and array.size == tracer.at_frozen(extent):
            is_in_order = np.array_equal(array.ravel(), np.arange(array.size))
            if is_in_order and (repaired := _as_reshape(tracer, node)):
                return repaired
        for position in () if array is None else np.unique(array).tolist():
            _require_near_an_end(tracer, position, extent)
    return None


def _as_reshape(tracer: "Tracer", node: NodeProto) -> NodeProto | None:
    """For a gather of every element in order, which is how `mask[rows, columns]` is exported."""
    shape, target = tracer.shape(node.input[0]), tracer.source.shape(node.output[0]) or ()
    if (traced := _traced(tracer, shape, target, target)) is None:
        return None
    vector = tracer.editor.vector(tracer.editor.target(shape, traced))
    repaired = with_inputs(node, {1: vector}, axis=None, batch_dims=None)
    repaired.op_type = "Reshape"
    return repaired


@repairs("GatherND GatherElements ScatterND ScatterElements GridSample")
def by_table(tracer: "Tracer", node: NodeProto) -> NodeProto | None:
    """A stored table of positions was worked out for the frozen size."""
    is_reached = any(map(tracer.varies, tracer.shape(node.input[0])))
    is_frozen = not any(map(tracer.varies, tracer.shape(node.input[1])))
    if not is_reached or not is_frozen or (table := tracer.source.value(node.input[1])) is None:
        return None
    if node.op_type == "GatherND" and not attribute(node, "batch_dims"):
        indexed = numbers((tracer.source.shape(node.input[0]) or ())[: table.shape[-1]])
        is_whole = indexed is not None and table.size == prod(indexed) * len(indexed) > 2
        in_order = np.moveaxis(np.indices(indexed or ()), 0, -1).ravel() if is_whole else ()
        if np.array_equal(table.ravel(), in_order) and (repaired := _as_reshape(tracer, node)):
            return repaired
    raise BlockedError("takes a table of positions that was made for the frozen size")


@repairs("AffineGrid CenterCropPad Col2Im DFT MaxUnpool OneHot TopK Trilu")
def by_size(tracer: "Tracer", node: NodeProto) -> None:
    """These take a size that may be the axis's own, as a sort's k is."""
    sizes = (
        tracer.frozen_extents() if tracer.is_reached(node) or node.op_type == "AffineGrid" else ()
    )
    for name in filter(None, node.input[1:]):
        for value in tracer.fact(name).values or ():
            if isinstance(value, int) and value > 1 and value in sizes:
                raise BlockedError(f"takes {value} in {name!r}, {MAY_VARY}")


def _may_be_adaptive(extent: Extent, kernel: int, is_in_pyramid: bool) -> bool:
    has_few_bins = isinstance(extent, int) and extent <= kernel * _MOST_BINS
    return extent == kernel or (has_few_bins and (kernel > _PLAIN_KERNEL or is_in_pyramid))


def _is_in_pyramid(tracer: "Tracer", node: NodeProto) -> bool:
    """Whether other averages are taken of the same map, or this one has nothing to average."""
    if max(kernel := attribute(node, "kernel_shape")) == 1:
        return bool(max(attribute(node, "strides", [1])) == 1)
    return node.op_type == "AveragePool" and any(
        other.input[:1] == node.input[:1] and attribute(other, "kernel_shape") != kernel
        for other in tracer.source.model.graph.node
        if other.op_type in ("AveragePool", "GlobalAveragePool")
    )


@repairs("AveragePool MaxPool")
def pool(tracer: "Tracer", node: NodeProto) -> NodeProto | None:
    """Exporters write adaptive pooling as a kernel that is worked out from the frozen size."""
    if any(attribute(node, "pads", ())) or attribute(node, "auto_pad", "").startswith("SAME"):
        return None
    extents, kernel = tracer.shape(node.input[0])[2:], attribute(node, "kernel_shape")
    pairs = [(tracer.at_frozen(extent), size) for extent, size in zip(extents, kernel, strict=True)]
    varying = [pair for pair, extent in zip(pairs, extents, strict=True) if tracer.varies(extent)]
    if not any(_may_be_adaptive(*pair, _is_in_pyramid(tracer, node)) for pair in varying):
        return None
    may_be_plain = max(kernel) <= _PLAIN_KERNEL and max(attribute(node, "strides", [1])) > 1
    if may_be_plain or len(node.output) > 1 or any(extent != size for extent, size in pairs):
        raise BlockedError(f"has a kernel of {kernel}, {MAY_VARY}")
    repaired = with_inputs(node, {}, **dict.fromkeys(each.name for each in node.attribute))
    repaired.op_type = f"Global{node.op_type}"
    return repaired


@repairs(f"{BROADCASTING} Concat")
def elementwise(tracer: "Tracer", node: NodeProto) -> NodeProto | None:
    """An operand that has the frozen size where another varies must be rebuilt."""
    shapes, inputs = [tracer.shape(name) for name in node.input], dict(enumerate(node.input))
    rank = max(map(len, shapes))
    joined = attribute(node, "axis") % rank - rank if node.op_type == "Concat" else 0
    for axis in set(range(-rank, 0)) - {joined}:
        extents = {i: shape[axis] for i, shape in enumerate(shapes) if -axis <= len(shape)}
        if (free := next(filter(tracer.varies, extents.values()), None)) is None:
            continue
        for index, extent in extents.items():
            if extent != tracer.at_frozen(free):
                continue
            if extent != 1:
                inputs[index] = stretched(tracer, inputs[index], axis, free) or inputs[index]
            elif 1 in tracer.frozen.values() and volume(shapes[index]) != 1:
                raise BlockedError("takes a tensor that may hold values for one position only")
    return with_inputs(node, inputs) if list(inputs.values()) != node.input[:] else None


@repairs("Attention")
def attention(tracer: "Tracer", node: NodeProto) -> NodeProto | None:
    """A mask of the keys is often repeated for each of the frozen number of queries."""
    if not any(node.input[3:4]) or len(shape := tracer.shape(node.input[3])) < 2:
        return None
    queries = tracer.shape(node.input[0])[-2]
    if not tracer.varies(queries) or shape[-2] == 1 or shape[-2] != tracer.at_frozen(queries):
        return None
    mask = stretched(tracer, node.input[3], -2, queries)
    return with_inputs(node, {3: mask}) if mask else None
