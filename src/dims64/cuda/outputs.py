"""An engine's output buffers, which TensorRT asks for during a run."""

from types import ModuleType
from typing import Any

from numpy.typing import NDArray

from dims64.cuda.pool import BufferPool


class Outputs:
    """`allocator` is an `IOutputAllocator` that serves TensorRT from a pool."""

    def __init__(self, trt: ModuleType, pool: BufferPool) -> None:
        self._pool = pool
        self._shapes: dict[str, tuple[int, ...]] = {}
        self._pending: list[BaseException] = []
        shapes, pending = self._shapes, self._pending

        class Allocator(trt.IOutputAllocator):  # type: ignore[name-defined, misc]
            def reallocate_output(self, name: str, memory: int, size: int, alignment: int) -> int:
                try:
                    return pool.reserve(name, size).gpudata
                except BaseException as error:  # the bindings would print it, and go on
                    pending.append(error)
                    return 0

            def reallocate_output_async(
                self, name: str, memory: int, size: int, alignment: int, stream: int
            ) -> int:
                return self.reallocate_output(name, memory, size, alignment)

            def notify_shape(self, name: str, shape: Any) -> None:
                shapes[name] = tuple(shape)

        self.allocator = Allocator()

    def raise_pending(self) -> None:
        """Raises what the allocator caught during the last run."""
        errors = self._pending.copy()
        self._pending.clear()
        if errors:
            raise errors[0]

    def download(self, name: str, shape: tuple[int, ...], stream: Any) -> NDArray[Any]:
        """`shape` is the context's, which lacks the extents that TensorRT found during the run."""
        return self._pool.reserve(name).download(self._shapes.pop(name, shape), stream)
