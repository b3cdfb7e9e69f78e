"""Each loop in C against plain Python on one shape at a time."""

import math
import random

import numpy as np
import pytest

from dims64 import Dims64, Dims64Error, DimsArray, ShapeError, ShapeOverflowError, ShapeTypeError
from dims64.layout import FORMATS, nbytes
from dims64.layout.bulk import byte_sizes

EDGES = [-2, -1, 0, 2**16, 2**31 - 1, 2**31, 2**32, 3037000500, 2**60, 2**63 - 32, 2**63 - 1]
SMALL = [1, 1, 2, 3, 4, 13, 33, 255]


def random_rows(count):
    pick = random.Random(count)
    return [
        tuple(pick.choice(EDGES if pick.random() < 0.15 else SMALL) for _ in range(rank))
        for rank in pick.choices(range(9), k=count)
    ]


def with_stray_slots(rows):
    array = DimsArray(rows)
    structs = np.asarray(array)
    structs["d"][np.arange(8) >= structs["nbDims"][:, None]] = -(2**40)
    return array


def assert_agrees(bulk, single, rows):
    sizes = {}
    for row in rows:
        try:
            sizes[row] = single(row)
        except Dims64Error as error:
            sizes[row] = error
    good = [row for row, size in sizes.items() if isinstance(size, int)]
    assert bulk(with_stray_slots(good)).tolist() == [sizes[row] for row in good]
    for row in sizes.keys() - good:
        with pytest.raises(type(sizes[row])) as caught:
            bulk(DimsArray([good[0], row]))
        assert str(caught.value) == f"row 1: {sizes[row]}"


def test_volumes():
    def volume(row):
        fits = min(row, default=0) >= 0 and math.prod(row) < 2**63
        return math.prod(row) if fits else Dims64(row).volume()

    corners = [(2**15,) * 8, (2**15,) * 4 + (7,), (2**31 - 1,) * 4, (2**62, 2**62, 0), (0, -1)]
    assert_agrees(DimsArray.volumes, volume, random_rows(5000) + corners)


@pytest.mark.parametrize(
    ("format", "dtype"),
    [(f, dtype) for f in FORMATS for dtype in f.types or ("int64", "int4", "float6_e2m3fn")],
    ids=str,
)
@pytest.mark.slow
def test_byte_sizes(format, dtype):
    corners = [(2**63 - 1,), (0, 2**63 - 1, 1, 1), (2**63 - 1, 1, 1), (1, 1, 2**63 - 64)]
    assert_agrees(
        lambda array: byte_sizes(array, dtype, format),
        lambda row: nbytes(row, dtype, format),
        random_rows(300) + corners,
    )


def test_byte_sizes_of_plain_rows():
    assert byte_sizes([(1, 13, 2, 1)], "float32", "CHW32").tolist() == [256]
    with pytest.raises(ShapeError, match="no fixed size"):
        byte_sizes([], "string")
    with pytest.raises(ShapeError, match="holds only"):
        byte_sizes([], "int64", "CHW32")
    with pytest.raises(ShapeOverflowError, match="row 0"):
        byte_sizes([(2**62,)], "float32")


@pytest.mark.parametrize(("dynamic", "least"), [(True, -1), (False, 0)])
def test_is_shape(dynamic, least):
    rows = random_rows(2000)
    marks = with_stray_slots([*rows, Dims64.invalid()]).is_shape(dynamic=dynamic)
    assert marks.tolist() == [min(row, default=0) >= least for row in rows] + [False]


def test_validate_names_the_row_and_the_axis():
    array = DimsArray([(1,), (2, -1)])
    array.validate()
    with pytest.raises(ShapeError, match="row 1: axis 1 of the shape is -1"):
        array.validate(dynamic=False)
    with pytest.raises(ShapeError, match=r"row 0: Dims64.invalid\(\) is not a shape"):
        DimsArray([Dims64.invalid()]).validate()


def test_find_profiles_gives_the_first_that_takes_each_row():
    profiles = [((1, 1), (2, 2), (4, 13)), ((0, 3), (255, 2**31)), ((), ()), ((2,), (33,))]

    def takes(low, high, row):
        return len(low) == len(row) and all(np.clip(row, low, high) == row)

    rows = random_rows(3000)
    expected = [
        next((k for k, shapes in enumerate(profiles) if takes(shapes[0], shapes[-1], row)), -1)
        for row in rows
    ]
    assert set(expected) == {-1, 0, 1, 2, 3}
    assert with_stray_slots(rows).find_profiles(profiles).tolist() == expected
    assert DimsArray([(1,)]).find_profiles([]).tolist() == [-1]


@pytest.mark.parametrize(
    ("profiles", "error", "cause"),
    [
        ([((4,), (2,), (8,))], ShapeError, "axis 0 must have min <= opt <= max"),
        ([((1,), (2, 2))], ShapeError, "one rank"),
        ([((-1,), (2,))], ShapeError, "axis 0 of the min of profile 0 is -1"),
        ([((1,),)], ShapeTypeError, r"give \(min, max\)"),
        (((1, 3), (8, 3)), ShapeTypeError, "the min of profile 0 is 1"),
        (None, ShapeTypeError, "list of"),
    ],
)
def test_a_bad_profile_is_refused(profiles, error, cause):
    with pytest.raises(error, match=cause):
        DimsArray().find_profiles(profiles)


def test_no_rows_give_no_results():
    empty = DimsArray()
    assert len(empty.volumes()) == len(empty.is_shape()) == len(byte_sizes(empty, "int8")) == 0
