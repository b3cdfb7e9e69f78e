"""One input or output: its name, type and axes."""

from dataclasses import dataclass
from math import prod
from typing import TypeAlias

from dims64.core.element_types import ElementType

Axis: TypeAlias = int | str | None
"""A fixed extent, the name of a dynamic axis, or None for a dynamic axis with no name."""
_SHAPE_TENSOR_TYPES = ("int32", "int64")
MAX_SHAPE_TENSOR_VALUES = 64


@dataclass(frozen=True)
class Declared:
    name: str
    dtype: ElementType | None
    """None for a sequence, map or optional, and for a type that is not given."""
    shape: tuple[Axis, ...] | None
    """None where not even the rank is declared."""
    decides_shapes: bool = False
    """Whether other tensors' extents are computed from this one's values."""

    @property
    def is_shape_tensor(self) -> bool:
        """Whether TensorRT takes a range of values for it, rather than of extents."""
        return (
            self.decides_shapes
            and str(self.dtype) in _SHAPE_TENSOR_TYPES
            and self.value_count is not None
        )

    @property
    def value_count(self) -> int | None:
        """How many values it has, if that is fixed and few enough for a shape tensor."""
        fixed = [axis for axis in self.shape or () if isinstance(axis, int)]
        if self.shape is None or len(fixed) < len(self.shape):
            return None
        return prod(fixed) if prod(fixed) <= MAX_SHAPE_TENSOR_VALUES else None

    def slot(self, index: int) -> str:
        """`INPUT[i]`: axis i, or for a shape tensor, value i."""
        return f"{self.name}[{index}]"

    def place(self, index: int) -> str:
        """The same in words: "axis 0 (batch) of input 'x'"."""
        name = self.variables[index]
        named = f" ({name})" if isinstance(name, str) and name != self.slot(index) else ""
        part = "value" if self.is_shape_tensor else "axis"
        return f"{part} {index}{named} of input {self.name!r}"

    @property
    def variables(self) -> tuple[int | str, ...]:
        """What a profile gives ranges for, in order: a fixed extent, or a symbol's name.

        Those are the axes, or for a shape tensor the values. The analysis uses the same names.
        """
        if self.is_shape_tensor:
            return tuple(self.slot(index) for index in range(self.value_count or 0))
        return tuple(
            self.slot(index) if axis is None else axis
            for index, axis in enumerate(self.shape or ())
        )

    def shape_text(self) -> str:
        if self.shape is None:
            return "unknown rank"
        return f"[{', '.join('?' if axis is None else str(axis) for axis in self.shape)}]"
