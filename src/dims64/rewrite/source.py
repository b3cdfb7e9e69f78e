"""The graph before a rewrite: each tensor's shape, producer and, for a constant, its values."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, cached_property
from itertools import takewhile
from math import prod
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto, defs, numpy_helper

from dims64.analysis.node import node_name
from dims64.analysis.result import Analysis, tensor_facts
from dims64.analysis.tensor import Shape, TensorFact, count, numbers
from dims64.core.element_types import BY_ONNX_CODE
from dims64.messages.external_data import ExternalData
from dims64.model.file import OnnxModel
from dims64.model.graphs import all_graphs, names_read, operator_of, opset_of, subgraphs
from dims64.rewrite.findings import BlockedError
from dims64.rewrite.graphs import attribute
from dims64.rewrite.storage import read_whole
from dims64.signature.limits import MAX_EXTENT
from dims64.symbolic import TDim
from dims64.symbolic.arithmetic import Extent, plain
from dims64.symbolic.sizes import SizeSet, accepted_sizes

Array: TypeAlias = NDArray[Any]

_RANDOM_OPERATORS = frozenset(
    """Bernoulli Multinomial RandomNormal RandomNormalLike RandomUniform
    RandomUniformLike""".split()  # noqa: SIM905
)
_MAX_EVALUATED = 1 << 26
"""Elements of a constant that is read or computed, so that no large weight is ever loaded."""


def analyzed(proto: ModelProto, path: Path, sizes: Mapping[str, int] | None = None) -> Analysis:
    """The analysis of a model in memory, with `sizes` for some of its dynamic axes."""
    model, sizes = OnnxModel(path, proto), sizes or {}
    inputs = {spec.name: spec for spec in model.inputs}
    for name, spec in inputs.items():
        if spec.axes and not sizes.keys().isdisjoint(spec.axes):
            shape = tuple(sizes.get(n, n) if isinstance(n, str) else n for n in spec.axes)
            inputs[name] = replace(spec, shape=shape)
    return Analysis(model, inputs)


def sizes_taken(analysis: Analysis, axis: str) -> SizeSet:
    """What the conditions on one axis alone leave of its sizes, where no axis is empty."""
    axes = {axis}.union(*(shape.symbols for shape in analysis.inputs.values()))
    domains = dict.fromkeys(sorted(axes), range(1, MAX_EXTENT + 1))
    return accepted_sizes(analysis.conditions, domains).axes[axis].sizes


def frozen_size(analysis: Analysis, axis: str) -> int | None:
    """The size of an axis that is dynamic only in name. Broadcasting may let it be 1 as well."""
    sizes = sizes_taken(analysis, axis)
    return sizes.greatest if 0 < len(sizes) <= 1 + (1 in sizes) else None


def is_random(node: NodeProto, facts: Mapping[str, TensorFact]) -> bool:
    if node.op_type == "Dropout" and any(node.input[2:]):
        training_mode = facts.get(node.input[2], TensorFact(None)).values
        return training_mode is None or any(training_mode)
    return node.op_type in _RANDOM_OPERATORS


class Source:
    def __init__(self, model: ModelProto, path: Path, analysis: Analysis) -> None:
        self.model, self.path, self.analysis = model, path, analysis
        self.opset = opset_of(model)
        self.facts, self._simplify = tensor_facts(analysis)
        graphs = list(all_graphs(model.graph))
        self.producers = {name: n for g in graphs for n in g.node for name in n.output if name}
        self._stored = _stored_in(model)
        self._shapes: dict[str, Shape | None] = {}
        self._values: dict[str, Array | None] = {}

    @cached_property
    def read(self) -> set[str]:
        """The tensors that a node or an output uses."""
        graph = self.model.graph
        return {value.name for value in graph.output}.union(*map(names_read, graph.node))

    def unsupported(self, node: NodeProto) -> str | None:
        """Why no shape is known for a node's output. Rules are written for valid nodes only."""
        if fault := _fault(node, self.opset):
            return f"is malformed: {fault}; export the model again"
        facts = [self.facts.get(name) for name in node.output if name]
        if all(fact and (fact.shape is not None or fact.items) for fact in facts):
            return None
        name = node_name(node, operator_of(node))
        reasons = (f": {each.reason}" for each in self.analysis.unseen if each.node == name)
        return f"has an output whose shape could not be worked out{next(reasons, '')}"

    def shape(self, name: str) -> Shape | None:
        if name not in self._shapes:
            shape = self.facts[name].shape if name in self.facts else None
            is_plain = shape is None or numbers(shape) is not None
            self._shapes[name] = shape if is_plain else tuple(map(self._simplify, shape or ()))
        return self._shapes[name]

    def extents(self, name: str) -> list[Extent | None] | None:
        """The elements of a small integer tensor, with None for those that only a run tells."""
        values = self.facts[name].elements() if name in self.facts else None
        if values is not None and all(isinstance(value, int | TDim) for value in values):
            return [plain(self._simplify(value)) for value in values]  # type: ignore[arg-type]
        if (array := self.value(name)) is not None and array.dtype.kind in "iub":
            return [int(value) for value in array.flat]
        if values is None:
            return None
        return [self._simplify(v) if isinstance(v, int | TDim) else None for v in values]

    def integers(self, node: NodeProto, index: int, name: str = "") -> list[int] | None:
        """An input's integers, or those of the attribute that held them in older opsets."""
        if index >= len(node.input) or not node.input[index]:
            given = attribute(node, name)
            return None if given is None else list(given)
        values = self.extents(node.input[index])
        if values is None or not all(isinstance(value, int) for value in values):
            raise BlockedError(f"takes {node.input[index]!r}, which must be a constant")
        return values  # type: ignore[return-value]

    def value(self, name: str) -> Array | None:
        """The values of a tensor that depends on no input, however it is computed."""
        pending = [name]
        while pending:
            current = pending[-1]
            if current not in self._values and (needed := self._compute(current)):
                pending += needed
            else:
                pending.pop()
        return self._values[name]

    def _compute(self, name: str) -> list[str]:
        """Stores the tensor's values, or gives the tensors whose values are needed first."""
        fact, node = self.facts.get(name, TensorFact(None)), self.producers.get(name)
        shape, value = numbers(self.shape(name)), None
        if shape is None or count(shape) > _MAX_EVALUATED:
            pass
        elif name in self._stored:
            value = self._read(name, self._stored[name])
        elif fact.dtype and fact.values and all(type(each) is int for each in fact.values):
            value = np.array(fact.values).astype(fact.dtype.numpy_dtype()).reshape(shape)
        elif node and not (fact.from_data or is_random(node, self.facts) or subgraphs(node)):
            if needed := [each for each in node.input if each and each not in self._values]:
                return needed
            value = self._run(node, name)
        self._values[name] = value if value is not None and value.shape == shape else None
        return []

    def _read(self, name: str, tensor: TensorProto) -> Array | None:
        if tensor.data_location == TensorProto.EXTERNAL:
            dtype = BY_ONNX_CODE[tensor.data_type]
            raw = ExternalData.beside(tensor, self.path).read(dtype.packed_bytes(prod(tensor.dims)))
            tensor = TensorProto(data_type=tensor.data_type, dims=tensor.dims, raw_data=raw)
        try:
            return numpy_helper.to_array(tensor)
        except ValueError:  # a dry run is given the model without its weights
            whole = self._on_disk.get(name)
            return None if whole is None or whole == tensor else self._read(name, whole)

    @cached_property
    def _on_disk(self) -> dict[str, TensorProto]:
        return _stored_in(read_whole(self.path))

    def _run(self, node: NodeProto, name: str) -> Array | None:
        from onnx.reference import ReferenceEvaluator

        feeds = {each: self._values[each] for each in node.input if each}
        if any(value is None for value in feeds.values()):
            return None
        try:
            evaluator = ReferenceEvaluator(_as_graph(node), opsets={"": self.opset})
            with np.errstate(all="ignore"):
                return np.asarray(evaluator.run([name], feeds)[0])  # type: ignore[index]
        except Exception:  # it lacks many operators and types, and has no error class of its own
            return None


