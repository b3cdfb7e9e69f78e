"""A loaded engine. The manifest decides everything; this makes the calls."""

import mmap
from collections.abc import Sequence
from typing import Any

import numpy as np

from dims64.core.element_types import element_type
from dims64.core.files import StrPath
from dims64.cuda.driver import gpu_call
from dims64.cuda.feeds import Arrays, largest_shape
from dims64.cuda.outputs import Outputs
from dims64.cuda.pool import BufferPool
from dims64.errors import GpuError
from dims64.manifest import Manifest, Plan
from dims64.profile.buffers import Buffer
from dims64.trt.loading import load_engine


class Session:
    """All that a `Runner` holds on the GPU. Every method needs the CUDA context current."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest, self._pool, self._profile = manifest, BufferPool(manifest), 0
        self._on_host: Arrays = {}
        self._aliases: dict[str, str] = {}
        # No local variable holds these, or a traceback would keep them alive past `close`.
        self._context: Any = None
        self._stream: Any = None

    def open(self, data: bytes, plugins: Sequence[StrPath]) -> None:
        with gpu_call("create a stream") as driver:
            self._stream = driver.Stream()
        trt, engine, self._context = load_engine(data, self._manifest.tensorrt, plugins)
        _require_same(engine, self._manifest)
        self._outputs = Outputs(trt, self._pool)
        for buffer in self._manifest.checked.buffers:
            if engine.get_tensor_location(buffer.name) == trt.TensorLocation.HOST:
                shape = largest_shape(self._manifest, buffer)
                self._on_host[buffer.name] = _host_array(buffer, shape)
        for buffer in self._manifest.checked.outputs:
            if alias := _aliased_input(engine, buffer.name):
                self._aliases[buffer.name] = alias
            elif buffer.name not in self._on_host:
                # Only once, since the bindings keep a reference for every call.
                was_set = self._context.set_output_allocator(buffer.name, self._outputs.allocator)
                _require(was_set, f"the buffer of {buffer.name!r}")

    def execute(self, arrays: Arrays, plan: Plan) -> Arrays:
        if plan.profile != self._profile:
            self._switch_profile(plan.profile)
        for name, array in arrays.items():
            _require(self._context.set_input_shape(name, array.shape), f"the shape of {name!r}")
            if name in self._on_host:
                self._on_host[name][: array.size] = array.ravel()
            else:
                self._pool.reserve(name, plan.nbytes[name] or 0).upload(array, self._stream)
        for buffer in self._manifest.checked.buffers:  # a buffer that grew has a new address
            bound = self._bind(buffer.name, is_input=buffer.name in arrays)
            _require(bound, f"the buffer of {buffer.name!r}")
        started = self._context.execute_async_v3(self._stream.handle)
        self._outputs.raise_pending()
        _require(started, "the request")
        self._stream.synchronize()
        names = (buffer.name for buffer in self._manifest.checked.outputs)
        return {
            name: self._result(name, tuple(self._context.get_tensor_shape(name))) for name in names
        }

    def close(self) -> None:
        try:
            with gpu_call("finish the last run"):
                if self._stream is not None:
                    self._stream.synchronize()
        finally:
            self._context = self._stream = None  # TensorRT and pycuda free these as they go
            self._pool.close()

    def _switch_profile(self, profile: int) -> None:
        try:
            self._context.set_optimization_profile_async(profile, self._stream.handle)
        except RuntimeError:
            _require(False, f"profile {profile}")
        self._profile = profile

    def _bind(self, name: str, *, is_input: bool) -> Any:
        if name in self._on_host:
            return self._context.set_tensor_address(name, self._on_host[name].ctypes.data)
        if is_input or name in self._aliases:
            buffer = self._pool.reserve(self._aliases.get(name, name))
            return self._context.set_tensor_address(name, buffer.gpudata)
        return True  # TensorRT asks the allocator

    def _result(self, name: str, shape: tuple[int, ...]) -> Any:
        if name in self._on_host:
            return np.resize(self._on_host[name], shape)
        if name in self._aliases:
            return self._pool.reserve(self._aliases[name]).download(shape, self._stream)
        return self._outputs.download(name, shape, self._stream)


def _require_same(engine: Any, manifest: Manifest) -> None:
    """The manifest holds what the build asked for. An engine that differs would garble data."""
    for buffer in manifest.checked.buffers:
        dtype = element_type(engine.get_tensor_dtype(buffer.name))
        for profile in range(len(manifest.checked.profiles)):
            format = engine.get_tensor_format(buffer.name, profile).name
            if (dtype, format) != (buffer.dtype, buffer.format):
                raise GpuError(
                    f"the engine has {buffer.name!r} as {dtype} in {format}, but its manifest says "
                    f"{buffer.dtype} in {buffer.format}; build it again, with `io_formats`"
                )


def _host_array(buffer: Buffer, shape: tuple[int, ...]) -> Any:
    """Flat, and on a page of its own, since TensorRT wants every address aligned to 256 bytes."""
    assert buffer.dtype is not None  # a built engine's tensors all have types
    dtype, count = buffer.dtype.numpy_dtype(), int(np.prod(shape))
    return np.frombuffer(mmap.mmap(-1, max(count, 1) * dtype.itemsize), dtype)


def _aliased_input(engine: Any, output: str) -> str | None:
    """The input that the engine updates in place to give this output, as with a KV cache."""
    ask = getattr(engine, "get_aliased_input_tensor", None)  # TensorRT 10.15 and later
    return ask(output) if ask else None


def _require(succeeded: bool, subject: str) -> None:
    if not succeeded:
        raise GpuError(
            f"TensorRT refused {subject}; it logged the cause to the logger 'dims64.tensorrt'"
        )
