"""Rebuilds a tensor that has a frozen extent, such as a mask of ones, for a size that varies."""

from typing import TYPE_CHECKING

import numpy as np

from dims64.rewrite.axes.frozen_numbers import require_no_frozen_number
from dims64.rewrite.batch.baked import narrowed
from dims64.rewrite.graphs import attribute, with_inputs
from dims64.symbolic.arithmetic import Extent

if TYPE_CHECKING:
    from dims64.rewrite.axes.tracer import Tracer

BROADCASTING = """Add And Div Equal Greater GreaterOrEqual Less LessOrEqual Max Min Mul Or Pow Sub
    Sum Where Xor"""
_ELEMENTWISE = frozenset(f"{BROADCASTING} Cast Identity Neg Not".split())


def stretched(tracer: "Tracer", name: str, axis: int, extent: Extent) -> str | None:
    """The tensor with `extent` on this axis, which counts from the last. None if it is tied."""
    editor, key = tracer.editor, ("stretched", name, axis, extent)
    if key not in editor.memo:
        editor.memo[key] = _from_values(tracer, name, axis, extent) or _from_producer(
            tracer, name, axis, extent
        )
    found: str | None = editor.memo[key]
    return found


def _from_values(tracer: "Tracer", name: str, axis: int, extent: Extent) -> str | None:
    """For a constant that is the same all along the axis, or that counts the positions."""
    editor = tracer.editor
    array = editor.values[name] if name in editor.values else tracer.source.value(name)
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
    node = tracer.producer(name)
    if node is None:
        return None
    inputs: dict[int, str | None] = {}

    def stretch(index: int, at: int = axis) -> None:
        shape = tracer.shape(node.input[index])
        if -at <= len(shape) and shape[at] != 1 and not tracer.varies(shape[at]):
            inputs[index] = stretched(tracer, node.input[index], at, extent)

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
        of_indices = axis + len(tracer.shape(node.input[0])) - 1
        if of_indices < 0:
            stretch(1, of_indices)
    if not inputs or None in inputs.values():
        return None
    copy = with_inputs(node, {index: str(each) for index, each in inputs.items()})
    require_no_frozen_number(tracer, copy)
    copy.name = copy.output[0] = tracer.editor.name(node.op_type)
    tracer.editor.nodes.append(copy)
    return str(copy.name)
