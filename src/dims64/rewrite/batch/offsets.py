"""Indices into the batch axis: each row's own indices, plus an offset that leads to that row."""

from typing import NamedTuple

import numpy as np
from onnx import TensorProto

from dims64.analysis.tensor import numbers
from dims64.rewrite.batch.baked import layout_of_owners, narrowed, one_row
from dims64.rewrite.batch.layout import STACKED, Layout, Step, Tensor, quotient
from dims64.rewrite.batch.site import Site
from dims64.rewrite.findings import BlockedError
from dims64.rewrite.source import Array
from dims64.symbolic.arithmetic import Extent

OTHER_ROWS = "indexes the batch axis, and not so that each row reads only itself"
_REBUILT = "row offsets rebuilt"


class _Own(NamedTuple):
    """Indices that count from the start of their own row."""

    layout: Layout
    tensor: Tensor
    constant: Array | None = None
    """Those of one row, if they are the same for all. They then stand in for `tensor`."""


def bring_data_to(site: Site, axis: int) -> Layout:
    """Brings the first input's rows onto an indexed axis, one whole row after another."""
    data = site.operands[0]
    layout = Layout(axis, 1, data.shape[axis]) if site.frozen == 1 else data.layout
    if layout is None or layout.axis != axis or layout.outer != 1 or data.step != 0:
        raise BlockedError(OTHER_ROWS)
    site.operands[0] = site.scope.as_rows(data, layout)
    return layout


def offset_indices(site: Site, index: int, data: Layout, allows_stack: bool) -> Layout:
    """For an input of plain indices into data of this layout. Gives the indices' layout."""
    own = _own_indices(site, index, data, 0, allows_stack)
    name, counts_up = _column(site, index, own, None), _is_never_negative(site, index, own, None)
    site.set_input(index, _with_offsets(site, own, name, data.inner, counts_up))
    return own.layout


def offset_coordinates(site: Site, data: Layout, width: int) -> Layout:
    """For a second input that has coordinates on its last axis. Gives that input's layout."""
    own, editor = _own_indices(site, 1, data, width, allows_stack=True), site.editor
    if _is_never_negative(site, 1, own, data.axis) and isinstance(data.inner, int):
        name = _column(site, 1, own, None)
        steps = editor.constant([data.inner * (place == data.axis) for place in range(width)])
        rows = site.mover.row_offsets(own.layout, len(own.tensor.shape), 1)
        site.set_input(
            1, editor.add("Add", _spread(site, own, name), editor.add("Mul", rows, steps))
        )
        site.change = _REBUILT
        return own.layout
    # One coordinate at a time, so that the analysis can still tell the range of each.
    columns = []
    shape = (*own.tensor.shape[:-1], 1)
    for place in range(width):
        name = _column(site, 1, own, place)
        if place == data.axis:
            counts_up = _is_never_negative(site, 1, own, place)
            name = _with_offsets(site, own, name, data.inner, counts_up)
        elif own.constant is not None or not own.tensor.layout:
            row = shape if own.constant is None else site.editor.values[name].shape
            name = site.mover.repeat(name, row, own.layout)
        columns.append(name)
    site.set_input(1, site.editor.add("Concat", *columns, axis=-1) if width > 1 else columns[0])
    return own.layout


def _column(site: Site, index: int, own: _Own, place: int | None) -> str:
    """One coordinate, or all the indices, as int64."""
    editor, fact = site.editor, site.source.facts[site.node.input[index]]
    if own.constant is not None:
        array = own.constant if place is None else own.constant[..., place : place + 1]
        if not own.layout.added:
            array = narrowed(array, own.layout.axis)
        return editor.constant(array.astype(np.int64))
    name = own.tensor.name
    if str(fact.dtype) != "int64":
        name = editor.add("Cast", name, to=TensorProto.INT64)
    if place is not None and own.tensor.shape[-1] != 1:
        name = editor.add("Gather", name, editor.constant([place]), axis=-1)
    return name


