"""The GPU memory that an engine needs."""

from typing import Any

from dims64.core.record import Record
from dims64.core.text import byte_size
from dims64.profile.checked import Checked, InnerTensor


class MemoryUse(Record):
    """The bytes that one profile needs. CUDA's and TensorRT's own libraries take more."""

    engine: int
    activations: int | None
    """As the builder reported them. None if it did not."""
    buffers: int
    """The inputs and outputs at their largest, where that is known."""
    unsized: tuple[str, ...]
    """The outputs whose size only a run can tell. They are not counted."""
    largest_tensor: InnerTensor | None

    @property
    def total(self) -> int:
        """Of all that is known."""
        return self.engine + (self.activations or 0) + self.buffers

    @property
    def caveats(self) -> tuple[str, ...]:
        """Why the engine may need more than `total`."""
        found = [f"the size of {name!r} is known only after a run" for name in self.unsized]
        if self.activations is None:
            found.append("TensorRT did not report the activations")
        elif (largest := self.largest_tensor) and largest.nbytes > self.activations:
            found.append(
                f"the activations are less than the {byte_size(largest.nbytes)} that "
                f"{largest.node} gives: either fusion spares that, or TensorRT reports too little"
            )
        return tuple(found)

    def may_pass(self, limit: int) -> bool:
        """Whether it needs more than `limit` bytes, or may if what the caveats say comes true."""
        largest = self.largest_tensor.nbytes if self.largest_tensor else 0
        if self.unsized or self.activations is None:
            return True
        return self.engine + max(self.activations, largest) + self.buffers > limit

    def to_json(self) -> dict[str, Any]:
        """The parts and the total, in bytes, and the caveats."""
        parts = ("engine", "activations", "buffers", "total", "caveats")
        return {name: getattr(self, name) for name in parts}

    def __str__(self) -> str:
        return (
            f"{byte_size(self.total)} (engine {byte_size(self.engine)}, activations "
            f"{byte_size(self.activations)}, buffers {byte_size(self.buffers)})"
        )


def memory_use(
    checked: Checked, engine: int, activations: tuple[int, ...]
) -> tuple[MemoryUse, ...]:
    uses = []
    for index, profile in enumerate(checked.profiles):
        sizes = {b.name: b.nbytes_of(b.shape_bound(profile.axes)) for b in checked.buffers}
        uses.append(
            MemoryUse(
                engine,
                activations[index] if len(activations) == len(checked.profiles) else None,
                sum(filter(None, sizes.values())),
                tuple(name for name, size in sizes.items() if size is None),
                checked.largest_tensors[index] if checked.largest_tensors else None,
            )
        )
    return tuple(uses)
