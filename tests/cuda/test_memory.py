"""What is allocated, when it is freed, and what happens when it runs out. The stand-in counts."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from pathlib import Path

import numpy as np
import pytest
import tensorrt_rtx as trt
from support.command import python
from support.graphs import RELU, save_graph

from dims64 import GpuError, Manifest, MissingDependencyError, ShapeError, check
from dims64.cuda import Runner, TensorBuffer, use_gpu
from dims64.cuda.driver import closing_in_context
from dims64.cuda.feeds import read_feeds
from dims64.cuda.outputs import Outputs
from dims64.cuda.pool import BufferPool

pytestmark = pytest.mark.gpu

VECTOR = "g (float[N] x) => (float[N] y) { y = Relu(x) }"
NONZERO = "g (float[9] x) => (int64[] y) { y = NonZero(x) }"


@pytest.fixture
def pool_of(gpu, tmp_path):
    pools = []

    def made(text, ranges=None, **options):
        checked = check(save_graph(tmp_path, text), ranges, force=True, **options)
        manifest = Manifest(checked, "TensorRT", (), (), 0, "")
        pools.append(BufferPool(manifest))
        return pools[-1], manifest

    yield made
    for pool in pools:
        pool.close()


def test_a_small_request_allocates_little_whatever_the_profile(meters, pool_of):
    pool, manifest = pool_of(VECTOR, {"N": (1, 1, 2**26)})
    assert meters.in_use == (0, 0, 0)
    arrays, plan = read_feeds(manifest, {"x": np.float32([7])})
    pool.reserve("x", plan.nbytes["x"]).upload(arrays["x"])
    assert pool.reserve("x").download().tolist() == [7]
    assert (meters.device_bytes, meters.pinned_bytes) == (4, 4)


def test_a_buffer_doubles_up_to_the_largest_profile(pool_of):
    pool, _ = pool_of(RELU, [{"N": (1, 1, 2)}, {"N": (1, 1, 100)}])
    sizes = [pool.reserve("x", 16 * rows).nbytes // 16 for rows in (*range(1, 101), 1)]
    assert list(dict.fromkeys(sizes)) == [1, 2, 4, 8, 16, 32, 64, 100]
    assert sizes[-1] == 100


def test_a_buffer_grows_in_its_format(pool_of):
    text = "g (float[N, 13, 2, 1] x) => (float[] y) { y = Relu(x) }"
    pool, manifest = pool_of(text, {"N": (1, 1, 9)}, io_formats={"x": "CHW32"})
    for batch in (1, 5, 2):
        x = np.random.default_rng(batch).random((batch, 13, 2, 1), np.float32)
        pool.reserve("x", manifest.plan({"x": x.shape}).nbytes["x"]).upload(x)
        assert np.array_equal(pool.reserve("x").download(), x)


@pytest.mark.parametrize("limit", ["device_limit", "pinned_limit"])
def test_running_out_of_memory_loses_nothing(limit, meters, pool_of):
    pool, _ = pool_of(VECTOR, {"N": (1, 1, 2**20)})
    setattr(meters, limit, 1000)
    assert [pool.reserve("x", size).nbytes for size in (600, 900)] == [600, 900]
    with pytest.raises(GpuError, match="1004 bytes") as caught:
        pool.reserve("x", 1004)
    assert caught.traceback  # which must hold no memory
    assert meters.in_use == (0, 0, 0)
    assert pool.reserve("x", 8).nbytes == 8


def test_tensorrt_s_allocator_gets_what_it_asks_for(gpu, pool_of):
    outputs = Outputs(trt, pool_of(NONZERO)[0])
    for count in (0, 2, 9, 1):
        found = np.arange(count)[None]
        address = outputs.allocator.reallocate_output("y", 0, found.nbytes, 256)
        assert (address != 0, address % 256) == (True, 0)
        if count:
            gpu.memcpy_htod(address, found)
        outputs.allocator.notify_shape("y", trt.Dims(found.shape))
        outputs.raise_pending()
        np.testing.assert_array_equal(outputs.download("y", (1, -1), None), found, strict=True)
    with pytest.raises(ShapeError):
        outputs.download("y", (1, -1), None)


def test_a_failure_inside_the_allocator_is_raised_after_it(pool_of):
    outputs = Outputs(trt, pool_of(NONZERO)[0])
    assert outputs.allocator.reallocate_output("y", 0, 2**50, 256) == 0
    with pytest.raises(GpuError, match=str(2**50)):
        outputs.raise_pending()
    outputs.raise_pending()


def test_each_gpu_has_its_own_context(meters, gpu):
    with use_gpu(1):
        buffer = TensorBuffer((4,), "int8")
        buffer.upload(np.int8([1, 2, 3, 4]))
    buffer.close()
    assert (meters.in_use, gpu.Context.get_device()) == ((0, 0, 0), gpu.Device(0))


def test_a_runner_that_fails_to_open_frees_what_it_took(meters, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    checked, digest = check(save_graph(tmp_path, VECTOR), {"N": 1}), sha256(b"ftrt").hexdigest()
    manifest = Manifest(checked, "TensorRT 10.3.0", (), (), 4, digest)
    manifest.save_with(memoryview(b"ftrt"), tmp_path / "e")
    with pytest.raises(MissingDependencyError, match=r"dims64\[tensorrt\]") as caught:
        Runner(tmp_path / "e")
    assert caught.traceback  # which holds the runner
    assert meters.in_use == (0, 0, 0)


class Owner:
    """Holds a stream and a buffer in the way that `Runner` holds its session."""

    def __init__(self, driver):
        held = [driver.Stream(), TensorBuffer((4,), "int8")]
        self.close = closing_in_context(self, held.clear)
        self.cycle = self


@pytest.mark.filterwarnings("error")
def test_an_owner_that_is_never_closed_is_freed_in_any_thread(meters, gpu):
    owners = [Owner(gpu)]
    assert meters.in_use == (4, 4, 2)
    with ThreadPoolExecutor(1) as other:  # where no context is current
        other.submit(lambda: (owners.clear(), gc.collect())).result()
    assert meters.in_use == (0, 0, 0)


AT_EXIT = """
import atexit, pathlib, sys, threading
sys.path.insert(0, sys.argv[1])
atexit.register(lambda: print(*meters.in_use, meters.misuses))
from cuda.test_memory import Owner
from support import stand_in
from dims64.cuda import require_gpu, use_gpu

meters, owners = stand_in.load(pathlib.Path(sys.argv[2])), []
thread = threading.Thread(target=use_gpu()(lambda: owners.append(Owner(require_gpu()))))
thread.start()
thread.join()
print(*meters.in_use)
"""


@pytest.mark.slow
@pytest.mark.usefixtures("meters")
def test_an_owner_that_is_never_closed_is_freed_at_exit(tmp_path):
    assert python(AT_EXIT, Path(__file__).parents[1], tmp_path) == (0, "4 4 2\n0 0 0 0\n", "")
