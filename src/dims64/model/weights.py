"""Checks that the weight files which a model refers to are there."""

from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath

from dims64.core.files import file_errors, likely_cause
from dims64.errors import FileError, ModelError
from dims64.model.file import OnnxModel
from dims64.model.schema import GraphProto, NodeProto, TensorProto


def require_weights(model: OnnxModel) -> None:
    """Names a weight file that is missing or short, which TensorRT reports as "no outputs"."""
    for location, needed in _needed_bytes(model).items():
        relative = PurePath(location)
        if relative.is_absolute() or ".." in relative.parts or "\0" in location:
            raise ModelError(
                f"{model.path} keeps weights in {location!r}, outside its own folder; "
                "save the model again with its weights beside it"
            )
        path = model.path.parent / location
        with file_errors("read the weight file", path):
            if not path.is_file():
                raise FileError(
                    f"the weight file {path} is missing; {model.path.name} needs it beside itself"
                )
            if (size := path.stat().st_size) < needed:
                with path.open("rb") as file:
                    cause = likely_cause(file.read(64)) or "download or copy it again"
                raise FileError(f"the weight file {path} has {size:,} of {needed:,} bytes: {cause}")


def weight_files(model: OnnxModel) -> list[Path]:
    return [model.path.parent / location for location in _needed_bytes(model)]


def _needed_bytes(model: OnnxModel) -> dict[str, int]:
    tensors = list(_graph_tensors(model.proto.graph))
    for function in model.proto.functions:
        tensors += _node_tensors(function.node)
    needed: dict[str, int] = {}
    for tensor in tensors:
        if tensor.data_location == TensorProto.EXTERNAL:
            fields = {entry.key: entry.value for entry in tensor.external_data}
            try:
                end = int(fields.get("offset", 0)) + int(fields.get("length", 0))
                needed[fields["location"]] = max(end, needed.get(fields["location"], 0))
            except (KeyError, ValueError) as error:
                raise ModelError(
                    f"the weight {tensor.name!r} has a malformed reference to its file, {fields}; "
                    "export the model again"
                ) from error
    return needed


def _graph_tensors(graph: GraphProto) -> Iterator[TensorProto]:
    yield from graph.initializer
    yield from _node_tensors(graph.node)


def _node_tensors(nodes: Iterable[NodeProto]) -> Iterator[TensorProto]:
    for node in nodes:
        for attribute in node.attribute:
            if attribute.HasField("t"):
                yield attribute.t
            elif attribute.HasField("g"):
                yield from _graph_tensors(attribute.g)
