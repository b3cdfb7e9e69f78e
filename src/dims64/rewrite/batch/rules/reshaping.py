"""Operators that rearrange or repeat all of a tensor's elements."""

from dims64.analysis.tensor import Shape, shape_text
from dims64.core.dims import MAX_RANK
from dims64.rewrite.batch.layout import STACKED, Layout, Tensor, layouts_in, quotient
from dims64.rewrite.batch.site import Site, free_except, rule
from dims64.rewrite.findings import BlockedError
from dims64.symbolic.arithmetic import Extent, plain, volume

SIZES_MADE_DYNAMIC = "sizes made dynamic"


def carry_step(site: Site, keeps_last_axis: bool = False) -> None:
    """For an operator that only moves the elements of its first input."""
    site.step = site.operands[0].step
    by_column = isinstance(site.step, tuple) and not keeps_last_axis
    if by_column or any(tensor.step != 0 for i, tensor in site.operands.items() if i):
        raise BlockedError("rearranges indices into the batch")


@rule("Reshape Flatten", takes_offsets=True)
def reshape(site: Site) -> None:
    site.require_shared([1])
    as_reshape(site)


def as_reshape(site: Site, prefers_stack: bool = False) -> None:
    """Makes any node that keeps its elements in order a Reshape, unless it is right as it is."""
    shape = site.result_shape()
    tensor, layout = _placed(site, shape, prefers_stack)
    site.operands[0], site.layouts = tensor, [layout]
    carry_step(site, tensor.shape[-1:] == shape[-1:])
    before, after = site.mover.shape(tensor), layout.shape(shape, site.mover.batch)
    if _gives(site, before, after):
        return
    site.change = "Reshape's target" if site.operator == "Reshape" else "batch axis kept"
    if before == after:
        site.become("Identity", tensor.name)
    else:
        target = site.editor.target(before, after, site.mover.batch)
        site.become("Reshape", tensor.name, site.editor.vector(target))


def _gives(site: Site, before: Shape, after: Shape) -> bool:
    """Whether the node, unchanged, turns one shape into the other."""
    if site.operator == "Flatten" and len(before) == site.rank():
        axis = site.attribute("axis", 1)
        return after == (volume(before[:axis]), volume(before[axis:]))
    target = site.source.extents(site.node.input[1]) if site.node.input[1:] else None
    if site.operator != "Reshape" or target is None or len(target) != len(after) or 0 in after:
        return False
    copies = () if site.attribute("allowzero") else before
    stated = [copies[i] if n == 0 and i < len(copies) else n for i, n in enumerate(target)]
    return all(given in (-1, extent) for given, extent in zip(stated, after, strict=True))


def _placed(site: Site, shape: Shape, prefers_stack: bool) -> tuple[Tensor, Layout]:
    """The operand, moved if need be, and the layout that its rows have in the new shape."""
    tensor, frozen = site.operands[0], site.frozen
    if site.wanted:
        for layout in layouts_in(tensor.shape, site.wanted.blocks(shape), frozen):
            return site.scope.as_rows(tensor, layout), site.wanted
    if (old := tensor.layout) is None:
        raise BlockedError("splits the batch")
    blocks = old.blocks(tensor.shape)
    if frozen == 1 and (better := _natural_blocks(old, blocks, shape)) != blocks:
        tensor, blocks = site.mover.in_order(tensor, better), better
    found = list(layouts_in(shape, blocks, frozen))
    if whole := [layout for layout in found if layout.is_whole_axis]:
        return tensor, next((each for each in whole if each.axis == old.axis), whole[0])
    if frozen == 1 and (not found or (prefers_stack and blocks == 1 and len(shape) < MAX_RANK)):
        return tensor, STACKED
    if not found:
        raise BlockedError(
            f"reshapes {shape_text(tensor.shape)} to {shape_text(shape)}, "
            "which splits the batch between axes"
        )
    # Between two axes, the batch joins the heads that follow it, or the steps before a last axis.
    return tensor, found[-1] if found[-1].axis < len(shape) - 1 else found[0]


def _natural_blocks(old: Layout, blocks: Extent, shape: Shape) -> Extent:
    """Folding tools make a Reshape of a Transpose that moves only a batch of 1. This undoes it."""
    found = list(layouts_in(shape, blocks, 1))
    if any(layout.is_whole_axis for layout in found):
        return blocks
    if old.is_whole_axis and blocks != 1 and 1 in shape[:-1]:
        return volume(shape[: shape.index(1)])
    if not found:
        return 1
    is_inside_an_axis = found[0].outer != 1 and found[0].inner != 1
    return volume(shape[: found[0].axis]) if is_inside_an_axis and old.is_whole_axis else blocks


