"""For each operator that can hold a frozen size: a repaired node, None if it needs none, or why not.

A constant that fits the frozen size by chance looks the same as one that came from it. Where a
wrong reading would go unnoticed, the node is refused.
"""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from onnx import NodeProto

from dims64.analysis.tensor import Shape, shape_text
from dims64.core.dims import INT64_MAX
from dims64.rewrite.axes.factors import Factor
from dims64.rewrite.batch.baked import narrowed
from dims64.rewrite.findings import BlockedError
from dims64.rewrite.graphs import attribute, edited
from dims64.symbolic import TDim
from dims64.symbolic.arithmetic import Extent, volume

if TYPE_CHECKING:
    from dims64.rewrite.axes.tracer import Tracer

Repair: TypeAlias = Callable[["Tracer", NodeProto], NodeProto | None]
REPAIRS: dict[str, Repair] = {}

_BROADCASTING = """Add And Div Equal Greater GreaterOrEqual Less LessOrEqual Max Min Mul Or Pow Sub
    Sum Where Xor"""
_ELEMENTWISE = frozenset(f"{_BROADCASTING} Cast Identity Neg Not".split())


def repairs(operators: str) -> Callable[[Repair], Repair]:
    def register(function: Repair) -> Repair:
        REPAIRS.update(dict.fromkeys(operators.split(), function))
        return function

    return register


def _with(node: NodeProto, inputs: Mapping[int, str], **attributes: Any) -> NodeProto:
    return edited(node, [inputs.get(i, name) for i, name in enumerate(node.input)], attributes)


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
    return _with(node, {1: vector}, allowzero=None)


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
    return _with(node, {1: tracer.editor.vector(sizes)}) if sizes != given else None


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
        found = [each for each in tracer.seen.get((axis, size), ()) if symbols <= TDim(each).symbols]
        is_scaled = tracer.varies(shape[axis]) or size != shape[axis]
        if is_scaled and len({tracer.at_frozen(each, 6) for each in found}) == 1:
            sizes[index] = found[0]
        elif tracer.varies(shape[axis]):
            raise BlockedError(f"resizes to {size}, which could not be traced to the axis")
    return _with(node, {3: tracer.editor.vector(sizes)}) if tuple(sizes) != given else None


def _require_near_an_end(tracer: "Tracer", position: object, extent: Extent) -> None:
    """A position in the far half may be meant from the start, or have been worked out from the end."""
    size = tracer.at_frozen(extent)
    if isinstance(position, int) and isinstance(size, int) and 1 < abs(position) <= size:
        if 2 * abs(position) >= size:
            raise BlockedError(f"uses position {position} of {size}, which may or may not vary")


@repairs("Slice")
def slice_(tracer: "Tracer", node: NodeProto) -> NodeProto | None:
    shape = tracer.shape(node.input[0])
    if not any(map(tracer.varies, shape)):
        return None
    if len(node.input) == 1:
        starts, ends = attribute(node, "starts"), attribute(node, "ends")
    else:
        starts, ends = _given(tracer, node.input[1]), _given(tracer, node.input[2])
    axes = tracer.source.integers(node, 3, "axes") or range(len(starts))
    opened = list(ends)
    for index, axis in enumerate(axes):
        if tracer.varies(shape[axis]):
            _require_near_an_end(tracer, starts[index], shape[axis])
            if ends[index] == tracer.at_frozen(shape[axis]):
                opened[index] = INT64_MAX
            else:
                _require_near_an_end(tracer, ends[index], shape[axis])
    if opened == list(ends):
        return None
    if len(node.input) == 1:
        return _with(node, {}, ends=opened)
    if str(tracer.fact(node.input[2]).dtype) == "int32":
        raise BlockedError("has frozen bounds of type int32")
    return _with(node, {2: tracer.editor.vector(opened)})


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


@repairs("AveragePool MaxPool")
def pool(tracer: "Tracer", node: NodeProto) -> NodeProto | None:
    """Exporters write adaptive pooling as a kernel of the frozen size."""
    extents, kernel = tracer.shape(node.input[0])[2:], attribute(node, "kernel_shape")
    spans = [tracer.at_frozen(extent) == size for extent, size in zip(extents, kernel, strict=True)]
    if any(attribute(node, "pads", ())) or attribute(node, "auto_pad", "").startswith("SAME"):
        return None
    if not any(whole and tracer.varies(n) for whole, n in zip(spans, extents, strict=True)):
        return None
    if not all(spans) or len(node.output) > 1 or attribute(node, "strides", [1])[0] > 1 < kernel[0] < 4:
        raise BlockedError("has a kernel as large as the axis, which may or may not vary")
    repaired = _with(node, {}, **dict.fromkeys(each.name for each in node.attribute))
    repaired.op_type = f"Global{node.op_type}"
    return repaired


