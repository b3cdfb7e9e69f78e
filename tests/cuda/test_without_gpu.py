"""Everything that is decided before a call to the GPU."""

import ctypes
import struct

import numpy as np
import pytest

from dims64 import Dims64, ShapeError
from dims64.core.foreign import CDims64
from dims64.cuda import TensorBuffer, kernel_arguments
from dims64.cuda.staging import Staging


def test_a_struct_is_aligned_after_a_narrow_argument():
    class Parameters(ctypes.Structure):
        _fields_ = (("tag", ctypes.c_int32), ("shape", CDims64), ("scale", ctypes.c_float))

    shape = Dims64((-1, 2**40, 3))
    arguments = kernel_arguments(np.int32(7), shape, np.float32(0.5))
    # pycuda packs numbers by their type codes, with a copy of the struct module.
    packed = struct.pack("".join(argument.dtype.char for argument in arguments), *arguments)
    assert packed == bytes(Parameters(7, shape, 0.5))[: len(packed)]
    assert packed == struct.pack("i9qf", *arguments)


@pytest.mark.parametrize(
    ("format", "nbytes", "used"), [("LINEAR", 416, 12), ("CHW32", 1024, 128), ("HWC", 416, 12)]
)
def test_a_smaller_tensor_fills_the_start_of_the_block(format, nbytes, used):
    staging = Staging((4, 13, 2, 1), "float32", format)
    assert staging.nbytes == staging.layout().nbytes == nbytes
    block, array = np.full(nbytes, 0xFF, np.uint8), np.float32([1, 2, 3]).reshape(1, 3, 1, 1)
    filled = staging.store(array, block)
    assert len(filled) == used
    assert block[:used].view(np.float32).tolist() == [1, 2, 3] + [0] * (used // 4 - 3)
    assert (block[used:] == 0xFF).all()
    assert np.array_equal(staging.layout().unpack(filled), array)


@pytest.mark.parametrize(
    "array", [np.array(5), np.zeros((0, 3), np.int64)], ids=["scalar", "empty"]
)
def test_the_smallest_tensors(array):
    staging = Staging(array.shape, "int64")
    filled = staging.store(array, np.zeros(8, np.uint8))
    assert np.array_equal(staging.layout().unpack(filled), array)


@pytest.mark.parametrize(
    ("array", "cause"), [(np.ones(5, np.float32), "needs 20 bytes"), (np.ones(2), "float64")]
)
def test_a_tensor_that_does_not_fit_changes_nothing(array, cause):
    staging, block = Staging((4,), "float32"), np.zeros(16, np.uint8)
    with pytest.raises(ShapeError, match=cause):
        staging.store(array, block)
    assert not block.any()
    assert staging.layout().shape == (4,)


def test_a_bad_shape_is_refused_before_the_gpu_is_looked_for():
    with pytest.raises(ShapeError, match="axis 0"):
        TensorBuffer((-1, 3), "float32")
