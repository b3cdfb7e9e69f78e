"""Opens an ONNX file."""

import mmap
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from google.protobuf.message import DecodeError

from dims64.errors import FormatError
from dims64.files import StrPath, file_errors, likely_cause
from dims64.messages.framing import MAX_MESSAGE_BYTES, FramingError, TruncatedError
from dims64.model.declared import Declared, declared_inputs, declared_outputs
from dims64.model.schema import ModelProto
from dims64.model.skipper import without_weights

_IR_VERSION_KEY = b"\x08"  # how every exporter's file starts


@dataclass(frozen=True, eq=False)
class OnnxModel:
    path: Path
    proto: ModelProto
    """The whole model, except that large tensors keep their type and dims but have no data."""

    @cached_property
    def inputs(self) -> tuple[Declared, ...]:
        return declared_inputs(self.proto)

    @cached_property
    def outputs(self) -> tuple[Declared, ...]:
        return declared_outputs(self.proto)


def read_model(path: StrPath) -> OnnxModel:
    """Reads the graph and steps over the weights, so it takes little time and memory."""
    path = Path(path)
    with file_errors("read", path), path.open("rb") as file:
        head = file.read(64)
        if cause := likely_cause(head):
            raise _not_onnx(path, cause)
        if os.fstat(file.fileno()).st_size > MAX_MESSAGE_BYTES:
            raise _not_onnx(path, "it passes protobuf's limit of 2 GiB; export with external data")
        try:
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                proto = ModelProto.FromString(without_weights(data))
        except (DecodeError, FramingError) as error:
            if isinstance(error, TruncatedError) and head.startswith(_IR_VERSION_KEY):
                cause = f"{error}; download or copy it again"
            raise _not_onnx(path, cause or "it is damaged, or in another format") from error
    if not proto.graph.output:
        raise _not_onnx(path, "it holds no graph with outputs")
    return OnnxModel(path, proto)


def _not_onnx(path: Path, cause: str) -> FormatError:
    return FormatError(f"cannot read {path} as an ONNX model: {cause}")
