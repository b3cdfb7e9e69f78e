"""Walks the graph with symbols for the freed axes, and repairs each node before it is analysed."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path

from onnx import GraphProto, ModelProto, NodeProto

from dims64.analysis.findings import Findings
from dims64.analysis.inputs import input_tensor
from dims64.analysis.node import node_name
from dims64.analysis.tensor import Shape, TensorFact
from dims64.analysis.walk import Walk
from dims64.model.declared import declared_inputs
from dims64.model.graphs import all_nodes, names_read, operator_of, subgraphs
from dims64.rewrite.axes.factors import Merges
from dims64.rewrite.axes.frozen_numbers import MAY_VARY, frozen_repeats, require_no_frozen_number
from dims64.rewrite.axes.repairs import REPAIRS
from dims64.rewrite.batch.inputs import InputAxis
from dims64.rewrite.editor import Editor
from dims64.rewrite.findings import BlockedError, Change, refusal
from dims64.rewrite.interface import declare
from dims64.rewrite.source import Source, analyzed
from dims64.signature.signature import Request
from dims64.symbolic import Condition, TDim
from dims64.symbolic.arithmetic import Extent, plain


def free_axes(
    model: ModelProto, path: Path, axes: Mapping[InputAxis, str], frozen: Mapping[str, int]
) -> list[Change]:
    """Raises `ReshapeError` unless every size that depends on the axes can be traced to them."""
    for (name, axis), symbol in axes.items():
        declare(model, name, {axis: symbol})
    tracer = Tracer(Source(model, path, analyzed(model, path, frozen)), frozen)
    for node in model.graph.node:
        tracer.visit(node)
    if blockers := tracer.blockers or list(frozen_repeats(tracer)):
        raise refusal(" and ".join(map(repr, frozen)), blockers)
    tracer.editor.apply()
    return tracer.changes


class Tracer:
    def __init__(self, source: Source, frozen: Mapping[str, int]) -> None:
        self.source, self.frozen = source, frozen
        self.editor, self.merges = Editor(source.model), Merges()
        self.blockers: list[tuple[NodeProto, str]] = []
        self.changes: list[Change] = []
        self.seen: defaultdict[tuple[int, Extent], dict[Extent, None]] = defaultdict(dict)
        """By axis, counted from the last, and frozen extent: the formulas that stood there."""
        self._producers: dict[str, NodeProto] = {}
        self._findings = Findings((), ())
        self._lost: set[str] = set()
        self._walked_nodes = self._walked_weights = 0
        tensors: dict[str, TensorFact | None] = {
            name: fact for name, fact in source.facts.items() if name not in source.producers
        }
        specs = declared_inputs(source.model)
        tensors |= {spec.name: input_tensor(spec, self._findings, Request({})) for spec in specs}
        self._walk = Walk(self._findings, source.path, source.opset, {}, tensors)
        for spec in specs:
            self._note(spec.name)

    def fact(self, name: str) -> TensorFact:
        self._catch_up()
        return self._walk.tensors.get(name) or TensorFact(None)

    def producer(self, name: str) -> NodeProto | None:
        """In the repaired graph."""
        self._catch_up()
        return self._producers.get(name)

    def shape(self, name: str) -> Shape:
        if (shape := self.fact(name).shape) is None:
            raise BlockedError(f"has {name!r}, whose shape could not be worked out")
        return tuple(map(self._findings.simplify, shape))

    def varies(self, value: object) -> bool:
        return isinstance(value, TDim) and not value.symbols.isdisjoint(self.frozen)

    def at_frozen(self, extent: Extent, times: int = 1) -> Extent:
        return plain(TDim(extent).substitute({name: n * times for name, n in self.frozen.items()}))

    def frozen_extents(self) -> set[int]:
        """What the extents that have varied so far were in the original."""
        return {extent for _, extent in self.seen if isinstance(extent, int)}

    def needed_nodes(self) -> list[NodeProto]:
        """Those of the repaired graph that an output needs."""
        needed, nodes = {value.name for value in self.source.model.graph.output}, []
        for node in reversed(self.editor.nodes):
            if not needed.isdisjoint(node.output):
                needed.update(filter(None, names_read(node)))
                nodes.append(node)
        return nodes[::-1]

    def visit(self, node: NodeProto) -> None:
        if not self._lost.isdisjoint(names_read(node)):
            self._lost.update(filter(None, node.output))
            return
        try:
            repaired = self._repaired(node)
            self._catch_up()
            with self._findings.trial():  # a size that is pinned here must stay free for the rest
                self._walk.graph(GraphProto(node=[repaired]))
                self._require_free(node, list(self._findings.conditions))
        except BlockedError as error:
            self.blockers.append((node, str(error)))
            self._pass_blocker(node)
            return
        self.editor.nodes.append(repaired)
        if repaired is not node:
            self.changes.append(Change(f"{node.op_type} traced to the axis", node_name(node)))
        for name in node.output:
            self._note(name)

    def _pass_blocker(self, node: NodeProto) -> None:
        """Goes on where the shape stays, so that later blockers are listed too."""
        varying = [n for n in node.input if any(map(self.varies, self.fact(n).shape or ()))]
        for name in filter(None, node.output):
            like = [each for each in varying if self.source.shape(each) == self.source.shape(name)]
            if like:
                dtype = self.source.facts[name].dtype
                self._walk.tensors[name] = TensorFact(
                    self.shape(like[0]), from_data=True, dtype=dtype
                )
            else:
                self._lost.add(name)

    def _repaired(self, node: NodeProto) -> NodeProto:
        inner = [each for graph in subgraphs(node) for each in all_nodes(graph)]
        may_be_frozen = any(each.op_type in _MAY_BE_FROZEN for each in inner)
        if may_be_frozen and self.is_reached(node):
            raise BlockedError("has a subgraph, in which only a batch can be followed")
        if (why := self.source.unsupported(node)) and self.is_reached(node):
            raise BlockedError(why)
        if why:
            return node
        require_no_frozen_number(self, node)
        if node.op_type == "Loop" and node.input[0] and self.is_reached(node):
            counts = set(self.fact(node.input[0]).values or ()) & self.frozen_extents()
            if counts:
                raise BlockedError(f"runs {counts.pop()} times, {MAY_VARY}")
        repair = REPAIRS.get(operator_of(node))
        return (repair and repair(self, node)) or node

    def is_reached(self, node: NodeProto) -> bool:
        return any(self.varies(n) for name in names_read(node) for n in self.fact(name).shape or ())

    def _require_free(self, node: NodeProto, conditions: list[Condition]) -> None:
        for condition in conditions:
            if not condition.symbols or not condition.symbols <= self.frozen.keys():
                continue
            if not any(map(condition.holds, self._other_sizes(sorted(condition.symbols)))):
                does = condition.explanation.removeprefix(condition.node).strip()
                raise BlockedError(f"{does}, which holds at the frozen size only")
        lacks_shape = any(name and self.fact(name).shape is None for name in node.output)
        if lacks_shape and not self.fact(node.output[0]).items and self.is_reached(node):
            raise BlockedError("has an output whose shape could not be worked out")

    def _other_sizes(self, names: list[str]) -> Iterator[dict[str, int]]:
        """Sizes that grow in proportion, as a height and width do, or by sums, as lengths do."""
        frozen = {name: self.frozen[name] for name in names}
        for times in (0.5, 2, 3, 4):
            if (sizes := {name: max(int(n * times), 2) for name, n in frozen.items()}) != frozen:
                yield sizes
        for steps in product((8, 16), repeat=len(names)) if 1 < len(names) <= _MOST_RELATED else ():
            yield {name: frozen[name] + step for name, step in zip(names, steps, strict=True)}

    def _catch_up(self) -> None:
        """Analyses the nodes and constants that were added since the last call."""
        nodes = self.editor.nodes[self._walked_nodes :]
        weights = self.editor.initializers[self._walked_weights :]
        self._walked_nodes += len(nodes)
        self._walked_weights += len(weights)
        self._producers.update((name, node) for node in nodes for name in node.output)
        if nodes or weights:
            self._walk.graph(GraphProto(node=nodes, initializer=weights))

    def _note(self, name: str) -> None:
        shape = self.shape(name) if self.fact(name).shape is not None else ()
        self.editor.offer(name, shape)
        for axis, extent in enumerate(shape, -len(shape)):
            if self.varies(extent):
                self.seen[axis, self.at_frozen(extent)][extent] = None


_MOST_RELATED = 4
_MAY_BE_FROZEN = frozenset(
    ("AveragePool", "Expand", "Loop", "MaxPool", "Reshape", "Resize", "Slice", "Tile", "TopK")
)
