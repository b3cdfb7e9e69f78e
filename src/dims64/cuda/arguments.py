"""A Dims64 as a kernel's argument, by value."""

from typing import Any

import numpy as np

from dims64.core.dims import Dims64


def kernel_arguments(*arguments: Any) -> list[Any]:
    """Prepares arguments for pycuda: `kernel(*kernel_arguments(shape, out), block=...)`.

    pycuda aligns a number but not a NumPy record, so as a record the struct would be 4 bytes out of
    place after an `int` or a `float`.

    Args:
        *arguments: The kernel's arguments. Each `Dims64` is passed by value.

    Returns:
        The arguments, with each `Dims64` as its nine int64 words, which are `"9q"` to `prepare`.
    """
    flat: list[Any] = []
    for argument in arguments:
        if isinstance(argument, Dims64):
            flat.extend(np.frombuffer(bytes(argument), np.int64))
        else:
            flat.append(argument)
    return flat
