"""Operators that join, cut, pad or resample some axes."""

from collections.abc import Sequence

from dims64.core.dims import INT64_MAX
from dims64.rewrite.batch.layout import Layout, Tensor, quotient
from dims64.rewrite.batch.rules.along_axes import shift_axis
from dims64.rewrite.batch.rules.reshaping import SIZES_MADE_DYNAMIC, carry_step
from dims64.rewrite.batch.site import MIXES, Site, free_except, rule
from dims64.rewrite.batch.size_at_export import LARGE_BATCH
from dims64.rewrite.findings import BlockedError
from dims64.symbolic import TDim
from dims64.symbolic.arithmetic import Extent, total


@rule("Concat", takes_offsets=True)
def concat(site: Site) -> None:
    axis, rank = site.axis(1), site.rank()
    layouts = [tensor.layout for tensor in site.operands.values() if tensor.layout]
    if site.frozen > 1 and layouts and layouts[0].axis == axis:
        _concat_batches(site, layouts[0])
    else:
        labels = free_except(rank, [axis])
        if site.align(dict.fromkeys(site.operands, labels), [labels], stacks=True).is_stacked:
            shift_axis(site, axis)
    tensors = site.operands.values()
    steps = {tensor.step for tensor in tensors}
    if len(steps) == 1 and not isinstance(site.operands[0].step, tuple):
        site.step = site.operands[0].step
    elif axis == rank - 1 and isinstance(site.result_shape()[-1], int):
        columns = [
            t.step if isinstance(t.step, tuple) else (t.step,) * int(t.shape[-1]) for t in tensors
        ]
        site.step = tuple(step for each in columns for step in each)
    else:
        raise BlockedError("joins indices into the batch with other values")
    if isinstance(site.step, tuple) and site.layouts[0] and site.layouts[0].axis == rank - 1:
        raise BlockedError("joins indices into the batch with other values")


def _concat_batches(site: Site, first: Layout) -> None:
    """One whole batch after another, as in a Siamese network, is an outer factor."""
    outers = []
    for index, tensor in site.operands.items():
        outer = quotient(tensor.shape[first.axis], first.inner * site.frozen)
        if outer is None:
            raise BlockedError(MIXES)
        site.operands[index] = site.scope.as_rows(tensor, first._replace(outer=outer))
        outers.append(outer)
    site.layouts = [first._replace(outer=total(outers))]


@rule("Split")
def split(site: Site) -> None:
    axis, layout = site.axis(0), site.operands[0].layout
    count = len(site.node.output)
    if site.frozen > 1 and layout and layout.axis == axis:
        site.require_shared([1])
        parts = [_in_batches(site, site.result_shape(index)[axis]) for index in range(count)]
        site.results = [
            cut_batches(site, total(parts[:index]), part, index) for index, part in enumerate(parts)
        ]
        return
    labels = free_except(site.rank(), [axis])
    if site.align({0: labels}, [labels] * count, stacks=True).is_stacked:
        shift_axis(site, axis)


def _in_batches(site: Site, extent: Extent) -> Extent:
    layout = site.operands[0].layout
    assert layout is not None
    if not (batches := quotient(extent, layout.inner * site.frozen)) and extent != 0:
        raise BlockedError("takes only some rows of the batch")
    return batches or 0


def cut_batches(site: Site, start: Extent, count: Extent, output: int = 0) -> Tensor:
    """Takes whole batches out of several that lie one after another."""
    tensor, editor, batch = site.operands[0], site.editor, site.mover.batch
    layout = tensor.layout
    assert layout is not None
    if editor.opset < 10:
        raise BlockedError("would need a dynamic Slice; convert the model to opset 10 or later")
    ends = (layout._replace(outer=outer).extent(batch) for outer in (start, start + count))
    bounds = [editor.vector([end]) for end in ends]
    name = editor.add("Slice", tensor.name, *bounds, editor.constant([layout.axis]))
    site.change = SIZES_MADE_DYNAMIC
    return Tensor(name, site.result_shape(output), layout._replace(outer=count), tensor.step)


