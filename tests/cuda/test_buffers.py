from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from dims64 import Dims64, DimsArray, GpuError, UsageError, nbytes
from dims64.cuda import DeviceDimsArray, TensorBuffer, use_gpu
from dims64.layout import Layout

pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("gpu")]


def in_a_new_thread(action):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(action).result()


@pytest.mark.parametrize("rows", [[], [(1, 3), (), Dims64.unknown_rank()]])
def test_shapes_round_trip(rows):
    with DeviceDimsArray(rows) as device:
        assert device.download() == DimsArray(rows)


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    ("dtype", "format"), [("float32", "LINEAR"), ("float32", "CHW32"), ("float16", "HWC8")]
)
def test_tensors_round_trip(dtype, format, streamed, gpu):
    stream = gpu.Stream() if streamed else None
    with TensorBuffer((4, 13, 5, 3), dtype, format) as buffer:
        assert buffer.nbytes == nbytes((4, 13, 5, 3), dtype, format)
        for batch in (4, 1, 0):
            array = np.random.default_rng(batch).random((batch, 13, 5, 3)).astype(dtype)
            buffer.upload(array, stream)
            assert np.array_equal(buffer.download(stream=stream), array)


def test_the_device_holds_the_packed_tensor(gpu):
    array = np.arange(26, dtype=np.float32).reshape(1, 13, 2, 1)
    packed = Layout.from_format(array.shape, array.dtype, "CHW32").pack(array)
    with TensorBuffer(array.shape, array.dtype, "CHW32") as buffer:
        buffer.upload(array)
        seen = np.empty_like(packed)
        gpu.memcpy_dtoh(seen, buffer.gpudata)
        assert np.array_equal(seen, packed)
        gpu.memcpy_htod(buffer.gpudata, packed * 2)
        assert np.array_equal(buffer.download(), array * 2)


def test_an_upload_does_not_overtake_the_one_before(gpu):
    stream, size = gpu.Stream(), 2**26
    with TensorBuffer((size,), "uint8") as buffer, TensorBuffer((size,), "uint8") as kept:
        first, second = np.ones(size, np.uint8), np.zeros(size, np.uint8)
        buffer.upload(first, stream)
        gpu.memcpy_dtod_async(kept.gpudata, buffer.gpudata, size, stream)
        buffer.upload(second, stream)
        assert kept.download(stream=stream).all()


def test_closing_frees_the_memory_from_any_thread(gpu):
    buffer = TensorBuffer((4,), "int8")
    address = buffer.gpudata
    assert gpu.mem_get_address_range(address)[0] == address
    in_a_new_thread(buffer.close)
    buffer.close()
    with pytest.raises(gpu.Error):
        gpu.mem_get_address_range(address)
    with pytest.raises(GpuError, match="closed"):
        buffer.download()


def test_failures_name_their_cause():
    with pytest.raises(GpuError, match=f"could not allocate {2**50} bytes"):
        TensorBuffer((2**50,), "int8")
    with pytest.raises(GpuError, match="use_gpu"):
        in_a_new_thread(lambda: TensorBuffer((4,), "int8"))
    with pytest.raises(UsageError, match="no GPU 999"), use_gpu(999):
        pass
