"""Tries the table's limits on every node and tensor of a graph, whatever the target and ranges."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from dims64.analysis.dataflow import Dataflow
from dims64.analysis.node import Node
from dims64.analysis.tensor import TensorFact, UnsupportedError, count, shape_text
from dims64.analysis.walk import log_failure
from dims64.checking.tensorrt import operators, table
from dims64.checking.tensorrt.limit import Limit, Needs, Stage
from dims64.checking.tensorrt.predicates import PASSED_ON, is_uint8
from dims64.core.dims import MAX_RANK
from dims64.core.element_types import ElementType
from dims64.model.shape_tensors import HOST_OPERATORS, shape_deciding_tensors
from dims64.signature.limits import NARROWED_TYPES
from dims64.signature.spec import MAX_SHAPE_TENSOR_VALUES

_IMPORTED, _REFUSED = (frozenset(each.split()) for each in (operators.IMPORTED, operators.REFUSED))


class Breach(NamedTuple):
    limit: Limit
    place: str
    """The node or tensor, and what is wrong with it."""
    node: Node | None = None
    needs: Needs | None = None
    """If it has these, it is a breach only where the ranges fail them."""


def _breach(limit: Limit, node: Node, result: str | Needs) -> Breach:
    if isinstance(result, Needs):
        return Breach(limit, f"{node.name} {result.detail}", node, result)
    return Breach(limit, f"{node.name} {result}".rstrip(), node)


def _by_operator(limits: Iterable[Limit]) -> dict[str, list[Limit]]:
    grouped: dict[str, list[Limit]] = {}
    for limit in limits:
        for operator in limit.operators.split():
            grouped.setdefault(operator, []).append(limit)
    return grouped


_OF_NODES, _OF_TYPES, _OF_8_BITS = map(_by_operator, (table.OF_NODES, table.TYPES, table.OF_8_BITS))


class Breaches:
    """What may keep some TensorRT from building a graph."""

    def __init__(self, graph: Dataflow) -> None:
        self._graph = graph
        self.found: list[Breach] = []
        self.custom: list[Node] = []
        """The nodes of operators that only a plugin can supply."""
        if graph.model.is_network:  # the rows are about ONNX's operators, and its parser
            return
        self._hidden = self._bodies_that_the_parser_ignores()
        tensors = graph.all_tensors
        types = {id(tensor.dtype): tensor.dtype for tensor in tensors}.values()
        self._has_8_bits = any(str(kind) in ("int8", "uint8") for kind in types)
        for operator, nodes in graph.by_operator.items():
            self._try_nodes(operator, nodes)
        for node in self._skipped_branches(graph.by_operator.get("If", ())):
            self._try_nodes(str(node.operator), [node])
        if any(map(_is_lacking, types)) or any(len(s) > MAX_RANK for s in graph.by_shape):
            self.found += self._of_tensors(tensors)
        self.found += (*self._of_inputs(), *self._of_outputs())
        if self._has_8_bits:
            self.found += self._first_int8(tensors)

    def _try_nodes(self, operator: str, nodes: Sequence[Node]) -> None:
        domain, _, name = operator.rpartition("::")
        if self._hidden:
            nodes = [node for node in nodes if node not in self._hidden]
        if name not in _REFUSED and self._graph.model.proto.functions:
            nodes = [node for node in nodes if not self._graph.is_call(node)]
        is_foreign = bool(domain) and not domain.startswith("ai.onnx")
        if is_foreign and operator in _OF_NODES:  # its inputs are not those of ONNX's operator
            self._apply(_OF_NODES[operator], nodes)
            return
        # The parser goes by the name alone, so the limits on its operators hold in any domain.
        if name not in _IMPORTED and name not in _REFUSED and (is_foreign or name not in _OF_NODES):
            self.custom += () if name.startswith("TRT_") else nodes
            return
        self._apply(_OF_NODES.get(name, ()), nodes)
        if self._has_8_bits:
            self._apply(_OF_8_BITS.get(name, ()), nodes)
        if limits := _OF_TYPES.get(name):
            # A graph repeats a few combinations of types, so one node of each is tried first.
            alike = {
                tuple([id(each and each.dtype) for each in node.inputs + node.outputs]): node
                for node in nodes
            }
            for limit in limits:
                results = (self._result(limit, node) for node in alike.values())
                if self._has_8_bits or any(each is not None for each in results):
                    self._apply([limit], nodes)

    def _apply(self, limits: Iterable[Limit], nodes: Sequence[Node]) -> None:
        for limit in limits:
            for node in nodes:
                if (result := self._result(limit, node)) is not None and self._counts(limit, node):
                    self.found.append(_breach(limit, node, result))

    def _result(self, limit: Limit, node: Node) -> str | Needs | None:
        try:
            return limit.test(node, self._graph) if limit.test else ""
        except UnsupportedError:  # its shapes are not known, which the analysis reports
            return None
        except (ArithmeticError, IndexError, ValueError) as error:  # a malformed node, or our bug
            log_failure(node, error)
            return None

    def _counts(self, limit: Limit, node: Node) -> bool:
        if node.attribute("plugin_namespace") or node.attribute("plugin_version"):
            return False  # it asks for a plugin in place of the parser's own operator
        return limit.stage in (Stage.PARSER, Stage.PLUGIN) or self._graph.is_live(node)

    def _bodies_that_the_parser_ignores(self) -> set[Node]:
        """Those of functions that have the name of one of its own operators."""
        hidden: set[Node] = set()
        if self._graph.model.proto.functions:
            depth = None
            for node in reversed(self._graph.nodes):  # so a call comes before its body
                if depth is not None and node.scope.depth > depth:
                    hidden.add(node)
                else:
                    is_own = node.operator in _IMPORTED and self._graph.is_call(node)
                    depth = node.scope.depth if is_own else None
        return hidden

    def _skipped_branches(self, nodes: Iterable[Node]) -> Iterator[Node]:
        """The parser reads the branch that never runs too, unless the condition is stored."""
        graph = self._graph
        for node in nodes:
            if node.operator != "If" or len(node.bodies) != 1 or node in self._hidden:
                continue
            test = node.input(0)
            if test.values and not graph.is_stored(graph.source(test, PASSED_ON)):
                skipped = graph.visit_skipped(
                    node, "else_branch" if test.values[0] else "then_branch"
                )
                yield from skipped
                yield from self._skipped_branches(skipped)

    def _of_tensors(self, tensors: Iterable[TensorFact]) -> Iterator[Breach]:
        """Only where a fault first appears. The model's inputs have messages of their own."""
        graph = self._graph
        for tensor in tensors:
            node = graph.producers.get(tensor)
            if tensor in graph.inputs or (
                node and (node.operator not in _IMPORTED or node in self._hidden)
            ):
                continue
            before = node.tensors() if node else []
            if _is_lacking(tensor.dtype) and all(each.dtype != tensor.dtype for each in before):
                yield Breach(table.UNKNOWN_TYPE, f"{graph.describe(tensor)} is {tensor.dtype}")
            rank = len(tensor.shape or ())
            if rank > MAX_RANK and all(len(each.shape or ()) <= MAX_RANK for each in before):
                shape = shape_text(tensor.shape)
                yield Breach(table.RANK, f"{graph.describe(tensor)} has rank {rank}: {shape}")

    def _first_int8(self, tensors: Iterable[TensorFact]) -> Iterator[Breach]:
        graph = self._graph
        for tensor in tensors:
            node, kind = graph.producers.get(tensor), str(tensor.dtype)
            is_quantized = kind == "uint8" and node and node.operator == "QuantizeLinear"
            if (kind == "int8" or is_quantized) and tensor in graph.needed:
                yield Breach(table.INT8_WITHOUT_GPU, f"{graph.describe(tensor)} is {tensor.dtype}")
                return

    def _of_inputs(self) -> Iterator[Breach]:
        graph = self._graph
        for name, spec in graph.declared.items():
            kind, place = str(spec.dtype), f"input {name!r} is {spec.dtype}"
            if not spec.is_shape_tensor and self._is_fixed_and_decides_shapes(name):
                if kind not in ("int32", "int64"):
                    yield Breach(table.SHAPE_INPUT, f"{place}, and decides shapes")
                elif (values := count(graph.tensors[name].shape)) > MAX_SHAPE_TENSOR_VALUES:
                    yield Breach(table.LARGE_SHAPE_INPUT, f"input {name!r} has {values} values")
            if kind in ("int8", "float8_e4m3fn") and graph.tensors[name] in graph.needed:
                yield Breach(table.QUANTIZED_INPUT, place)

    def _is_fixed_and_decides_shapes(self, name: str) -> bool:
        """The builder takes an input of a dynamic shape for data, whatever it decides."""
        graph = self._graph
        if count(graph.tensors[name].shape) <= 0:
            return False
        may_decide = graph.findings.data_dependent or graph.findings.unseen
        return graph.declared[name].decides_shapes or bool(may_decide and name in self._deciding)

    @cached_property
    def _deciding(self) -> set[str]:
        through = HOST_OPERATORS.union(operators.ALSO_ON_HOST.split())
        return shape_deciding_tensors(self._graph.model.proto, through)

    def _of_outputs(self) -> Iterator[Breach]:
        for spec in self._graph.model.outputs:
            tensor = self._graph.tensors[spec.name]
            place = f"output {spec.name!r} is declared {spec.dtype or 'with no type'}"
            if spec.dtype is None:
                yield Breach(table.UNTYPED_OUTPUT, place)
            elif _is_lacking(spec.dtype) and not _is_lacking(tensor.dtype):
                yield Breach(table.UNKNOWN_TYPE, place)
            elif spec.dtype.name != "int32" and self._becomes_int32(tensor):
                yield Breach(table.OUTPUT_TYPE, place)

    def _becomes_int32(self, tensor: TensorFact) -> bool:
        """What is computed from a stored uint8 does too, since the parser widens that."""
        graph = self._graph
        if str(tensor.dtype) != "uint8":
            return str(tensor.dtype) == "int32"
        node = graph.producers.get(tensor)
        if node is None or node.operator not in _OF_8_BITS or is_uint8(tensor, graph):
            return False
        return all(graph.is_stored(each) for each in node.tensors() if each.dtype == tensor.dtype)


def _is_lacking(kind: ElementType | None) -> bool:
    return kind is not None and kind.tensorrt_name is None and kind.name not in NARROWED_TYPES
