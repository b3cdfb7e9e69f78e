"""Each input's and output's memory format, and the bytes that its buffer takes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import inf
from typing import Any

from dims64.core.element_types import ElementType
from dims64.errors import ShapeError, ShapeOverflowError
from dims64.layout import nbytes
from dims64.profile.ranges import Range, box_of, sizes_at
from dims64.signature.spec import Axis, Declared
from dims64.symbolic import ShapeFact, TDim


@dataclass(frozen=True)
class Buffer:
    """An input or output of the engine."""

    name: str
    dtype: ElementType | None
    """The engine's type, which for float64 is narrower than the file's."""
    shape: ShapeFact
    """In terms of the input axes. An extent is None if it is unknown, or known only after a run."""
    format: str = "LINEAR"
    is_shape_tensor: bool = False

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "dtype": self.dtype and self.dtype.name,
            "shape": shape_json(self.shape),
            "format": self.format,
            "is_shape_tensor": self.is_shape_tensor,
        }

    def shape_at(self, axes: Mapping[str, Range], end: str) -> tuple[int | None, ...] | None:
        if self.shape.rank is None:
            return None
        values = sizes_at(axes, end)
        return tuple(_extent_at(extent, values) for extent in self.shape)

    def nbytes_at(self, axes: Mapping[str, Range], end: str) -> int | None:
        return self.nbytes_of(self.shape_at(axes, end))

    def shape_bound(self, axes: Mapping[str, Range]) -> tuple[int | None, ...] | None:
        """No shape inside the ranges passes this. That at max may: `x[k:]` shrinks as k grows."""
        if self.shape.rank is None:
            return None
        box = box_of(axes)
        highs = (inf if extent is None else extent.bounds(box)[1] for extent in self.shape)
        return tuple(None if high == inf else max(int(high), 0) for high in highs)

    def nbytes_of(self, shape: tuple[int | None, ...] | None) -> int | None:
        if shape is None or None in shape or self.dtype is None:
            return None
        try:
            return nbytes(shape, self.dtype, self.format)
        except (ShapeError, ShapeOverflowError):  # a string, or a size that was forced through
            return None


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


def declared_input(buffer: Buffer) -> Declared:
    """The reverse of `input_buffer`."""
    plain = Declared(buffer.name, buffer.dtype, None, buffer.is_shape_tensor)
    axes: list[Axis] = []
    for index, extent in enumerate(buffer.shape):
        assert extent is not None  # an input's extent is a number or a symbol
        name = min(extent.symbols, default=None)
        axes.append(int(extent) if name is None else None if name == plain.slot(index) else name)
    return replace(plain, shape=tuple(axes))
