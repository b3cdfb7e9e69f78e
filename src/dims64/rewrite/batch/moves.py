"""Nodes that bring a tensor into another layout."""

from dims64.analysis.tensor import Shape
from dims64.rewrite.batch.layout import Layout, Tensor, quotient
from dims64.rewrite.editor import Editor
from dims64.rewrite.findings import BlockedError
from dims64.symbolic import TDim
from dims64.symbolic.arithmetic import Extent, plain, volume


class Mover:
    def __init__(self, editor: Editor, batch: TDim, frozen: int) -> None:
        self.editor, self.batch, self.frozen = editor, batch, frozen

    def shape(self, tensor: Tensor) -> Shape:
        """In the new graph."""
        return tensor.layout.shape(tensor.shape, self.batch) if tensor.layout else tensor.shape

    def reshape(self, name: str, before: Shape, after: Shape) -> str:
        if before == after:
            return name
        target = self.editor.vector(self.editor.target(before, after, self.batch))
        return self.editor.add("Reshape", name, target)

    def cost(self, tensor: Tensor, layout: Layout) -> int:
        """About how many nodes `move` would add."""
        old = tensor.layout
        if old is None or old == layout:
            return 0
        if old.blocks(tensor.shape) == layout.blocks(tensor.shape):
            return 1
        return 4 - old.is_whole_axis - layout.is_whole_axis

    def move(self, tensor: Tensor, layout: Layout) -> Tensor:
        """Only a batch frozen at 1 can move, since then the original does not say where it is."""
        if tensor.layout is None or tensor.layout == layout:
            return tensor
        if self.frozen != 1:
            raise BlockedError("pairs each row of the batch with other rows")
        after = layout.shape(tensor.shape, self.batch)
        start, end = tensor.layout.blocks(tensor.shape), layout.blocks(tensor.shape)
        others = (*after[: layout.axis], *after[layout.axis + 1 :])
        if start != end and layout.is_whole_axis and (axis := _boundary(others, start)) is not None:
            spread = (*others[:axis], self.batch, *others[axis:])
            name = self.reshape(tensor.name, self.shape(tensor), spread)
            name = self._transpose(name, len(after), axis, layout.axis)
        else:
            ordered = self.in_order(tensor, end)
            name = self.reshape(ordered.name, self.shape(ordered), after)
        return tensor._replace(name=name, layout=layout)

    def in_order(self, tensor: Tensor, blocks: Extent) -> Tensor:
        """The same elements in some shape, with rows that take turns `blocks` times in memory."""
        old, shape = tensor.layout, self.shape(tensor)
        if old is None or (start := old.blocks(tensor.shape)) == blocks:
            return tensor
        if 0 in shape:
            raise BlockedError("reshapes an empty tensor")
        name, axis = tensor.name, old.axis
        others = (*shape[:axis], *shape[axis + 1 :])
        if not old.is_whole_axis or _boundary(others, blocks) is None:
            first, last = (start, blocks) if quotient(blocks, start) else (blocks, start)
            if (between := quotient(last, first)) is None:
                return self.in_order(self.in_order(tensor, 1), blocks)
            others = (first, between, plain(volume(tensor.shape) // last))
            axis = 1 if first == start else 2
            name = self.reshape(name, shape, (*others[:axis], self.batch, *others[axis:]))
        to = _boundary(others, blocks) or 0
        name = self._transpose(name, len(others) + 1, axis, to)
        return Tensor(name, (*others[:to], 1, *others[to:]), Layout(to), tensor.step)

    def _transpose(self, name: str, rank: int, axis: int, to: int) -> str:
        order = [each for each in range(rank) if each != axis]
        order.insert(to, axis)
        return self.editor.add("Transpose", name, perm=order)

    def repeat(self, row: str, shape: Shape, layout: Layout) -> str:
        """Repeats one row, which has this shape, for the whole batch at run time."""
        padded, axis = (1,) * layout.added + shape, layout.axis
        after = layout.shape(shape, self.batch)
        if padded[axis] == 1 and self.editor.opset >= 8:
            return self._along("Expand", row, len(padded), axis, after[axis])
        if layout.outer == 1:
            row = self.reshape(row, shape, padded)
            return self._along("Tile", row, len(padded), axis, self.batch)
        blocks = layout.blocks(shape)
        rest = plain(volume(shape) // blocks)
        name = self._along("Tile", self.reshape(row, shape, (blocks, 1, rest)), 3, 1, self.batch)
        return self.reshape(name, (blocks, self.batch, rest), after)

    def _along(self, operator: str, name: str, rank: int, axis: int, extent: Extent) -> str:
        sizes = [extent if each == axis else 1 for each in range(rank)]
        return self.editor.add(operator, name, self.editor.vector(sizes))

    def row_offsets(self, layout: Layout, rank: int, step: Extent) -> str:
        """Each row's number times `step`, to broadcast against a tensor of this original rank."""
        name, shape = self.editor.arange(self.batch, step), (self.batch,)
        after = layout.shape((1,) * rank, self.batch)[layout.axis :]
        if layout.is_whole_axis:
            return self.reshape(name, shape, after)
        sizes = self.editor.vector([layout.outer, 1, layout.inner])
        name = self.editor.add("Expand", self.reshape(name, shape, (self.batch, 1)), sizes)
        return self.reshape(name, (layout.outer, self.batch, layout.inner), after)


def _boundary(shape: Shape, blocks: Extent) -> int | None:
    """The first axis before which the volume is `blocks`."""
    return next((axis for axis in range(len(shape) + 1) if volume(shape[:axis]) == blocks), None)
