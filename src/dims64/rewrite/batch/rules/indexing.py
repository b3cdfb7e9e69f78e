"""Gathers and scatters. One that indexes the batch axis needs an offset for each row."""

import numpy as np

from dims64.analysis.tensor import count, numbers
from dims64.rewrite.batch.baked import layout_of_owners, narrowed, one_row
from dims64.rewrite.batch.layout import STACKED, Layout, Step, Tensor
from dims64.rewrite.batch.rules.along_axes import shift_axis
from dims64.rewrite.batch.rules.reshaping import as_reshape, carry_step
from dims64.rewrite.batch.site import Labels, Site, free_except, only, rule
from dims64.rewrite.findings import BlockedError
from dims64.symbolic.arithmetic import Extent

_OTHER_ROWS = "indexes the batch axis, and not so that each row reads only itself"


@rule("Gather", takes_offsets=True)
def gather(site: Site) -> None:
    axis, data, rank = site.axis(0), site.operands[0], site.rank(1)
    on_rows = data.layout is not None and data.layout.axis - data.layout.added == axis
    if data.layout and (site.has_rows(1) or (on_rows and site.frozen > 1)):
        _gather_own_rows(site, axis)
    elif on_rows and data.shape[axis] == 1 and count(site.shape(1)) == 1:
        as_reshape(site, prefers_stack=True)
    else:
        own, picked = free_except(site.rank(), [axis]), [f"index {i}" for i in range(rank)]
        output = [*own[:axis], *picked, *own[axis + 1 :]]
        stacks = not site.has_rows(1) or axis == 0 or rank == 0
        carrier = site.align({0: own, 1: picked}, [output], stacks=stacks, stacks_shared=False)
        carry_step(site)
        if carrier.is_stacked and site.has_rows(0):
            shift_axis(site, axis)
        elif carrier.is_stacked and axis:
            _gather_scalars(site, axis)


def _gather_own_rows(site: Site, axis: int) -> None:
    data = _data_on(site, axis)
    layout = _set_indices(site, 1, data, None, allows_stack=axis == 0 or not site.rank(1))
    site.layouts = [layout if layout.added else layout._replace(axis=axis + layout.axis)]
    if layout.added and axis:
        _gather_scalars(site, axis)


def _gather_scalars(site: Site, axis: int) -> None:
    """With a scalar index for each row, the batch comes out where the indexed axis was."""
    shape = site.result_shape()
    name = site.editor.add("Gather", site.operands[0].name, site.operands[1].name, axis=axis)
    order = [axis, *(each for each in range(len(shape) + 1) if each != axis)]
    site.results = [Tensor(site.editor.add("Transpose", name, perm=order), shape, STACKED)]


def _data_on(site: Site, axis: int) -> Layout:
    """Brings the first input's rows onto an indexed axis, one whole row after another."""
    data = site.operands[0]
    layout = Layout(axis, 1, data.shape[axis]) if site.frozen == 1 else data.layout
    if layout is None or layout.axis != axis or layout.outer != 1 or data.step != 0:
        raise BlockedError(_OTHER_ROWS)
    site.operands[0] = site.scope.as_rows(data, layout)
    return layout


def _set_indices(
    site: Site, index: int, data: Layout, width: int | None, allows_stack: bool = True
) -> Layout:
    """Makes the indices of each row point into that row, and gives their layout.

    Args:
        site: The node.
        index: Which input holds the indices.
        data: The layout of the indexed tensor.
        width: How many coordinates the indices have on their last axis, if they are tuples.
        allows_stack: Whether the indices may gain a first axis.
    """
    editor, indices = site.editor, site.operands[index]
    steps: list[Extent] = [data.inner if i == data.axis else 0 for i in range(width or 0)]
    step: Step = tuple(steps) if width and width > 1 else data.inner
    extents = [data.inner if i == data.axis else n for i, n in enumerate(site.shape()[:width])]
    name, layout, is_normal = _own_indices(site, indices, step, data, width, allows_stack)
    dtype = site.source.facts[site.node.input[index]].dtype
    if str(dtype) != "int64":
        name = editor.add("Cast", name, to=7)
    if not is_normal:  # a negative index counts from the end of its own row
        name = editor.add(
            "Mod", name, editor.vector(extents) if width else editor.scalar(data.inner)
        )
    offsets = site.mover.row_offsets(layout, len(indices.shape), 1 if width else data.inner)
    if width:
        offsets = editor.add("Mul", offsets, editor.vector(steps))
    site.set_input(index, editor.add("Add", name, offsets))
    site.change = "row offsets rebuilt"
    return layout


def _own_indices(
    site: Site, indices: Tensor, step: Step, data: Layout, width: int | None, allows_stack: bool
) -> tuple[str, Layout, bool]:
    """The indices within a row, their layout, and whether none is negative."""
    lead = indices.shape[:-1] if width else indices.shape
    array = None if indices.layout else site.source.value(indices.name)
    layout = indices.layout
    if site.frozen == 1:
        if layout is None or layout.axis - layout.added >= len(lead) or layout.added > allows_stack:
            is_stacked = allows_stack and lead[:1] != (1,)
            layout = STACKED if is_stacked else Layout(0, 1, lead[0])
        if indices.layout or not layout.is_whole_axis:
            indices = site.scope.as_rows(indices, layout)
        bounds = site.source.facts[site.node.input[-1 if site.operator == "RoiAlign" else 1]]
        low = bounds.value_range and bounds.value_range.low
        is_normal = (array >= 0).all() if array is not None else isinstance(low, int) and low >= 0
        return indices.name, layout, bool(is_normal)
    if array is not None and (sizes := numbers((data.inner, *site.shape()[: width or 0]))):
        array = array % (np.array(sizes[1:]) if width else sizes[0] * site.frozen)
        owners = (array[..., data.axis] if width else array) // sizes[0]
        layout = layout_of_owners(owners, site.frozen)
        found = layout and one_row(array.astype(np.int64), layout, site.frozen)
        if not layout or not found or found[1] != step:
            raise BlockedError(_OTHER_ROWS)
        row = narrowed(found[0], layout.axis)
        name = site.editor.constant(row)
        if row.shape[layout.axis] != 1:
            name = site.mover.repeat(name, row.shape, layout)
        return name, layout, True
    if layout is None:
        indices, layout = _found_in_shared(site, indices, lead)
    if indices.step != step or layout.axis >= len(lead):
        raise BlockedError(_OTHER_ROWS)
    if not _stays_in_row(site, data, width):
        raise BlockedError(_OTHER_ROWS)
    # It may have come from a constant that was narrowed, which the offsets broadcast again.
    return indices.name, layout, not width


