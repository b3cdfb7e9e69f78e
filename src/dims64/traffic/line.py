"""The exact best centres for weighted points on a line (one-dimensional k-median).

Dynamic programming walks along the line in half steps: from a boundary between two clusters to
the next centre, and from there to the next boundary. With running sums of weight and of
weight * position, either half step is a minimum over straight lines, found for all targets at once.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dims64.traffic.cells import Integers

_CANDIDATES_PER_QUERY = 4
_QUERIES_AT_ONCE = 2**17  # keeps the scratch arrays small


def best_centres(positions: Integers, weights: Integers, count: int) -> list[int]:
    """Indices of up to `count` points with the least weighted distance from all to the nearest.

    `positions` must rise strictly, and `weights` must be positive.
    """
    if len(positions) <= count:
        return list(range(len(positions)))
    x: NDArray[Any] = positions - positions[0]
    if int(weights.sum()) * int(x[-1]) >= 2**60:
        x, weights = x.astype(object), weights.astype(object)
    # Boundary b has the points before index b on its left.
    mass = np.concatenate(([0], np.cumsum(weights)))
    moment = np.concatenate(([0], np.cumsum(weights * x)))
    to_centre = x * mass[:-1] - moment[:-1]

    cost, steps = to_centre.copy(), []
    for _ in range(count - 1):
        cost, centres = _lowest(cost + to_centre, x, mass)
        cost, boundaries = _lowest(cost + 2 * moment, mass, x)
        cost += to_centre
        steps.append((centres, boundaries))
    chosen = [int(np.argmin(cost + to_centre - x * mass[-1]))]
    for centres, boundaries in reversed(steps):
        chosen.append(int(centres[boundaries[chosen[-1]]]))
    return sorted(set(chosen))


def _lowest(
    heights: NDArray[Any], slopes: NDArray[Any], queries: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """For each query q, the least `heights[i] - q * slopes[i]` and its i. Both must rise."""
    least, best = np.empty_like(queries), np.empty(len(queries), np.int32)
    lines, first, counts = _candidates(heights, slopes, queries)
    for start in range(0, len(queries), _QUERIES_AT_ONCE):
        stop = min(start + _QUERIES_AT_ONCE, len(queries))
        near = np.flatnonzero((first < stop) & (first + counts > start))
        begins = np.maximum(first[near], start)
        lengths = np.minimum(first[near] + counts[near], stop) - begins
        line = np.repeat(lines[near], lengths)
        query = np.repeat(begins - (np.cumsum(lengths) - lengths), lengths) + np.arange(len(line))
        values = heights[line] - queries[query] * slopes[line]
        least[query] = values
        np.minimum.at(least, query, values)
        won = values == least[query]
        best[query[won]] = line[won]
    return least, best


def _candidates(
    heights: NDArray[Any], slopes: NDArray[Any], queries: NDArray[Any]
) -> tuple[Integers, Integers, Integers]:
    """Some lines, each with the run of queries at which it is below both its neighbours.

    The lowest line at a query is one of those. A line with no such run is never the lowest, and
    dropping it shortens its neighbours' runs, until few runs overlap.
    """
    lines = np.arange(len(heights))
    while True:
        overtaken_at = -(-np.diff(heights) // np.diff(slopes))
        edges = np.concatenate(([0], np.searchsorted(queries, overtaken_at), [len(queries)]))
        counts = np.diff(edges)
        kept = np.flatnonzero(counts > 0)
        lines = lines[kept]
        if counts[kept].sum() <= _CANDIDATES_PER_QUERY * len(queries):
            return lines, edges[kept], counts[kept]
        heights, slopes = heights[kept], slopes[kept]
