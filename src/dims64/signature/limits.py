"""The sizes and types that TensorRT can hold."""

from collections.abc import Iterable, Sequence
from math import prod

from dims64.errors import ShapeError

MAX_EXTENT = 2**31 - 1
"""The struct holds int64, but TensorRT checks an extent as int32 and its parser keeps 32 bits."""

MAX_VOLUME = 2**40
"""Elements in one tensor. Some versions and operators allow fewer; the builder reports those."""

MAX_TOP_K = 3840
"""The most elements that a TopK layer picks."""

NARROWED_TYPES = {"float64": "float32"}
"""What TensorRT's parser makes of a type that it lacks. It refuses the others."""


def volume_fault(subject: str, largest: Sequence[int]) -> str | None:
    if prod(largest) <= MAX_VOLUME:
        return None
    return (
        f"{subject} has {prod(largest):,} elements at its max, {list(largest)}, but TensorRT's "
        f"limit on volume is {MAX_VOLUME:,}; lower the max"
    )


def require_extents_fit(shape: Iterable[int], subject: str) -> None:
    for axis, extent in enumerate(shape):
        if extent > MAX_EXTENT:
            raise ShapeError(
                f"axis {axis} of {subject} is {extent}, but TensorRT allows at most {MAX_EXTENT}; "
                "split the axis in two"
            )
