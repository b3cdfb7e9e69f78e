import random
from math import inf

import pytest

from dims64 import TDim
from dims64.symbolic.periods import compact, cycle
from dims64.symbolic.tdim import from_terms, terms_of

x = TDim.symbol("x")


@pytest.mark.parametrize(
    ("text", "shorter"),
    [
        ("x + x % 2", "2*ceil(x/2)"),
        ("x//4 + 1 - (x + 4)//8", "x//8 + 1"),
        ("x//2 + ceil(x/2)", "x"),
        ("x + x//2", "x + x//2"),
        ("x + y % 2", "y % 2 + x"),
    ],
)
def test_compact(text, shorter):
    assert str(from_terms(compact(terms_of(TDim.parse(text))))) == shorter


def test_bounds_are_exact_and_compacting_keeps_values():
    rng, tried = random.Random(0), 0
    for _ in range(500):
        parts = ((rng.randint(1, 2) * x + rng.randint(0, 3)) // rng.randint(1, 4) for _ in range(3))
        dim = sum(rng.randint(-2, 2) * part for part in parts)
        if (repeating := cycle(terms_of(dim))) is None:
            continue
        tried += 1
        low = rng.randint(-20, 20)
        sizes = range(low, low + rng.randint(1, 60))
        values = [dim.evaluate({"x": size}) for size in sizes]
        assert repeating.bounds(low, sizes[-1]) == (min(values), max(values))
        for ends in ((low, inf), (-inf, sizes[-1]), (-inf, inf)):
            least, greatest = repeating.bounds(*ends)
            assert least <= min(values) <= max(values) <= greatest
        shorter = from_terms(compact(terms_of(dim)))
        assert [shorter.evaluate({"x": size}) for size in sizes] == values
    assert tried > 200
