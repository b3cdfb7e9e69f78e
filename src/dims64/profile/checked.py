"""`Checked`: profiles that agree with a model."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

from dims64.core.record import Record
from dims64.profile.buffers import Buffer
from dims64.profile.resolved import ResolvedProfile
from dims64.signature.index_bound import IndexBound
from dims64.signature.signature import Signature
from dims64.signature.spec import Declared
from dims64.symbolic import Condition


class RefusedSizes(NamedTuple):
    """A min, opt or max that was found not to run, though no formula says so."""

    sizes: Mapping[str, int]
    explanation: str


class InnerTensor(Record):
    """A tensor inside the graph, at a profile's max. With fusion, an engine may not hold it."""

    name: str
    node: str
    shape: tuple[int, ...]
    nbytes: int

    def to_json(self) -> dict[str, Any]:
        """Its entry in a manifest."""
        return {"name": self.name, "node": self.node, "shape": [*self.shape], "bytes": self.nbytes}


class Checked(Record):
    """Profiles that agree with a model, and the inputs and outputs that its engine will have."""

    inputs: tuple[Buffer, ...]
    outputs: tuple[Buffer, ...]
    profiles: tuple[ResolvedProfile, ...]
    conditions: tuple[Condition, ...]
    conditions_complete: bool
    """False if part of the graph could not be seen through, so that it may refuse other sizes."""
    warnings: tuple[str, ...]
    assumptions: tuple[Condition, ...] = ()
    """What the conditions and the outputs' shapes rest on, unless it holds in every profile."""
    refused_sizes: tuple[RefusedSizes, ...] = ()
    """Only a forced build has any."""
    assumptions_recorded: bool = True
    """False for a manifest of version 1, whose formulas may be off by one where float32 rounds."""
    index_bounds: tuple[IndexBound, ...] = ()
    """The values that inputs may hold, where they index a table."""
    unused_inputs: tuple[str, ...] = ()
    """No node reads these, but the engine still takes them."""
    largest_tensors: tuple[InnerTensor | None, ...] = ()
    """For each profile, the inner tensor with the most bytes. Empty if there was no analysis."""
    fixed_axes: tuple[str, ...] = ()
    """Axes of one size that TensorRT takes only if its parser sees them as fixed."""

    @cached_property
    def signature(self) -> Signature:
        """The inputs and their dynamic axes."""
        return Signature(self.inputs)

    @cached_property
    def declared(self) -> tuple[Declared, ...]:
        """The inputs, as a model would declare them."""
        return tuple(Declared(b.name, b.dtype, b._axes, b.is_shape_tensor) for b in self.inputs)

    @property
    def buffers(self) -> tuple[Buffer, ...]:
        """The inputs, then the outputs."""
        return (*self.inputs, *self.outputs)
