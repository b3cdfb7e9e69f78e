"""Sizes and arrays on which a model can be run."""

import re
from collections.abc import Mapping

import numpy as np

from dims64.analysis import Analysis
from dims64.rewrite.source import Array, sizes_taken
from dims64.signature.spec import Declared

INTEGER_LIMITS = (50, 8, 2, 1)
"""Bounds on made-up integers, to try in turn, since they may index a table of any length."""

_LEAST_SIZE = 13
"""Above the small numbers that a model's own axes have, so that no two are mistaken."""
_MOST_SEARCHED = 600
_MOST_REPAIRS = 16
_FLAGS = re.compile("mask|type|segment", re.IGNORECASE)
_LENGTHS = re.compile("len", re.IGNORECASE)


def sample_sizes(analysis: Analysis, given: Mapping[str, int]) -> dict[str, int]:
    """Small sizes for the dynamic axes. They meet the model's conditions, if such were found."""
    names = sorted({name for shape in analysis.inputs.values() for name in shape.symbols})
    sizes = dict(given)
    for offset, name in enumerate(name for name in names if name not in given):
        taken = sizes_taken(analysis, name)
        larger = taken.between(_LEAST_SIZE + offset, 1 << 31)
        sizes[name] = larger.least if larger else taken.greatest if taken else 1
    conditions = [each for each in analysis.conditions if each.symbols <= sizes.keys()]
    for _ in range(_MOST_REPAIRS):
        broken = next((each for each in conditions if not each.holds(sizes)), None)
        if broken is None:
            break
        earlier = conditions[: conditions.index(broken) + 1]
        movable = sorted(broken.symbols - given.keys())
        trials = (
            sizes | dict.fromkeys(group, size)
            for size in (*range(2, _MOST_SEARCHED), 1)
            for group in (*([name] for name in movable), movable)
        )
        found = next((t for t in trials if all(each.holds(t) for each in reversed(earlier))), None)
        if found is None:
            break
        sizes = found
    return sizes


def made_up(spec: Declared, shape: tuple[int, ...], limit: int, rng: np.random.Generator) -> Array:
    assert spec.dtype is not None
    dtype = spec.dtype.numpy_dtype()
    if _FLAGS.search(spec.name) or dtype == np.bool_:
        # Most are set and the first always is, so that no row is masked out as a whole.
        flags = np.atleast_1d(rng.random(shape) < 0.8)
        flags[..., :1] = True
        if "pad" in spec.name.lower():
            flags = ~flags
        if limit == 1 and "mask" not in spec.name.lower():
            flags[...] = False
        return np.asarray(flags.reshape(shape), dtype)
    if dtype.kind in "iu":
        least = int(spec.is_shape_tensor or bool(_LENGTHS.search(spec.name)))
        return np.asarray(rng.integers(least, limit + least, shape), dtype)
    return np.asarray(rng.uniform(0.1, 1, shape), dtype)


def varied(row: Array, turn: int, rng: np.random.Generator) -> Array:
    """Another row that is as valid as the user's: the same values in another order, or scaled."""
    if row.dtype.kind == "f" and len(np.unique(row)) > 2:
        return np.asarray(row * rng.uniform(0.8, 1, row.shape), row.dtype)
    return np.roll(row, turn, axis=-1)
