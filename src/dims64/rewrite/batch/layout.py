"""Where in a tensor the rows of the batch lie."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from dims64.analysis.tensor import Shape
from dims64.symbolic.arithmetic import Extent, plain, volume

Step: TypeAlias = Extent | tuple[Extent, ...]
"""How much an index grows from row to row. A tuple has one for each place on the last axis."""


class Layout(NamedTuple):
    """The extent of `axis` is outer * batch * inner, in that order from slowest to fastest."""

    axis: int
    outer: Extent = 1
    inner: Extent = 1
    added: int = 0
    """Axes put in front of the original's. They count in `axis`, and need a frozen batch of 1."""

    @property
    def is_whole_axis(self) -> bool:
        return self.outer == 1 and self.inner == 1

    def extent(self, batch: Extent) -> Extent:
        return plain(self.outer * batch * self.inner)

    def shape(self, original: Shape, batch: Extent) -> Shape:
        padded = (1,) * self.added + original
        return (*padded[: self.axis], self.extent(batch), *padded[self.axis + 1 :])

    def blocks(self, original: Shape) -> Extent:
        """How many times the rows take turns in memory: the volume of all that is slower."""
        return plain(volume(((1,) * self.added + original)[: self.axis]) * self.outer)


STACKED = Layout(0, added=1)
"""The original tensor of each row, one after another on a new first axis."""


class Tensor(NamedTuple):
    """A tensor of the original graph, and what stands for it in the new one."""

    name: str
    """In the new graph."""
    shape: Shape
    """In the original graph."""
    layout: Layout | None = None
    """None for a shared tensor."""
    step: Step = 0
    """For indices into the batch: row r of the original is row r of this, plus r * step."""


def quotient(whole: Extent, part: Extent) -> Extent | None:
    """None unless the division is exact at every size."""
    if part == 0:
        return None
    result = plain(whole // part)
    return result if plain(result * part) == whole else None


def layouts_in(shape: Shape, blocks: Extent, frozen: int) -> Iterator[Layout]:
    """The layouts for `shape` in which the rows take turns this many times in memory."""
    before: Extent = 1
    for axis, extent in enumerate(shape):
        if (outer := quotient(blocks, before)) is None:
            return
        if (inner := quotient(extent, plain(outer * frozen))) is not None:
            yield Layout(axis, outer, inner)
        before = plain(before * extent)
