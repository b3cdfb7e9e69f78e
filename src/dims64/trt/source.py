"""What a build starts from, an ONNX file or a network, checked and ready for the builder."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from dims64.checking.buffers import input_buffer, output_buffer, read_formats
from dims64.checking.check import check_model
from dims64.checking.inputs import input_faults, with_given_shapes
from dims64.checking.tensorrt.target import BACKENDS, read_target
from dims64.core.element_types import element_type
from dims64.core.files import StrPath
from dims64.errors import ModelError, UsageError
from dims64.layout import tensor_format
from dims64.model.file import read_model
from dims64.model.network.graph import read_network
from dims64.model.network.tensors import formats_set_on, input_tensors, io_tensors, shape_of
from dims64.model.weights import require_weights, weight_files
from dims64.profile.buffers import Buffer
from dims64.profile.checked import Checked
from dims64.profile.profile import Profile
from dims64.signature.spec import Declared
from dims64.symbolic import ShapeFact
from dims64.trt.network import create_builder, parse
from dims64.trt.plugins import load_plugins, plugin_names
from dims64.trt.precision import Precision, model_precision, network_flags, network_precision
from dims64.trt.route import route
from dims64.trt.runtime import describe, is_rtx, load_tensorrt, tensorrt_for


@dataclass(frozen=True)
class Source:
    trt: ModuleType
    builder: Any
    network: Any
    checked: Checked
    parser: Any = None
    """It owns a parsed network's weights."""
    files: Sequence[Path] = ()
    """The model's file and its weight files."""
    precision: Precision = ()

    @property
    def shape_tensors(self) -> set[str]:
        return _shape_tensors(self.network)

    @contextmanager
    def with_formats(self) -> Iterator[None]:
        """Gives each input and output its one format, and then leaves the network as it was."""
        formats = {each.name: tensor_format(each.format) for each in self.checked.buffers}
        before = [(tensor, tensor.allowed_formats) for tensor in io_tensors(self.network)]
        try:
            for tensor, _ in before:
                tensor.allowed_formats = 1 << formats[tensor.name].code
            yield
        finally:
            for tensor, allowed in before:
                tensor.allowed_formats = allowed


def open_model(
    path: StrPath,
    profiles: Sequence[Profile],
    *,
    force: bool,
    io_formats: Mapping[str, Any],
    plugins: Sequence[StrPath],
    backend: str | None,
    precision: Precision,
    configured: bool,
    has_own_settings: bool,
) -> Source:
    model = read_model(path)
    inputs = with_given_shapes(model.inputs, profiles)

    @cache
    def chosen(trt: ModuleType) -> Precision:
        return model_precision(trt, model, precision, configured)

    @cache
    def started() -> tuple[ModuleType, Any]:
        require_weights(model)
        trt = load_tensorrt(backend)
        chosen(trt)  # refuses a flag that this TensorRT lacks, before its builder starts
        builder = create_builder(trt)
        load_plugins(trt, builder, plugins)
        return trt, builder

    @cache
    def parsed() -> tuple[ModuleType, Any, Any, Any]:
        trt, builder = started()
        parser, network = parse(trt, builder, model, inputs, network_flags(trt, chosen(trt)))
        return trt, builder, parser, network

    # The checks come before the slow parse, unless it may find a shape tensor that they cannot,
    # such as one that a plugin takes.
    undecided = (replace(each, decides_shapes=True) for each in inputs if not each.decides_shapes)
    if any(each.is_shape_tensor for each in undecided) and not any(
        fault for each in inputs for fault in input_faults(each)
    ):
        with suppress(ModelError):  # the checks name every fault, where the parser names the first
            found = _shape_tensors(parsed()[-1])
            inputs = tuple(
                replace(each, decides_shapes=True) if each.name in found else each
                for each in inputs
            )
    target = replace(
        read_target(backend if backend in BACKENDS else None),
        has_plugin=lambda name: name in plugin_names(*started()),
        has_own_settings=has_own_settings,
    )
    checked = check_model(
        model, profiles, inputs=inputs, force=force, io_formats=io_formats, target=target
    )
    if checked.fixed_axes:
        inputs = tuple(_with_fixed_axes(each, checked) for each in inputs)
        parsed.cache_clear()
    trt, builder, parser, network = parsed()
    files = [model.path, *weight_files(model)]
    checked = _with_network(trt, network, checked)
    return Source(trt, builder, network, checked, parser, files, chosen(trt))


def open_network(
    network: Any,
    profiles: Sequence[Profile],
    *,
    force: bool,
    io_formats: Mapping[str, Any],
    plugins: Sequence[StrPath],
    backend: str | None,
    precision: Precision,
    has_own_settings: bool,
) -> Source:
    trt = tensorrt_for(network, "INetworkDefinition")
    route(network)  # refuses one that TensorRT does not have
    if backend is not None and is_rtx(load_tensorrt(backend)) != is_rtx(trt):
        raise UsageError(f"the network is of {describe(trt)}, not of the backend {backend!r}")
    model = read_network(network, for_build=True)
    precision = network_precision(trt, network, model, precision)
    # Only a builder of our own tells us why a build failed, and RTX is known to allow one.
    builder = create_builder(trt) if is_rtx(trt) else network.builder
    load_plugins(trt, builder, plugins)
    buffers = [*map(input_buffer, model.inputs), *(output_buffer(o, None) for o in model.outputs)]
    io_formats = formats_set_on(network) | read_formats(io_formats, buffers)
    checked = check_model(model, profiles, force=force, io_formats=io_formats)
    return Source(trt, builder, network, _with_network(trt, network, checked), precision=precision)


def _with_fixed_axes(declared: Declared, checked: Checked) -> Declared:
    sizes = {name: checked.profiles[0].axes[name].min for name in checked.fixed_axes}
    pairs = zip(declared.axes or (), declared.shape or (), strict=True)
    return replace(
        declared,
        shape=tuple(
            sizes.get(str(name), axis) if isinstance(name, str) else axis for name, axis in pairs
        ),
    )


def _shape_tensors(network: Any) -> set[str]:
    return {tensor.name for tensor in input_tensors(network) if tensor.is_shape_tensor}


def _with_network(trt: ModuleType, network: Any, checked: Checked) -> Checked:
    """Takes types, ranks and fixed extents from the network, where the analysis has none."""
    tensors = {each.name: each for each in io_tensors(network)}

    def completed(buffer: Buffer) -> Buffer:
        if (tensor := tensors.get(buffer.name)) is None:
            return buffer
        shape, given = buffer.shape, shape_of(tensor)
        if shape.rank is None:
            shape = ShapeFact(given)
        elif given is not None and len(given) == shape.rank:
            shape = ShapeFact(
                [n if own is None else own for own, n in zip(shape, given, strict=True)]
            )
        return replace(buffer, dtype=element_type(tensor.dtype), shape=shape)

    checked = replace(
        checked,
        inputs=tuple(map(completed, checked.inputs)),
        outputs=tuple(map(completed, checked.outputs)),
    )
    formats = {each.name: each.format for each in checked.buffers if each.name in tensors}
    read_formats(formats, checked.buffers, rtx=is_rtx(trt))
    return checked
