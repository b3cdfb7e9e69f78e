import ctypes
import math
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dims64
from dims64 import Dims64, Dims64Error, ffi, lib

SENTINELS = [Dims64.invalid(), Dims64.unknown_rank()]


def test_constructors():
    assert Dims64() == Dims64(extents=()) == ()
    assert Dims64.from_slice([1, 2]) == Dims64.new_2d(1, 2) == Dims64(range(1, 3)) == (1, 2)
    assert Dims64.new_3d(1, 2, 3) == Dims64(np.array([1, 2, 3], np.uint8)) == (1, 2, 3)
    assert Dims64.new_4d(1, 2, 3, np.int32(4)) == Dims64(iter([1, 2, 3, 4])) == (1, 2, 3, 4)


@pytest.mark.parametrize(
    ("extents", "error", "words"),
    [
        ([1, np.float32(1.9)], TypeError, r"axis 1 is .*1\.9"),
        ([2.0], TypeError, r"axis 0 is 2\.0"),
        ([1, 2, True], TypeError, "axis 2 is True"),
        ([np.True_], TypeError, "axis 0 is .*True"),
        (["3"], TypeError, "axis 0 is '3'"),
        ({1, 3}, TypeError, "a set; give the extents in order"),
        ({1: 3}, TypeError, "a dict"),
        (b"\1\2", TypeError, "from_bytes"),
        (5, TypeError, "give a sequence"),
        ([1, 2**63], OverflowError, f"axis 1 is {2**63}"),
        ([10**5000], OverflowError, "axis 0 is a 16610-bit number"),
        ([1] * 10, ValueError, "rank 10, but TensorRT allows at most 8"),
        (range(10**12), ValueError, "rank 1000 or more"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_refuses(extents, error, words):
    with pytest.raises(error, match=words) as caught:
        Dims64(extents)
    assert isinstance(caught.value, Dims64Error)


def test_extents_spread_as_arguments_are_shown_the_right_form():
    with pytest.raises(TypeError, match=r"Dims64\(\(1, 3"):
        Dims64(1, 3)


@given(st.lists(st.integers(0, 5) | st.integers(0, 2**63 - 1), max_size=8))
def test_volume_is_exact_or_overflows(extents):
    if math.prod(extents) < 2**63:
        assert Dims64(extents).volume() == math.prod(extents)
    else:
        with pytest.raises(OverflowError):
            Dims64(extents).volume()


def test_an_empty_axis_cancels_an_overflow():
    with pytest.raises(OverflowError):
        Dims64((1, 3, 1374389534720, 1374389534720)).volume()
    assert Dims64((3, 1374389534720, 1374389534720, 0)).volume() == 0


@pytest.mark.parametrize(
    ("extents", "words"),
    [((-1, 3, 224), "axis 0 is dynamic"), ((-1, -1, 224), "axis 0"), ((0, -2), "axis 1 is -2")],
)
def test_volume_names_the_axis_that_has_no_size(extents, words):
    with pytest.raises(ValueError, match=words):
        Dims64(extents).volume()


def test_sentinels_say_which_they_are():
    invalid, unknown = SENTINELS
    assert (repr(invalid), repr(unknown)) == ("Dims64.invalid()", "Dims64.unknown_rank()")
    assert (invalid.nbDims, invalid.d, invalid.is_invalid) == (-1, (0,) * 8, True)
    assert (unknown.nbDims, unknown.d, unknown.is_unknown_rank) == (-1, (-1,) * 8, True)
    assert len({invalid, unknown, Dims64(), (None,)}) == 4


@pytest.mark.parametrize("sentinel", SENTINELS, ids=repr)
@pytest.mark.parametrize(
    "use",
    [
        *(len, tuple, list, bool, np.array, Dims64.volume, Dims64.to_tuple),
        lambda dims: dims[0],
        lambda dims: dims[:],
        lambda dims: dims.rank,
        lambda dims: () + dims,  # noqa: RUF005
        lambda dims: dims * 2,
        lambda dims: dims < (1,),
        lambda dims: 1 in dims,
    ],
)
def test_a_sentinel_is_not_a_shape(sentinel, use):
    with pytest.raises(ValueError, match="is not a shape"):
        use(sentinel)


def test_bytes_have_zero_padding_whatever_they_came_with():
    dirty = struct.pack("=ii8q", 2, -1, 3, 4, *[7] * 6)
    assert bytes(Dims64.from_bytes(bytearray(dirty))) == struct.pack("=i4x8q", 2, 3, 4, *[0] * 6)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (struct.pack("=9i", 4, 1, 3, 224, 224, 0, 0, 0, 0), "TensorRT 9 and earlier"),
        (bytes(71), "72 bytes, but 71"),
        (struct.pack("=i4x8q", 9, *[1] * 8), "nbDims is 9"),
        (struct.pack("=i4x8q", -2, *[1] * 8), "nbDims is -2"),
    ],
)
def test_from_bytes_names_the_cause(data, words):
    with pytest.raises(ValueError, match=words):
        Dims64.from_bytes(data)


def test_the_headers_helpers_agree_with_the_type():
    def python(struct):
        return Dims64.from_bytes(ffi.buffer(ffi.addressof(struct)))

    assert python(lib.dims64_default()) == ()
    assert python(lib.dims64_new_2d(1, 2)) == python(lib.dims64_from_slice([1, 2], 2)) == (1, 2)
    assert python(lib.dims64_new_3d(1, 2, 3)) == (1, 2, 3)
    assert python(lib.dims64_new_4d(1, 2, 3, 4)) == (1, 2, 3, 4)
    assert python(lib.dims64_from_slice([1] * 9, 9)).is_invalid
    assert python(lib.dims64_unknown_rank()).is_unknown_rank


@pytest.mark.parametrize("read", [Dims64, dims64.ShapeFact, dims64.ShapeInfo])
def test_a_ctypes_pointer_is_never_read_as_extents(read):
    with pytest.raises(TypeError, match="extents"):
        read(ctypes.cast(8, ctypes.POINTER(ctypes.c_int64)))
