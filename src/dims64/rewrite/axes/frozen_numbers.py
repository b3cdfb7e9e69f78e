"""Refuses numbers that may be a frozen size, and that no shape would give away."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from onnx import NodeProto

from dims64.analysis.tensor import count
from dims64.rewrite.findings import BlockedError
from dims64.symbolic import TDim
from dims64.symbolic.arithmetic import Extent, volume

if TYPE_CHECKING:
    from dims64.rewrite.axes.tracer import Tracer

MAY_VARY = "which may or may not vary with the axis"

_MOST_COORDINATES, _COMMON_FACTOR, _BRIGHTEST = 4, 32, 255
"""A box has 4 coordinates. Factors up to 32 are common, as strides are, and so is a pixel's 255."""
_SCALES = ("Div", "Mul")
_OFFSETS = ("Add", "Sub")
_COMPARISONS = ("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual")
_TAKE_A_SIZE = (*_SCALES, *_OFFSETS, "Clip", "Min", "Mod")
_KEEP_A_SUM = ("Cast", "Flatten", "Identity", "Reshape", "Squeeze", "Transpose", "Unsqueeze")


def require_no_frozen_number(tracer: "Tracer", node: NodeProto) -> None:
    """Such a number may make a mean, clip a box, or turn an index into a row and a column."""
    if node.op_type in (*_COMPARISONS, *_OFFSETS):
        _require_no_frozen_positions(tracer, node)
    if node.op_type == "Range" and tracer.varies((tracer.fact(node.input[1]).values or [0])[0]):
        for start in set(tracer.fact(node.input[0]).values or ()) & {*tracer.frozen.values()} - {1}:
            raise BlockedError(f"starts at {start}, {MAY_VARY}")
    if node.op_type not in _TAKE_A_SIZE:
        return
    for name in filter(None, node.input):
        if not 0 < count(tracer.source.shape(name)) <= _MOST_COORDINATES:
            continue
        if (array := tracer.source.value(name)) is None or _is_computed(tracer, name):
            continue
        other = node.input[name == node.input[0] and len(node.input) > 1]
        for size in _suspects(tracer, node, other, is_integer=array.dtype.kind in "iu"):
            if not isinstance(size, int) or size < 2:
                continue
            forms = (size, 1 / size) if node.op_type in _SCALES else (size,)
            if np.isclose(array.reshape(-1, 1).astype(float), forms, 1e-3, 0).any():
                raise BlockedError(f"computes with {size}, {MAY_VARY}")


def _require_no_frozen_positions(tracer: "Tracer", node: NodeProto) -> None:
    """Where positions that follow the axis meet stored ones, as in a causal mask over a cache."""
    for counted, stored in (node.input, node.input[::-1]):
        fact, own = tracer.fact(counted), tracer.fact(stored).shape
        is_position = not fact.from_data and str(fact.dtype) in ("int32", "int64")
        if not is_position or count(own) < 1 or _is_computed(tracer, stored):
            continue
        for extent in filter(tracer.varies, fact.shape or ()):
            size, array = tracer.at_frozen(extent), tracer.source.value(stored)
            if array is None or array.min() == 0:  # from 0 on, they are stretched in their turn
                continue
            if (last := int(array.max())) > 1 and last in (size - 1, size):
                raise BlockedError(f"uses position {last} of {size}, {MAY_VARY}")


def _suspects(tracer: "Tracer", node: NodeProto, other: str, is_integer: bool) -> Iterator[Extent]:
    for size in tracer.frozen.values():
        if size > _COMMON_FACTOR:
            yield from {size, size - 1} - {_BRIGHTEST}
    if is_integer and node.op_type in _OFFSETS and tracer.fact(other).shape:
        yield from tracer.frozen.values()  # as new tokens' positions start at the cache's length
    if is_integer and node.op_type in (*_SCALES, "Mod") and tracer.fact(other).from_data:
        yield from (size for size in tracer.frozen_extents() if size > _MOST_COORDINATES)
    producer = tracer.source.producers.get(other) if node.op_type in _SCALES else None
    while producer is not None and producer.op_type in _KEEP_A_SUM:
        producer = tracer.source.producers.get(producer.input[0])
    if producer is not None and producer.op_type in ("ReduceSum", "ReduceSumSquare"):
        before, after = (tracer.shape(side[0]) for side in (producer.input, producer.output))
        if tracer.varies(length := volume(before) // volume(after)):
            yield from (tracer.at_frozen(length), tracer.at_frozen(length - 1))


def _is_computed(tracer: "Tracer", name: str) -> bool:
    """Whether its value follows the axes already."""
    return any(isinstance(value, TDim | tuple) for value in tracer.fact(name).values or ())


def frozen_repeats(tracer: "Tracer") -> Iterator[tuple[NodeProto, str]]:
    """The nodes that still repeat a tensor to a frozen size, now that all others are repaired."""
    sizes = set(tracer.frozen.values()) - {1}
    for node in tracer.needed_nodes():
        if node.op_type in ("Expand", "Tile"):
            before, after = (tracer.fact(s[0]).shape or () for s in (node.input, node.output))
            pairs = zip((1,) * (len(after) - len(before)) + before, after, strict=False)
            for size in sizes & {new for old, new in pairs if old == 1}:
                yield node, f"repeats a tensor {size} times, {MAY_VARY}"
