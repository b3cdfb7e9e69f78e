"""Gathers and scatters. One that indexes the batch axis needs an offset for each row."""

from dims64.analysis.tensor import count, numbers
from dims64.rewrite.batch.layout import STACKED, Layout, Tensor, quotient
from dims64.rewrite.batch.offsets import (
    OTHER_ROWS,
    bring_data_to,
    offset_coordinates,
    offset_indices,
)
from dims64.rewrite.batch.rules.along_axes import shift_axis
from dims64.rewrite.batch.rules.reshaping import as_reshape, carry_step
from dims64.rewrite.batch.site import Labels, Site, free_except, only, rule
from dims64.rewrite.findings import BlockedError


@rule("Gather", takes_offsets=True)
def gather(site: Site) -> None:
    axis, rank = site.axis(0), site.rank(1)
    _find_offsets(site, axis, rank)
    if not site.has_rows(0) and site.operands[1].step != 0:
        _spread_data(site, axis)
    data = site.operands[0]
    on_rows = data.layout is not None and data.layout.axis - data.layout.added == axis
    if data.layout and (site.has_rows(1) or (on_rows and site.frozen > 1)):
        _gather_own_rows(site, axis)
    elif on_rows and data.shape[axis] == 1 and count(site.shape(1)) == 1:
        if numbers(site.scope.dynamic_shape(site.node.input[1])) is not None:
            site.require_frozen(0, axis)  # one row is picked, however many there are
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


def _find_offsets(site: Site, first: int, count: int) -> None:
    """For a gather of shared tensors, whose indices give `count` axes from the `first` on."""
    wanted = site.wanted
    if wanted and site.frozen > 1 and 0 <= wanted.axis - first < count:
        layout = wanted._replace(axis=wanted.axis - first)
        site.operands[1] = site.scope.as_rows(site.operands[1], layout)


def _spread_data(site: Site, axis: int) -> None:
    """Indices with row offsets show that shared data, such as a mask of ones, spans the batch."""
    if not (inner := quotient(site.shape()[axis], site.frozen)):
        raise BlockedError(OTHER_ROWS)
    site.operands[0] = site.scope.as_rows(site.operands[0], Layout(axis, 1, inner))


def _gather_own_rows(site: Site, axis: int) -> None:
    data = bring_data_to(site, axis)
    layout = offset_indices(site, 1, data, allows_stack=axis == 0 or not site.rank(1))
    site.layouts = [layout if layout.added else layout._replace(axis=axis + layout.axis)]
    if layout.added and axis:
        _gather_scalars(site, axis)


def _gather_scalars(site: Site, axis: int) -> None:
    """With a scalar index for each row, the batch comes out where the indexed axis was."""
    shape = site.result_shape()
    name = site.editor.add("Gather", site.operands[0].name, site.operands[1].name, axis=axis)
    order = [axis, *(each for each in range(len(shape) + 1) if each != axis)]
    site.results = [Tensor(site.editor.add("Transpose", name, perm=order), shape, STACKED)]


@rule("com.microsoft::GatherBlockQuantized")
def gather_packed(site: Site) -> None:
    axis, picked = site.attribute("gather_axis", 0) % site.rank(), free_except(site.rank(1))
    site.align({1: picked}, [[*[None] * axis, *picked, *[None] * (site.rank() - axis - 1)]])


@rule("GatherElements ScatterElements Scatter", takes_offsets=True)
def by_elements(site: Site) -> None:
    axis, shapes = site.axis(0), zip(site.shape(0), site.shape(1), strict=True)
    if site.operands[1].step != 0:
        _by_own_elements(site, axis)
    else:
        labels = [i if i != axis and a == b else None for i, (a, b) in enumerate(shapes)]
        if site.align(dict.fromkeys(range(3), labels), [labels], stacks=True).is_stacked:
            shift_axis(site, axis)
    if any(tensor.step != 0 for tensor in site.operands.values()):
        raise BlockedError(OTHER_ROWS)


def _by_own_elements(site: Site, axis: int) -> None:
    if not site.has_rows(0):
        _spread_data(site, axis)
    data = bring_data_to(site, axis)
    layout = offset_indices(site, 1, data, allows_stack=False)
    if layout.axis != axis:
        raise BlockedError(OTHER_ROWS)
    if 2 in site.operands:
        site.operands[2] = site.scope.as_rows(site.operands[2], layout)
    site.layouts = [data if 2 in site.operands else layout]


def _width(site: Site) -> int:
    if not isinstance(width := site.shape(1)[-1], int):
        raise BlockedError("has indices of a dynamic number of coordinates")
    return width


@rule("GatherND", takes_offsets=True)
def gather_nd(site: Site) -> None:
    shared, width = site.attribute("batch_dims", 0), _width(site)
    _find_offsets(site, 0, 0 if shared else site.rank(1) - 1)
    if not shared and not site.has_rows(0) and site.operands[1].step != 0:
        _spread_data(site, _first_batch(site, width).axis)
    layout = site.operands[0].layout
    is_indexed = layout is not None and layout.axis - layout.added < width
    if not shared and layout and (is_indexed or site.has_rows(1)):
        data = bring_data_to(site, layout.axis if site.frozen > 1 and is_indexed else 0)
        site.layouts = [offset_coordinates(site, data, width)]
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
        data = bring_data_to(site, current.axis if current and is_indexed else 0)
        site.operands[2] = site.scope.as_rows(
            site.operands[2], offset_coordinates(site, data, width)
        )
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
    raise BlockedError(OTHER_ROWS)


@rule("RoiAlign", takes_offsets=True)
def roi_align(site: Site) -> None:
    if not site.has_rows(0):
        site.align({1: only(2), 2: only(1)}, [only(4)])
    else:
        layout = offset_indices(site, 2, bring_data_to(site, 0), allows_stack=False)
        site.operands[1], site.layouts = site.scope.as_rows(site.operands[1], layout), [layout]
    if any(tensor.step != 0 for tensor in site.operands.values()):
        raise BlockedError(OTHER_ROWS)