def _found_in_shared(
    site: Site, indices: Tensor, lead: tuple[Extent, ...]
) -> tuple[Tensor, Layout]:
    """Indices that are computed from dynamic sizes are tried with the batch first."""
    if not lead or (inner := lead[0] // site.frozen) * site.frozen != lead[0]:
        raise BlockedError(_OTHER_ROWS)
    layout = Layout(0, 1, inner)
    return site.scope.as_rows(indices, layout), layout


def _stays_in_row(site: Site, data: Layout, width: int | None) -> bool:
    """False where the analysis shows that an index passes the end of the batch, as a shift does."""
    bounds = site.source.facts[site.node.input[1]].value_range
    if width or bounds is None or not bounds.is_tight:
        return True
    low, high, inner = bounds.low, bounds.high, data.inner
    if not (isinstance(low, int) and isinstance(high, int) and isinstance(inner, int)):
        return True
    return low >= 0 and high < inner * site.frozen


@rule("GatherElements ScatterElements Scatter")
def by_elements(site: Site) -> None:
    axis, shapes = site.axis(0), zip(site.shape(0), site.shape(1), strict=True)
    labels = [i if i != axis and a == b else None for i, (a, b) in enumerate(shapes)]
    if site.align(dict.fromkeys(range(3), labels), [labels], stacks=True).is_stacked:
        shift_axis(site, axis)


def _width(site: Site) -> int:
    if not isinstance(width := site.shape(1)[-1], int):
        raise BlockedError("has indices of a dynamic number of coordinates")
    return width


@rule("GatherND", takes_offsets=True)
def gather_nd(site: Site) -> None:
    shared, width, layout = site.attribute("batch_dims", 0), _width(site), site.operands[0].layout
    is_indexed = layout is not None and layout.axis - layout.added < width
    if not shared and layout and (is_indexed or site.has_rows(1)):
        data = _data_on(site, layout.axis if site.frozen > 1 and is_indexed else 0)
        site.layouts = [_set_indices(site, 1, data, width)]
        return
    picked: Labels = [*range(shared), *(f"index {i}" for i in range(shared, site.rank(1) - 1))]
    own = free_except(site.rank(), range(shared, shared + width))
    output = [*picked, *own[shared + width :]]
    carrier = site.align(
        {0: own, 1: [*picked, None]}, [output], stacks=True, stacks_shared=bool(shared)
    )
    carry_step(site)
    if carrier.is_stacked and shared:
        site.attributes["batch_dims"] = shared + 1


@rule("ScatterND", takes_offsets=True)
def scatter_nd(site: Site) -> None:
    width, lead = _width(site), site.rank(1) - 1
    data, updates = site.operands[0].layout, site.operands[2].layout
    in_slices = [
        layout.axis - layout.added >= start
        for layout, start in ((data, width), (updates, lead))
        if layout
    ]
    if in_slices and all(in_slices) and not site.has_rows(1):
        own = free_except(site.rank(), range(width))
        site.align({0: own, 2: [*[None] * lead, *own[width:]]}, [own])
    else:
        if site.frozen > 1 and data is None:
            site.operands[0] = site.scope.as_rows(
                site.operands[0], site.wanted or _first_batch(site, width)
            )
        current = site.operands[0].layout
        is_indexed = current is not None and not current.added and current.axis < width
        data = _data_on(site, current.axis if current and is_indexed else 0)
        site.operands[2] = site.scope.as_rows(site.operands[2], _set_indices(site, 1, data, width))
        site.layouts = [data]
    if any(tensor.step != 0 for tensor in site.operands.values()):
        raise BlockedError("stores a row's place in the batch")


def _first_batch(site: Site, width: int) -> Layout:
    """Where a shared tensor that rows are written into holds them. The indices must agree."""
    step, shape = site.operands[1].step, site.shape()
    axes = [i for i, n in enumerate(step) if n != 0] if isinstance(step, tuple) else range(width)
    for axis in axes:
        if (inner := shape[axis] // site.frozen) * site.frozen == shape[axis]:
            return Layout(axis, 1, inner)
    raise BlockedError(_OTHER_ROWS)


@rule("RoiAlign", takes_offsets=True)
def roi_align(site: Site) -> None:
    if not site.has_rows(0):
        site.align({1: only(2), 2: only(1)}, [only(4)])
    else:
        layout = _set_indices(site, 2, _data_on(site, 0), None, allows_stack=False)
        site.operands[1], site.layouts = site.scope.as_rows(site.operands[1], layout), [layout]
    if any(tensor.step != 0 for tensor in site.operands.values()):
        raise BlockedError(_OTHER_ROWS)
