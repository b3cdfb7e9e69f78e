import gc
import importlib
import struct

import cffi
import pytest
from support.compilers import EXAMPLES

from dims64 import Dims64, ShapeError, ShapeTypeError, ffi, get_include, lib
from dims64.core.foreign import get_cdef

VALUES = [Dims64(range(2, 2 + rank)) for rank in range(9)]
SENTINELS = [Dims64.invalid(), Dims64.unknown_rank()]


def declaring(fields):
    theirs = cffi.FFI()
    theirs.cdef(f"typedef struct {{ {fields} }} Dims64;")
    return theirs


@pytest.mark.parametrize("dims", VALUES, ids=str)
def test_by_pointer_by_value_and_returned(dims, user_ffi, by_cffi):
    assert by_cffi.count_elements(dims.to_cffi(user_ffi)) == dims.volume()
    assert Dims64.from_native(by_cffi.transpose(dims.to_cffi(user_ffi)[0])) == dims[::-1]


@pytest.mark.parametrize("dims", VALUES + SENTINELS, ids=str)
def test_our_own_ffi_is_the_default(dims):
    assert lib.dims64_equal(dims.to_cffi(), dims.to_cffi(ffi))
    assert Dims64.from_native(dims.to_cffi()) == dims


@pytest.mark.posix
def test_a_compiled_ffi(prototypes, tmp_path, monkeypatch):
    builder = cffi.FFI()
    builder.cdef(get_cdef() + prototypes)
    folders = [get_include(), str(EXAMPLES)]
    builder.set_source("user_module", '#include "shapes.c"', include_dirs=folders)
    monkeypatch.setenv("LD_PRELOAD", "")
    builder.compile(str(tmp_path))
    monkeypatch.syspath_prepend(tmp_path)
    user = importlib.import_module("user_module")
    result = user.lib.transpose(Dims64((2, 5)).to_cffi(user.ffi)[0])
    assert Dims64.from_native(result) == (5, 2)


def test_a_callee_writes_to_a_copy(user_ffi, by_cffi):
    dims = Dims64((3, 4))
    pointer = dims.to_cffi(user_ffi)
    assert by_cffi.add_batch(pointer, 8, pointer)
    assert Dims64.from_native(pointer) == (8, 3, 4)
    assert bytes(dims) == bytes(Dims64((3, 4)))


def test_a_struct_by_value_owns_its_memory():
    value = Dims64((3, 4)).to_cffi()[0]
    gc.collect()
    others = [Dims64((9,)).to_cffi() for _ in range(100)]
    assert Dims64.from_native(value) == (3, 4) != Dims64.from_native(others[0])


@pytest.mark.parametrize("dims", VALUES[2:] + SENTINELS, ids=str)
def test_forgetting_to_cffi_is_loud_from_rank_2(dims, by_cffi):
    for function in (by_cffi.transpose, by_cffi.count_elements):
        with pytest.raises(TypeError):
            function(dims)


def test_padding_and_unused_slots_are_ignored():
    pointer = ffi.new("Dims64 *")
    ffi.buffer(pointer)[:] = struct.pack("ii8q", 2, -1, 3, 4, *[99] * 6)
    dims = Dims64.from_native(pointer)
    assert (dims, hash(dims), bytes(dims)) == ((3, 4), hash((3, 4)), bytes(Dims64((3, 4))))


def test_a_declaration_may_spell_out_the_padding():
    theirs = declaring("int32_t rank; int32_t padding; long long extents[8];")
    assert Dims64((3, 4)).to_cffi(theirs).extents[1] == 4


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ("int32_t nbDims; int32_t d[8];", "TensorRT 9"),
        ("int32_t nbDims; int64_t d[9];", "72 bytes, but 80"),
        ("int64_t d[8]; int32_t nbDims;", "not laid out as"),
    ],
)
def test_another_layout_is_refused_both_ways(fields, cause):
    theirs = declaring(fields)
    with pytest.raises(ShapeError, match=cause):
        Dims64((3,)).to_cffi(theirs)
    with pytest.raises(ShapeError, match=cause):
        Dims64.from_native(theirs.new("Dims64 *"))


@pytest.mark.parametrize(("theirs", "cause"), [(cffi.FFI(), "get_cdef"), (lib, "not an FFI")])
def test_an_ffi_must_declare_the_struct(theirs, cause):
    with pytest.raises(ShapeTypeError, match=cause):
        Dims64((3,)).to_cffi(theirs)


@pytest.mark.parametrize("nb_dims", [9, -2, 2**31 - 1])
def test_an_impossible_rank_is_refused(nb_dims):
    with pytest.raises(ShapeError, match=f"nbDims is {nb_dims}"):
        Dims64.from_native(ffi.new("Dims64 *", {"nbDims": nb_dims}))


def test_null_is_refused():
    with pytest.raises(ShapeError, match="NULL"):
        Dims64.from_native(ffi.cast("Dims64 *", 0))


@pytest.mark.parametrize(
    "source", [4096, None, (1, 2), ffi.NULL, ffi.new("int *"), ffi.new("Dims64[0]")]
)
def test_what_is_not_known_to_be_the_struct_is_never_read(source):
    with pytest.raises(ShapeTypeError, match="cast"):
        Dims64.from_native(source)
