"""Shapes whose axes may have names: `["batch", 3, 224, 224]`."""

from collections.abc import Iterable
from typing import Any

from dims64.core.dims import DYNAMIC
from dims64.core.extents import read_axes, read_shape
from dims64.errors import ShapeError
from dims64.signature.spec import Axis
from dims64.symbolic import TDim


def read_named_shape(shape: Any, subject: str) -> tuple[Axis, ...]:
    """Takes ints, names, `TDim`s, and -1 or None for a dynamic axis that has no name."""
    if hasattr(shape, "to_dims64") and not isinstance(shape, Iterable):
        shape = shape.to_dims64()
    axes = [_plain(axis) for axis in read_axes(shape, subject)]
    for index, axis in enumerate(axes):
        if isinstance(axis, str) and (not axis or "\0" in axis or axis.lstrip("-").isdecimal()):
            raise ShapeError(
                f"axis {index} of {subject} is the text {axis!r}; give an int, or a name"
            )
    extents = read_shape([DYNAMIC if isinstance(axis, str) else axis for axis in axes], subject)
    return tuple(
        axis if isinstance(axis, str) else None if extent == DYNAMIC else extent
        for axis, extent in zip(axes, extents, strict=True)
    )


def _plain(axis: Any) -> Any:
    if axis is None or (isinstance(axis, str) and axis == "?"):
        return DYNAMIC
    if isinstance(axis, TDim) and axis.symbols:
        name = next(iter(axis.symbols))
        return name if axis == TDim.symbol(name) else str(axis)
    return axis
