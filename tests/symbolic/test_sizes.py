import random

import pytest

from dims64 import Condition, TDim
from dims64.symbolic.sizes import SizeSet, accepted_sizes, solve_axis
from dims64.symbolic.sizes.words import state

ALL = range(1, 2**31)


def condition(left, relation, right):
    return Condition(relation, TDim.parse(left), TDim.parse(right))


def random_extent(rng, depth):
    if not depth:
        return rng.choice([TDim.symbol("n"), TDim.symbol("n"), TDim(rng.randint(0, 40))])
    inner, number = random_extent(rng, depth - 1), rng.randint(1, 8)
    other = random_extent(rng, rng.randrange(depth))
    return rng.choice(
        [
            *(inner + other, inner - other, inner * number, inner // number, inner % number),
            *(inner.ceil_div(number), inner.min(other), inner.max(other), inner * other),
        ]
    )


@pytest.mark.slow
def test_solving_agrees_with_trying_every_size():
    rng, domain, solved = random.Random(0), range(1, 300), 0
    for _ in range(400):
        relation = rng.choice(["==", "<=", "divides", "broadcasts"])
        rule = Condition(relation, random_extent(rng, rng.randrange(3)), random_extent(rng, 3))
        axis = solve_axis([rule], "n", domain)
        if rule.symbols and not axis.unsolved:
            solved += 1
            assert list(axis.sizes) == [n for n in domain if rule.holds({"n": n})], str(rule)
    assert solved > 300


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ([], "any size"),
        ([("n", "<=", "512"), ("n", "<=", "1024")], "at most 512"),
        ([("7", "<=", "(n - 7)//2 + 1")], "at least 19"),
        ([("33", "<=", "n"), ("n", "<=", "80")], "from 33 to 80"),
        ([("n", "==", "32*ceil(n/32)")], "a multiple of 32"),
        (
            [("16", "divides", "n - 1"), ("n", "<=", "999")],
            "1 more than a multiple of 16, at most 993",
        ),
        (
            [("ceil(n/4)", "==", "8*ceil(n/32)")],
            "29–32, 61–64, 93–96, … (every multiple of 32 works)",
        ),
        (
            [("2", "divides", "n"), ("ceil(n/4)", "broadcasts", "2*ceil(n/8)")],
            "2, 4, 6, 8, 14, 16, … (every multiple of 8 works)",
        ),
        ([("n", "broadcasts", "77")], "1 or 77"),
        ([("n", "<=", "3"), ("5", "<=", "n")], "no size"),
    ],
)
def test_sizes_up_to_2_to_the_31_in_words(rules, words):
    assert str(solve_axis([condition(*rule) for rule in rules], "n", ALL)) == words


def test_rules_that_follow_from_others_are_left_out():
    rules = [
        condition("total", "broadcasts", "past + new"),
        condition("past + new", "==", "total"),
        condition("new", "<=", "total"),
    ]
    accepted = accepted_sizes(rules, dict.fromkeys(["past", "new", "total"], ALL))
    assert [state(rule) for rule in accepted.rules] == ["total must equal new + past"]


def test_a_rule_that_the_axes_steps_imply_is_left_out():
    rules = [condition("2", "divides", "h"), condition("4", "divides", "h*w")]
    domains = dict.fromkeys("hw", ALL)
    assert len(accepted_sizes(rules, domains).rules) == 1
    assert accepted_sizes([*rules, condition("2", "divides", "w")], domains).rules == ()


@pytest.mark.slow
def test_piecewise_polynomials_are_solved_exactly():
    rng, x, solved = random.Random(0), TDim.symbol("x"), 0

    def part(depth):
        if not depth:
            return rng.choice((x, x + rng.randint(-9, 9), 2 * x - 1, TDim(rng.randint(1, 60))))
        a, b = part(depth - 1), part(depth - 1)
        return rng.choice((a * b, a - b, a.min(b), a.max(b), a // rng.randint(2, 6), a // b.max(1)))

    for _ in range(250):
        condition = Condition(rng.choice(("==", "<=", "divides", "broadcasts")), part(2), part(2))
        axis = solve_axis([condition], "x", range(1, 2**31))
        if condition.symbols and not axis.unsolved:
            solved += 1
            for size in (*range(1, 200), *(rng.randrange(200, 2**31) for _ in range(30))):
                assert (size in axis.sizes) is condition.holds({"x": size}), (str(condition), size)
    assert solved > 200


def test_a_union_has_each_member_once():
    rng = random.Random(0)
    for _ in range(300):
        parts = [range(rng.randint(0, 30), rng.randint(0, 70), rng.randint(1, 7)) for _ in range(3)]
        first, second, third = (SizeSet([part]) for part in parts)
        assert list(first.union(second).union(third)) == sorted(set().union(*parts))