def _fault(node: NodeProto, opset: int) -> str | None:
    """What one of ONNX's own operators lacks, though its specification demands it."""
    if node.domain or not defs.has(node.op_type, opset):
        return None
    inputs, attributes = _required(node.op_type, opset)
    if len(node.input) < inputs or not all(node.input[:inputs]):
        return f"it needs {inputs} inputs"
    missing = attributes - {each.name for each in node.attribute}
    return f"it lacks the attribute {min(missing)!r}" if missing else None


@cache
def _required(operator: str, opset: int) -> tuple[int, frozenset[str]]:
    schema = defs.get_schema(operator, opset)
    inputs = takewhile(lambda each: each.option != each.option.Optional, schema.inputs)
    attributes = frozenset(name for name, each in schema.attributes.items() if each.required)
    return min(len(list(inputs)), schema.min_input), attributes


def _as_graph(node: NodeProto) -> GraphProto:
    """The evaluator takes an opset only with a graph."""
    inputs = [ValueInfoProto(name=name) for name in dict.fromkeys(node.input) if name]
    outputs = [ValueInfoProto(name=name) for name in node.output if name]
    return GraphProto(node=[node], input=inputs, output=outputs)


def _stored_in(model: ModelProto) -> dict[str, TensorProto]:
    stored: dict[str, TensorProto] = {}
    for graph in all_graphs(model.graph):
        stored |= {tensor.name: tensor for tensor in graph.initializer}
        constants = (node for node in graph.node if node.op_type == "Constant")
        stored |= {n.output[0]: a.t for n in constants for a in n.attribute if a.name == "value"}
    return stored
