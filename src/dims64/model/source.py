"""Turns whatever a caller gives as a model into the one form that the analysis reads."""

import os
from typing import Any, TypeAlias

from dims64.core.files import StrPath
from dims64.core.text import a
from dims64.errors import ShapeTypeError
from dims64.model.file import OnnxModel, read_model
from dims64.model.in_memory import read_proto
from dims64.model.schema import ModelProto

Network: TypeAlias = Any
"""An `INetworkDefinition` of TensorRT or TensorRT-RTX, whose bindings have no type stubs."""

ModelSource: TypeAlias = StrPath | ModelProto | Network


def is_network(source: object) -> bool:
    return type(source).__name__ == "INetworkDefinition"


def load_model(source: ModelSource) -> OnnxModel:
    """Reads an ONNX file, a `ModelProto` or a network, without its large weights."""
    if isinstance(source, OnnxModel):
        return source
    if isinstance(source, ModelProto):
        return read_proto(source)
    if is_network(source):
        from dims64.model.network.graph import read_network

        return read_network(source)
    if not isinstance(source, str | bytes | os.PathLike):
        raise ShapeTypeError(
            f"{a(source)} is not a model; give the path of an ONNX file, a ModelProto, or "
            "TensorRT's INetworkDefinition"
        )
    return read_model(source)  # type: ignore[arg-type]