@rule("SplitToSequence")
def split_to_sequence(site: Site) -> None:
    axis = site.axis(0)
    labels = free_except(site.rank(), [axis])
    keeps_axis = len(site.result_shape()) == site.rank()
    kept = [label for label in labels if keeps_axis or label is not None]
    if site.align({0: labels}, [kept], stacks=True).is_stacked:
        shift_axis(site, axis)


@rule("SequenceConstruct")
def sequence_construct(site: Site) -> None:
    shapes = zip(*(tensor.shape for tensor in site.operands.values()), strict=False)
    labels = [axis if len(set(extents)) == 1 else None for axis, extents in enumerate(shapes)]
    if any(site.rank(index) != len(labels) for index in site.operands):
        raise BlockedError("holds tensors of several ranks")
    site.align(dict.fromkeys(site.operands, labels), [labels])


@rule("SequenceLength")
def sequence_length(site: Site) -> None:
    site.layouts = [None]


@rule("ConcatFromSequence")
def concat_from_sequence(site: Site) -> None:
    layout, is_new = site.operands[0].layout, site.attribute("new_axis", 0)
    axis = site.axis(0, site.rank() + is_new)
    if layout is None or (not is_new and layout.axis - layout.added == axis):
        raise BlockedError("joins a sequence along the batch axis")
    if layout.added:
        shift_axis(site, axis)
    site.layouts = [
        layout._replace(axis=layout.axis + (is_new and axis <= layout.axis - layout.added))
    ]


@rule("SequenceAt")
def sequence_at(site: Site) -> None:
    site.require_shared([1])
    site.layouts = [site.operands[0].layout]


@rule("Slice", takes_offsets=True)
def slice_(site: Site) -> None:
    site.require_shared(range(1, 5))
    own, shape, layout = site.shape(), site.result_shape(), site.operands[0].layout
    count = int(site.shape(1)[0]) if 1 in site.operands else len(site.attribute("starts", ()))
    axes = site.axes(3, len(own)) or list(range(count))
    steps = site.source.integers(site.node, 4) or [1] * count
    cut = [a for a, step in zip(axes, steps, strict=True) if own[a] != shape[a] or step != 1]
    if site.frozen > 1 and layout and layout.axis in cut:
        _slice_batches(site, layout, axes, steps)
        return
    labels = free_except(len(own), cut)
    carrier = site.align({0: labels}, [labels], stacks=True)
    carry_step(site)
    if carrier.is_stacked:
        _set_axes(site, [axis + 1 for axis in axes])
    elif carrier.label in axes:
        _leave_out(site, axes, carrier.label)


def _set_axes(site: Site, axes: Sequence[int]) -> None:
    if site.editor.opset < 10:
        site.attributes["axes"] = list(axes)
    else:  # all of Slice's integers have one type
        dtype = site.source.facts[site.node.input[1]].dtype
        site.set_input(3, site.editor.constant(axes, dtype and dtype.numpy_dtype()))


def _leave_out(site: Site, axes: Sequence[int], axis: object) -> None:
    """For an axis that was taken whole, by bounds that hold only for the frozen batch."""
    editor, kept = site.editor, [i for i, each in enumerate(axes) if each != axis]
    bounds = [site.source.extents(name) for name in site.node.input[1:3]]
    if bounds == [[0], [INT64_MAX]]:
        return
    layout, result = site.layouts[0], site.scope.dynamic_shape(site.node.output[0])
    large = dict.fromkeys(site.mover.batch.symbols, LARGE_BATCH)
    if layout and result and TDim(result[layout.axis]).substitute(large) == 1:
        site.require_frozen(0, layout.axis)  # one row is picked, however many there are
    site.change = "Slice's bounds"
    if not kept:
        site.become("Identity", site.operands[0].name)
        return
    for index, name in ((1, "starts"), (2, "ends"), (4, "steps")):
        if index in site.operands:
            tensor = site.operands[index].name
            if (array := site.source.value(tensor)) is not None:
                site.set_input(index, editor.constant(array[kept]))
            else:
                site.set_input(index, editor.add("Gather", tensor, editor.constant(kept)))
        elif values := site.attribute(name):
            site.attributes[name] = [values[i] for i in kept]
    _set_axes(site, [axes[i] for i in kept])


