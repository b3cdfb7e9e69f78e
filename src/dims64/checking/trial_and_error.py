"""Repairs ranges on a graph that has no formula, by trying one size after another."""

from collections.abc import Callable, Mapping
from itertools import product

from dims64.checking.repair import Point
from dims64.profile.ranges import Range, sizes_at, stepped

_MOST_TRIES = 1024


def walked_to(
    runs: Callable[[Point], bool | None], axes: Mapping[str, Range]
) -> dict[str, Range] | None:
    """Tries the sizes around each end until one `runs`.

    `runs` gives None once it will answer no more.
    """
    varying = [name for name, given in axes.items() if given.min != given.max] or list(axes)
    groups = [[name] for name in varying] + [varying] * (len(varying) > 1)
    found: dict[str, Point] = {}
    for end, outward in (("opt", 1), ("min", -1), ("max", 1)):
        start = sizes_at(axes, end)
        if end != "opt":  # opt may have moved past this end, and an axis of one size follows it
            further = max if outward > 0 else min
            opt = found["opt"]
            start = {
                n: opt[n] if len(axes[n].sizes) == 1 else further(start[n], opt[n]) for n in axes
            }
        offsets = (outward * distance for distance in range(_MOST_TRIES))
        if end == "opt":
            offsets = (sign * distance for distance in range(_MOST_TRIES) for sign in (1, -1))
        inward = () if end == "opt" else (-outward * distance for distance in range(1, _MOST_TRIES))
        for offset, group in product((*offsets, *inward), groups):
            point = start | {name: start[name] + offset * axes[name].step for name in group}
            is_in_order = end == "opt" or all(
                (point[n] - found["opt"][n]) * outward >= 0 for n in group
            )
            if is_in_order and all(point[name] >= min(axes[name].min, 1) for name in group):
                if (verdict := runs(point)) is None:
                    return None
                if verdict:
                    found[end] = point
                    break
        else:
            return None
    return {
        n: stepped(found["min"][n], found["opt"][n], found["max"][n], axes[n].step) for n in axes
    }
