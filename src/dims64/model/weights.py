"""Checks that the weight files which a model refers to are there."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath

from dims64.errors import FileError, FormatError, ModelError
from dims64.messages.external_data import ExternalData
from dims64.model.file import OnnxModel
from dims64.model.schema import GraphProto, ModelProto, NodeProto, TensorProto


def require_weights(model: OnnxModel) -> None:
    """Names a weight file that is missing or short, which TensorRT reports as "no outputs"."""
    for data in _last_in_each_file(model):
        if PurePath(data.location).is_absolute() or ".." in PurePath(data.location).parts:
            raise ModelError(
                f"{model.path} names its weights {data.location!r}, which TensorRT does not "
                "follow; save the model again with its weights beside it"
            )
        if not os.path.isfile(data.path):  # noqa: PTH113  (Path.is_file raises for a long name)
            raise FileError(
                f"the weight file {data.path} is missing; {model.path.name} needs it beside itself"
            )
        try:
            data.size()
        except FormatError as error:
            raise FileError(f"the weight file {error}") from error


def weight_files(model: OnnxModel) -> list[Path]:
    return [data.path for data in _last_in_each_file(model)]


def stored_tensors(model: ModelProto) -> Iterator[TensorProto]:
    """Every initializer and tensor attribute, those of subgraphs and functions too."""
    yield from _graph_tensors(model.graph)
    for function in model.functions:
        yield from _node_tensors(function.node)


def _last_in_each_file(model: OnnxModel) -> list[ExternalData]:
    try:
        stored = [
            ExternalData.inside(tensor, model.path.parent)
            for tensor in stored_tensors(model.proto)
            if tensor.data_location == TensorProto.EXTERNAL
        ]
    except FormatError as error:
        raise ModelError(str(error)) from error
    stored.sort(key=lambda data: data.offset + (data.length or 0))
    return list({data.location: data for data in stored}.values())


def _graph_tensors(graph: GraphProto) -> Iterator[TensorProto]:
    yield from graph.initializer
    yield from _node_tensors(graph.node)


def _node_tensors(nodes: Iterable[NodeProto]) -> Iterator[TensorProto]:
    for node in nodes:
        for attribute in node.attribute[:]:  # a slice is faster than iterating over the field
            if attribute.HasField("t"):
                yield attribute.t
            elif attribute.HasField("g"):
                yield from _graph_tensors(attribute.g)
