"""Functions are inlined for a rewrite. This puts back each call whose body needed no change."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from onnx import FunctionProto, ModelProto, NodeProto

from dims64.analysis.node import node_name
from dims64.model.graphs import all_nodes, names_read, subgraphs
from dims64.rewrite.findings import Change
from dims64.rewrite.graphs import names_given, set_nodes


class _Call(NamedTuple):
    node: NodeProto
    body: set[bytes]
    """The inlined nodes, serialized, since the rewrite edits them in place."""


class Calls:
    def __init__(self, original: ModelProto, inlined: ModelProto) -> None:
        self._functions = {(f.domain, f.name, f.overload): f for f in original.functions}
        self._opsets = original.opset_import
        self._nested = [
            node
            for outer in original.graph.node
            for graph in subgraphs(outer)
            for node in all_nodes(graph)
            if self._callee(node)
        ]
        producers = {name: node for node in inlined.graph.node for name in node.output if name}
        self._calls = [
            _Call(node, {each.SerializeToString() for each in _body(node, producers)})
            for node in original.graph.node
            if self._callee(node) and not producers.keys().isdisjoint(node.output)
        ]

    def restore(self, model: ModelProto) -> list[Change]:
        """Gives the calls that stay inlined."""
        inlined, nodes, used = list(self._nested), list(model.graph.node), []
        for call in self._calls:
            if (span := _unchanged_span(call, nodes, model)) is None:
                inlined.append(call.node)
            else:
                nodes[span] = [call.node]
                used.append(call.node)
        if used:
            set_nodes(model.graph, nodes)
            self._define(model, used)
        return [Change("function inlined", node_name(node)) for node in inlined]

    def _callee(self, node: NodeProto) -> FunctionProto | None:
        return self._functions.get((node.domain, node.op_type, node.overload))

    def _define(self, model: ModelProto, pending: list[NodeProto]) -> None:
        needed: set[int] = set()
        while pending:
            node = pending.pop()
            pending += (inner for graph in subgraphs(node) for inner in graph.node)
            if (function := self._callee(node)) is not None and id(function) not in needed:
                needed.add(id(function))
                pending += function.node
        model.functions.extend(each for each in self._functions.values() if id(each) in needed)
        for function in model.functions:
            function.ClearField("value_info")  # these hold the frozen sizes
        imported = {each.domain for each in model.opset_import}
        model.opset_import.extend(each for each in self._opsets if each.domain not in imported)


def _body(call: NodeProto, producers: Mapping[str, NodeProto]) -> Iterator[NodeProto]:
    """The nodes between a call's inputs and outputs, whose names inlining keeps."""
    seen, pending = set(call.input), list(call.output)
    while pending:
        if (name := pending.pop()) not in seen and name in producers:
            seen.add(name)
            pending += names_read(producers[name])
            yield producers[name]


def _unchanged_span(call: _Call, nodes: list[NodeProto], model: ModelProto) -> slice | None:
    """Where the body lies, if it is whole, in one piece, and read only through the outputs."""
    producers = {name: node for node in nodes for name in node.output if name}
    body = list(_body(call.node, producers))
    given = {*producers, *names_given(model.graph)}
    if {each.SerializeToString() for each in body} != call.body or {*call.node.input} - given - {
        ""
    }:
        return None
    identities = set(map(id, body))
    places = [index for index, node in enumerate(nodes) if id(node) in identities]
    span = slice(places[0], places[-1] + 1)
    inner = {name for node in body for name in node.output if name} - {*call.node.output}
    is_read = any(not inner.isdisjoint(names_read(node)) for node in nodes[span.stop :])
    earlier = {name for node in nodes[span.start :] for name in node.output if name}
    is_apart = len(places) == len(nodes[span]) and earlier.isdisjoint(call.node.input)
    return span if is_apart and not is_read else None
