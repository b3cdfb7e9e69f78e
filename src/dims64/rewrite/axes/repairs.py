"""For each operator that can hold a frozen size: a repaired node, or None if it needs no repair.

A constant that fits the frozen size by chance looks the same as one that came from it. Where a
wrong reading would go unnoticed, the node is refused.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from onnx import NodeProto

from dims64.analysis.tensor import Shape, shape_text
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
    factors = [Factor(tracer.at_frozen(extent), extent) for extent in shape]
    has_lost_place = any(each.frozen == 1 != each.free for each in factors)
    traced = None if has_lost_place else tracer.merges.trace(factors, target, given)
    if traced is None:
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
def gather(tracer: "Tracer", node: NodeProto) -> None:
    extent = tracer.shape(node.input[0])[attribute(node, "axis", 0)]
    indices = tracer.fact(node.input[1])
    is_frozen = not any(map(tracer.varies, (*(indices.shape or ()), *(indices.values or ()))))
    if tracer.varies(extent) and is_frozen:
        array = tracer.source.value(node.input[1])
        for position in () if array is None else np.unique(array).tolist():
            _require_near_an_end(tracer, position, extent)


@repairs("GatherND GatherElements ScatterND ScatterElements GridSample")
def by_table(tracer: "Tracer", node: NodeProto) -> None:
    """A stored table of positions was worked out for the frozen size."""
    is_reached = any(map(tracer.varies, tracer.shape(node.input[0])))
    is_frozen = not any(map(tracer.varies, tracer.shape(node.input[1])))
    if is_reached and is_frozen and tracer.source.value(node.input[1]) is not None:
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


def _may_be_adaptive(extent: Extent, kernel: int) -> bool:
    has_few_bins = isinstance(extent, int) and extent <= kernel * _MOST_BINS
    return extent == kernel or (kernel > _PLAIN_KERNEL and has_few_bins)


@repairs("AveragePool MaxPool")
def pool(tracer: "Tracer", node: NodeProto) -> NodeProto | None:
    """Exporters write adaptive pooling as a kernel that is worked out from the frozen size."""
    if any(attribute(node, "pads", ())) or attribute(node, "auto_pad", "").startswith("SAME"):
        return None
    extents, kernel = tracer.shape(node.input[0])[2:], attribute(node, "kernel_shape")
    pairs = [(tracer.at_frozen(extent), size) for extent, size in zip(extents, kernel, strict=True)]
    varying = [pair for pair, extent in zip(pairs, extents, strict=True) if tracer.varies(extent)]
    if not any(_may_be_adaptive(*pair) for pair in varying):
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
