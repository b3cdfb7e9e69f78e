"""Reads the shapes that the layers of a Core ML model record."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from dims64.core.dims import DYNAMIC
from dims64.core.files import StrPath
from dims64.errors import FormatError
from dims64.messages.opening import opened
from dims64.messages.schema import merge_bytes, proto_class, unknown_numbers

_FIRST_MODEL_TYPE = 200  # the fields of `Model` from here on each hold one type of model
_MAX_RANK = 64  # Core ML runs up to rank 5; far more is damage


@dataclass(frozen=True)
class CoreMLBlob:
    """An input or output of a Core ML layer."""

    name: str
    shape: tuple[int, ...] | None
    """-1 for an unknown extent, and None if the layer records no shape."""


@dataclass(frozen=True)
class CoreMLLayer:
    """A layer of a Core ML neural network."""

    name: str
    inputs: tuple[CoreMLBlob, ...]
    outputs: tuple[CoreMLBlob, ...]


def read_coreml_layers(path: StrPath) -> tuple[CoreMLLayer, ...]:
    """Reads the layers of the `.mlmodel` file at `path`, with their recorded shapes.

    Returns:
        Every layer in order, those in pipelines, branches and loops included.

    Raises:
        FileError: The file cannot be read.
        FormatError: It is damaged, or holds no neural network.
    """
    with opened(path, "a Core ML model") as data:
        model = proto_class("Model")()
        merge_bytes(model, data)
        networks = list(_networks(model))
        if not networks:
            raise FormatError(_why_no_network(model))
        return tuple(layer for network in networks for layer in _layers(network))


def _networks(model: Any) -> Iterator[Any]:
    for field in ("network", "classifier", "regressor"):
        if model.HasField(field):
            yield getattr(model, field)
    for owner in (model, model.pipeline_classifier, model.pipeline_regressor):
        for stage in owner.pipeline.models:
            yield from _networks(stage)


def _why_no_network(model: Any) -> str:
    if model.HasField("ml_program"):
        return "it is an ML program, which has no layers; convert with convert_to='neuralnetwork'"
    numbers = unknown_numbers(model) + [field.number for field, _ in model.ListFields()]
    if max(numbers, default=0) >= _FIRST_MODEL_TYPE:
        return "it holds no neural network, and only those have layers"
    return "it holds no model; it is cut short, or another kind of message"


def _layers(network: Any) -> Iterator[CoreMLLayer]:
    for layer in network.layers:
        yield CoreMLLayer(
            layer.name,
            _blobs(layer.name, layer.input, layer.input_tensor),
            _blobs(layer.name, layer.output, layer.output_tensor),
        )
        branch, loop = layer.branch, layer.loop
        for inner in (branch.if_branch, branch.else_branch, loop.condition, loop.body):
            yield from _layers(inner)


def _blobs(layer: str, names: Any, tensors: Any) -> tuple[CoreMLBlob, ...]:
    if tensors and len(tensors) != len(names):
        raise FormatError(
            f"layer {layer!r} has {len(tensors)} Tensor messages for {len(names)} blobs, "
            "so they cannot be matched"
        )
    return tuple(
        CoreMLBlob(name, None if tensor is None else _shape(tensor, f"{name!r} in layer {layer!r}"))
        for name, tensor in zip_longest(names, tensors)
    )


def _shape(tensor: Any, blob: str) -> tuple[int, ...]:
    extents = tuple(tensor.dim_value)
    if not extents and tensor.rank <= _MAX_RANK:  # a layer may record the rank alone
        return (DYNAMIC,) * int(tensor.rank)
    if len(extents) != tensor.rank or min(extents) < DYNAMIC:
        raise FormatError(
            f"the Tensor of {blob} has rank {tensor.rank} and extents {list(extents)}; "
            f"it needs one extent for each axis, each {DYNAMIC} or more"
        )
    return extents
