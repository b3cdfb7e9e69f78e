"""Tells which extents of a Reshape's frozen target come from which of its input's."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dims64.analysis.tensor import Shape
from dims64.symbolic.arithmetic import Extent, plain, volume


class Factor(NamedTuple):
    frozen: Extent
    free: Extent


class Merges:
    """Remembers the order in which axes were merged, since H*W does not say which came first."""

    def __init__(self) -> None:
        self._orders: defaultdict[Extent, set[tuple[Factor, ...]]] = defaultdict(set)

    def trace(self, source: Sequence[Factor], target: Shape, given: Shape) -> Shape | None:
        """The target in terms of the free axes, or None if that could be read in several ways.

        `target` is the frozen result. `given` is what the node says, with its -1 and its formulas.
        """
        traced = list(target)
        for factors, axes in _groups(source, target):
            if all(each.frozen == each.free for each in factors):
                continue
            if len(axes) == 1:
                traced[axes[0]] = self._merge(factors)
                continue
            frozen = tuple(target[axis] for axis in axes)
            parts = self._split(factors, frozen) or self._split_fixed(factors, frozen)
            parts = parts or _as_given(factors, [given[axis] for axis in axes], axes, target)
            if parts is None:
                return None
            for axis, extent in zip(axes, parts, strict=True):
                traced[axis] = extent
        return tuple(traced)

    def _merge(self, factors: Sequence[Factor]) -> Extent:
        product = volume(each.free for each in factors)
        if len(factors) > 1:
            self._orders[product].add(tuple(factors))
        return product

    def _split(self, factors: Sequence[Factor], target: Shape) -> Shape | None:
        for index, factor in enumerate(factors):
            readings = {
                self.trace([*factors[:index], *order, *factors[index + 1 :]], target, target)
                for order in list(self._orders.get(factor.free, ()))
            } - {None}
            if readings:
                return readings.pop() if len(readings) == 1 else None
        return None

    def _split_fixed(self, factors: Sequence[Factor], target: Shape) -> Shape | None:
        """For a target that cuts a fixed axis at either end, as groups cut channels."""
        free_sizes = {each.frozen for each in factors if each.frozen != each.free}
        for end in (0, -1):
            (size, free), part = factors[end], target[end]
            is_fixed = isinstance(size, int) and isinstance(part, int) and size == free
            if (
                is_fixed
                and part != size
                and size % part == 0
                and (not end or part not in free_sizes)
            ):
                cut, rest = Factor(part, part), Factor(size // part, size // part)
                parts = [*factors[:-1], rest, cut] if end else [cut, rest, *factors[1:]]
                return self.trace(parts, target, target)
        return None


def _as_given(
    factors: Sequence[Factor], given: Sequence[Extent], axes: Sequence[int], target: Shape
) -> Shape | None:
    """A split is taken at its word only where the model itself says which part varies."""
    if all(extent == target[axis] for extent, axis in zip(given, axes, strict=True)):
        return None
    rest = volume(each.free for each in factors) // volume(n for n in given if n != -1)
    return tuple(plain(rest) if extent == -1 else extent for extent in given)


def _groups(source: Sequence[Factor], target: Shape) -> Iterator[tuple[list[Factor], list[int]]]:
    """The shortest runs of factors and of the target's axes that have the same volume."""
    source = [each for each in source if each.frozen != 1]
    axes = [axis for axis, extent in enumerate(target) if extent != 1]
    ends = {volume(target[a] for a in axes[:count]): count for count in range(1, len(axes) + 1)}
    first_factor = first_axis = 0
    for count in range(1, len(source) + 1):
        if end := ends.get(volume(each.frozen for each in source[:count])):
            yield source[first_factor:count], axes[first_axis:end]
            first_factor, first_axis = count, end
