import copy
import pickle

import pytest

from dims64 import ShapeFact, ShapeInfo, StreamInfo, TDim

S = TDim.symbol("S")


def test_from_nothing_and_from_integers():
    assert (ShapeInfo().rank, ShapeInfo().as_finite(), ShapeInfo().stream_info) == (0, (), None)
    shape = ShapeInfo([2, 3])
    assert shape == ShapeInfo.from_dims([TDim(2), TDim(3)]) != ShapeInfo([3, 2])
    assert (shape.as_finite(), shape.to_dims64()) == ((2, 3), (2, 3))


def test_a_streaming_axis():
    shape = ShapeInfo.from_dims([1, 2 * S + 1, 3])
    assert shape.stream_info == StreamInfo(axis=1, len=2 * S + 1)
    assert shape.as_finite() is None
    assert list(shape) == shape.to_tvec() == [1, shape.dim(1), 3]
    assert shape.to_shape_fact() == ShapeFact([1, 2 * S + 1, 3])
    assert shape.to_dims64() == (1, -1, 3)


def test_a_second_stream_is_refused_and_changes_nothing():
    with pytest.raises(ValueError, match=r"axis 0 \(S\) and axis 1 \(S\)"):
        ShapeInfo.from_dims([S, S])
    shape = ShapeInfo([S, 4])
    with pytest.raises(ValueError, match="at most one streaming"):
        shape.set_dim(1, 2 * S)
    assert shape == ShapeInfo([S, 4])


def test_a_constant_on_the_streaming_axis_makes_it_finite():
    shape = ShapeInfo([S, 4])
    shape.set_dim(0, 7)
    assert shape.as_finite() == (7, 4)
    shape.set_dim(-1, S)
    assert shape.stream_info.axis == 1


def test_copies_are_equal_and_apart():
    shape = ShapeInfo([1, S // 2])
    rebuilt = eval(repr(shape))
    for other in (shape.copy(), copy.copy(shape), pickle.loads(pickle.dumps(shape)), rebuilt):
        assert other == shape
        other.set_dim(0, 9)
        assert shape.dim(0) == 1


def test_bad_extents_and_axes():
    with pytest.raises(ValueError, match="axis 1 is unknown"):
        ShapeInfo([1, -1])
    with pytest.raises(IndexError, match="has rank 1"):
        ShapeInfo([1]).dim(1)
