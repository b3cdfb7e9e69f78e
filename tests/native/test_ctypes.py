import ctypes
from ctypes import POINTER, c_int32, c_int64, c_void_p

import pytest

from dims64 import Dims64, ShapeError, ShapeTypeError, ffi
from dims64.core.foreign import CDims64

VALUES = [Dims64(range(2, 2 + rank)) for rank in range(9)]
POINTER_TYPES = [None, c_void_p, POINTER(CDims64)]


class Theirs(ctypes.Structure):
    _fields_ = (("rank", c_int32), ("extents", c_int64 * 8))


def test_the_layout_is_the_compilers():
    assert ctypes.sizeof(CDims64) == ffi.sizeof("Dims64")
    assert ctypes.alignment(CDims64) == ffi.alignof("Dims64")
    for name, field in ffi.typeof("Dims64").fields:
        ours = getattr(CDims64, name)
        assert (ours.offset, ours.size) == (field.offset, ffi.sizeof(field.type))


@pytest.mark.parametrize("kind", POINTER_TYPES)
def test_it_arrives_as_a_pointer(kind, by_ctypes):
    by_ctypes.count_elements.argtypes = kind and [kind]
    assert [by_ctypes.count_elements(dims) for dims in VALUES] == [d.volume() for d in VALUES]
    assert by_ctypes.count_elements(Dims64.unknown_rank()) == -1


@pytest.mark.parametrize("kind", POINTER_TYPES)
def test_a_callee_writes_to_a_copy(kind, by_ctypes):
    by_ctypes.add_batch.argtypes = kind and [kind, c_int64, kind]
    dims = Dims64((3, 4))
    assert by_ctypes.add_batch(dims, c_int64(8), dims)
    assert bytes(dims) == bytes(Dims64((3, 4)))
    assert by_ctypes.count_elements(dims) == 12


@pytest.mark.parametrize("dims", VALUES, ids=str)
def test_by_value_and_returned(dims, by_ctypes):
    by_ctypes.transpose.argtypes, by_ctypes.transpose.restype = [CDims64], CDims64
    for argument in (dims, list(dims), dims.to_ctypes()):
        assert Dims64(by_ctypes.transpose(argument)) == dims[::-1]


def test_a_structure_of_the_users_own(by_ctypes):
    by_ctypes.add_batch.argtypes = [POINTER(Theirs), c_int64, POINTER(Theirs)]
    out = Theirs()
    assert by_ctypes.add_batch(Dims64((3,)).to_ctypes(Theirs), 8, out)
    assert Dims64.from_native(out) == Dims64.from_native(ctypes.pointer(out)) == (8, 3)


@pytest.mark.parametrize("dims", VALUES, ids=str)
def test_assigning_to_an_item_stores_the_shape(dims):
    assert Dims64((CDims64 * 1)(dims)[0]) == dims


def test_fields_can_be_named():
    assert Dims64(CDims64(nbDims=2, d=(3, 4))) == (3, 4)


def test_null_and_other_layouts_are_refused():
    class Old(ctypes.Structure):
        _fields_ = (("nbDims", c_int32), ("d", c_int32 * 8))

    with pytest.raises(ShapeError, match="NULL"):
        Dims64.from_native(POINTER(CDims64)())
    with pytest.raises(ShapeError, match="TensorRT 9"):
        Dims64.from_native(Old())
    with pytest.raises(ShapeError, match="TensorRT 9"):
        Dims64().to_ctypes(Old)


@pytest.mark.parametrize("source", [c_void_p(4096), ctypes.pointer(c_int32()), CDims64])
def test_an_untyped_address_is_never_read(source):
    with pytest.raises(ShapeTypeError, match="cast"):
        Dims64.from_native(source)


def test_a_ctypes_struct_compares_by_its_shape():
    assert CDims64(2, 3) == CDims64(nbDims=2, d=(2, 3, 99)) == Dims64((2, 3)) != CDims64(2)
    assert eval(repr(CDims64(2, 3))) == (2, 3)
