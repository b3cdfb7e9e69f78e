"""One model of padded memory, for TensorRT's formats and XLA's layouts alike."""

from collections.abc import Iterable
from math import prod
from reprlib import repr as brief
from typing import TYPE_CHECKING, Any

from dims64.core.compat import Self
from dims64.core.dims import INT64_MAX
from dims64.core.element_types import ElementType, element_type
from dims64.core.extents import read_shape
from dims64.errors import ShapeError, ShapeOverflowError, ShapeTypeError
from dims64.layout.formats import alignments, check_format
from dims64.messages.dimension import Dimension, WideDimension
from dims64.messages.message import read_integers

if TYPE_CHECKING:
    from numpy.typing import NDArray

_SEMANTICS = {"C": "feature", "D": "spatial", "H": "spatial", "W": "spatial"}  # XLA's words


class Layout:
    """Where each element of a tensor lies in memory. Immutable.

    Args:
        dimensions: Each axis's size and alignment, in logical order.
        dtype: The element type. Without one, the layout has no `nbytes` and cannot pack.
        order: The axes as they are stored, outermost first. The default is logical order.
        tiled: The axes that are cut into tiles of their alignment. A tile's number keeps the axis's
            place in `order`, and the index within the tile goes innermost.

    Raises:
        ShapeError: A size is negative, or `order` or `tiled` names the wrong axes.
        ShapeTypeError: An axis is no `Dimension`.
    """

    __slots__ = ("_axes", "_dtype", "_order", "_padded_shape", "_tiled")

    def __init__(
        self,
        dimensions: Iterable[Dimension],
        dtype: Any = None,
        order: Iterable[int] | None = None,
        tiled: Iterable[int] = (),
    ) -> None:
        axes = _read_dimensions(dimensions)
        self._axes = tuple((axis.size, axis.alignment, axis.semantics) for axis in axes)
        self._padded_shape = tuple(axis.padded_size for axis in axes)
        self._dtype = None if dtype is None else element_type(dtype)
        every_axis = list(range(len(axes)))
        self._order = tuple(every_axis if order is None else read_integers(order, "order"))
        self._tiled = tuple(read_integers(tiled, "tiled"))
        if sorted(self._order) != every_axis:
            raise ShapeError(f"order is {self._order}; it must name each of {every_axis} once")
        if len(set(self._tiled) & set(every_axis)) != len(self._tiled):
            raise ShapeError(f"tiled is {self._tiled}; it may name each of {every_axis} once")

    @classmethod
    def from_format(cls, shape: Any, dtype: Any, format: Any = "LINEAR") -> Self:
        """The layout of a tensor in one of TensorRT's memory formats.

        Args:
            shape: The extents in logical order, such as NCHW.
            dtype: An element type, in any form that `element_type` takes.
            format: The name of a TensorRT memory format, such as "CHW32", or its `TensorFormat`.

        Raises:
            ShapeError: The shape is dynamic, or the format does not take its rank or type.
        """
        dims, kind = read_shape(shape, dynamic=False), element_type(dtype)
        chosen = check_format(format, kind, len(dims), f"the tensor {list(dims)}")
        if not chosen.axes:
            return cls([WideDimension(size, 1) for size in dims], kind)
        channel = len(dims) - len(chosen.axes)
        meanings = ["batch"] * channel + [_SEMANTICS[letter] for letter in chosen.axes]
        multiples = alignments(chosen, dims, kind)
        axes = [WideDimension(*axis) for axis in zip(dims, multiples, meanings, strict=True)]
        if chosen.channels_last:
            return cls(axes, kind, [*range(channel), *range(channel + 1, len(dims)), channel])
        return cls(axes, kind, tiled=[channel] if chosen.channel_multiple > 1 else [])

    @classmethod
    def from_op_profile(cls, dimensions: Iterable[Dimension], dtype: Any = None) -> Self:
        """As `Layout(...)`, but `dimensions` are innermost first, as op_profile lists them."""
        return cls(reversed(_read_dimensions(dimensions)), dtype)

    @property
    def dimensions(self) -> tuple[Dimension, ...]:
        """A copy of each axis, in logical order."""
        return tuple(WideDimension(*axis) for axis in self._axes)

    @property
    def dtype(self) -> ElementType | None:
        """The element type, if one was given."""
        return self._dtype

    @property
    def order(self) -> tuple[int, ...]:
        """The axes as they are stored, outermost first."""
        return self._order

    @property
    def tiled(self) -> tuple[int, ...]:
        """The axes that are cut into tiles."""
        return self._tiled

    @property
    def shape(self) -> tuple[int, ...]:
        """The extents in logical order, without padding."""
        return tuple(size for size, _, _ in self._axes)

    @property
    def padded_shape(self) -> tuple[int, ...]:
        """`shape` with its padding, still in logical order."""
        return tuple(self._int64(size, "a padded extent") for size in self._padded_shape)

    @property
    def memory_shape(self) -> tuple[int, ...]:
        """The shape of the memory, seen as a C-contiguous array."""
        padded = self.padded_shape
        outer = [padded[axis] // self._tile(axis) for axis in self._order]
        return (*outer, *map(self._tile, self._tiled))

    @property
    def strides(self) -> tuple[int, ...]:
        """Each axis's stride in elements, in logical order. A tiled axis's is from tile to tile."""
        memory = self.memory_shape
        places = map(self._order.index, range(len(self._axes)))
        return tuple(self._int64(prod(memory[place + 1 :]), "a stride") for place in places)

    @property
    def nbytes(self) -> int:
        """The size of the buffer. Types of under 8 bits are packed, and the total rounded up."""
        if self._dtype is None:
            raise ShapeError("the layout has no element type, so it has no size; give it a dtype")
        elements = self._int64(prod(self._padded_shape), "the number of elements")
        return self._int64(self._dtype.packed_bytes(elements), "the size in bytes")

    @property
    def waste(self) -> float:
        """The share of the buffer that is padding, from 0 to 1."""
        padded = prod(self._padded_shape)
        return (padded - prod(self.shape)) / padded if padded else 0.0

    def pack(self, array: Any) -> "NDArray[Any]":
        """Copies an array into this layout, with zeros as padding.

        Args:
            array: Of `shape` and `dtype`.

        Returns:
            A new C-contiguous array of `memory_shape`. For a type of under 8 bits, a flat array of
            `nbytes` bytes.

        Raises:
            ShapeError: The array has another shape or type, or the layout has no type.
        """
        from dims64.layout.packing import pack

        return pack(self, array)

    def unpack(self, buffer: Any) -> "NDArray[Any]":
        """Copies a tensor out of this layout.

        Args:
            buffer: What `pack` gave, or any buffer of `nbytes` bytes.

        Returns:
            A new array of `shape`.

        Raises:
            ShapeError: The buffer has another size or type, or the layout has no type.
        """
        from dims64.layout.packing import unpack

        return unpack(self, buffer)

    def _tile(self, axis: int) -> int:
        _, alignment, _ = self._axes[axis]
        return alignment if alignment and axis in self._tiled else 1

    def _int64(self, value: int, what: str) -> int:
        if value > INT64_MAX:
            raise ShapeOverflowError(
                f"{what} of the tensor {list(self.shape)} does not fit int64, "
                f"whose limit is {INT64_MAX}"
            )
        return value

    def _values(self) -> tuple[Any, ...]:
        return self._axes, self._dtype, self._order, self._tiled

    def __eq__(self, other: object) -> bool:
        return self._values() == other._values() if isinstance(other, Layout) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._values())

    def __repr__(self) -> str:
        dtype = self._dtype.name if self._dtype else None
        return f"Layout({list(self.dimensions)}, {dtype!r}, {self._order}, tiled={self._tiled})"


def nbytes(shape: Any, dtype: Any, format: Any = "LINEAR") -> int:
    """The size of a buffer for a tensor in one of TensorRT's formats, padding included."""
    return Layout.from_format(shape, dtype, format).nbytes


def _read_dimensions(dimensions: Any) -> tuple[Dimension, ...]:
    axes = tuple(dimensions) if isinstance(dimensions, Iterable) else (None,)
    if not all(isinstance(axis, Dimension) for axis in axes):
        raise ShapeTypeError(
            f"a Layout takes a Dimension for each axis, not {brief(dimensions)}; "
            "for a shape, use Layout.from_format(shape, dtype, format)"
        )
    return axes
