"""The simplifier and the prover, held against z3 on seeded random formulas."""

import operator
import random
from functools import reduce

import pytest
import z3

from dims64 import Condition, TDim
from dims64.symbolic import fold
from dims64.symbolic.prover.implication import within, without_implied

pytestmark = pytest.mark.slow

NAMES = "abc"


def least(a, b):
    return z3.If(a <= b, a, b)


def greatest(a, b):
    return z3.If(a >= b, a, b)


def floor_divide(a, b):
    """z3 rounds down only for a positive divisor."""
    return z3.If(b > 0, a / b, -a / -b)


class ToZ3:
    symbol = staticmethod(z3.Int)

    def sum(self, products, offset):
        return sum((reduce(operator.mul, parts) * by for by, parts in products), z3.IntVal(offset))

    def function(self, name, operands):
        return reduce({"floordiv": floor_divide, "min": least, "max": greatest}[name], operands)


def in_z3(extent):
    return fold(TDim(extent), ToZ3())


def formula(rng, depth):
    """The same formula twice: as a simplified `TDim`, and in z3 as it was written."""
    if not depth or rng.random() < 0.15:
        leaf = rng.choice([*NAMES, *NAMES, rng.randint(-4, 9)])
        return (
            (TDim.symbol(leaf), z3.Int(leaf))
            if isinstance(leaf, str)
            else (TDim(leaf), z3.IntVal(leaf))
        )
    (a, x), (b, y) = formula(rng, depth - 1), formula(rng, depth - 1)
    n = rng.choice((2, 2, 3, 4, 6, 8, -2, -3))
    m = z3.IntVal(n)
    return rng.choice(
        [
            (a + b, x + y),
            (a - b, x - y),
            (a * n, x * n),
            (a // n, floor_divide(x, m)),
            (a % n, x - n * floor_divide(x, m)),
            (a.ceil_div(n), -floor_divide(-x, m)),
            (a.min(b), least(x, y)),
            (a.max(b), greatest(x, y)),
            *[(a * b, x * y)] * (depth == 1),
        ]
    )


def is_refuted(claim, given=()):
    """Whether z3 finds a counterexample, or None if it gives up. It counts steps, not time."""
    solver = z3.Solver()
    solver.set("rlimit", 200_000)
    result = solver.check(*given, z3.Not(claim))
    return None if result == z3.unknown else result == z3.sat


def require_proved(verdicts, at_least):
    assert [case for case, refuted in verdicts if refuted] == []
    assert sum(refuted is False for _, refuted in verdicts) >= at_least


def random_box(rng):
    lows = {name: rng.choice((0, 1, 1, 8, -3)) for name in NAMES}
    box = {name: (low, low + rng.choice((3, 40, 10**6))) for name, low in lows.items()}
    return box, [z3.And(low <= z3.Int(n), z3.Int(n) <= high) for n, (low, high) in box.items()]


def test_the_normal_form_keeps_a_formulas_value():
    rng = random.Random(0)
    pairs = [formula(rng, 3) for _ in range(200)]
    require_proved([(ours, is_refuted(in_z3(ours) == written)) for ours, written in pairs], 170)


def test_what_the_prover_proves_is_true():
    rng, verdicts = random.Random(1), []
    for _ in range(200):
        box, given = random_box(rng)
        context = within(box, NAMES)
        (a, x), (b, y), (c, z), (d, w) = (formula(rng, 2) for _ in range(4))
        if rng.random() < 0.3:
            context.learn_equal(a, b)
            given.append(x == y)
        else:
            context.learn_at_most(a, b)
            given.append(x <= y)
        if is_refuted(z3.BoolVal(False), given) is not True:
            continue  # facts that contradict each other imply anything
        claims = [in_z3(context.simplify(c + a)) == z + x]
        low, high = context.bounds(c)
        claims.append(z3.And(int(low) <= z, z <= int(high)))
        for (left, p), (right, q) in (
            ((c, z), (d, w)),
            ((a + c, x + z), (b + c.max(d), y + greatest(z, w))),
        ):
            claims += [p <= q] * context.prove_at_most(left, right)
            claims += [p != q] * context.prove_unequal(left, right)
        verdicts += [((box, a, b, claim), is_refuted(claim, given)) for claim in claims]
    require_proved(verdicts, 400)


def holds_in_z3(condition):
    left, right = in_z3(condition.left), in_z3(condition.right)
    met = {
        "==": left == right,
        "<=": left <= right,
        "divides": right % left == 0,
        "broadcasts": z3.Or(left == right, left == 1, right == 1),
    }[condition.relation]
    return z3.Or(in_z3(condition.guard) == 0, met)


@pytest.mark.parametrize("count", [4, 60])
def test_a_dropped_condition_follows_from_those_that_are_kept(count):
    rng, verdicts = random.Random(count), []
    for _ in range(500 // count):
        box, given = random_box(rng)
        witness = {name: low + rng.randint(0, 3) for name, (low, _) in box.items()}
        conditions = []
        while len(conditions) < count:
            relation = rng.choice(("==", "<=", "<=", "divides", "broadcasts"))
            left = rng.randint(2, 4) if relation == "divides" else formula(rng, 1)[0]
            guard = formula(rng, 1)[0] if rng.random() < 0.2 else 1
            if (condition := Condition(relation, left, formula(rng, 2)[0], guard)).holds(witness):
                conditions.append(condition)
        kept = without_implied(conditions, box)
        given += map(holds_in_z3, kept)
        dropped = [each for each in conditions if each not in kept]
        verdicts += [(each, is_refuted(holds_in_z3(each), given)) for each in dropped]
    require_proved(verdicts, 30)
