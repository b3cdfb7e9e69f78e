"""Builds an engine, once everything that can be checked has been."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

from dims64 import _native
from dims64.errors import BuildError, Dims64Warning, ProfileError, UsageError
from dims64.files import StrPath, replacing, require_writable
from dims64.profile.check import Checked
from dims64.profile.profile import Profiles, read_profiles
from dims64.trt import options
from dims64.trt.log import Log, recording
from dims64.trt.progress import ProgressCallback, Watch
from dims64.trt.runtime import describe, is_rtx
from dims64.trt.source import Source, open_model, open_network


@dataclass(frozen=True)
class BuiltEngine:
    data: memoryview
    """The serialized engine, as `Runtime.deserialize_cuda_engine` takes it."""
    checked: Checked
    tensorrt: str
    """The name and version of the TensorRT that built it."""
    targets: tuple[str, ...]
    """The GPUs that were named. Empty for the default."""
    activation_bytes: tuple[int, ...]
    """The memory that TensorRT reported for each profile."""

    def __bytes__(self) -> bytes:
        return bytes(self.data)

    def save(self, path: StrPath) -> None:
        """Writes the engine. Until it is whole, `path` keeps what it had."""
        with replacing(path) as file:
            file.write(self.data)


def build(
    model_or_network: Any,
    profiles: Profiles = None,
    output: StrPath | None = None,
    *,
    force: bool = False,
    io_formats: Mapping[str, Any] | None = None,
    workspace: int | None = None,
    optimization_level: int | None = None,
    targets: Sequence[str | int] = (),
    timing_cache: StrPath | None = None,
    plugins: Sequence[StrPath] = (),
    backend: str | None = None,
    configure: Callable[[Any], object] | None = None,
    progress: ProgressCallback | None = None,
) -> BuiltEngine:
    """Builds an engine from an ONNX file or an `INetworkDefinition`, and saves it to `output`.

    `force` builds even if a min or max cannot run. `workspace` is in bytes. `backend` is "rtx" or
    "tensorrt". `configure` gets the raw `IBuilderConfig` last of all. Ctrl-C cancels.
    """
    from_file = isinstance(model_or_network, str | os.PathLike)
    for path in (output, timing_cache):
        if path is not None:
            require_writable(path)
            if from_file and os.path.realpath(path) == os.path.realpath(model_or_network):
                raise UsageError(f"{path} is the model itself; name another file to write")
    watch = Watch(progress)
    with recording() as log, watch.catching_interrupts():
        source = (open_model if from_file else open_network)(
            model_or_network,
            read_profiles(profiles),
            force=force,
            io_formats=io_formats or {},
            plugins=_several(plugins),
            backend=backend,
        )
        trt, config = source.trt, source.builder.create_builder_config()
        _add_profiles(source, config)
        if workspace is not None:
            options.set_workspace(trt, config, workspace)
        if optimization_level is not None:
            options.set_optimization_level(config, optimization_level)
        if targets:
            options.set_targets(trt, config, _several(targets))
        if timing_cache is not None and is_rtx(trt):
            log.warnings.append(f"{describe(trt)} has no timing cache; {timing_cache} is not used")
            timing_cache = None
        if timing_cache is not None:
            options.load_timing_cache(config, timing_cache)
        # The config does not keep its monitor alive, so this name does.
        config.progress_monitor = monitor = watch.monitor(trt)
        if configure is not None:
            configure(config)
        watch.raise_pending()
        log.errors.clear()  # what the parser recovered from is not the cause of a failed build
        memory = source.builder.build_serialized_network(source.network, config)
        del monitor
    notes = _judge(trt, memory, log, force)
    engine = BuiltEngine(
        memoryview(memory).cast("B"),  # the bindings label these bytes as floats
        replace(source.checked, warnings=(*source.checked.warnings, *notes)),
        describe(trt),
        options.targets_of(trt, config),
        tuple(log.activation_bytes),
    )
    if output is not None:
        engine.save(output)
    if timing_cache is not None:
        options.save_timing_cache(config, timing_cache)
    for note in notes:
        warnings.warn(note, Dims64Warning, stacklevel=2)
    return engine


def _several(given: Any) -> Sequence[Any]:
    return [given] if isinstance(given, str | int | os.PathLike) else list(given)


def _add_profiles(source: Source, config: Any) -> None:
    for resolved in source.checked.profiles:
        profile = source.builder.create_optimization_profile()
        for declared in source.checked.declared:
            ranges = resolved.inputs[declared.name]
            if declared.name in source.shape_tensors:
                profile.set_shape_input(declared.name, *ranges)
            elif not declared.is_shape_tensor:
                _native.set_profile_shape(profile, declared.name, *ranges)
        config.add_optimization_profile(profile)


def _judge(trt: ModuleType, memory: Any, log: Log, force: bool) -> list[str]:
    """Raises if the build failed or its engine cannot run; otherwise gives its warnings."""
    if memory is None:
        raise BuildError(f"{describe(trt)} could not build the engine\n  {log.cause()}")
    if log.inconsistencies and not force:
        raise ProfileError(
            *(
                f"TensorRT finds that a min or max cannot run\n  {message}\n"
                "  change the range, or pass --force to build anyway"
                for message in dict.fromkeys(log.inconsistencies)
            )
        )
    return list(dict.fromkeys([*log.inconsistencies, *log.warnings]))
