"""Chooses each profile's min, opt and max."""

import numpy as np

from dims64.traffic.constraints import Constraints, Point
from dims64.traffic.line import best_centres
from dims64.traffic.medians import good_centres
from dims64.traffic.points import Box, Points, nearest
from dims64.traffic.regions import Region, regions


def is_chain(points: Points) -> bool:
    """Whether all axes grow together, as when only one varies. Then distance is along a line."""
    return all((axis[1:] >= axis[:-1]).all() for axis in points.sizes)


def choose(points: Points, count: int, constraints: Constraints) -> list[Box]:
    """Within a region, every request's nearest opt is in a profile that holds it."""
    found = regions(points, count, constraints)
    boxes = [
        box
        for region, share in zip(found, _shares(found, count, constraints), strict=True)
        for box in (_tiles if is_chain(region.points) else _nested)(region, share, constraints)
    ]
    return sorted(boxes, key=lambda box: (sum(box.opt), box))


def _shares(found: list[Region], count: int, constraints: Constraints) -> list[int]:
    """Deals out the profiles, taking a region's cost to fall in proportion to how many it has."""
    if len(found) == 1:
        return [count]
    costs = [
        points.weighted(points.distances(good_centres(points, 1, constraints)[0]))
        for points, _, _ in found
    ]
    shares = [1] * len(found)
    for _ in range(count - len(found)):
        gains = [
            cost / (share * (share + 1)) if share < len(region.points.weights) else -1
            for cost, share, region in zip(costs, shares, found, strict=True)
        ]
        shares[gains.index(max(gains))] += 1
    return shares


def _tiles(region: Region, count: int, constraints: Constraints) -> list[Box]:
    """Each starts where the last ends, so that a size between two that were seen is served."""
    points = region.points
    positions = points.sizes.sum(axis=0)
    centres = best_centres(positions, points.weights, count)
    halfway = (positions[centres[:-1]] + positions[centres[1:]]) // 2
    stops = [*np.searchsorted(positions, halfway, "right"), len(positions)]
    boxes = [Box(points.at(0), points.at(centres[0]), points.at(stops[0] - 1))]
    # With several axes, tiles would leave out a request that is large on only one of them.
    one_varies = sum(axis[0] != axis[-1] for axis in points.sizes) <= 1
    for centre, start, stop in zip(centres[1:], stops, stops[1:], strict=False):
        low = (
            _just_past(boxes[-1].max, points.at(start), constraints) if one_varies else points.at(0)
        )
        boxes.append(Box(low, points.at(centre), points.at(stop - 1)))
    return boxes


def _just_past(last: Point, first: Point, constraints: Constraints) -> Point:
    """The least point after `last` on the way to `first`, or `last` itself if that cannot run."""
    after = tuple(
        size if size == limit else min(constraints.next_size(axis, size), limit)
        for axis, (size, limit) in enumerate(zip(last, first, strict=True))
    )
    return after if constraints.can_be_min(after) else last


def _nested(region: Region, count: int, constraints: Constraints) -> list[Box]:
    """All start at the same min, so that any request no larger than one seen is served."""
    centres = sorted(set(good_centres(region.points, count, constraints)))
    labels, _ = nearest(region.points, centres)
    boxes = []
    for index, centre in enumerate(centres):
        members = labels == index
        corner = tuple(
            int(axis.max(where=members, initial=size))
            for axis, size in zip(region.points.sizes, centre, strict=True)
        )
        boxes.append(
            Box(region.min, centre, constraints.widened(corner, upward=True) or region.max)
        )
    return boxes
