"""Moves tensors into and out of a block of host memory. It needs no GPU."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dims64.errors import ShapeError
from dims64.layout import Layout

Bytes = NDArray[np.uint8]


class Staging:
    """Room for one tensor of a type and format, at any shape that needs no more bytes."""

    def __init__(self, shape: Any, dtype: Any, format: Any = "LINEAR", min_bytes: int = 0) -> None:
        self._dtype, self._format = dtype, format
        self._largest = self._latest = Layout.from_format(shape, dtype, format)
        self.nbytes = max(self._largest.nbytes, min_bytes)

    def layout(self, shape: Any = None) -> Layout:
        """The layout at `shape`, which must fit. The default is the shape that was last stored."""
        if shape is None:
            return self._latest
        layout = Layout.from_format(shape, self._dtype, self._format)
        if layout.nbytes > self.nbytes:
            raise ShapeError(
                f"a tensor of shape {layout.shape} needs {layout.nbytes} bytes, but the buffer has "
                f"{self.nbytes}, for {self._largest.shape}; make the buffer for the largest shape"
            )
        return layout

    def store(self, array: Any, block: Bytes) -> Bytes:
        """Packs `array` at the start of `block`, and gives the part that it fills."""
        layout = self.layout(np.shape(array))
        filled = block[: layout.nbytes]
        filled[:] = layout.pack(array).reshape(-1).view(np.uint8)
        self._latest = layout
        return filled
