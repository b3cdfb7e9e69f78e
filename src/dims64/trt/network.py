"""Networks: made empty, parsed from ONNX, and read back."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

from dims64 import _native
from dims64.core.dims import DYNAMIC
from dims64.core.element_types import element_type
from dims64.errors import BuildError, ModelError
from dims64.model.file import OnnxModel
from dims64.model.redeclare import with_inputs
from dims64.signature.spec import Declared
from dims64.trt.log import logger_for, recording, tidy
from dims64.trt.runtime import describe, load_tensorrt


def create_network(backend: str | None = None) -> Any:
    """An empty `INetworkDefinition`, whose messages go to Python's logger `dims64.tensorrt`."""
    return create_builder(load_tensorrt(backend)).create_network(0)


def create_builder(trt: ModuleType) -> Any:
    with recording() as log:
        try:
            return trt.Builder(logger_for(trt))
        except TypeError as error:  # how pybind11 reports a null from the factory
            raise BuildError(
                f"{describe(trt)} cannot start its builder: {log.cause()}\n"
                "  TensorRT needs a GPU to build; the extra dims64[rtx] does not"
            ) from error


def parse(trt: ModuleType, builder: Any, model: OnnxModel, inputs: Sequence[Declared]) -> Any:
    """The model's parser and network. The parser owns the weights: keep it until the build ends."""
    network = builder.create_network(0)
    parser = trt.OnnxParser(network, logger_for(trt))
    path = str(model.path.absolute())  # not resolved: weights lie beside a link, not its target
    edited = with_inputs(model, inputs)
    with recording() as log:
        parsed = parser.parse_from_file(path) if edited is None else parser.parse(edited, path)
    if not parsed:
        errors = [_parser_error(parser.get_error(index)) for index in range(parser.num_errors)]
        cause = "\n  ".join(errors) or log.cause()
        raise ModelError(f"{describe(trt)} cannot parse {model.path}\n  {cause}")
    _require_same_shapes(network, inputs)
    return parser, network


def input_tensors(network: Any) -> list[Any]:
    return [network.get_input(index) for index in range(network.num_inputs)]


def output_tensors(network: Any) -> list[Any]:
    return [network.get_output(index) for index in range(network.num_outputs)]


def io_tensors(network: Any) -> list[Any]:
    return [*input_tensors(network), *output_tensors(network)]


def declare(tensor: Any) -> Declared:
    """A network's input, in the terms that profiles are checked in."""
    shape = tuple(
        (tensor.get_dimension_name(axis) or None) if extent == DYNAMIC else extent
        for axis, extent in enumerate(_native.get_shape(tensor))
    )
    return Declared(tensor.name, element_type(tensor.dtype), shape, tensor.is_shape_tensor)


def _parser_error(error: Any) -> str:
    operator, name = error.node_operator(), error.node_name()
    node = f"{operator} node {name or f'number {error.node()}'}: " if operator else ""
    cause = tidy(error.desc())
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
