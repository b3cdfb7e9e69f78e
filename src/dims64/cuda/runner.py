"""Runs an engine on NumPy arrays. The manifest decides everything; this makes the calls."""

import mmap
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from dims64.core.compat import Self
from dims64.core.element_types import element_type
from dims64.core.files import StrPath
from dims64.cuda.buffers import TensorBuffer
from dims64.cuda.driver import gpu_call, use_gpu
from dims64.cuda.feeds import Arrays, largest_shape, read_feeds
from dims64.cuda.outputs import Outputs
from dims64.errors import GpuError
from dims64.manifest import Manifest, Plan
from dims64.profile.buffers import Buffer
from dims64.trt.loading import load_engine


class Runner:
    """An engine on the GPU, with its stream and buffers. Runs from several threads take turns.

    Args:
        engine: The path of an engine that `build` wrote, with its manifest beside it.
        device: The GPU's number.
        plugins: The plugin libraries that the engine needs.

    Raises:
        FileError, FormatError: A file is missing or damaged, or the manifest is another engine's.
        GpuError: TensorRT cannot load the engine, or memory ran out.
        MissingDependencyError: TensorRT, pycuda, the driver or a GPU is missing.
    """

    def __init__(
        self, engine: StrPath, *, device: int = 0, plugins: Sequence[StrPath] = ()
    ) -> None:
        self.manifest = Manifest.load(engine, verify=False)
        data = self.manifest.read_engine(engine)
        self._device, self._lock, self._profile = device, threading.Lock(), 0
        self._inputs: dict[str, TensorBuffer] = {}
        self._on_host: Arrays = {}
        self._context: Any = None
        self._stream: Any = None
        with use_gpu(device), ExitStack() as opened:
            opened.callback(self._drop_handles)
            self._open(data, plugins, opened)
            self._opened = opened.pop_all()

    def run(self, inputs: Mapping[str, Any]) -> Arrays:
        """Runs one request, which is checked before any call to the GPU.

        Args:
            inputs: An array for every input, by name.

        Returns:
            A new array for every output, by name.

        Raises:
            ShapeError: The engine would refuse a name, type or shape.
            GpuError: The run failed, or the runner is closed.
        """
        arrays, plan = read_feeds(self.manifest, inputs)
        with self._lock:
            if self._context is None:
                raise GpuError("this Runner is closed; open another")
            with use_gpu(self._device), gpu_call("run the engine"):
                return self._execute(self._context, self._stream, arrays, plan)

    def close(self) -> None:
        """Frees the engine and all memory. Closing again does nothing."""
        with self._lock:
            if self._context is not None:
                with use_gpu(self._device):
                    self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _open(self, data: bytes, plugins: Sequence[StrPath], opened: ExitStack) -> None:
        checked = self.manifest.checked
        trt, engine, context = load_engine(data, self.manifest.tensorrt, plugins)
        self._context = context
        _require_same(engine, self.manifest)
        with gpu_call("create a stream") as driver:
            self._stream = driver.Stream()
        self._outputs = opened.enter_context(Outputs(trt))
        for buffer in checked.buffers:
            name, shape = buffer.name, largest_shape(self.manifest, buffer)
            if engine.get_tensor_location(name) == trt.TensorLocation.HOST:
                self._on_host[name] = _host_array(buffer, shape)
            elif buffer in checked.inputs:
                memory = TensorBuffer(shape, buffer.dtype, buffer.format)
                self._inputs[name] = opened.enter_context(memory)
            elif alias := _aliased_input(engine, name):
                self._inputs[name] = self._inputs[alias]
            else:
                self._outputs.add(buffer, shape)
        self._bind(context)
        opened.callback(self._finish_work)

    def _bind(self, context: Any) -> None:
        for name in (buffer.name for buffer in self.manifest.checked.buffers):
            if name in self._outputs:
                bound = context.set_output_allocator(name, self._outputs.allocator)
            elif name in self._on_host:
                bound = context.set_tensor_address(name, self._on_host[name].ctypes.data)
            else:
                bound = context.set_tensor_address(name, self._inputs[name].gpudata)
            _require(bound, f"the buffer of {name!r}")

    def _switch_profile(self, context: Any, stream: Any, profile: int) -> None:
        try:
            context.set_optimization_profile_async(profile, stream.handle)
        except RuntimeError:
            _require(False, f"profile {profile}")
        self._profile = profile
        self._bind(context)  # TensorRT does not promise to keep addresses across a switch

    def _execute(self, context: Any, stream: Any, arrays: Arrays, plan: Plan) -> Arrays:
        if plan.profile != self._profile:
            self._switch_profile(context, stream, plan.profile)
        for name, array in arrays.items():
            _require(context.set_input_shape(name, array.shape), f"the shape of {name!r}")
            if name in self._on_host:
                self._on_host[name][: array.size] = array.ravel()
            else:
                self._inputs[name].upload(array, stream)
        started = context.execute_async_v3(stream.handle)
        self._outputs.raise_pending()
        _require(started, "the request")
        stream.synchronize()
        results = {}
        for name in (buffer.name for buffer in self.manifest.checked.outputs):
            shape = tuple(context.get_tensor_shape(name))
            if name in self._outputs:
                results[name] = self._outputs.download(name, shape, stream)
            elif name in self._inputs:
                results[name] = self._inputs[name].download(shape, stream)
            else:
                results[name] = np.resize(self._on_host[name], shape)
        return results

    def _finish_work(self) -> None:
        with gpu_call("finish the last run"):
            self._stream.synchronize()

    def _drop_handles(self) -> None:
        # TensorRT and pycuda free these as they are dropped, which needs the context current.
        self._context = self._stream = None


def run(engine: StrPath, inputs: Mapping[str, Any], **options: Any) -> Arrays:
    """Loads an engine, runs one request and frees it. The errors are those of `Runner`.

    Args:
        engine: The engine's path.
        inputs: An array for every input, by name. They are checked before the GPU is touched.
        **options: `device` and `plugins`, as for `Runner`.

    Returns:
        A new array for every output, by name.
    """
    read_feeds(Manifest.load(engine, verify=False), inputs)
    with Runner(engine, **options) as runner:
        return runner.run(inputs)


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
