import copy
import ctypes
import pickle

import numpy as np
import pytest

from dims64 import Dims64, DimsArray, ShapeError, ShapeOverflowError, ShapeTypeError
from dims64.core.foreign import CDims64

ROWS = [(1, 3), (), (-1, 0, 2**63 - 1), tuple(range(8)), Dims64.invalid(), Dims64.unknown_rank()]
BYTES = b"".join(bytes(Dims64(row)) for row in ROWS)


def test_it_is_a_sequence_of_contiguous_structs():
    array = DimsArray(iter(ROWS))
    assert list(array) == ROWS
    assert type(array[0]) is Dims64
    assert array[-3] == ROWS[-3]
    assert list(array[::-2]) == ROWS[::-2]
    assert np.asarray(array).data.tobytes() == BYTES
    with pytest.raises(IndexError, match="no row 6"):
        array[6]


@pytest.mark.parametrize("dtype", ["i1", "u2", ">i4", "i8", "u8", object])
@pytest.mark.parametrize("shape", [(5, 3), (4, 8), (3, 0), (0, 4), (0, 9), (1, 1)])
def test_from_a_matrix(dtype, shape):
    matrix = np.arange(np.prod(shape)).astype(dtype).reshape(shape[::-1]).T[::-1]
    assert list(DimsArray(matrix)) == [tuple(row) for row in matrix.tolist()]


@pytest.mark.parametrize(
    ("rows", "error", "cause"),
    [
        (np.ones((2, 9), int), ShapeError, "row 0 has rank 9"),
        (np.array([[1, 1], [1, 2**63]], "u8"), ShapeOverflowError, "axis 1 of row 1"),
        (np.ones((2, 2)), ShapeTypeError, "axis 0 of row 0"),
        (np.ones((2, 2), bool), ShapeTypeError, "axis 0 of row 0"),
        (np.ma.masked_equal([[1, 2]], 2), ShapeTypeError, "axis 1 of row 0"),
        ([(1,), (2, 1.5)], ShapeTypeError, "axis 1 of row 1"),
        ((1, 3, 224), ShapeTypeError, "row 0 is 1"),
        ({(1, 2)}, ShapeTypeError, "in order"),
        (5, ShapeTypeError, "in order"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_added(rows, error, cause):
    array = DimsArray([(1,)])
    with pytest.raises(error, match=cause):
        array.extend(rows)
    assert list(array) == [(1,)]


def test_it_changes_as_a_list_does():
    array, rows = DimsArray(), []
    for both in (array, rows):
        for size in range(20):
            both.append((size,))
        both[3] = (7, 7)
        both.extend(both)
        assert both.pop() == (19,)
    assert list(array) == rows
    array.clear()
    assert len(array) == 0 < array.capacity


def test_views_and_pointers_share_its_memory(user_ffi, by_cffi, by_ctypes):
    array = DimsArray([(1, 2), (3,)])
    np.asarray(array)["d"][0, 1] = 5
    pointer = array.pointer(user_ffi)
    assert by_cffi.add_batch(pointer, 8, pointer + 1)
    assert list(array) == [(1, 5), (8, 1, 5)]
    assert by_ctypes.highest_rank(array, ctypes.c_size_t(len(array))) == 3
    assert not np.shares_memory(np.array(array), np.asarray(array))


@pytest.mark.parametrize("kind", [ctypes.c_void_p, ctypes.POINTER(CDims64)])
def test_ctypes_takes_it_with_argtypes(kind, by_ctypes):
    by_ctypes.highest_rank.argtypes = [kind, ctypes.c_size_t]
    assert by_ctypes.highest_rank(DimsArray(ROWS), len(ROWS)) == 8
    assert by_ctypes.highest_rank(DimsArray(), 0) == -1


def test_from_native_arrays():
    source = DimsArray(ROWS)
    assert DimsArray(map(Dims64.from_native, source.pointer())) == source
    assert DimsArray(source._as_parameter_[: len(ROWS)]) == source
    with pytest.raises(ShapeTypeError, match="no length"):
        DimsArray(source._as_parameter_)


def test_growth_leaves_nothing_dangling():
    for take in (np.asarray, DimsArray.pointer, lambda array: array._as_parameter_):
        array = DimsArray([(1, 2)])
        held = take(array)
        array.extend(np.full((10_000, 8), 9))
        del array
        assert (held["d"][0] if take is np.asarray else held[0].d)[1] == 2


def test_it_stays_put_within_its_capacity():
    array = DimsArray([(1,)])
    array.reserve(100)
    view = np.asarray(array)
    array.extend([(2,)] * 99)
    array[0] = (5,)
    assert view["d"][0, 0] == 5


def test_copies_are_equal_and_clean_whatever_the_spare_bytes_hold():
    array = DimsArray(ROWS)
    spare = np.asarray(array).view(np.uint8).reshape(-1, 72)
    spare[:, 4:8] = spare[0, 24:] = spare[4, 16:] = 0xAB
    assert array == DimsArray(ROWS) != DimsArray(ROWS[::-1])
    assert array != DimsArray(ROWS[:-1])
    for same in (DimsArray(array), copy.copy(array), pickle.loads(pickle.dumps(array)), array[:]):
        assert np.asarray(same).data.tobytes() == BYTES


def test_a_corrupt_row_is_refused_by_every_reader():
    array = DimsArray([(1,), (2,)])
    np.asarray(array)["nbDims"][1] = 2**31 - 1
    for read in (DimsArray, DimsArray.volumes, DimsArray.validate):
        with pytest.raises(ShapeError, match="row 1: the struct's nbDims is 2147483647"):
            read(array)
    assert array.find_profiles([((0,), (9,))]).tolist() == [0, -1]
    assert repr(array) == "DimsArray([(1,), <nbDims 2147483647>])"


def test_repr_is_short():
    assert repr(DimsArray([()] * 1000)) == "DimsArray([(), (), (), (), (), (), ... 1000 in all])"


def test_asking_for_integers_says_where_they_are():
    with pytest.raises(ShapeTypeError, match=r'\["d"\]'):
        np.asarray(DimsArray([(1,)]), np.int64)


def test_bytes_are_the_structs():
    assert bytes(DimsArray([(1, 2), ()])) == bytes(Dims64((1, 2))) + bytes(Dims64())


def test_the_documented_ways_to_write_a_row():
    rows = DimsArray([(1,)] * 3)
    view, pointer = np.asarray(rows), rows.pointer()
    rows[0] = Dims64((8, 128))
    view[1] = np.frombuffer(bytes(Dims64((8, 128))), view.dtype)[0]
    pointer[2] = Dims64((3,)).to_cffi()[0]
    assert list(rows) == [(8, 128), (8, 128), (3,)]
