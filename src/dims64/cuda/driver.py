"""Finds pycuda, the driver and a GPU, or says which of them is missing."""

import ctypes
import sys
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from threading import Lock
from typing import Any

from dims64.core.extents import read_integer
from dims64.errors import GpuError, MissingDependencyError, UsageError

_DRIVER = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
_INSTALL_DRIVER = "install NVIDIA's driver or, in a container, start it with `--gpus all`"
_NO_GPU = "the NVIDIA driver finds no GPU; check `nvidia-smi` and CUDA_VISIBLE_DEVICES"
_START_FAULTS = {  # by cuInit's result
    34: f"the NVIDIA driver is missing: {_DRIVER} is the CUDA toolkit's stub; take the toolkit's "
    "`stubs` folder out of LD_LIBRARY_PATH",
    100: _NO_GPU,
    803: f"the NVIDIA driver's {_DRIVER} does not match its kernel module; reboot after an upgrade",
}
_opening = Lock()


def _driver_fault() -> str | None:
    # Asked directly, since pycuda may be missing too, and its init() crashes on the stub.
    try:
        library = ctypes.CDLL(_DRIVER)
    except OSError as error:
        return f"the NVIDIA driver is missing ({error}); {_INSTALL_DRIVER}"
    if status := library.cuInit(0):
        other = f"the NVIDIA driver does not start (CUDA error {status}); check `nvidia-smi`"
        return _START_FAULTS.get(status, other)
    count = ctypes.c_int()
    library.cuDeviceGetCount(ctypes.byref(count))
    return None if count.value else _NO_GPU


@cache
def require_gpu() -> Any:
    """Imports and initialises `pycuda.driver`, and returns it. It makes no context.

    Raises:
        MissingDependencyError: It names all that is missing of pycuda, the driver and a GPU.
    """
    no_pycuda = "pycuda is not installed; install the extra dims64[cuda]"
    faults = [None if find_spec("pycuda") else no_pycuda, _driver_fault()]
    if any(faults):
        raise MissingDependencyError("\n".join(filter(None, faults)))
    try:
        driver = import_module("pycuda.driver")
    except ImportError as error:
        raise MissingDependencyError(
            f"pycuda is installed but does not load ({error}); reinstall it with "
            "`pip install --force-reinstall --no-cache-dir --no-deps pycuda`"
        ) from error
    driver.init()
    return driver


@contextmanager
def gpu_call(action: str) -> Iterator[Any]:
    """Gives `pycuda.driver`, and turns its errors into a `GpuError` about `action`."""
    driver = require_gpu()
    try:
        yield driver
    except driver.Error as error:
        raise GpuError(f"could not {action}: {error}") from error


@cache
def _primary_context(device: int) -> Any:
    # Cached forever, since pycuda detaches the context when any object for it is dropped.
    with gpu_call(f"open GPU {device}") as driver:
        count = driver.Device.count()
        if not 0 <= device < count:
            raise UsageError(f"there is no GPU {device}; this machine's are 0 to {count - 1}")
        return driver.Device(device).retain_primary_context()


@contextmanager
def current(context: Any) -> Iterator[None]:
    """Makes a pycuda context current in this thread, for the length of a `with` block."""
    context.push()
    try:
        yield
    finally:
        context.pop()


def closing_in_context(owner: object, close: Callable[[], None]) -> "weakref.finalize[Any, Any]":
    """Runs `close` once: when the result is called, when `owner` is dropped, or else at exit.

    In whichever thread that is, the context that is current now is made current for it. `close`
    must not refer to `owner`, or that would never be dropped.
    """
    return weakref.finalize(owner, current(require_gpu().Context.get_current())(close))


@contextmanager
def use_gpu(device: int = 0) -> Iterator[None]:
    """Makes a GPU's primary context current in a `with` block. TensorRT and PyTorch use it too.

    Args:
        device: The GPU's number.

    Raises:
        UsageError: There is no such GPU.
        GpuError: It cannot be opened.
        MissingDependencyError: pycuda, the driver or a GPU is missing.
    """
    with _opening:
        context = _primary_context(read_integer(device, "the GPU's number"))
    with current(context):
        yield
