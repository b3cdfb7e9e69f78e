"""Each input's and output's memory format, and the bytes that its buffer takes."""

from collections.abc import Mapping
from math import inf
from typing import Any

from dims64.core.dims import INT64_MAX
from dims64.core.element_types import ElementType
from dims64.core.extents import read_shape
from dims64.core.record import Record
from dims64.errors import ShapeError, ShapeOverflowError
from dims64.layout.formats import check_format, padded_bytes
from dims64.profile.ranges import Range, box_of
from dims64.signature.spec import Axis, TensorSpec
from dims64.signature.verdict import Requirements
from dims64.symbolic import Condition, ShapeFact, TDim
from dims64.symbolic.condition import holds_within
from dims64.symbolic.tdim import is_symbol


class Buffer(TensorSpec, Record):
    """An input or output of the engine.

    Args:
        name: The tensor's name.
        dtype: The engine's type, which for float64 is narrower than the file's.
        shape: In terms of the input axes. An extent is None if only a run can tell.
        format: The name of its memory format.
        is_shape_tensor: Whether its values, rather than its extents, have ranges.
        assumptions: What `shape` rests on. At sizes that fail one, no extent is known.
    """

    name: str
    dtype: ElementType | None
    shape: ShapeFact
    format: str = "LINEAR"
    is_shape_tensor: bool = False
    assumptions: tuple[Condition, ...] = ()

    def to_json(self) -> dict[str, Any]:
        """Its entry in a manifest, which lists the assumptions once for all outputs."""
        return {
            "name": self.name,
            "dtype": self.dtype and self.dtype.name,
            "shape": shape_json(self.shape),
            "format": self.format,
            "is_shape_tensor": self.is_shape_tensor,
        }

    def shape_at(self, axes: Mapping[str, Range], end: str) -> tuple[int | None, ...] | None:
        """Its shape with all `axes` at their "min", "opt" or "max". None is what is not known."""
        if self.shape.rank is None:
            return None
        needed = self.shape.symbols.union(*(each.symbols for each in self.assumptions))
        sizes = {name: getattr(axes[name], end) for name in needed if name in axes}
        if Requirements(self.assumptions, (), True).judge(sizes).runs is not True:
            return (None,) * self.shape.rank
        return tuple(_extent_at(extent, sizes) for extent in self.shape)

    def nbytes_at(self, axes: Mapping[str, Range], end: str) -> int | None:
        """The bytes that `shape_at` takes, or None if an extent is not known."""
        return self.nbytes_of(self.shape_at(axes, end))

    def shape_bound(self, axes: Mapping[str, Range]) -> tuple[int | None, ...] | None:
        """A shape that none within `axes` exceeds. It may pass max's: `x[k:]` shrinks with k."""
        if self.shape.rank is None:
            return None
        needed = self.shape.symbols.union(*(each.symbols for each in self.assumptions))
        box = box_of({name: axes[name] for name in needed if name in axes})
        if not all(holds_within(each, box) for each in self.assumptions):
            return (None,) * self.shape.rank
        highs = (inf if extent is None else extent.bounds(box)[1] for extent in self.shape)
        return tuple(None if high == inf else max(int(high), 0) for high in highs)

    def nbytes_of(self, shape: tuple[int | None, ...] | None) -> int | None:
        """The bytes that `shape` takes in its type and format, or None if that cannot be told."""
        if shape is None or None in shape or self.dtype is None:
            return None
        try:
            extents = read_shape(shape, dynamic=False)
            format = check_format(self.format, self.dtype, len(extents))
            size = padded_bytes(format, extents, self.dtype)
        except (ShapeError, ShapeOverflowError):  # a string, or a size that was forced through
            return None
        return size if size <= INT64_MAX else None

    @property
    def _axes(self) -> tuple[Axis, ...] | None:
        if self.shape.rank is None:
            return None
        return tuple(
            None if (axis := _axis(extent)) == self.slot(index) else axis
            for index, extent in enumerate(self.shape)
        )


def _axis(extent: TDim | None) -> Axis:
    if extent is None:
        return None
    return (
        min(extent.symbols) if is_symbol(extent) else str(extent) if extent.symbols else int(extent)
    )


def shape_json(shape: ShapeFact) -> list[int | str | None] | None:
    """Each extent is a number, a formula that `TDim.parse` reads, or null."""
    if shape.rank is None:
        return None
    return [None if each is None else str(each) if each.symbols else int(each) for each in shape]


def _extent_at(extent: TDim | None, values: Mapping[str, int]) -> int | None:
    try:
        size = None if extent is None else extent.evaluate(values)
    except ShapeError:
        return None
    return None if size is None or size < 0 else size
