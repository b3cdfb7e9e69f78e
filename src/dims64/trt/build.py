"""Builds an engine, once everything that can be checked has been."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from types import ModuleType
from typing import Any

from dims64 import _native
from dims64.core.files import StrPath, replacing, require_apart, require_writable
from dims64.core.text import a
from dims64.core.warning import warn
from dims64.errors import BuildError, ProfileError, ShapeTypeError, UsageError
from dims64.manifest import Manifest
from dims64.manifest.paths import manifest_of, require_replaceable
from dims64.model.source import is_network
from dims64.profile.checked import Checked, RefusedSizes
from dims64.profile.profile import Profiles, read_profiles
from dims64.profile.ranges import sizes_at
from dims64.trt import options
from dims64.trt.log import Log, recording
from dims64.trt.memory import MemoryLimit
from dims64.trt.precision import precision_of, read_precision, set_precision
from dims64.trt.progress import BuildWatcher, ProgressCallback
from dims64.trt.runtime import describe, is_rtx
from dims64.trt.source import Source, open_model, open_network
from dims64.trt.writing import EngineWriter

_SMALL_MODEL_BYTES = 2**28
"""Below this a stream costs more than it spares, since it passes through buffers of 64 MiB."""
_LOGGED_ELSEWHERE = "TensorRT wrote to the logger of your own builder"
_FORMAT_HINT = (
    "\n  TensorRT-RTX fails so on a fixed-shape input in a padding format, unless exactly one axis "
    "stands before C; give it one, or leave the input LINEAR"
)


@dataclass(frozen=True)
class BuiltEngine:
    """What `build` returns: a serialized engine and its manifest."""

    data: memoryview
    """The serialized engine, as `Runtime.deserialize_cuda_engine` takes it."""
    manifest: Manifest

    @property
    def checked(self) -> Checked:
        """The inputs, outputs and profiles that the engine was built for."""
        return self.manifest.checked

    def __bytes__(self) -> bytes:
        return bytes(self.data)

    def save(self, path: StrPath) -> None:
        """Writes the engine to `path`, and its manifest to `<path>.json`.

        Neither is ever half written, and Ctrl-C waits until both are in place.

        Raises:
            FileError: A file cannot be written.
            UsageError: The name is a model's, or the manifest would replace another kind of file.
        """
        with BuildWatcher(None).deferring_interrupts():  # or Ctrl-C could part the two files
            self.manifest.save_with(self.data, path)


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
    precision: Sequence[str] = (),
    memory: int | None = None,
    memory_axis: str | None = None,
    stream: bool = False,
    configure: Callable[[Any], object] | None = None,
    progress: ProgressCallback | None = None,
) -> BuiltEngine:
    """Checks ranges against a model, then builds an engine. Ctrl-C cancels it.

    Args:
        model_or_network: The path of an ONNX file, or an `INetworkDefinition`.
        profiles: A `Profile`, a mapping from axis to range, or a list of them.
        output: Where to save the engine, with its manifest beside it. None saves nothing.
        force: Build even if a min, opt or max cannot run, or the model passes a limit of TensorRT.
        io_formats: Memory formats of inputs and outputs, by name. The default is LINEAR.
        workspace: The most scratch memory, in bytes.
        optimization_level: 0 to 5, where 5 searches longest.
        targets: Compute capabilities such as "SM89", for TensorRT-RTX.
        timing_cache: A file to read and update. TensorRT-RTX has no such cache.
        plugins: Plugin libraries to load.
        backend: "rtx" or "tensorrt", where both are installed.
        precision: For TensorRT 10: "strongly-typed", "fp32", or any of trtexec's "fp16", "bf16",
            "fp8", "int8" and "int4". By default the engine computes in the model's own types.
        configure: Called with the raw `IBuilderConfig`, after all other settings. On TensorRT 10 it
            makes the default a weakly typed network, so that it may set precision flags.
        memory: The bytes that the engine, its activations and its buffers must fit in. If they do
            not, up to six more builds look for a size that does, which the error then gives.
        memory_axis: The axis whose size they look for. The default is the batch.
        stream: Have TensorRT-RTX write a large engine to `output` as it goes, which spares a copy
            in memory. `data` may then map that file, so leave the file as it is.
        progress: Called with the open phases, outermost first. An exception from it cancels.

    Returns:
        The engine and its manifest.

    Raises:
        ProfileError: The ranges were refused, or the engine does not fit `memory`.
        ModelError: The model is malformed, or TensorRT cannot take it.
        BuildError: TensorRT's builder failed.
        UsageError: An option is wrong, or a file to write is one that is read.
        FileError, FormatError: A file cannot be read or written, or is no model.
        MissingDependencyError: TensorRT is not installed.
    """
    arguments = dict(locals())
    from_file = isinstance(model_or_network, str | os.PathLike)
    if not from_file and not is_network(model_or_network):
        raise ShapeTypeError(
            f"cannot build from {a(model_or_network)}; give the path of an ONNX file, or "
            "TensorRT's INetworkDefinition"
        )
    written, plugins = files_written(output, timing_cache), options.as_list(plugins)
    require_apart(written, plugins)
    for path in written:
        require_writable(path)
    if memory is None and memory_axis is not None:
        raise UsageError("an axis to fit the memory by needs the memory too; give --memory")
    if stream and output is None:
        raise UsageError("a streamed engine goes straight to its file; give `output`")
    watch, given = BuildWatcher(progress), read_profiles(profiles)
    with EngineWriter(output) as writer:
        with recording() as log, watch.deferring_interrupts():
            open_file = partial(open_model, configured=configure is not None)
            source = (open_file if from_file else open_network)(
                model_or_network,
                given,
                force=force,
                io_formats=io_formats or {},
                plugins=plugins,
                backend=backend,
                precision=read_precision(options.as_list(precision or ())),
                has_own_settings=bool(targets or configure),
            )
            trt, checked = source.trt, source.checked
            limit = None if memory is None else MemoryLimit(memory, memory_axis, checked)
            require_apart(written, source.files)
            if output is not None:
                require_replaceable(output)
            if timing_cache is not None and is_rtx(trt):
                log.warnings.append(
                    f"{describe(trt)} has no timing cache; {timing_cache} is not used"
                )
                timing_cache = None
            config = _builder_config(source, workspace, optimization_level, targets, timing_cache)
            # The config does not keep its monitor alive, so this name does.
            config.progress_monitor = monitor = watch.monitor(trt)
            with source.with_formats():
                if configure is not None:
                    configure(config)
                if config.num_optimization_profiles != len(checked.profiles):
                    raise UsageError("`configure` added a profile; give it in `profiles` instead")
                watch.raise_pending()
                log.errors.clear()  # what the parser recovered from is not why a build fails
                log.has_messages = False
                is_built, data = _run_builder(source, config, writer, stream)
        notes = _build_warnings(trt, checked, is_built, log, force)
        gpus, types = options.targets_of(trt, config), precision_of(trt, source.network, config)
        timings = None if timing_cache is None else bytes(config.get_timing_cache().serialize())
        # A plugin may crash as it is freed, and that must not happen after the files have changed.
        del source, config, monitor
        manifest = Manifest(
            checked=_with_findings(checked, log, notes),
            tensorrt=describe(trt),
            targets=gpus,
            activation_bytes=tuple(log.activation_bytes),
            engine_bytes=writer.size,
            engine_sha256=writer.checksum(),
            precision=types,
        )
        if limit is not None:
            same: dict[str, Any] = arguments | dict.fromkeys(
                ("output", "timing_cache", "memory", "memory_axis", "stream")
            )
            del same["profiles"]
            limit.require(manifest, given, lambda lower: build(profiles=lower, **same).manifest)
        with watch.deferring_interrupts():
            if written:
                watch.last_chance_to_cancel()
            writer.commit(manifest)
            if timing_cache is not None and timings is not None:
                with replacing(timing_cache) as file:
                    file.write(timings)
    for note in notes:
        warn(note)
    return BuiltEngine(writer.mapped() if data is None else data, manifest)


def _builder_config(
    source: Source,
    workspace: int | None,
    optimization_level: int | None,
    targets: Sequence[str | int],
    timing_cache: StrPath | None,
) -> Any:
    trt, config = source.trt, source.builder.create_builder_config()
    _add_profiles(source, config)
    set_precision(trt, config, source.precision)
    if workspace is not None:
        options.set_workspace(trt, config, workspace)
    if optimization_level is not None:
        options.set_optimization_level(config, optimization_level)
    if targets:
        options.set_targets(trt, config, options.as_list(targets))
    if timing_cache is not None:
        options.load_timing_cache(config, timing_cache)
    return config


def _run_builder(
    source: Source, config: Any, writer: EngineWriter, stream: bool
) -> tuple[bool, memoryview | None]:
    """Whether the build succeeded, and the engine unless it was streamed."""
    builder, network = source.builder, source.network
    if stream and _gains_by_streaming(source):
        sink = writer.stream(source.trt)
        return builder.build_serialized_network_to_stream(network, config, sink), None
    if (serialized := builder.build_serialized_network(network, config)) is None:
        return False, None
    data = memoryview(serialized).cast("B")  # the bindings label these bytes as floats
    writer.add_whole(data)
    return True, data


def _gains_by_streaming(source: Source) -> bool:
    if source.files and sum(path.stat().st_size for path in source.files) < _SMALL_MODEL_BYTES:
        return False
    # Later releases of TensorRT proper have this call too, but it has not been tried on them.
    return is_rtx(source.trt) and hasattr(source.builder, "build_serialized_network_to_stream")


def _with_findings(checked: Checked, log: Log, notes: Sequence[str]) -> Checked:
    """Adds the builder's warnings, and each min or max that it found not to run."""
    refused = list(checked.refused_sizes)
    for (index, end), message in log.failing_ends.items():
        sizes = sizes_at(checked.profiles[index].axes, end)
        if all(sizes != each.sizes for each in refused):
            refused.append(RefusedSizes(sizes, message))
    # A refusal that the analysis missed shows that it does not know every condition.
    missed = len(refused) > len(checked.refused_sizes)
    return replace(
        checked,
        warnings=(*checked.warnings, *notes),
        refused_sizes=tuple(refused),
        conditions_complete=checked.conditions_complete and not missed,
    )


