"""Memory on the GPU. Every size is decided elsewhere; these are only the calls to pycuda."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dims64.core.array import DimsArray
from dims64.core.compat import Self
from dims64.core.structs import STRUCT
from dims64.cuda.driver import current, gpu_call
from dims64.cuda.staging import Bytes, Staging
from dims64.errors import GpuError


class _DeviceMemory:
    """One allocation, in the context that was current when it was made."""

    def __init__(self, nbytes: int) -> None:
        self._nbytes = nbytes
        with gpu_call(f"allocate {nbytes} bytes on the GPU") as driver:
            self._context = driver.Context.get_current()
            if self._context is None:
                raise GpuError("no CUDA context is current; work inside `with use_gpu():`")
            # The driver refuses 0 bytes, and TensorRT wants an address for an empty tensor too.
            self._allocation = driver.mem_alloc(max(nbytes, 1))

    @property
    def nbytes(self) -> int:
        """The size of the memory in bytes."""
        return self._nbytes

    @property
    def gpudata(self) -> int:
        """The address on the device. By this name, pycuda passes the object as a pointer."""
        if self._allocation is None:
            raise GpuError(f"this {type(self).__name__} is closed, and its memory freed")
        return int(self._allocation)

    def close(self) -> None:
        """Frees the memory. Closing again does nothing."""
        allocation, self._allocation = self._allocation, None
        if allocation is not None:
            with current(self._context):  # pycuda does this itself only in the context's thread
                allocation.free()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class DeviceDimsArray(_DeviceMemory):
    """A copy of a `DimsArray` on the GPU. A kernel takes it as a `Dims64 *`.

    Args:
        rows: A `DimsArray`, or anything that makes one.

    Raises:
        GpuError: No CUDA context is current, or the allocation or copy failed.
        MissingDependencyError: pycuda, the driver or a GPU is missing.
    """

    def __init__(self, rows: Any) -> None:
        structs = np.asarray(DimsArray(rows))
        super().__init__(structs.nbytes)
        if len(structs):
            with gpu_call("copy shapes to the GPU") as driver:
                driver.memcpy_htod(self.gpudata, structs.view(np.uint8))
                # A copy from pageable memory may return before it has reached the device.
                driver.Context.synchronize()

    def __len__(self) -> int:
        return self.nbytes // STRUCT.itemsize

    def download(self) -> DimsArray:
        """A new `DimsArray` of what the device holds now.

        Raises:
            GpuError: The array is closed, or the copy failed.
            ShapeError: A kernel left a row with an impossible `nbDims`.
        """
        address, structs = self.gpudata, np.empty(len(self), STRUCT)
        if len(structs):
            with gpu_call("copy shapes from the GPU") as driver:
                driver.memcpy_dtoh(structs.view(np.uint8), address)
        return DimsArray(structs)


class TensorBuffer(_DeviceMemory):
    """Pinned host memory and device memory for one tensor.

    Args:
        shape: The largest shape to hold. Any shape that needs no more bytes fits too.
        dtype: An element type, in any form that `element_type` takes.
        format: The name of a TensorRT memory format, such as "CHW32", or its `TensorFormat`.
        min_bytes: Allocate at least this much.

    Raises:
        ShapeError: The shape is dynamic, or the format does not take its rank or type.
        GpuError: No CUDA context is current, or the allocation failed.
        MissingDependencyError: pycuda, the driver or a GPU is missing.
    """

    def __init__(
        self, shape: Any, dtype: Any, format: Any = "LINEAR", *, min_bytes: int = 0
    ) -> None:
        self._staging = Staging(shape, dtype, format, min_bytes)
        super().__init__(self._staging.nbytes)
        with gpu_call(f"pin {self.nbytes} bytes of host memory") as driver:
            try:
                self._host: Bytes = driver.pagelocked_empty(max(self.nbytes, 1), np.uint8)
                self._copied = driver.Event(driver.event_flags.DISABLE_TIMING)
            except BaseException:
                super().close()  # or the traceback would hold the device's memory
                raise

    def upload(self, array: Any, stream: Any = None) -> None:
        """Packs an array into the format, and queues its copy to the device.

        Args:
            array: In logical order. It may be reused at once.
            stream: A pycuda stream, or None for the default one.

        Raises:
            ShapeError: The array is too large, or has another type.
            GpuError: The buffer is closed, or the copy failed.
        """
        address = self.gpudata
        with gpu_call("copy a tensor to the GPU") as driver:
            self._copied.synchronize()  # the copy before may still be reading the pinned memory
            filled = self._staging.store(array, self._host)
            if filled.size:
                driver.memcpy_htod_async(address, filled, stream)
                self._copied.record(stream)

    def download(self, shape: Any = None, stream: Any = None) -> NDArray[Any]:
        """Copies the tensor from the device, and waits for the copy.

        Args:
            shape: The default is the one last uploaded or, before any upload, the buffer's own.
            stream: A pycuda stream, or None for the default one.

        Returns:
            A new array in logical order.

        Raises:
            ShapeError: The shape is too large for the buffer.
            GpuError: The buffer is closed, or the copy failed.
        """
        address, layout = self.gpudata, self._staging.layout(shape)
        filled = self._host[: layout.nbytes]
        if filled.size:
            with gpu_call("copy a tensor from the GPU") as driver:
                self._copied.synchronize()
                driver.memcpy_dtoh_async(filled, address, stream)
                self._copied.record(stream)
                self._copied.synchronize()
        return layout.unpack(filled)

    def close(self) -> None:
        """Waits for any copy, and frees both memories. Closing again does nothing."""
        if self._allocation is None:
            return
        with current(self._context), gpu_call("finish a copy to the GPU"):
            try:
                self._copied.synchronize()
            finally:
                super().close()
                # Dropped rather than freed, since a traceback may still hold a view of it.
                del self._host, self._copied