@repairs(f"{_BROADCASTING} Concat")
def elementwise(tracer: "Tracer", node: NodeProto) -> NodeProto | None:
    """An operand that has the frozen size where another varies must be rebuilt."""
    shapes, inputs = [tracer.shape(name) for name in node.input], dict(enumerate(node.input))
    if node.op_type in ("Div", "Mul"):
        _require_no_frozen_mean(tracer, node)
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
                inputs[index] = _stretched(tracer, inputs[index], axis, free) or inputs[index]
            elif 1 in tracer.frozen.values() and volume(shapes[index]) != 1:
                raise BlockedError("takes a tensor that may hold values for one position only")
    return _with(node, inputs) if list(inputs.values()) != node.input[:] else None


def _require_no_frozen_mean(tracer: "Tracer", node: NodeProto) -> None:
    """A sum over the axis, divided by a number that equals its length, may be a mean."""
    for summed, other in (node.input, node.input[::-1]):
        producer = tracer.source.producers.get(summed)
        if producer is None or producer.op_type != "ReduceSum":
            continue
        length = volume(tracer.shape(producer.input[0])) // volume(tracer.shape(summed))
        size, array = tracer.at_frozen(length), tracer.source.value(other)
        if tracer.varies(length) and isinstance(size, int) and array is not None and array.size == 1:
            if np.isclose(array.item(), (size, 1 / size), 1e-3).any() and not _is_computed(tracer, other):
                raise BlockedError(f"divides a sum by {size}, which may or may not vary")


def _is_computed(tracer: "Tracer", name: str) -> bool:
    """Whether its value follows the axes already."""
    return any(isinstance(value, TDim | tuple) for value in tracer.fact(name).values or ())


def _stretched(tracer: "Tracer", name: str, axis: int, extent: Extent) -> str | None:
    """The tensor with `extent` on this axis, which counts from the last. None if it is tied."""
    editor, key = tracer.editor, ("stretched", name, axis, extent)
    if key not in editor.memo:
        editor.memo[key] = _from_values(tracer, name, axis, extent) or _from_producer(
            tracer, name, axis, extent
        )
    stretched: str | None = editor.memo[key]
    return stretched


def _from_values(tracer: "Tracer", name: str, axis: int, extent: Extent) -> str | None:
    """For a constant that is the same all along the axis, or that counts the positions."""
    editor, array = tracer.editor, tracer.source.value(name)
    if array is None or any(map(tracer.varies, tracer.shape(name))):
        return None
    sizes = editor.vector([extent, *[1] * (-axis - 1)])
    if (same := narrowed(array, axis)).shape[axis] == 1:
        return editor.add("Expand", editor.constant(same), sizes)
    positions = np.arange(array.shape[axis]).reshape(-1, *[1] * (-axis - 1))
    if array.dtype != np.int64 or narrowed(array - positions, axis).shape[axis] != 1:
        return None
    counted = editor.add("Reshape", editor.arange(extent), sizes)
    return editor.add("Add", editor.constant(array.take([0], axis)), counted)


def _from_producer(tracer: "Tracer", name: str, axis: int, extent: Extent) -> str | None:
    node = tracer.producers.get(name)
    if node is None:
        return None
    inputs: dict[int, str | None] = {}

    def stretch(index: int, at: int = axis) -> None:
        shape = tracer.shape(node.input[index])
        if -at <= len(shape) and shape[at] != 1 and not tracer.varies(shape[at]):
            inputs[index] = _stretched(tracer, node.input[index], at, extent)

    if node.op_type in _ELEMENTWISE:
        for index in range(len(node.input)):
            stretch(index)
    elif node.op_type in ("Expand", "ConstantOfShape"):
        sizes = list(tracer.shape(name))
        sizes[axis] = extent
        inputs[len(node.input) - 1] = tracer.editor.vector(sizes)
        if node.op_type == "Expand":
            stretch(0)
    elif node.op_type == "Gather" and not attribute(node, "axis"):
        if (at := axis + len(tracer.shape(node.input[0])) - 1) < 0:
            stretch(1, at)
    if not inputs or None in inputs.values():
        return None
    copy = _with(node, {index: str(each) for index, each in inputs.items()})
    copy.name = copy.output[0] = tracer.editor.name(node.op_type)
    tracer.editor.nodes.append(copy)
    return str(copy.name)
