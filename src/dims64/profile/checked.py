"""`Checked`: profiles that agree with a model."""

from dataclasses import dataclass
from functools import cached_property

from dims64.profile.buffers import Buffer, declared_input
from dims64.profile.resolve import ResolvedProfile
from dims64.signature.spec import Declared
from dims64.symbolic import Condition


@dataclass(frozen=True)
class Checked:
    """Profiles that agree with a model, and the inputs and outputs that its engine will have."""

    inputs: tuple[Buffer, ...]
    outputs: tuple[Buffer, ...]
    profiles: tuple[ResolvedProfile, ...]
    conditions: tuple[Condition, ...]
    conditions_complete: bool
    """False if part of the graph could not be seen through, so that it may refuse other sizes."""
    warnings: tuple[str, ...]

    @cached_property
    def declared(self) -> tuple[Declared, ...]:
        """The inputs by their axes' names, as profiles are resolved against them."""
        return tuple(map(declared_input, self.inputs))

    @property
    def buffers(self) -> tuple[Buffer, ...]:
        return (*self.inputs, *self.outputs)