def _is_never_negative(site: Site, index: int, own: _Own, place: int | None) -> bool:
    """Of one coordinate, or of all the indices."""
    if own.constant is not None:
        return bool(((own.constant if place is None else own.constant[..., place]) >= 0).all())
    fact = site.source.facts[site.node.input[index]]
    bounds = fact.columns[place] if fact.columns and place is not None else fact.value_range
    if bounds is not None and isinstance(bounds.low, int) and bounds.low >= 0:
        return True
    column = (fact.values or ())[place :: int(own.tensor.shape[-1])] if place is not None else ()
    if column and all(isinstance(value, int) and value >= 0 for value in column):
        return True
    return site.frozen > 1  # there, a negative one would have left its row


def _spread(site: Site, own: _Own, name: str) -> str:
    """Repeats a constant for each row, unless adding the offsets will broadcast it."""
    if own.constant is None or own.layout.added:
        return name
    row = site.editor.values[name].shape
    return name if row[own.layout.axis] == 1 else site.mover.repeat(name, row, own.layout)


def _with_offsets(site: Site, own: _Own, name: str, extent: Extent, counts_up: bool) -> str:
    editor, layout, name = site.editor, own.layout, _spread(site, own, name)
    if not counts_up:  # a negative index counts from the end of its own row
        name = editor.add("Mod", name, editor.scalar(extent))
    site.change = _REBUILT
    return editor.add("Add", name, site.mover.row_offsets(layout, len(own.tensor.shape), extent))


def _own_indices(site: Site, index: int, data: Layout, width: int, allows_stack: bool) -> _Own:
    """`width` is the number of coordinates on their last axis, or 0 for plain indices."""
    indices = site.operands[index]
    lead = indices.shape[:-1] if width else indices.shape
    array = None if indices.layout else site.source.value(indices.name)
    if site.frozen == 1:
        extents = numbers(site.shape()[:width] if width else (data.inner,))
        if array is not None and extents:  # a negative index counts from the end of its own row
            array = np.where(array < 0, array + (extents if width else extents[0]), array)
        layout = indices.layout
        if layout is None or layout.axis - layout.added >= len(lead) or layout.added > allows_stack:
            layout = STACKED if allows_stack and lead[:1] != (1,) else Layout(0, 1, lead[0])
        if indices.layout or (array is None and not layout.is_whole_axis):
            indices = site.scope.as_rows(indices, layout)
        return _Own(layout, indices, array)
    steps = tuple(data.inner if place == data.axis else 0 for place in range(width))
    step: Step = steps if width > 1 else data.inner
    if array is not None and (sizes := numbers((data.inner, *site.shape()[:width]))):
        array = array % (np.array(sizes[1:]) if width else sizes[0] * site.frozen)
        owners = (array[..., data.axis] if width else array) // sizes[0]
        layout = layout_of_owners(owners, site.frozen)
        found = layout and one_row(array.astype(np.int64), layout, site.frozen)
        if not layout or not found or found[1] != step:
            raise BlockedError(OTHER_ROWS)
        return _Own(layout, indices, found[0])
    # Shared ones that are computed from dynamic sizes are tried with the batch first.
    if not indices.layout and lead and (inner := quotient(lead[0], site.frozen)):
        indices = site.scope.as_rows(indices, Layout(0, 1, inner))
    if not indices.layout or indices.layout.axis >= len(lead) or indices.step != step:
        raise BlockedError(OTHER_ROWS)
    if _leaves_the_batch(site, index, data, width):
        raise BlockedError(OTHER_ROWS)
    return _Own(indices.layout, indices)


def _leaves_the_batch(site: Site, index: int, data: Layout, width: int) -> bool:
    """Whether the analysis shows that the indices pass an end, as those of shifted rows do."""
    fact = site.source.facts[site.node.input[index]]
    bounds = fact.value_range if width <= 1 else fact.columns[data.axis] if fact.columns else None
    if bounds is None or not bounds.is_tight:
        return False
    low, high, inner = bounds.low, bounds.high, data.inner
    if not (isinstance(low, int) and isinstance(high, int) and isinstance(inner, int)):
        return False
    return low < 0 or high >= inner * site.frozen
