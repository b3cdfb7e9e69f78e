"""The buffers of a model's inputs and outputs, and their checks."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from dims64.analysis import Analysis
from dims64.core.element_types import ElementType, element_type
from dims64.core.text import choices
from dims64.errors import ProfileError, ShapeError, ShapeTypeError
from dims64.layout import check_format, tensor_format
from dims64.profile.buffers import Buffer
from dims64.profile.ranges import Range
from dims64.signature.limits import NARROWED_TYPES, volume_fault
from dims64.signature.spec import Declared
from dims64.symbolic import Condition, ShapeFact


def input_buffer(declared: Declared) -> Buffer:
    dtype, shape = _engine_type(declared.dtype), ShapeFact(declared.axes)
    return Buffer(declared.name, dtype, shape, is_shape_tensor=declared.is_shape_tensor)


def output_buffer(
    declared: Declared, analysis: Analysis | None, assumptions: tuple[Condition, ...] = ()
) -> Buffer:
    if analysis is None:
        return Buffer(declared.name, declared.dtype, ShapeFact(declared.shape))
    shape, after_a_run = analysis.outputs[declared.name], analysis.data_dependent.keys()
    if shape.rank is not None:
        shape = ShapeFact([None if e is None or e.symbols & after_a_run else e for e in shape])
    dtype = _engine_type(declared.dtype or analysis.dtype(declared.name))
    return Buffer(declared.name, dtype, shape, assumptions=assumptions)


def _engine_type(kind: ElementType | None) -> ElementType | None:
    return None if kind is None else element_type(NARROWED_TYPES.get(kind.name, kind))


def volume_faults(outputs: Sequence[Buffer], axes: Mapping[str, Range]) -> Iterator[str]:
    for buffer in outputs:
        shape = buffer.shape_at(axes, "max") or ()
        extents = [extent for extent in shape if extent is not None]
        if len(extents) == len(shape) and (
            fault := volume_fault(f"output {buffer.name!r}", extents)
        ):
            yield fault


def read_formats(
    formats: Mapping[str, Any], buffers: Sequence[Buffer], *, rtx: bool = False
) -> dict[str, str]:
    """Each named buffer's format, checked against its type and rank where those are known."""
    if not isinstance(formats, Mapping):
        raise ShapeTypeError(f"io_formats is {formats!r}; give {{name: format}}")
    by_name = {buffer.name: buffer for buffer in buffers}
    chosen, faults = {}, []
    for name, format in formats.items():
        if (buffer := by_name.get(name)) is None:
            faults.append(f"there is no input or output {name!r}; {choices(name, by_name)}")
            continue
        try:
            chosen[name] = tensor_format(format).name
            if buffer.dtype is not None and buffer.shape.rank is not None:
                check_format(format, buffer.dtype, buffer.shape.rank, repr(name), rtx=rtx)
        except ShapeError as error:
            faults.append(str(error))
    if faults:
        raise ProfileError(*faults)
    return chosen
