"""Puts a network's layers into a graph, one node a layer.

The graph is flat. TensorRT checks the shapes in both branches of a conditional and in a loop's
body whether or not they run, and a loop cannot change a shape, so no subgraph is needed.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dims64.core.element_types import ElementType
from dims64.errors import ModelError
from dims64.model.file import OnnxModel
from dims64.model.network.layers import Layer, bindings_of, read_layers
from dims64.model.network.mistakes import Invalid, first_invalid
from dims64.model.network.operators import Operation, operation_of
from dims64.model.network.tensors import (
    declare_input,
    declare_output,
    dtype_of,
    input_tensors,
    name_of,
    output_tensors,
)
from dims64.model.schema import AttributeProto, GraphProto, ModelProto, NodeProto
from dims64.signature.spec import Declared

_OPSET = 21
_CONTROLS = ("CONDITION", "TRIP_LIMIT")


@dataclass(frozen=True, eq=False)
class NetworkModel(OnnxModel):
    """A network as it was when it was read. It refers to none of TensorRT's objects."""

    inputs: tuple[Declared, ...] = ()
    outputs: tuple[Declared, ...] = ()

    is_network = True


def read_network(network: Any, *, for_build: bool = False) -> NetworkModel:
    """Reads an `INetworkDefinition`, and leaves it as it was.

    A layer that TensorRT finds invalid refuses every size. With `for_build`, one whose fault
    cannot be found here or by an operator rule is left to the builder, which can say what it is.
    """
    if not network.num_outputs:
        raise ModelError("the network has no outputs; call network.mark_output(tensor)")
    sources, results = input_tensors(network), output_tensors(network)
    layers = read_layers(network)
    _join_controls(layers)
    layers = _in_order(layers)
    inputs, outputs = tuple(map(declare_input, sources)), tuple(map(declare_output, results))
    strongly_typed = bindings_of(network).NetworkDefinitionCreationFlag.STRONGLY_TYPED
    needed = _needed_for(results, layers)
    invalid = first_invalid(layers, needed, network.get_flag(strongly_typed))
    # The builder drops unused layers, but only after it has found them valid.
    used = set(layers) if invalid else needed

    proto = ModelProto(opset_import=[{"version": _OPSET}])
    graph, writer = proto.graph, _Writer([*sources, *results], layers, invalid)
    for side, specs in ((graph.input, inputs), (graph.output, outputs)):
        for spec in specs:
            side.add(name=spec.name).type.tensor_type.elem_type = _type_code(spec.dtype)
    writer.add_layers(graph, [each for each in layers if each in used])
    if unused := [each for each in layers if each not in used and each.outputs]:
        writer.add_unused(graph, unused)
    if invalid and not invalid.cause:
        marker = Operation("InvalidLayer", [], {"for_build": for_build})
        writer.add_node(graph, invalid.layer.name, marker, ())
    return NetworkModel(Path(), proto, inputs, outputs)


def _join_controls(layers: Sequence[Layer]) -> None:
    """Gives the layers that depend on a condition or a trip limit its tensor as an input."""
    controls: defaultdict[Any, dict[str, Any]] = defaultdict(dict)
    for layer in layers:
        owner = layer.settings.pop("conditional", None) or layer.settings.pop("loop", None)
        if layer.kind in _CONTROLS:
            controls[owner][layer.settings.get("kind", "IF")] = layer.inputs[0]
        elif owner is not None:
            layer.settings["controls"] = controls[owner]  # which a later layer may yet fill
    for layer in layers:
        if (own := layer.settings.pop("controls", None)) is not None:
            kinds = ("IF",) if layer.kind == "CONDITIONAL_OUTPUT" else ("COUNT", "WHILE")
            layer.inputs = [*layer.inputs, None][:2] + [own.get(kind) for kind in kinds]
            if layer.kind == "ITERATOR":  # the WHILE condition may be computed from its output
                layer.settings["may_stop_early"] = layer.inputs.pop() is not None


def _in_order(layers: Sequence[Layer]) -> list[Layer]:
    """Each layer after those that it reads. `set_input` can make one read a later one."""
    producers = _producers(layers)
    needs = {
        layer: [
            producers[tensor]
            for tensor in layer.inputs[: 1 if layer.kind == "RECURRENCE" else None]
            if tensor in producers
        ]
        for layer in layers
    }
    # Depth first, which keeps the order in which the layers were added wherever it can.
    ordered: dict[Layer, None] = {}
    for first in layers:
        path = {first: None}
        while path:
            layer = next(reversed(path))
            missing = next((each for each in needs[layer] if each not in ordered), None)
            if missing is None:
                ordered[path.popitem()[0]] = None
            elif missing in path:
                raise ModelError(
                    f"the network's layers form a cycle through {missing.name} and {layer.name}; "
                    "only a loop's recurrence may read a result of its own"
                )
            else:
                path[missing] = None
    return list(ordered)


