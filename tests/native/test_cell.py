import copy
import ctypes
import weakref

import pytest

from dims64 import Dims64, ShapeError, ShapeTypeError, ffi
from dims64.core.cell import DimsCell


@pytest.fixture
def adopt(by_cffi):
    """Gives a cell over a struct from the C library's malloc, and counts the frees."""

    def free(pointer):
        adopt.frees += 1
        by_cffi.free_shape(pointer)

    def adopt():
        return DimsCell.adopt(by_cffi.new_image_shape(4, 5), free)

    adopt.frees = 0
    return adopt


def test_native_code_writes_to_it(user_ffi, by_cffi, by_ctypes):
    cell = DimsCell((3,))
    pointer = cell.pointer(user_ffi)
    assert by_cffi.add_batch(pointer, 2, pointer)
    assert by_ctypes.add_batch(cell, ctypes.c_int64(8), cell)
    assert cell.value == Dims64(cell) == (8, 2, 3)
    cell.value = [5, 5]
    assert by_cffi.count_elements(pointer) == 25
    assert repr(cell) == "DimsCell((5, 5))"


def test_a_pointer_outlives_its_cell():
    pointer = DimsCell((3, 4)).pointer()
    other = DimsCell((9,))
    assert Dims64.from_native(pointer) == (3, 4) != other.value


def test_closing_frees_exactly_once(adopt):
    with adopt() as cell:
        assert (cell.value, adopt.frees) == ((3, 4, 5), 0)
    assert adopt.frees == 1
    for use in (cell.pointer, cell.to_dims64):
        with pytest.raises(ShapeError, match="closed"):
            use()
    cell.close()
    del cell, use
    assert adopt.frees == 1


def test_the_last_sharer_frees_and_a_weak_reference_does_not_count(adopt):
    sharers = [adopt()] * 2
    watcher = weakref.ref(sharers[0])
    sharers.pop()
    assert (watcher().value, adopt.frees) == ((3, 4, 5), 0)
    sharers.pop()
    assert (watcher(), adopt.frees) == (None, 1)


@pytest.mark.parametrize("take", [DimsCell.pointer, lambda cell: cell._as_parameter_])
def test_freeing_waits_for_the_last_pointer(take, adopt):
    with adopt() as cell:
        pointer = take(cell)
    assert (Dims64.from_native(pointer), adopt.frees) == ((3, 4, 5), 0)
    del pointer
    assert adopt.frees == 1


def test_a_struct_cannot_be_adopted_twice(adopt):
    with adopt() as cell, pytest.raises(ShapeError, match="freed twice"):
        DimsCell.adopt(cell.pointer(), pytest.fail)


def test_a_borrower_keeps_the_owner_alive():
    owner = ffi.new("Dims64[3]")
    watcher = weakref.ref(owner)
    cell = DimsCell.borrow(owner + 1, owner)
    del owner
    cell.value = (7,)
    assert watcher()[1].d[0] == 7
    cell.close()
    assert watcher() is None


def test_what_native_code_left_is_checked_when_read():
    cell = DimsCell()
    cell.pointer().nbDims = 99
    assert repr(cell) == "<DimsCell with nbDims 99>"
    with pytest.raises(ShapeError, match="nbDims is 99"):
        Dims64(cell)


def test_misuse_is_refused():
    with pytest.raises(ShapeTypeError, match=r"\.value"):
        copy.copy(DimsCell())
    with pytest.raises(ShapeTypeError, match="function that frees"):
        DimsCell.adopt(ffi.new("Dims64 *"), None)
    with pytest.raises(ShapeError, match="NULL"):
        DimsCell.adopt(ffi.cast("Dims64 *", 0), pytest.fail)
