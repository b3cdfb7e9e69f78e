"""A Dims64 as a kernel's argument, by value."""

from typing import Any

import numpy as np

from dims64.core.dims import Dims64


def kernel_arguments(*arguments: Any) -> list[Any]:
    """The arguments as pycuda needs them: `kernel(*kernel_arguments(shape, out), block=...)`.

    Each `Dims64` becomes the nine int64 words of its struct, `"9q"` to `prepare`. pycuda packs all
    arguments into one block, and aligns a number but not a record: as a NumPy record, the struct
    would be 4 bytes out of place after an `int` or a `float`.
    """
    flat: list[Any] = []
    for argument in arguments:
        if isinstance(argument, Dims64):
            flat.extend(np.frombuffer(bytes(argument), np.int64))
        else:
            flat.append(argument)
    return flat
