"""Nodes that bring a tensor into another layout."""

from dims64.analysis.tensor import Shape
from dims64.rewrite.batch.layout import STACKED, Layout, Tensor, quotient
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
        if tensor.layout is None or tensor.layout == layout:
            return 0
        if tensor.layout.blocks(tensor.shape) == layout.blocks(tensor.shape):
            return 1
        return 2 if _is_one_transpose(tensor.layout, layout) else 4

    def move(self, tensor: Tensor, layout: Layout) -> Tensor:
        """Only a batch that was frozen at 1 can move, since the original does not say where it is."""
        old, shape = tensor.layout, tensor.shape
        if old is None or old == layout:
            return tensor
        if self.frozen != 1:
            raise BlockedError("pairs each row of the batch with other rows")
        name, before, after = tensor.name, self.shape(tensor), layout.shape(shape, self.batch)
        start, end = old.blocks(shape), layout.blocks(shape)
        if start == end:
            name = self.reshape(name, before, after)
        elif _is_one_transpose(old, layout):
            order = list(range(len(after)))
            order[old.axis], order[layout.axis] = layout.axis, old.axis
            name = self.editor.add("Transpose", name, perm=order)
        elif (passed := quotient(end, start)) is not None:
            name = self._swap(name, before, after, (start, self.batch, passed))
        elif (passed := quotient(start, end)) is not None:
            name = self._swap(name, before, after, (end, passed, self.batch))
        elif 0 in (start, end):
            raise BlockedError("reshapes an empty tensor")
        else:
            return self.move(self.move(tensor, STACKED), layout)
        return tensor._replace(name=name, layout=layout)

    def _swap(self, name: str, before: Shape, after: Shape, parts: Shape) -> str:
        """Sees the tensor as three `parts` and a rest, and exchanges the second and third."""
        rest = plain(volume(before) // volume(parts))
        name = self.reshape(name, before, (*parts, rest))
        name = self.editor.add("Transpose", name, perm=[0, 2, 1, 3])
        return self.reshape(name, (parts[0], parts[2], parts[1], rest), after)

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
        if not layout.is_whole_axis:
            sizes = self.editor.vector([layout.outer, 1, layout.inner])
            name = self.editor.add("Expand", self.reshape(name, shape, (self.batch, 1)), sizes)
            return self.reshape(
                name,
                (layout.outer, self.batch, layout.inner),
                layout.shape((1,) * rank, self.batch)[layout.axis :],
            )
        return self.reshape(name, shape, layout.shape((1,) * rank, self.batch)[layout.axis :])


def _is_one_transpose(old: Layout, new: Layout) -> bool:
    return old.is_whole_axis and new.is_whole_axis and old.added == new.added
