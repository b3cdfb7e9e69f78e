"""Objects that misbehave while they are read. .ci/sanitize is what shows a stray access."""

import itertools
import sys

import pytest

from dims64 import Dims64, DimsArray, ShapeError, ShapeTypeError
from dims64.core.cell import DimsCell
from dims64.core.foreign import CDims64


def appended(shape):
    array = DimsArray()
    array.append(shape)
    return array[0]


@pytest.fixture(
    params=[
        Dims64,
        appended,
        lambda shape: DimsArray([shape])[0],
        lambda shape: DimsCell(shape).value,
        lambda shape: Dims64(CDims64.from_param(shape)),
    ]
)
def read(request):
    return request.param


class Index:
    """An extent that runs some code when it is read."""

    def __init__(self, action):
        self.action = action

    def __index__(self):
        self.action()
        return 7


def lying(base, length, items):
    return type("Liar", (base,), {"__len__": lambda self: length})(items)


@pytest.mark.parametrize("base", [list, tuple])
@pytest.mark.parametrize("length", [0, 1, 8, 1000, sys.maxsize])
def test_a_false_length_is_ignored(read, base, length):
    assert read(lying(base, length, [1, 2, 3])) == (1, 2, 3)
    assert list(DimsArray(lying(base, length, [(1,), (2,)]))) == [(1,), (2,)]
    with pytest.raises(ShapeError, match="rank 20"):
        read(lying(base, length, range(20)))


def test_an_endless_shape_is_refused(read):
    with pytest.raises(ShapeError, match="or more"):
        read(itertools.count())


@pytest.mark.parametrize("change", [list.clear, lambda items: items.extend(range(1000))])
def test_a_list_that_changes_is_read_as_it_was(read, change):
    shape = [1000, Index(lambda: change(shape)), int("3000")]
    assert read(shape) == (1000, 7, 3000)


def test_rows_that_vanish_end_the_array():
    rows = [[1], [Index(lambda: rows.clear()), 2], [3]]
    assert list(DimsArray(rows)) == [(1,), (7, 2)]


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt, StopIteration])
def test_an_error_from_index_comes_through(read, error):
    def fail():
        raise error

    with pytest.raises(error):
        read([1, Index(fail)])
    with pytest.raises(error):
        Dims64((1, 2))[Index(fail) :]


def test_an_index_that_is_no_integer_is_refused(read):
    with pytest.raises(ShapeTypeError, match="axis 0"):
        read([type("Wrong", (), {"__index__": lambda self: "7"})()])


def test_a_conversion_that_never_ends_is_stopped(read):
    with pytest.raises(RecursionError):
        read(type("Circular", (), {"to_dims64": lambda self: self})())


def test_an_array_that_changes_under_its_own_argument():
    array = DimsArray([(1,)])
    array.append([Index(lambda: array.extend([(2,)] * 100))])
    assert (len(array), array[-1]) == (102, (7,))
    with pytest.raises(IndexError):
        array[50] = [Index(array.clear)]


def test_a_cell_that_closes_under_its_own_argument():
    cell = DimsCell()
    with pytest.raises(ShapeError, match="closed"):
        cell.value = [Index(cell.close)]


@pytest.mark.parametrize(
    "bypass",
    [
        lambda: tuple.__new__(Dims64, range(100)),
        lambda: object.__new__(Dims64),
        lambda: type("Child", (Dims64,), {}),
        lambda: Dims64.__new__(tuple),
        lambda: Dims64.volume((1, 2)),
        lambda: setattr(type("Plain", (tuple,), {"__slots__": ()})(), "__class__", Dims64),
    ],
)
def test_there_is_no_way_round_the_constructor(bypass):
    with pytest.raises(TypeError):
        bypass()
