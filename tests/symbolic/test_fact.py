import pickle

import pytest

from dims64 import Dims64, ShapeError, ShapeFact, ShapeInfo, ShapeTypeError, TDim


def test_builds_from_numbers_names_expressions_and_unknowns():
    fact = ShapeFact(["batch", TDim.parse("2*n"), None, -1, 384])
    assert str(fact) == "[batch, 2*n, ?, ?, 384]"
    assert list(fact) == [TDim.symbol("batch"), TDim.parse("2*n"), None, None, 384]
    assert (fact.rank, fact.symbols, fact.as_finite()) == (5, {"batch", "n"}, None)
    assert fact.to_dims64() == (-1, -1, -1, -1, 384)
    assert eval(repr(fact)) == pickle.loads(pickle.dumps(fact)) == fact


@pytest.mark.parametrize("kind", [ShapeFact, ShapeInfo])
@pytest.mark.parametrize("other", [tuple, list, Dims64, ShapeFact, ShapeInfo])
def test_equals_any_shape_with_the_same_extents(kind, other):
    assert kind([1, 2]) == other([1, 2]) == kind([1, 2])
    assert kind([1, 2]) != other([1, 3]) != kind([1, "n"])


def test_hashes_as_the_tuple_that_it_equals():
    n = TDim.symbol("n")
    assert len({ShapeFact([1, 2]), (1, 2), Dims64([1, 2])}) == 1
    assert len({ShapeFact(["n", None]), (n, None)}) == 1
    assert ShapeFact() != ()


def test_unknown_rank_is_not_a_scalar():
    assert ShapeFact(Dims64.unknown_rank()) == ShapeFact() != ShapeFact([])
    assert ShapeFact().to_dims64().is_unknown_rank
    assert (ShapeFact().as_finite(), ShapeFact([]).as_finite()) == (None, ())
    with pytest.raises(ShapeError, match="rank is unknown"):
        list(ShapeFact())


@pytest.mark.parametrize(
    ("first", "second", "both"),
    [
        (None, [1, "n"], [1, "n"]),
        ([None, 3], ["n", None], ["n", 3]),
        (["n", TDim.parse("2*n")], [4, None], [4, 8]),
        (["n"], [TDim.parse("a + b")], ["n"]),
    ],
)
def test_unification_is_symmetric(first, second, both):
    assert ShapeFact(first).unify(second) == ShapeFact(second).unify(first) == ShapeFact(both)


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ([1], [1, 2], "rank 1"),
        ([2], [3], "axis 0 is both 2 and 3"),
        (["n"], [TDim.parse("n + 1")], "axis 0"),
        (["n", "n"], [2, 3], "axis 0"),
    ],
)
def test_unification_finds_contradictions(first, second, cause):
    with pytest.raises(ShapeError, match=cause):
        ShapeFact(first).unify(second)


@pytest.mark.parametrize("extents", ["batch", {1, 2}, 5, [1.5], [True], [-2], Dims64.invalid()])
def test_refuses_what_is_no_shape(extents):
    with pytest.raises((ShapeError, ShapeTypeError)):
        ShapeFact(extents)
