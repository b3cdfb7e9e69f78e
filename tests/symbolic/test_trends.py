import random
from collections import Counter
from itertools import pairwise, product

from c_header.manifests import random_formula

from dims64 import ShapeError
from dims64.symbolic.trends import FALLS, FLAT, RISES, trend


def test_a_trend_holds_at_every_size():
    rng, tally = random.Random(0), Counter()
    for _ in range(400):
        formula = random_formula(rng, "ab", rng.randint(1, 3), (1, 2, 3, -2))
        box = {name: (rng.choice((-3, 0, 1)), 5) for name in "ab"}
        tally[found := trend(formula, "a", box)] += 1
        values = {}
        for b, a in product(*(range(box[name][0], 6) for name in "ba")):
            try:
                values.setdefault(b, []).append(formula.evaluate({"a": a, "b": b}))
            except ShapeError:
                continue
        moves = {(y > x) - (y < x) for row in values.values() for x, y in pairwise(row)}
        assert found is None or moves <= {FLAT, found}, (formula, box)
    assert min(tally[each] for each in (FALLS, FLAT, RISES, None)) > 10
