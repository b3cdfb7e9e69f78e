"""An engine's output buffers, which TensorRT asks for during a run."""

from types import ModuleType
from typing import Any

from numpy.typing import NDArray

from dims64.core.compat import Self
from dims64.cuda.buffers import TensorBuffer
from dims64.layout import nbytes
from dims64.profile.buffers import Buffer

_SLACK_BYTES = 4096  # TensorRT may round a size up, which should not cost a new buffer


class Outputs:
    """Each buffer is allocated once, and grows only if its size depends on data."""

    def __init__(self, trt: ModuleType) -> None:
        self._specs: dict[str, tuple[tuple[int, ...], Buffer]] = {}
        self._memory: dict[str, TensorBuffer] = {}
        self._shapes: dict[str, tuple[int, ...]] = {}
        self._pending: BaseException | None = None
        outputs = self

        class Allocator(trt.IOutputAllocator):  # type: ignore[name-defined, misc]
            def reallocate_output(self, name: str, memory: int, size: int, alignment: int) -> int:
                try:
                    return outputs._address(name, size)
                except BaseException as error:  # the bindings would print it, and go on
                    outputs._pending = error
                    return 0

            def notify_shape(self, name: str, shape: Any) -> None:
                outputs._shapes[name] = tuple(shape)

        self.allocator = Allocator()

    def add(self, buffer: Buffer, shape: tuple[int, ...]) -> None:
        self._specs[buffer.name] = shape, buffer
        self._address(buffer.name, nbytes(shape, buffer.dtype, buffer.format))

    def raise_pending(self) -> None:
        error, self._pending = self._pending, None
        if error is not None:
            raise error

    def download(self, name: str, shape: tuple[int, ...], stream: Any) -> NDArray[Any]:
        """`shape` is the context's, which lacks the extents that TensorRT found during the run."""
        return self._memory[name].download(self._shapes.pop(name, shape), stream)

    def __contains__(self, name: str) -> bool:
        return name in self._specs

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        while self._memory:
            self._memory.popitem()[1].close()

    def _address(self, name: str, size: int) -> int:
        if name in self._memory and self._memory[name].nbytes < size:
            size = max(size, 2 * self._memory[name].nbytes)  # so that it seldom grows again
            self._memory.pop(name).close()
        if name not in self._memory:
            shape, spec = self._specs[name]
            self._memory[name] = TensorBuffer(
                shape, spec.dtype, spec.format, min_bytes=size + _SLACK_BYTES
            )
        return self._memory[name].gpudata
