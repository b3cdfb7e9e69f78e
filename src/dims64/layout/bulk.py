"""`nbytes` for many shapes at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dims64.core.array import DimsArray
from dims64.core.dims import lib
from dims64.core.element_types import element_type
from dims64.core.structs import c_array, read_rows, stop_at
from dims64.layout.formats import tensor_format
from dims64.layout.layout import Layout, nbytes

_ANY_CHANNELS = -1


def byte_sizes(shapes: Any, dtype: Any, format: Any = "LINEAR") -> NDArray[np.int64]:
    """`nbytes` for many shapes, in one loop in C.

    Args:
        shapes: A `DimsArray`, or anything that makes one.
        dtype: An element type, in any form that `element_type` takes.
        format: The name of a TensorRT memory format, such as "CHW32", or its `TensorFormat`.

    Returns:
        Each row's size in bytes.

    Raises:
        ShapeError: A row is dynamic, or the format does not take its rank or type.
        ShapeOverflowError: A row's size does not fit int64.
    """
    structs = np.asarray(shapes if isinstance(shapes, DimsArray) else DimsArray(shapes))
    chosen = tensor_format(format)
    # The padding is read from small layouts, so that each format's rule is written only once.
    channels = [1, 3, 4] if chosen.name == "DLA_HWC4" else [_ANY_CHANNELS]
    samples = [
        Layout.from_format(
            [abs(count) if axis == "C" else 1 for axis in chosen.axes], dtype, chosen
        )
        for count in channels
    ]
    multiples = read_rows([[axis.alignment for axis in sample.dimensions] for sample in samples])
    # nbytes refuses a type that has no size.
    bits = element_type(dtype).bits or nbytes((), dtype)
    sizes = np.empty(len(structs), np.int64)
    rules = c_array(multiples), channels, len(channels)
    done = lib._bulk_byte_sizes(
        c_array(structs), len(structs), *rules, bits, c_array(sizes, "int64_t")
    )
    stop_at(done, structs, lambda dims: nbytes(dims, dtype, chosen))
    return sizes
