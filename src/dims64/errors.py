"""The errors that dims64 raises. Each also derives from the built-in that a caller expects."""


class Dims64Error(Exception):
    """The base class."""


class ShapeError(Dims64Error, ValueError):
    """A value that cannot serve as the shape, type or layout that it was given for."""


class ShapeTypeError(Dims64Error, TypeError):
    """An argument of the wrong Python type."""


class ShapeOverflowError(Dims64Error, OverflowError):
    """An extent, volume or size that does not fit its integer."""


class UsageError(Dims64Error, ValueError):
    """Text or an option that cannot be understood. The command exits with 2."""


class FormatError(Dims64Error, ValueError):
    """Bytes or a file that do not hold what they should. The command exits with 2."""


class FileError(Dims64Error, OSError):
    """A file that cannot be opened or written. The command exits with 2."""


class MissingDependencyError(Dims64Error, ImportError):
    """An optional package that is not installed, or does not load. The command exits with 2."""


class ModelError(Dims64Error, ValueError):
    """A model that was read, but that is malformed or that TensorRT cannot take."""


class ProfileError(Dims64Error, ValueError):
    """Ranges that were refused. `faults` has one message for each thing that is wrong."""

    def __init__(self, *faults: str) -> None:
        super().__init__(*faults)
        self.faults = faults

    def __str__(self) -> str:
        return "\n".join(self.faults)


class LimitError(ProfileError, ModelError):
    """A model that TensorRT would not build. `faults` has each limit, then any other fault."""


class ReshapeError(Dims64Error, ValueError):
    """A model that `reshape` refuses. `nodes` names every node that stands in the way."""

    def __init__(self, message: str, *nodes: str) -> None:
        super().__init__(message, *nodes)
        self.nodes = nodes

    def __str__(self) -> str:
        return str(self.args[0])


class BuildError(Dims64Error, RuntimeError):
    """A call into TensorRT failed. The message holds TensorRT's own cause."""


class GpuError(Dims64Error, RuntimeError):
    """A call to the GPU failed, or an engine did not load. The message holds the cause."""


class Dims64Warning(UserWarning):
    """Something that does not stop a build, but that its user should know."""
