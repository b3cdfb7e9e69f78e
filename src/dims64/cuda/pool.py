"""An engine's input and output buffers, which grow with the requests."""

from contextlib import ExitStack, suppress
from math import inf

from dims64.cuda.buffers import TensorBuffer
from dims64.errors import GpuError
from dims64.manifest import Manifest
from dims64.profile.buffers import Buffer


class BufferPool:
    """A `TensorBuffer` for each tensor. Nothing is allocated until it is asked for."""

    def __init__(self, manifest: Manifest) -> None:
        self._specs = {each.name: each for each in manifest.checked.buffers}
        self._limits = {name: _most_bytes(manifest, each) for name, each in self._specs.items()}
        self._buffers: dict[str, TensorBuffer] = {}

    def reserve(self, name: str, nbytes: int = 0) -> TensorBuffer:
        """The tensor's buffer, of at least `nbytes`. Growing it changes its address and content.

        The first has just that size. A later one is twice the last, so that a growing sequence
        seldom allocates, but no more than the profiles can need.
        """
        if name in self._buffers and self._buffers[name].nbytes < nbytes:
            outgrown = self._buffers.pop(name)
            outgrown.close()
            with suppress(GpuError):  # the exact size may still fit
                self._allocate(name, int(max(nbytes, min(2 * outgrown.nbytes, self._limits[name]))))
        if name not in self._buffers:
            self._allocate(name, nbytes)
        return self._buffers[name]

    def close(self) -> None:
        """Frees every buffer, even if one fails."""
        with ExitStack() as closing:
            while self._buffers:
                closing.enter_context(self._buffers.popitem()[1])

    def _allocate(self, name: str, nbytes: int) -> None:
        spec = self._specs[name]
        extents = spec.shape if spec.shape.rank else ()
        least = [0 if each is None or each.symbols else int(each) for each in extents]
        self._buffers[name] = TensorBuffer(least, spec.dtype, spec.format, min_bytes=nbytes)


def _most_bytes(manifest: Manifest, buffer: Buffer) -> float:
    """Infinite if only a run can tell."""
    sizes = (buffer.nbytes_of(buffer.shape_bound(each.axes)) for each in manifest.checked.profiles)
    return max(inf if size is None else size for size in sizes)
