"""Networks: made empty, parsed from ONNX, and read back."""

import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any

from dims64 import _native
from dims64.core.dims import DYNAMIC
from dims64.core.files import file_errors
from dims64.core.text import is_unicode
from dims64.errors import BuildError, FileError, ModelError
from dims64.model.file import OnnxModel
from dims64.model.network.tensors import input_tensors
from dims64.model.redeclare import with_inputs
from dims64.model.weights import weight_files
from dims64.signature.spec import Declared
from dims64.trt.log import Log, logger_for, recording, tidy
from dims64.trt.precision import STRONGLY_TYPED, network_flags
from dims64.trt.runtime import describe, load_tensorrt

# The C++ that leads up to the parser's own words: `x == 1 && "words"`, or `x == 1: words`.
_ASSERTION = re.compile(r'^.* && "([^"]+)"$|Assertion failed: .*?: ')
_NODE_DUMP = ("Invalid Node", "While parsing", "--- ", "ERROR: ")


def create_network(backend: str | None = None, *, strongly_typed: bool = False) -> Any:
    """An empty `INetworkDefinition`, whose messages go to Python's logger `dims64.tensorrt`.

    Args:
        backend: "rtx" or "tensorrt". The default is one that is imported, or else one installed.
        strongly_typed: For TensorRT 10: every layer keeps the type of its inputs, and the build
            takes no precision flags. TensorRT 11 and TensorRT-RTX are always so.

    Raises:
        MissingDependencyError: TensorRT is not installed.
        BuildError: Its builder does not start, as TensorRT proper's does not without a GPU.
        UsageError: There is no such backend.
    """
    trt = load_tensorrt(backend)
    flags = network_flags(trt, (STRONGLY_TYPED,)) if strongly_typed else 0
    return create_builder(trt).create_network(flags)


def create_builder(trt: ModuleType) -> Any:
    with recording() as log:
        try:
            return trt.Builder(logger_for(trt))
        except TypeError as error:  # how pybind11 reports a null from the factory
            raise BuildError(
                f"{describe(trt)} cannot start its builder: {log.cause()}\n"
                "  TensorRT needs a GPU to build; the extra dims64[rtx] does not"
            ) from error


def parse(
    trt: ModuleType, builder: Any, model: OnnxModel, inputs: Sequence[Declared], flags: int = 0
) -> Any:
    """The model's parser and network. The parser owns the weights: keep it until the build ends."""
    network = builder.create_network(flags)
    parser = trt.OnnxParser(network, logger_for(trt))
    edited = with_inputs(model, inputs)
    with recording() as log:
        parsed = _parse_file(parser, model, edited)
    if not parsed:
        raise ModelError(
            f"{describe(trt)} cannot parse {model.path}\n  {_parser_cause(parser, log)}"
        )
    _require_same_shapes(network, inputs)
    return parser, network


def _parse_file(parser: Any, model: OnnxModel, edited: bytes | None) -> Any:
    """Whether the parser took the file, or the edited copy of it if there is one."""
    path = model.path.absolute()  # not resolved: weights lie beside a link, not its target
    if sys.platform == "win32" and not str(path).isascii():
        with file_errors("read", model.path):
            return parser.parse(edited or path.read_bytes(), _ascii_neighbour(model))
    if is_unicode(str(path)):
        return parser.parse(edited, str(path)) if edited else parser.parse_from_file(str(path))
    # TensorRT's bindings take only UTF-8 paths, so the weights' folder gets a second name.
    with file_errors("read", model.path), TemporaryDirectory() as temporary:
        folder = Path(temporary, "model")
        folder.symlink_to(path.parent)
        return parser.parse(edited or path.read_bytes(), str(folder / "model.onnx"))


def _ascii_neighbour(model: OnnxModel) -> str:
    """A path from which the parser finds the weights. On Windows it misreads any but ASCII."""
    if not weight_files(model):
        return "model.onnx"
    folder = model.path.absolute().parent
    with suppress(ValueError):  # it is on another drive
        folder = Path(os.path.relpath(folder))
    if not str(folder).isascii():
        raise FileError(
            "on Windows, TensorRT opens only ASCII paths, so it cannot read the weights of "
            f"{model.path}; change to that folder and build from there"
        )
    return str(folder / "model.onnx")


def _parser_cause(parser: Any, log: Log) -> str:
    """The parser reports where it gave up. The call that failed before that is only logged."""
    logged = [each for each in log.errors if not each.startswith(_NODE_DUMP)]
    errors = [_parser_error(parser.get_error(index), logged) for index in range(parser.num_errors)]
    earlier = [each for each in logged if "Error Code" in each and each not in "".join(errors)]
    return "\n  ".join(dict.fromkeys([*errors, *earlier])) or log.cause()


def _parser_error(error: Any, logged: Sequence[str]) -> str:
    operator, name = error.node_operator(), error.node_name()
    node = f"{operator} node {name or f'number {error.node()}'}: " if operator else ""
    lines = (tidy(line) for line in error.desc().splitlines() if not line.startswith(_NODE_DUMP))
    words = (_ASSERTION.sub(lambda match: match[1] or "", line, count=1) for line in lines)
    cause = " ".join(dict.fromkeys(filter(None, words))) or " ".join(logged[:1])
    if operator and cause == "false":  # all that it says of an operator that it refuses by name
        return f"{node}TensorRT has no {operator}; replace it with other operators"
    if "plugin" in cause.lower():
        cause += "\n  this TensorRT lacks the operator: replace it, or load a plugin with --plugin"
    return node + cause


def _require_same_shapes(network: Any, inputs: Sequence[Declared]) -> None:
    parsed = {tensor.name: _native.get_shape(tensor) for tensor in input_tensors(network)}
    for declared in inputs:
        extents = (axis if isinstance(axis, int) else DYNAMIC for axis in declared.shape or ())
        if parsed.get(declared.name) != tuple(extents):
            raise ModelError(
                f"the network no longer matches the file: input {declared.name!r} is "
                f"{declared.shape_text()}, but TensorRT read {parsed.get(declared.name)}"
            )
