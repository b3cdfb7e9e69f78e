"""Which requests to serve, and which of them one profile can span."""

from bisect import bisect_left
from fractions import Fraction
from math import ceil
from typing import NamedTuple

import numpy as np

from dims64.traffic.cells import Integers
from dims64.traffic.constraints import Constraints, Point
from dims64.traffic.points import Points, inside

_MOST_REGIONS = 64


class Region(NamedTuple):
    """Requests between two corners that both run."""

    points: Points
    min: Point
    max: Point


def smallest_share(points: Points, share: Fraction) -> Points:
    """At least `share` of the requests. All axes are cut at the same, lowest, percentile."""
    total = points.total
    if (needed := ceil(share * total)) == total:
        return points
    ladders = []
    for axis in points.sizes:
        order = np.argsort(axis)
        ladders.append((axis[order], np.cumsum(points.weights[order])))
    low = tuple(sizes[0] for sizes, _ in ladders)

    def under(rank: int) -> np.ndarray:
        return inside(points, low, tuple(s[np.searchsorted(upto, rank)] for s, upto in ladders))

    ranks = range(needed, total + 1)
    rank = ranks[bisect_left(ranks, needed, key=lambda r: points.weights.sum(where=under(r)))]
    return points.only(under(rank))


def regions(points: Points, count: int, constraints: Constraints) -> list[Region]:
    """One region, or up to `count` that hold the most requests where one cannot hold all.

    That happens under a rule such as past + sequence <= 1024: a long past and a long sequence
    each run, but no max that runs is above both.
    """
    if corners := _corners(points.sizes.min(axis=1), points.sizes.max(axis=1), constraints):
        return [Region(points, *corners)]
    best: list[Region] = []
    for axis in points.sizes:
        found = _slices(points, np.argsort(axis, kind="stable"), constraints)
        found.sort(key=lambda region: -region.points.total)
        best = max(best, found[:count], key=_merit)
    return best


def _merit(found: list[Region]) -> tuple[int, int]:
    return sum(region.points.total for region in found), -len(found)


def _slices(points: Points, order: Integers, constraints: Constraints) -> list[Region]:
    """Cuts the requests, taken in `order`, into runs that are each as long as can be."""
    sizes = points.only(order).sizes
    found: list[Region] = []
    start = 0
    while start < len(order) and len(found) < _MOST_REGIONS:
        low = high = sizes[:, start]
        corners = (points.at(order[start]),) * 2
        stop, step, growing = start + 1, 1, True
        while step and stop < len(order):
            more = sizes[:, stop : stop + step]
            wider = np.minimum(low, more.min(axis=1)), np.maximum(high, more.max(axis=1))
            if widened := _corners(*wider, constraints):
                (low, high), corners, stop = wider, widened, stop + more.shape[1]
            growing &= widened is not None
            step = step * 2 if growing else step // 2
        found.append(Region(points.only(np.sort(order[start:stop])), *corners))
        start = stop
    return found


def _corners(low: Integers, high: Integers, constraints: Constraints) -> tuple[Point, Point] | None:
    top = constraints.widened(tuple(high.tolist()), upward=True)
    bottom = top and constraints.widened(tuple(low.tolist()), upward=False)
    return (bottom, top) if top and bottom else None