@rule("Squeeze", takes_offsets=True)
def squeeze(site: Site) -> None:
    site.require_shared([1])
    named, layout = site.axes(1, site.rank()), site.operands[0].layout
    axes = named or [axis for axis, extent in enumerate(site.shape()) if extent == 1]
    drops_rows = layout is not None and layout.axis - layout.added in axes
    if drops_rows or not axes or site.rank() - len(axes) != len(site.result_shape()):
        as_reshape(site, prefers_stack=True)
        return
    labels = free_except(site.rank(), axes)
    kept = [label for label in labels if label is not None]
    shift = site.align({0: labels}, [kept], stacks=True).is_stacked
    carry_step(site, site.rank() - 1 not in axes)
    if shift or not named:
        site.set_integers(1, "axes", [axis + shift for axis in axes], since=13)


@rule("Unsqueeze", takes_offsets=True)
def unsqueeze(site: Site) -> None:
    rank = len(site.result_shape())
    axes = site.axes(1, rank) or []
    if site.operands[0].layout == STACKED and 0 in axes:
        as_reshape(site)
        return
    labels = free_except(rank, axes)
    kept = [label for label in labels if label is not None]
    if site.align({0: kept}, [labels], stacks=True).is_stacked:
        site.set_integers(1, "axes", [axis + 1 for axis in axes], since=13)
    carry_step(site, rank - 1 not in axes)


@rule("Transpose", takes_offsets=True)
def transpose(site: Site) -> None:
    order = list(site.attribute("perm", range(site.rank())[::-1]))
    if site.align({0: free_except(site.rank())}, [order], stacks=True).is_stacked:
        site.attributes["perm"] = [0, *(axis + 1 for axis in order)]
    carry_step(site)


@rule("Expand", takes_offsets=True)
def expand(site: Site) -> None:
    site.require_shared([1])
    shape, batch = site.result_shape(), site.mover.batch
    own = (1,) * (len(shape) - site.rank()) + site.shape()
    labels = free_except(len(shape))
    # Shared elements may be repeated over the batch, but one row may not be.
    carrier = site.align({0: labels}, [labels], broadcasts=(0,), stacks=True)
    carry_step(site, own[-1:] == shape[-1:])
    (layout,) = site.layouts
    if layout and not carrier.is_stacked and shape[layout.axis] != 1:
        sizes: list[Extent] = [1 if a == b else b for a, b in zip(own, shape, strict=True)]
        sizes[layout.axis] = layout.extent(batch) if site.wanted else 1
        site.set_input(1, site.editor.vector(sizes))
        site.change = SIZES_MADE_DYNAMIC


@rule("ConstantOfShape")
def constant_of_shape(site: Site) -> None:
    if not site.wanted:
        raise BlockedError("takes its shape from data, which may differ from row to row")
    site.set_input(0, site.editor.vector(site.wanted.shape(site.result_shape(), site.mover.batch)))
    site.layouts, site.change = [site.wanted], SIZES_MADE_DYNAMIC


@rule("Range")
def range_(site: Site) -> None:
    raise BlockedError("counts to a number that may differ from row to row")


@rule("Tile", takes_offsets=True)
def tile(site: Site) -> None:
    site.require_shared([1])
    own, shape, layout = site.shape(), site.result_shape(), site.operands[0].layout
    repeats = [quotient(whole, part) for whole, part in zip(shape, own, strict=True)]
    wanted = site.wanted
    if wanted and repeats[wanted.axis] != 1:
        # The rows are alike if each holds a whole number of copies.
        copies = quotient(wanted.inner, own[wanted.axis])
        if copies is None or None in repeats:
            raise BlockedError("repeats a tensor that differs from row to row")
        repeats[wanted.axis] = plain(wanted.outer * site.mover.batch * copies)
        site.set_input(1, site.editor.vector([n for n in repeats if n is not None]))
        site.layouts, site.change = [wanted], SIZES_MADE_DYNAMIC
    elif site.frozen > 1 and layout and (times := repeats[layout.axis]):
        site.layouts = [layout._replace(outer=plain(layout.outer * times))]
    else:
        labels = free_except(len(own), [axis for axis, n in enumerate(repeats) if n != 1])
        if site.align({0: labels}, [labels], stacks=True).is_stacked:
            prepend(site, 1, 1)
    carry_step(site)


def prepend(site: Site, index: int, value: int) -> None:
    """Gives an input that has an integer for each axis one more, for a new first axis."""
    editor, name = site.editor, site.node.input[index]
    if (array := site.source.value(name)) is not None:
        site.set_input(index, editor.constant([value, *array.tolist()]))
    else:
        site.set_input(index, editor.add("Concat", editor.constant([value]), name, axis=0))
