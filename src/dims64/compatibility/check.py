"""The public `check`. It lives here since `against` needs manifests, which checking/ cannot see."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from dims64.checking.check import check as check_ranges
from dims64.checking.tensorrt.target import Target
from dims64.core.files import StrPath
from dims64.errors import UsageError
from dims64.model.source import ModelSource, Network, is_network, load_model
from dims64.profile.checked import Checked
from dims64.profile.profile import Profiles

if TYPE_CHECKING:
    from dims64.manifest import Manifest


def check(
    model: ModelSource,
    profiles: Profiles = None,
    *,
    force: bool = False,
    io_formats: Mapping[str, Any] | None = None,
    tensorrt: str | Target | None = None,
    against: "StrPath | Manifest | None" = None,
) -> Checked:
    """Does all that `build` does before it calls TensorRT, which need not be installed.

    Args:
        model: An ONNX file, a `ModelProto` or an `INetworkDefinition`.
        profiles: One `Profile` or several. A mapping stands for `Profile(mapping)`.
        force: Makes a min, opt or max that cannot run, or a limit of TensorRT, only a warning.
        io_formats: Maps an input's or output's name to its memory format.
        tensorrt: Whose limits apply: "10.3", "11", "rtx" or "rtx-1.4". The default is the one that
            `build` would use. With none installed, only what fails on all of them is a fault.
        against: An engine, its manifest's file or a `Manifest`. The model must serve all that it
            serves. The ranges and formats are then that engine's, and so by default is `tensorrt`.

    Returns:
        The profiles with every axis filled in, and the inputs and outputs of the engine.

    Raises:
        ProfileError: With every fault that was found. It is a `LimitError`, and so a `ModelError`
            too, if TensorRT would refuse the model at any size.
        IncompatibleError: The `ProfileError` for what a client of `against` would notice.
        FileError, FormatError, ModelError: The model, its weight files or `against` cannot be used.
        UsageError: `against` comes with ranges or formats.
    """
    if against is None:
        if is_network(model) and isinstance(io_formats, Mapping | None):
            model, io_formats = load_model(model), _with_own_formats(model, io_formats)
        return check_ranges(model, profiles, force=force, io_formats=io_formats, tensorrt=tensorrt)
    if profiles or io_formats:
        raise UsageError(
            "a check against an engine takes that engine's ranges and formats; leave them out, "
            "and try new ones in a check of their own"
        )
    from dims64.compatibility.against import check_against

    return check_against(model, against, force=force, tensorrt=tensorrt)


def _with_own_formats(network: Network, io_formats: Mapping[str, Any] | None) -> dict[str, Any]:
    """As in `build`, a tensor's `allowed_formats` count where no format is given."""
    from dims64.model.network.tensors import formats_set_on

    own = {name: each for name, each in formats_set_on(network).items() if each != "LINEAR"}
    return {**own, **(io_formats or {})}