def files_written(output: StrPath | None, timing_cache: StrPath | None) -> list[StrPath]:
    """The files that a build with these arguments may replace."""
    files = [] if output is None else [output, manifest_of(output)]
    return files if timing_cache is None else [*files, timing_cache]


def _add_profiles(source: Source, config: Any) -> None:
    for resolved in source.checked.profiles:
        profile = source.builder.create_optimization_profile()
        for declared in source.checked.inputs:
            ranges = resolved.inputs[declared.name]
            if declared.name in source.shape_tensors:
                try:
                    profile.set_shape_input(declared.name, *ranges)
                except (RuntimeError, TypeError) as error:  # before 10.11, values are int32
                    raise ProfileError(
                        f"{describe(source.trt)} refused the values {ranges} of {declared.name!r}"
                    ) from error
            elif not declared.is_shape_tensor:
                _native.set_profile_shape(profile, declared.name, *ranges)
        config.add_optimization_profile(profile)


def _build_warnings(
    trt: ModuleType, checked: Checked, is_built: bool, log: Log, force: bool
) -> list[str]:
    """Raises if the build failed or its engine cannot run; otherwise gives its warnings."""
    if not is_built:
        cause = log.cause_of_failed_build() if log.has_messages else _LOGGED_ELSEWHERE
        if "MyelinCheckException" in cause and any(b.format != "LINEAR" for b in checked.inputs):
            cause += _FORMAT_HINT
        raise BuildError(f"{describe(trt)} could not build the engine\n  {cause}")
    if log.inconsistencies and not force:
        raise ProfileError(
            *(
                f"TensorRT finds that a min or max cannot run\n  {message}\n"
                "  change the range, or build anyway with --force (force=True)"
                for message in dict.fromkeys(log.inconsistencies)
            )
        )
    unchecked = (
        [] if log.has_messages else [f"{_LOGGED_ELSEWHERE}, so its warnings were not checked"]
    )
    return list(dict.fromkeys([*log.inconsistencies, *log.warnings, *unchecked]))
