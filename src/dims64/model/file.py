"""Opens an ONNX file."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from google.protobuf.message import DecodeError

from dims64.core.files import ENGINE_STARTS, StrPath
from dims64.errors import FormatError
from dims64.messages.framing import FramingError, TruncatedError
from dims64.messages.identify import identify_file, is_json
from dims64.messages.opening import opened
from dims64.model.declared import declared_inputs, declared_outputs
from dims64.model.schema import ModelProto
from dims64.model.skipper import without_weights
from dims64.signature.spec import Declared

_IR_VERSION_KEY = b"\x08"  # how every exporter's file starts
_KINDS = {
    "onnx_tensor": "an ONNX tensor",
    "coreml_model": "a Core ML model",
    "op_profile": "an op_profile",
}


@dataclass(frozen=True, eq=False)
class OnnxModel:
    path: Path
    proto: ModelProto
    """The whole model, except that large tensors keep their type and dims but have no data."""
    is_network: ClassVar[bool] = False
    """Whether it was read from TensorRT's layers, which no ONNX parser will see."""

    @cached_property
    def inputs(self) -> tuple[Declared, ...]:
        return declared_inputs(self.proto)

    @cached_property
    def outputs(self) -> tuple[Declared, ...]:
        return declared_outputs(self.proto)


def read_model(path: StrPath) -> OnnxModel:
    """Reads the graph and steps over the weights, so it takes little time and memory."""
    with opened(path, "an ONNX model") as data:
        try:
            proto = ModelProto.FromString(without_weights(data))
        except (DecodeError, FramingError) as error:
            if isinstance(error, TruncatedError) and data[:1] == _IR_VERSION_KEY:
                raise FormatError(f"{error}; download or copy it again") from error
            raise FormatError(
                _other_kind(path, data) or "it is damaged, or in another format"
            ) from error
        if not proto.graph.output:
            raise FormatError(_other_kind(path, data) or "it holds no graph with outputs")
    return OnnxModel(Path(path), proto)


def _other_kind(path: StrPath, data: memoryview) -> str | None:
    if bytes(data[:4]) in ENGINE_STARTS:
        return "it is an engine; `dims64 inspect` shows it"
    if kind := identify_file(path):
        return f"it is {_KINDS[kind]}; `dims64 inspect` shows it"
    return "it is JSON" if is_json(data) else None
