"""One input or output: its name, type and axes."""

from functools import cached_property
from math import prod
from typing import TYPE_CHECKING, TypeAlias

from dims64.core.element_types import ElementType
from dims64.core.record import Record

Axis: TypeAlias = int | str | None
"""A fixed extent, the name of a dynamic axis, or None for a dynamic axis with no name."""

NO_NAMES = ("", "?", "-1")
"""What exporters write for an axis that has no name. PaddlePaddle writes "?"."""
MAX_SHAPE_TENSOR_VALUES = 64
_SHAPE_TENSOR_TYPES = ("int32", "int64")


class TensorSpec:
    """The axes of an input, whether it is a model's (`Declared`) or an engine's (`Buffer`)."""

    name: str
    dtype: ElementType | None

    @property
    def _axes(self) -> tuple[Axis, ...] | None:
        raise NotImplementedError

    if TYPE_CHECKING:  # a field of `Buffer`, which must not find a default here

        @property
        def is_shape_tensor(self) -> bool: ...

    @cached_property
    def axes(self) -> tuple[int | str, ...] | None:
        """Each axis's fixed extent or name. An axis with no name is `INPUT[i]`."""
        if (axes := self._axes) is None:
            return None
        return tuple(self.slot(index) if axis is None else axis for index, axis in enumerate(axes))

    @cached_property
    def variables(self) -> tuple[int | str, ...]:
        """What a profile gives ranges for, in order: a fixed extent, or a symbol's name.

        Those are the axes, or for a shape tensor the values. The analysis uses the same names.
        """
        if self.is_shape_tensor:
            return tuple(self.slot(index) for index in range(self.value_count or 0))
        return self.axes or ()

    @property
    def value_count(self) -> int | None:
        """How many values it has, if that is fixed and few enough for a shape tensor."""
        fixed = [axis for axis in self.axes or () if isinstance(axis, int)]
        if self.axes is None or len(fixed) < len(self.axes):
            return None
        return prod(fixed) if prod(fixed) <= MAX_SHAPE_TENSOR_VALUES else None

    def slot(self, index: int) -> str:
        """`INPUT[i]`: the name of axis i, or for a shape tensor, of value i."""
        return f"{self.name}[{index}]"

    def place(self, index: int) -> str:
        """Axis or value i in words: "axis 0 (batch) of input 'x'"."""
        name = self.variables[index]
        named = f" ({name})" if isinstance(name, str) and name != self.slot(index) else ""
        part = "value" if self.is_shape_tensor else "axis"
        return f"{part} {index}{named} of input {self.name!r}"

    def shape_text(self) -> str:
        """Such as `[batch, 3, ?]`."""
        if (axes := self._axes) is None:
            return "unknown rank"
        return f"[{', '.join('?' if axis is None else str(axis) for axis in axes)}]"


class Declared(TensorSpec, Record):
    """An input or output, as a model declares it.

    Args:
        name: The tensor's name.
        dtype: None for a sequence, map or optional, and for a type that is not given.
        shape: For each axis an extent, a name or None. None where not even the rank is declared.
        decides_shapes: Whether other tensors' extents are computed from this one's values.
    """

    name: str
    dtype: ElementType | None
    shape: tuple[Axis, ...] | None
    decides_shapes: bool = False

    @property
    def is_shape_tensor(self) -> bool:
        """Whether TensorRT takes a range of values for it, rather than of extents."""
        return self.decides_shapes and can_be_shape_tensor(self)

    @property
    def _axes(self) -> tuple[Axis, ...] | None:
        return self.shape


def is_batch_name(name: object) -> bool:
    """Whether an axis is called what people call a batch."""
    return isinstance(name, str) and ("batch" in name.lower() or name.lower() in ("n", "b", "bs"))


def can_be_shape_tensor(spec: TensorSpec) -> bool:
    return str(spec.dtype) in _SHAPE_TENSOR_TYPES and spec.value_count is not None
