import json

import pytest

from dims64 import FormatError, ShapeError, ShapeTypeError, TDim
from dims64.symbolic import Condition

a, b = TDim.symbol("a"), TDim.symbol("b 2")


@pytest.mark.parametrize(
    ("condition", "accepted"),
    [
        (Condition("==", a, b), [4]),
        (Condition("<=", a, b), [0, 1, 2, 3, 4]),
        (Condition("divides", a, b), [1, 2, 4]),
        (Condition("broadcasts", a, b), [1, 4]),
        (Condition("==", a, b, guard=a - 2), [2, 4]),
        (Condition("<=", b // a, b), [1, 2, 3, 4, 5]),
    ],
)
def test_relations(condition, accepted):
    assert [n for n in range(6) if condition.holds({"a": n, "b 2": 4})] == accepted


def test_round_trips_through_json():
    condition = Condition("<=", a // 2, b, a - 1, "/Conv", "Conv", "/Conv slides a window")
    stored = Condition.from_json(json.loads(json.dumps(condition.to_json())))
    assert {stored} == {condition}
    assert stored.explanation == condition.explanation
    with pytest.raises(FormatError, match="no relation"):
        Condition.from_json(condition.to_json() | {"relation": "<"})


def test_a_missing_value_is_an_error_and_not_a_verdict():
    with pytest.raises(ShapeError, match="'b 2'"):
        Condition("==", a, b).holds({"a": 1})


def test_a_guard_reads_as_an_exception():
    exceptions = [Condition("==", a, b, guard).unless for guard in (1, a, a - 1, 3 - a)]
    assert exceptions == ["", "a is 0", "a is 1", "a is 3"]


def test_sides_and_guard_may_be_integers():
    limit = Condition("<=", a, 512)
    assert (str(limit), limit.symbols) == ("a <= 512", {"a"})
    assert [limit.holds({"a": n}) for n in (512, 513)] == [True, False]
    assert Condition.from_json(limit.to_json()) == limit == Condition("<=", a, TDim(512), 1)
    assert Condition("divides", 2, 3, guard=0).holds({})
    with pytest.raises(ShapeTypeError, match="not an integer or a TDim"):
        Condition("<=", "a", 512)
