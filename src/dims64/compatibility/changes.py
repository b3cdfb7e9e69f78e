"""What a client of an engine would notice about the model that is to replace it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from dims64.errors import ProfileError


class Change(NamedTuple):
    """One way in which a model does not serve what an earlier engine serves."""

    kind: str
    """One of missing, renamed, added, type, rank, shape_tensor, formula, sizes and indices."""
    tensor: str | None
    """The input or output, by its old name if it had one. None where only the graph is at fault."""
    message: str
    example: Mapping[str, int] | None = None
    """For the last three kinds, a size for each of the old engine's axes that shows it."""

    def to_json(self) -> dict[str, Any]:
        """Its entry in the `changes` of `dims64 check --json`."""
        return self._asdict()


class IncompatibleError(ProfileError):
    """A model that cannot replace an engine. `changes` has a `Change` for each of `faults`."""

    def __init__(self, *changes: Change) -> None:
        super().__init__(*(each.message for each in changes))
        self.changes = changes

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.changes