def _slice_batches(site: Site, layout: Layout, axes: Sequence[int], steps: Sequence[int]) -> None:
    extent = site.shape()[layout.axis]
    if len(axes) > 1 or steps[0] != 1 or not isinstance(extent, int):
        raise BlockedError(MIXES)
    (start,) = site.source.integers(site.node, 1, "starts") or [0]
    first = _in_batches(site, slice(start, None).indices(extent)[0])
    site.results = [cut_batches(site, first, _in_batches(site, site.result_shape()[layout.axis]))]


@rule("Pad")
def pad(site: Site) -> None:
    site.require_shared(range(1, 4))
    rank, named = site.rank(), site.axes(3, site.rank())
    axes = named or list(range(rank))
    pads = site.source.extents(site.node.input[1]) if 1 in site.operands else site.attribute("pads")
    if pads is None:
        raise BlockedError("pads by amounts that could not be worked out")
    before, after = pads[: len(axes)], pads[len(axes) :]
    padded = [axis for axis, *ends in zip(axes, before, after, strict=True) if ends != [0, 0]]
    labels = free_except(rank, padded)
    if not site.align({0: labels}, [labels], stacks=True).is_stacked:
        return
    if named:
        site.set_input(3, site.editor.constant([axis + 1 for axis in axes]))
    elif None in pads:
        raise BlockedError("pads by amounts that could not be worked out")
    elif 1 in site.operands:
        site.set_input(1, site.editor.vector([0, *before, 0, *after]))
    else:
        site.attributes["pads"] = [0, *before, 0, *after]


@rule("CenterCropPad")
def center_crop(site: Site) -> None:
    own, shape = site.shape(), site.result_shape()
    axes = [axis % len(own) for axis in site.attribute("axes", range(len(own)))]
    labels = free_except(len(own), [axis for axis in axes if own[axis] != shape[axis]])
    site.align({0: labels}, [labels])
    _set_sizes(site, 1, axes)


def _set_sizes(site: Site, index: int, axes: Sequence[int]) -> None:
    """For an input that holds the result's extents on these axes."""
    (layout,) = site.layouts
    if layout and layout.axis in axes:
        sizes = layout.shape(site.result_shape(), site.mover.batch)
        site.set_input(index, site.editor.vector([sizes[axis] for axis in axes]))
        site.change = SIZES_MADE_DYNAMIC


@rule("Resize Upsample")
def resize(site: Site) -> None:
    own, shape = site.shape(), site.result_shape()
    axes = [axis % len(own) for axis in site.attribute("axes", range(len(own)))]
    has_sizes = 3 in site.operands and site.shape(3) != (0,)
    changed = {axis for axis in axes if own[axis] != shape[axis]}
    if not has_sizes:
        changed |= {axis for axis, n in zip(axes, _scales(site), strict=True) if n != 1}
    if _shifts_unscaled_axes(site):
        changed = set(axes)
    # Runtimes interpolate only along the inner axes, so the rows stay out of those.
    labels = free_except(len(own), changed | set(range(2, len(own))))
    site.align({0: labels}, [labels])
    if has_sizes:
        _set_sizes(site, 3, axes)


def _scales(site: Site) -> Sequence[object]:
    if len(site.operands) == 1:
        return list(site.attribute("scales"))
    name = site.node.input[2 if site.operator == "Resize" and site.editor.opset > 10 else 1]
    array = site.source.value(name)
    scales = site.source.facts[name].elements() if array is None else array.tolist()
    if scales is None:
        raise BlockedError("has scales that could not be worked out")
    return list(scales)


def _shifts_unscaled_axes(site: Site) -> bool:
    mode = site.attribute("coordinate_transformation_mode")
    rounds_down = site.attribute("nearest_mode", "round_prefer_floor").endswith("floor")
    is_nearest = site.attribute("mode", "nearest") == "nearest"
    return bool(
        mode == "tf_crop_and_resize"
        or (mode == "tf_half_pixel_for_nn" and not (is_nearest and rounds_down))
        or site.attribute("keep_aspect_ratio_policy", "stretch") != "stretch"
    )
