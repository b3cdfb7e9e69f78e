from itertools import product

import numpy as np
import pytest

from dims64 import Condition, TDim
from dims64.symbolic.condition import TESTS
from dims64.traffic.evaluation import holds
from dims64.traffic.points import distinct

A, B = TDim.symbol("a"), TDim.symbol("b")
EXTENTS = [TDim(6), A - B, A * A * B * B + 1, A // (B - 2), A.broadcast(B), A.min(5) + B.max(2) % 3]


@pytest.mark.parametrize("relation", TESTS)
@pytest.mark.parametrize("large", [7, 2**31 - 1])
def test_many_at_once_agree_with_one_at_a_time(relation, large):
    points = list(product([-3, 0, 1, 2, 6, large], repeat=2))
    sizes = dict(zip("ab", np.array(points).T, strict=True))
    for left, right, guard in product(EXTENTS, EXTENTS, [TDim(1), A // B]):
        condition = Condition(relation, left, right, guard)
        expected = [condition.holds({"a": a, "b": b}) for a, b in points]
        assert holds(condition, sizes, len(points)).tolist() == expected, condition


def test_shapes_too_wide_for_one_key_stay_distinct():
    sizes = np.random.default_rng(0).choice([-(2**31), 0, 2**31 - 1], (5, 2000))
    rows, counts = np.unique(sizes, axis=1, return_counts=True)
    points = distinct(sizes, np.ones(2000, np.int64))
    assert (points.sizes.tolist(), points.weights.tolist()) == (rows.tolist(), counts.tolist())
