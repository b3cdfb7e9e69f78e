"""Requests as weighted points, and how a server spreads them over profiles."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dims64.core.compat import Self
from dims64.traffic.cells import Integers
from dims64.traffic.constraints import Point
from dims64.traffic.evaluation import Mask

_FAR = np.iinfo(np.int64).max


class Points(NamedTuple):
    """Distinct shapes in rising order, with a row of `sizes` for each axis."""

    sizes: Integers
    weights: Integers
    """How many requests had each."""

    @property
    def total(self) -> int:
        return int(self.weights.sum())

    def at(self, index: Any) -> Point:
        return tuple(self.sizes[:, index].tolist())

    def only(self, which: Mask | Integers) -> Self:
        return type(self)(np.stack([axis[which] for axis in self.sizes]), self.weights[which])

    def distances(self, point: Point) -> Integers:
        """The sum over axes of |size - point|."""
        total: Integers = np.abs(self.sizes[0] - point[0])
        for axis, size in zip(self.sizes[1:], point[1:], strict=True):
            total += np.abs(axis - size)
        return total

    def weighted(self, distances: Integers) -> float:
        return float((self.weights * distances.astype(np.float64)).sum())


class Box(NamedTuple):
    """A profile, as three points."""

    min: Point
    opt: Point
    max: Point


def distinct(sizes: Integers, weights: Integers) -> Points:
    """Sizes must fit int32."""
    if not len(weights):
        return Points(sizes, weights)
    # One integer a request sorts many times quicker than its row does.
    keys, span = np.zeros(len(weights), np.int64), 1
    for axis in sizes:
        low = int(axis.min())
        width = int(axis.max()) - low + 1
        if span * width > _FAR:
            keys, span = np.unique(keys, return_inverse=True)[1], len(weights)
        keys, span = keys * width + (axis - low), span * width
    order = np.argsort(keys)
    keys = keys[order]
    starts = np.flatnonzero(np.concatenate(([True], keys[1:] != keys[:-1])))
    firsts = order[starts]
    return Points(
        np.stack([axis[firsts] for axis in sizes]), np.add.reduceat(weights[order], starts)
    )


def nearest(points: Points, centres: Sequence[Point]) -> tuple[Integers, Integers]:
    """Each point's nearest centre, the first on a tie, and its distance."""
    return _least(points, centres, [True] * len(centres))


def served(points: Points, boxes: Sequence[Box]) -> tuple[Integers, Integers]:
    """Like `nearest`, among the profiles that hold each point. With none, it is -1 at 0."""
    holding = [inside(points, box.min, box.max) for box in boxes]
    chosen, distances = _least(points, [box.opt for box in boxes], holding)
    distances[chosen < 0] = 0
    return chosen, distances


def inside(points: Points, low: Point, high: Point) -> Mask:
    held = np.ones(len(points.weights), np.bool_)
    for axis, least, most in zip(points.sizes, low, high, strict=True):
        held &= (least <= axis) & (axis <= most)
    return held


def _least(
    points: Points, centres: Sequence[Point], allowed: Sequence[Mask | bool]
) -> tuple[Integers, Integers]:
    chosen, least = np.full(len(points.weights), -1), np.full(len(points.weights), _FAR)
    for index, (centre, mask) in enumerate(zip(centres, allowed, strict=True)):
        distances = points.distances(centre)
        better = (distances < least) & mask
        np.copyto(chosen, index, where=better)
        np.copyto(least, distances, where=better)
    return chosen, least
