"""Copies a NumPy array into a layout, and back."""

from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dims64.core.element_types import ElementType
from dims64.errors import ShapeError
from dims64.messages.message import byte_view

if TYPE_CHECKING:
    from dims64.layout.layout import Layout

Array: TypeAlias = NDArray[Any]

_SHORT_RUN = 4  # up to this many elements, starting NumPy's inner loop costs more than running it
_CACHED_BYTES = 256 * 1024


def pack(layout: "Layout", array: Any) -> Array:
    array, kind = np.asarray(array), _dtype(layout)
    if array.shape != layout.shape:
        raise ShapeError(
            f"the array's shape is {list(array.shape)}, but the layout's is {list(layout.shape)}; "
            "give the array in logical order, without padding"
        )
    dtype = kind.numpy_dtype()
    if array.dtype != dtype and array.dtype.newbyteorder() != dtype:
        raise ShapeError(
            f"the array is {array.dtype}, but the layout is {kind}; cast it first with astype"
        )
    allocate = np.zeros if layout.nbytes and layout.waste else np.empty
    memory = allocate(layout.memory_shape, dtype)
    for stored, logical in _matching_views(layout, memory, array.astype(dtype, copy=False)):
        _copy(stored, logical)
    if not _is_sub_byte(kind):
        return memory
    from dims64.messages import OnnxTensor

    return np.array(memoryview(OnnxTensor.from_numpy(memory).raw_data))


def unpack(layout: "Layout", buffer: Any) -> Array:
    kind = _dtype(layout)
    if isinstance(buffer, np.ndarray):
        if buffer.dtype not in (np.uint8, kind.numpy_dtype()):
            raise ShapeError(
                f"the buffer is {buffer.dtype}, but the layout is {kind}; give that type, or bytes"
            )
        buffer = np.ascontiguousarray(buffer).reshape(-1).view(np.uint8)
    data, needed = byte_view(buffer, "the buffer"), layout.nbytes
    if len(data) != needed:
        raise ShapeError(
            f"the buffer has {len(data):,} bytes, but {kind} {list(layout.shape)} takes "
            f"{needed:,} in this layout; check its shape and format"
        )
    if _is_sub_byte(kind):
        from dims64.messages import OnnxTensor

        memory = OnnxTensor(data_type=kind, dims=layout.memory_shape, raw_data=data).to_numpy()
    else:
        memory = np.frombuffer(data, kind.numpy_dtype()).reshape(layout.memory_shape)
    array = np.empty(layout.shape, memory.dtype)
    for stored, logical in _matching_views(layout, memory, array):
        _copy(logical, stored)
    return array


def _dtype(layout: "Layout") -> ElementType:
    if layout.dtype is None or layout.dtype.bits is None:
        raise ShapeError("packing needs a layout whose element type has a size; give it a dtype")
    return layout.dtype


def _is_sub_byte(kind: ElementType) -> bool:
    return kind.bits is not None and kind.bits < 8


def _matching_views(layout: "Layout", memory: Array, array: Array) -> Iterator[tuple[Array, Array]]:
    """Views of the same elements in `memory` and in `array`, which together cover the array.

    A tiled axis gives two pieces: its whole tiles, and the part of one that is left.
    """
    if not array.size:
        return
    permutation, cuts = [], []
    for axis, size in enumerate(array.shape):
        permutation.append(layout.order.index(axis))
        if axis not in layout.tiled:
            cuts.append([([slice(size)], slice(None))])
            continue
        permutation.append(array.ndim + layout.tiled.index(axis))
        tile = memory.shape[permutation[-1]]
        whole, rest = divmod(size, tile)
        tiles = [slice(whole), slice(None)], slice(size - rest)
        part = [slice(whole, None), slice(rest)], slice(size - rest, None)
        cuts.append([cut for cut, count in ((tiles, whole), (part, rest)) if count])
    memory = memory.transpose(permutation)
    for piece in product(*cuts):
        in_memory: Any = (*(cut for slices, _ in piece for cut in slices), ...)
        in_array: Any = (*(cut for _, cut in piece), ...)
        stored = memory[in_memory]
        # Splitting an axis never copies, so writing to this view writes to the array.
        yield stored, array[in_array].reshape(stored.shape)


def _copy(target: Array, source: Array) -> None:
    if target.itemsize <= 8:  # NumPy moves its own integers faster than ml_dtypes' types
        target, source = target.view(f"u{target.itemsize}"), source.view(f"u{source.itemsize}")
    outermost_first = sorted(range(target.ndim), key=lambda axis: -target.strides[axis])
    _copy_in_order(*(view.transpose(outermost_first).squeeze() for view in (target, source)))


def _copy_in_order(target: Array, source: Array) -> None:
    """NumPy loops innermost over the target's last axis, which is slow if that is short."""
    if target.ndim < 2 or target.shape[-1] > _SHORT_RUN or source.flags.c_contiguous:
        target[...] = source
        return
    step = _CACHED_BYTES // target.strides[0]
    if not step:
        for index in range(len(target)):
            _copy_in_order(target[index], source[index])
        return
    # One pass for each place on the short axis, over as much as stays in the cache.
    for start in range(0, len(target), step):
        for place in range(target.shape[-1]):
            target[start : start + step, ..., place] = source[start : start + step, ..., place]
