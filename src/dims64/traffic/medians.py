"""Good centres for weighted points with several axes (k-medians), the same on every run."""

from random import Random

import numpy as np

from dims64.traffic.cells import Integers
from dims64.traffic.constraints import Constraints, Point
from dims64.traffic.points import Points, nearest

_SAMPLE = 4096
_STARTS = 12
_MOST_ROUNDS = 30
_TRIES_PER_SEED = 3


def good_centres(points: Points, count: int, constraints: Constraints) -> list[Point]:
    """The best of several starts on a sample, then one more round on all. Each centre runs."""
    if len(points.weights) <= count:
        return [points.at(index) for index in range(len(points.weights))]
    labels = np.zeros(len(points.weights), np.int64)
    if count > 1:
        random = Random(0)
        sample = _sample(points, random)
        starts = (
            _settled(sample, _seeds(sample, count, random), constraints) for _ in range(_STARTS)
        )
        labels, _ = nearest(points, min(starts)[1])
    return _centres(points, labels, constraints)


def _sample(points: Points, random: Random) -> Points:
    """One request from each of many equal shares of them."""
    if len(points.weights) <= _SAMPLE:
        return points
    shares = (np.arange(_SAMPLE) + [random.random() for _ in range(_SAMPLE)]) / _SAMPLE
    indices, counts = np.unique(_at_shares(points.weights, shares), return_counts=True)
    return Points(points.only(indices).sizes, counts)


def _at_shares(weights: np.ndarray, shares: np.ndarray | list[float]) -> Integers:
    running = np.cumsum(weights, dtype=np.float64)
    return np.asarray(np.searchsorted(running[:-1], np.multiply(shares, running[-1]), "right"))


def _seeds(points: Points, count: int, random: Random) -> list[Point]:
    """Each is drawn in proportion to the cost that is left, and is the best of a few draws."""
    seeds = [points.at(_at_shares(points.weights, [random.random()])[0])]
    left = points.distances(seeds[0])
    while len(seeds) < count and left.any():
        shares = [random.random() for _ in range(_TRIES_PER_SEED)]
        drawn = map(points.at, _at_shares(points.weights * left.astype(np.float64), shares))
        options = {seed: np.minimum(left, points.distances(seed)) for seed in drawn}
        seeds.append(min(options, key=lambda seed: points.weighted(options[seed])))
        left = options[seeds[-1]]
    return seeds


def _settled(
    points: Points, centres: list[Point], constraints: Constraints
) -> tuple[float, list[Point]]:
    """Moves each centre to the middle of its points for as long as that lowers the cost."""
    best = (float("inf"), centres)
    for _ in range(_MOST_ROUNDS):
        labels, distances = nearest(points, centres)
        if (cost := points.weighted(distances)) >= best[0]:
            break
        best = (cost, centres)
        centres = _centres(points, labels, constraints)
    return best


def _centres(points: Points, labels: Integers, constraints: Constraints) -> list[Point]:
    """Each cluster's median on every axis or, if that does not run, the request nearest to it."""
    totals = np.zeros(labels.max() + 1, np.int64)
    np.add.at(totals, labels, points.weights)
    used = np.flatnonzero(totals)
    middles = (np.cumsum(totals) - totals // 2)[used]
    medians = []
    for axis in points.sizes:
        order = np.argsort((labels << 33) + axis)
        medians.append(axis[order[np.searchsorted(np.cumsum(points.weights[order]), middles)]])
    centres = [tuple(centre) for centre in np.transpose(medians).tolist()]
    return [
        centre if constraints.runs(centre) else points.at(np.argmin(points.distances(centre)))
        for centre in centres
    ]
