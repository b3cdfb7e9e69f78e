import copy
import json
import operator
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dims64 import Dims64

tuples = st.lists(st.integers(-(2**63), 2**63 - 1) | st.integers(-2, 3), max_size=8).map(tuple)
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


@given(tuples)
def test_reads_as_its_tuple(extents):
    dims = Dims64(extents)
    assert (dims, hash(dims), len(dims)) == (extents, hash(extents), len(extents))
    assert (bool(dims), str(dims)) == (bool(extents), str(extents))
    assert list(reversed(dims)) == list(reversed(extents))
    assert [dims[axis] for axis in range(-len(dims), len(dims))] == [*extents, *extents]
    assert (1 in dims, dims.count(1)) == (1 in extents, extents.count(1))
    assert type(dims.to_tuple()) is tuple
    assert dims.d == extents + (0,) * (8 - len(extents))
    assert dims.nbDims == dims.rank == len(extents)


@given(tuples, st.slices(10))
def test_slices(extents, part):
    assert Dims64(extents)[part] == extents[part]
    assert type(Dims64(extents)[part]) is Dims64


@given(tuples, tuples)
def test_compares_and_joins(left, right):
    for function in [*COMPARISONS, operator.add]:
        expected = function(left, right)
        assert function(Dims64(left), Dims64(right)) == expected
        assert function(Dims64(left), right) == function(left, Dims64(right)) == expected
    assert Dims64(left) * 3 == 3 * Dims64(left) == left * 3


@given(tuples.map(Dims64) | st.sampled_from([Dims64.invalid(), Dims64.unknown_rank()]))
def test_round_trips(dims):
    protocols = range(pickle.HIGHEST_PROTOCOL + 1)
    for again in [
        *(pickle.loads(pickle.dumps(dims, protocol)) for protocol in protocols),
        copy.copy(dims),
        copy.deepcopy(dims),
        eval(repr(dims)),
        Dims64.from_bytes(bytes(dims)),
    ]:
        assert type(again) is Dims64
        assert (again, hash(again), bytes(again)) == (dims, hash(dims), bytes(dims))


@pytest.mark.parametrize("other", [None, [1, 2], "12", 3])
def test_differs_from_what_a_tuple_differs_from(other):
    assert Dims64((1, 2)) != other


@pytest.mark.parametrize("axis", [2, -3, 2**70])
def test_index_out_of_range(axis):
    with pytest.raises(IndexError):
        Dims64((1, 2))[axis]


def test_serves_code_that_asks_for_a_real_tuple():
    dims = Dims64((1, 2))
    assert np.arange(6).reshape(2, 3)[dims] == 5
    assert np.zeros(dims).shape == (1, 2)
    assert json.dumps(dims) == "[1, 2]"
    assert "%dx%d" % dims == "1x2"  # noqa: UP031
    assert list(dims + np.array([1, 1])) == [2, 3]
    match dims:
        case (rows, columns):
            assert (rows, columns) == (1, 2)
        case _:
            pytest.fail("it is not matched as a sequence")


@pytest.mark.parametrize("extents", [(), (1, 3, 224)])
def test_array_holds_the_extents(extents):
    array = np.array(Dims64(extents))
    assert (array.dtype, array.tolist()) == (np.int64, list(extents))


def test_is_immutable():
    dims = Dims64((1, 2))
    with pytest.raises(TypeError):
        dims[0] = 5
    with pytest.raises(AttributeError):
        dims.nbDims = 1
    with pytest.raises(TypeError):
        tuple.__new__(Dims64, (1, 2, 3))
