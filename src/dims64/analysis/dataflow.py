"""An analysed graph, node by node: what each tensor comes from, and which nodes matter."""

from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from math import prod

from dims64.analysis.node import Node
from dims64.analysis.result import Analysis
from dims64.analysis.tensor import Shape, TensorFact, UnsupportedError
from dims64.errors import ModelError, ShapeError, ShapeOverflowError
from dims64.model.graphs import names_read
from dims64.model.schema import TensorProto
from dims64.symbolic.arithmetic import Extent

# The inputs of which an operator reads only the shape or the type.
_VALUES_UNREAD = {"CastLike": 1, "Shape": 0, "Size": 0}


class Dataflow:
    """The nodes of an `Analysis`, those inside subgraphs and functions too, with their facts."""

    def __init__(self, analysis: Analysis) -> None:
        if not analysis._findings.keeps_nodes:  # as after unpickling
            analysis = Analysis(analysis._model, analysis._declared, keeps_nodes=True)
        self.model = analysis._model
        self.findings = analysis._findings
        self.nodes: list[Node] = analysis._nodes
        self.tensors = analysis._tensors
        """Those of the main graph, by name."""
        self.declared = analysis._declared
        self.inputs = {self.tensors[name]: name for name in analysis.inputs}
        self.outputs = {self.tensors[name]: name for name in analysis.outputs}

    @cached_property
    def by_operator(self) -> dict[str, list[Node]]:
        """Protobuf gives bytes for a name that is not UTF-8, so each is made text."""
        grouped: dict[str, list[Node]] = {}
        for node in self.nodes:
            grouped.setdefault(str(node.operator), []).append(node)
        return grouped

    @cached_property
    def all_tensors(self) -> list[TensorFact]:
        """Those of the main graph, then those that the nodes of subgraphs and functions give."""
        inner = (node for node in self.nodes if node.scope.depth)
        return [*self.tensors.values(), *(t for node in inner for t in node.outputs if t)]

    @cached_property
    def by_shape(self) -> dict[Shape, list[TensorFact]]:
        """`all_tensors` whose shapes are known. A graph repeats a few shapes."""
        grouped: dict[Shape, list[TensorFact]] = {}
        for tensor in self.all_tensors:
            if tensor.shape is not None:
                grouped.setdefault(tensor.shape, []).append(tensor)
        return grouped

    def by_volume(self, sizes: Mapping[str, int]) -> list[tuple[int, list[TensorFact]]]:
        """Each shape's elements and tensors, largest first. It has 0 if the sizes do not tell."""
        volumes = (
            (prod(extent_at(extent, sizes) for extent in shape), tensors)
            for shape, tensors in self.by_shape.items()
        )
        return sorted(volumes, key=lambda pair: -pair[0])

    def describe(self, tensor: TensorFact) -> str:
        """Its name, and the node that gives it."""
        if node := self.producers.get(tensor):
            name = repr(node.proto.output[node.outputs.index(tensor)])
            return f"{name}, from {node.proto.name or node.operator},"
        return next(repr(name) for name, each in self.tensors.items() if each is tensor)

    def is_call(self, node: Node) -> bool:
        """Whether it calls one of the model's functions."""
        return (node.proto.domain, node.proto.op_type) in self._functions

    @cached_property
    def _functions(self) -> set[tuple[str, str]]:
        return {(each.domain, each.name) for each in self.model.proto.functions}

    @cached_property
    def producers(self) -> dict[TensorFact, Node]:
        """The node that first gives each tensor. Inputs and initializers have none."""
        return _producers(self.nodes)

    @cached_property
    def needed(self) -> set[TensorFact | None]:
        """The tensors whose values reach an output."""
        needed: set[TensorFact | None] = set(self.outputs)
        for node in reversed(self.nodes):
            if not needed.isdisjoint(node.outputs):
                unread = _VALUES_UNREAD.get(node.operator)
                needed.update(node.inputs if unread is None else node.inputs[:unread])
                for body in node.bodies[-1:] if node.operator == "Loop" else node.bodies:
                    needed.update(body.outputs)
                needed.discard(None)
        return needed

    def is_live(self, node: Node) -> bool:
        """Whether an output needs its values. TensorRT's builder drops the other nodes."""
        return not self.needed.isdisjoint(node.outputs)

    def source(self, tensor: TensorFact, through: Container[str]) -> TensorFact:
        """Follows a tensor back through the first input of each of these operators."""
        while (node := self.producers.get(tensor)) and node.operator in through and node.has(0):
            tensor = node.input(0)
        return tensor

    def is_stored(self, tensor: TensorFact) -> bool:
        """Whether it is an initializer or a Constant node's value."""
        if node := self.producers.get(tensor):
            return node.operator == "Constant"
        return tensor not in self.inputs and not any(
            tensor in body.inputs
            for operator in ("Loop", "Scan", "SequenceMap")
            for node in self.by_operator.get(operator, ())
            for body in node.bodies
        )

    def stored_proto(self, node: Node, index: int) -> TensorProto | None:
        """The stored tensor that is a node's input, if it is a Constant or the main graph's."""
        tensor, name = node.input(index), node.proto.input[index]
        if producer := self.producers.get(tensor):
            value = producer.attribute("value") if producer.operator == "Constant" else None
            return value.t if value else None
        return self._initializers.get(name) if self.tensors.get(name) is tensor else None

    @cached_property
    def _initializers(self) -> dict[str, TensorProto]:
        return {proto.name: proto for proto in self.model.proto.graph.initializer}

    def unused_inputs(self) -> list[str]:
        """The inputs that no node reads."""
        read = {tensor for node in self.nodes for tensor in node.inputs}
        if not (unused := [name for tensor, name in self.inputs.items() if tensor not in read]):
            return []
        graph = self.model.proto.graph  # the walk may have skipped a subgraph
        named = {value.name for value in graph.output}.union(*map(names_read, graph.node))
        return [name for name in unused if name not in named]

    def visit_skipped(self, node: Node, branch: str) -> list[Node]:
        """The nodes of a branch that the analysis left out, because it never runs."""
        with self.findings.trial(), self.findings.only_where(0):
            with suppress(UnsupportedError, ModelError):
                node.scope.run(node.graph(branch), [])
            skipped: list[Node] = self.findings.nodes
        self.producers.update(_producers(skipped))
        return skipped


def extent_at(extent: Extent, sizes: Mapping[str, int]) -> int:
    """0 if it has no value, as when it depends on data."""
    try:
        return extent if isinstance(extent, int) else max(extent.evaluate(sizes), 0)
    except (ShapeError, ShapeOverflowError):
        return 0


def _producers(nodes: Sequence[Node]) -> dict[TensorFact, Node]:
    return {
        tensor: node
        for node in reversed(nodes)
        for tensor in node.outputs
        if tensor and tensor not in node.inputs  # a rule may hand its input's fact on
    }