def _producers(layers: Iterable[Layer]) -> dict[Any, Layer]:
    """The bindings give one Python object for a tensor, for as long as that object is held."""
    return {tensor: layer for layer in layers for tensor in layer.outputs}


def _needed_for(results: Sequence[Any], layers: Sequence[Layer]) -> set[Layer]:
    producers, needed = _producers(layers), set()
    pending = [producers.get(tensor) for tensor in results]
    pending += (layer for layer in layers if layer.kind == "ASSERTION")
    while pending:
        if (layer := pending.pop()) is not None and layer not in needed:
            needed.add(layer)
            pending += map(producers.get, layer.inputs)
    limits = {tensor for each in needed if each.kind == "LOOP_OUTPUT" for tensor in each.inputs[2:]}
    return needed | {
        each for each in layers if each.kind == "TRIP_LIMIT" and each.inputs[0] in limits
    }


class _Writer:
    """Writes layers as nodes, with a name of its own for each tensor."""

    def __init__(
        self, io_tensors: Sequence[Any], layers: Sequence[Layer], invalid: Invalid | None
    ) -> None:
        self._invalid = invalid
        self._names: dict[Any, str] = {None: ""}
        taken = {""}
        for tensor in (*io_tensors, *_producers(layers)):
            if tensor not in self._names:
                name = name_of(tensor)
                while name in taken:
                    name += f"#{len(taken)}"
                taken.add(name)
                self._names[tensor] = name

    def add_layers(self, graph: GraphProto, layers: Sequence[Layer]) -> None:
        for layer in layers:
            if self._invalid and self._invalid.layer is layer and self._invalid.cause:
                refusal = Operation("InvalidLayer", [], {"cause": self._invalid.cause})
                self.add_node(graph, layer.name, refusal, layer.outputs)
            elif layer.kind == "CONSTANT":
                self._add_constant(graph, layer)
            elif layer.kind == "RECURRENCE":
                start = Operation(layer.interface, layer.inputs[:1], {})
                self.add_node(graph, layer.name, start, layer.outputs)
            elif layer.kind not in _CONTROLS:
                self.add_node(graph, layer.name, operation_of(layer), layer.outputs)
        for layer in layers:
            if layer.kind == "RECURRENCE":
                self.add_node(graph, layer.name, Operation("NextIteration", layer.inputs, {}), ())

    def add_unused(self, graph: GraphProto, layers: Sequence[Layer]) -> None:
        """As one last node, which gives their shapes but imposes no conditions."""
        tensors = list(_producers(layers))
        names = [self._names[tensor] for tensor in tensors]
        node = graph.node.add(op_type="UnusedLayers", domain="trt", output=names)
        body = node.attribute.add(name="body", type=AttributeProto.GRAPH).g
        self.add_layers(body, layers)
        for tensor, name in zip(tensors, names, strict=True):
            body.output.add(name=name).type.tensor_type.elem_type = _type_code(dtype_of(tensor))

    def _add_constant(self, graph: GraphProto, layer: Layer) -> None:
        (tensor,) = layer.outputs
        graph.initializer.add(
            name=self._names[tensor],
            dims=layer.settings["shape"],
            data_type=_type_code(dtype_of(tensor)),
            raw_data=layer.settings.get("weights"),
        )

    def add_node(
        self, graph: GraphProto, name: str, operation: Operation, outputs: Sequence[Any]
    ) -> None:
        try:
            inputs = [self._names[tensor] for tensor in operation.inputs]
        except KeyError as error:
            raise ModelError(
                f"{name} reads the tensor {name_of(error.args[0])!r}, which is not in this network"
            ) from error
        names = [self._names[tensor] for tensor in outputs]
        node = graph.node.add(
            op_type=operation.operator, domain="trt", name=name, input=inputs, output=names
        )
        for key, value in operation.attributes.items():
            _add_attribute(node, key, value)
        for tensor, own in zip(outputs, names, strict=True):
            graph.value_info.add(name=own).type.tensor_type.elem_type = _type_code(dtype_of(tensor))


def _type_code(dtype: ElementType | None) -> int:
    return 0 if dtype is None else dtype.onnx_code


def _add_attribute(node: NodeProto, name: str, value: Any) -> None:
    add = node.attribute.add
    if isinstance(value, int):
        add(name=name, type=AttributeProto.INT, i=int(value))
    elif isinstance(value, float):
        add(name=name, type=AttributeProto.FLOAT, f=value)
    elif isinstance(value, str):
        add(name=name, type=AttributeProto.STRING, s=value.encode())
    elif value and isinstance(value[0], float):
        add(name=name, type=AttributeProto.FLOATS, floats=value)
    else:
        add(name=name, type=AttributeProto.INTS, ints=value)
