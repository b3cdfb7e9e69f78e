"""Constants that hold a value for each row of the frozen batch."""

from math import prod

import numpy as np

from dims64.rewrite.batch.layout import Layout, Step
from dims64.rewrite.source import Array

_ROUNDING = 4e-6
"""A folded constant's rows may have been computed by different lanes of one kernel."""


def rows_of(array: Array, axis: int, outer: int, count: int) -> Array:
    """The `count` rows, on a new first axis."""
    before, extent, after = array.shape[:axis], array.shape[axis], array.shape[axis + 1 :]
    inner = extent // (outer * count)
    split = array.reshape(prod(before) * outer, count, inner * prod(after))
    rows: Array = split.swapaxes(0, 1).reshape(count, *before, outer * inner, *after)
    return rows


def one_row(array: Array, layout: Layout, frozen: int) -> tuple[Array, Step] | None:
    """The first row, and the step from each row to the next. None if rows differ otherwise."""
    rows = rows_of(array, layout.axis, int(layout.outer), frozen)
    if array.dtype.kind == "f":
        # A sum that nearly cancels keeps the rounding of its terms, which are of the usual size.
        sizes = np.abs(rows[0][np.isfinite(rows[0])])
        usual = min(float(np.median(sizes)), 1) if sizes.size else 0
        are_alike = np.allclose(rows, rows[0], _ROUNDING, _ROUNDING * usual, equal_nan=True)
        return (rows[0], 0) if are_alike else None
    if (rows == rows[0]).all():
        return rows[0], 0
    if array.dtype.kind != "i":
        return None
    steps = np.diff(rows, axis=0).reshape(-1, rows.shape[-1])
    # Offsets keep each row within a stretch of its own, and the first row's starts at 0.
    are_offsets = ((steps[0] == 0) | ((rows[0] >= 0) & (rows[0] < steps[0]))).all()
    if not are_offsets or (steps != steps[0]).any():
        return None
    if (steps[0] == steps[0, 0]).all():
        return rows[0], int(steps[0, 0])
    return (rows[0], tuple(steps[0].tolist())) if layout.axis < array.ndim - 1 else None


def narrowed(array: Array, axis: int) -> Array:
    """With an extent of 1 on this axis, if the values do not change along it."""
    if not array.shape[axis]:
        return array
    first = array.take([0], axis)
    return first if (array == first).all() else array


def layout_of_owners(owners: Array, frozen: int) -> Layout | None:
    """The layout in which each element lies in the row that `owners` gives for it."""
    for axis, extent in enumerate(owners.shape if owners.size else ()):
        line = np.moveaxis(owners, axis, -1).reshape(-1, extent)
        inner = int(np.argmax(line[0] != 0))
        fits = inner and extent % (inner * frozen) == 0
        if fits and (line == np.arange(extent) // inner % frozen).all():
            return Layout(axis, extent // (inner * frozen), inner)
    return None
