"""Runs an engine on NumPy arrays."""

import threading
import traceback
from collections.abc import Mapping, Sequence
from typing import Any

from dims64.core.compat import Self
from dims64.core.files import StrPath
from dims64.cuda.driver import closing_in_context, gpu_call, use_gpu
from dims64.cuda.feeds import Arrays, read_feeds
from dims64.cuda.session import Session
from dims64.errors import GpuError
from dims64.manifest import Manifest
from dims64.trt.options import as_list


class Runner:
    """An engine on the GPU, with its stream and buffers. Runs from several threads take turns.

    Buffers grow to fit the requests. A runner that is never closed frees itself when it is dropped.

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
        self._device, self._lock, self._session = device, threading.Lock(), Session(self.manifest)
        with use_gpu(device):
            self._close = closing_in_context(self, self._session.close)
            try:
                self._session.open(data, as_list(plugins))
            except BaseException as error:
                # Its frames hold TensorRT's objects, which must go while the context is current.
                traceback.clear_frames(error.__traceback__)
                self._close()
                raise

    def run(self, inputs: Mapping[str, Any]) -> Arrays:
        """Runs one request, which is checked before any call to the GPU.

        Args:
            inputs: An array for every input, by name.

        Returns:
            A new array for every output, by name.

        Raises:
            ShapeError: The engine would refuse a name, type or shape.
            GpuError: The run failed, memory ran out, or the runner is closed.
        """
        arrays, plan = read_feeds(self.manifest, inputs)
        with self._lock:
            if not self._close.alive:
                raise GpuError("this Runner is closed; open another")
            with use_gpu(self._device), gpu_call("run the engine"):
                return self._session.execute(arrays, plan)

    def close(self) -> None:
        """Frees the engine and all memory. Closing again does nothing."""
        with self._lock:
            self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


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
