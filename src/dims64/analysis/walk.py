"""Visits each node once, in an order in which its inputs are ready, and applies its rule."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NoReturn

from dims64.analysis import rules  # noqa: F401  (importing them registers them)
from dims64.analysis.constants import read_constant, read_sparse
from dims64.analysis.element_types import (
    INT32,
    OUTPUT_TYPES,
    TYPED_BY_RULE,
    output_type,
    wrap_int32,
)
from dims64.analysis.findings import Findings
from dims64.analysis.node import RULES, Body, Node, Output
from dims64.analysis.tensor import MAX_PLACEHOLDERS, RankError, TensorFact, UnsupportedError, count
from dims64.core.dims import INT64_MAX
from dims64.core.element_types import BY_ONNX_CODE, ElementType
from dims64.errors import ModelError, ShapeOverflowError
from dims64.model.file import OnnxModel
from dims64.model.graphs import ONNX_DOMAINS
from dims64.model.schema import (
    AttributeProto,
    FunctionProto,
    GraphProto,
    ModelProto,
    NodeProto,
    ValueInfoProto,
)
from dims64.symbolic import TDim
from dims64.symbolic.arithmetic import tidy
from dims64.symbolic.fact import MAX_AXES

MAX_NESTING = 32
MAX_INNER_NODES = 300_000
"""Visits to the nodes of subgraphs and functions, which a small file could make endless."""

_WITH_SUBGRAPHS = frozenset(("If", "Loop", "Scan", "SequenceMap"))
_READS_NO_DATA = frozenset(("Shape", "Size", "SequenceLength"))
_LOOSE_IN_RANK = frozenset(
    """Compress GroupNormalization SimplifiedLayerNormalization CausalConvWithState LinearAttention
    DistCollective GeGLU SwiGLU""".split()  # noqa: SIM905
)
"""Operators that a runtime may take at ranks which our rule does not, so no size is refused."""


@dataclass
class _Budget:
    nodes: int = MAX_INNER_NODES


@dataclass(slots=True)
class _Waiting:
    """A node that stands before some of its inputs."""

    node: NodeProto
    missing: int

    def is_ready_after_one_more(self) -> bool:
        self.missing -= 1
        return not self.missing


@dataclass
class Walk:
    """The state of one graph or function body."""

    findings: Findings
    path: Path
    opset: int
    functions: Mapping[tuple[str, str, str], FunctionProto]
    tensors: dict[str, TensorFact | None]
    bound_attributes: Mapping[str, AttributeProto] = field(default_factory=dict)
    declarations: Sequence[Iterable[ValueInfoProto]] = ()
    declared_types: dict[str, int] | None = None
    depth: int = 0
    budget: _Budget = field(default_factory=_Budget)
    visiting: Node | None = None

    def run(self, graph: GraphProto, inputs: Sequence[TensorFact]) -> list[TensorFact]:
        """Walks a subgraph, which sees the tensors around it."""
        if len(inputs) != len(graph.input):
            raise UnsupportedError(f"its body takes {len(graph.input)} inputs, not {len(inputs)}")
        tensors = {name: self.tensors[name] for name in _captured(graph) if name in self.tensors}
        tensors.update(zip((value.name for value in graph.input), inputs, strict=True))
        outputs = self._inner(len(graph.node), tensors).graph(graph)
        if self.visiting:
            self.visiting.bodies += (Body(inputs, outputs),)
        self.findings.subgraph_tensors.update(tensors)
        return outputs

    def graph(self, graph: GraphProto) -> list[TensorFact]:
        self.declarations = graph.value_info, graph.output
        for proto in graph.initializer:
            self.tensors[proto.name] = read_constant(proto, self.path)
        for sparse in graph.sparse_initializer:
            self.tensors[sparse.values.name] = read_sparse(sparse)
        return self._body(graph.node, [value.name for value in graph.output])

    def _inner(self, size: int, tensors: dict[str, TensorFact | None]) -> "Walk":
        self.budget.nodes -= size + 1
        if self.depth >= MAX_NESTING:
            raise UnsupportedError(f"subgraphs and functions nest more than {MAX_NESTING} deep")
        if self.budget.nodes < 0:
            raise UnsupportedError(
                f"subgraphs and functions come to over {MAX_INNER_NODES:,} nodes"
            )
        return replace(
            self, tensors=tensors, declarations=(), declared_types=None, depth=self.depth + 1
        )

    def _body(self, nodes: Iterable[NodeProto], outputs: Sequence[str]) -> list[TensorFact]:
        tensors = self.tensors
        tensors[""] = None
        find = tensors.__getitem__
        waiting: defaultdict[str, list[_Waiting]] = defaultdict(list)
        for first in nodes:
            ready = [first]
            for proto in ready:
                operator = proto.op_type
                try:
                    inputs = [*map(find, proto.input[:])]
                    if operator in _WITH_SUBGRAPHS:
                        for name in _captured_by(proto):
                            tensors[name]
                except KeyError:
                    needed = dict.fromkeys((*proto.input, *_captured_by(proto)))
                    missing = [name for name in needed if name not in tensors]
                    entry = _Waiting(proto, len(missing))
                    for name in missing:
                        waiting[name].append(entry)
                    continue
                self._visit(Node(proto, operator, inputs, self))
                if waiting:
                    woken = (entry for name in proto.output for entry in waiting.pop(name, ()))
                    ready += (entry.node for entry in woken if entry.is_ready_after_one_more())
        if waiting:
            _refuse_unreachable(waiting)
        if absent := [name for name in outputs if name not in tensors]:
            raise ModelError(f"no node gives the output {absent[0]!r}; export the model again")
        return [tensors[name] or TensorFact(None) for name in outputs]

    def _visit(self, node: Node) -> None:
        from_data = lacks_shapes = False
        for tensor in node.inputs:
            if tensor is not None:
                from_data |= tensor.from_data
                lacks_shapes |= tensor.shape is None and tensor.items is None
        proto = node.proto
        names = proto.output[:]
        function = None
        if proto.domain not in ONNX_DOMAINS or node.operator not in RULES:
            function = self.functions.get((proto.domain, node.operator, proto.overload))
            if proto.domain not in (*ONNX_DOMAINS, "trt"):  # "trt" reuses ONNX's operators
                node.operator = node.operator if function else f"{proto.domain}::{node.operator}"
        self.visiting = node
        outputs = self._outputs(node, function, lacks_shapes, names)
        self.visiting = None
        operator = node.operator
        reads_data = operator not in _READS_NO_DATA
        from_data = from_data and reads_data
        computed = not from_data and operator != "Constant"
        computed = computed and not (reads_data and any(map(_is_unread, node.inputs)))
        is_in_table = (
            function is None
            and operator not in TYPED_BY_RULE
            and (operator in RULES or operator in OUTPUT_TYPES)
        )
        for index, name in enumerate(names):
            if name:
                tensor = self.tensors[name] = (
                    outputs[index] if index < len(outputs) else TensorFact(None)
                )
                tensor.from_data |= from_data
                tensor.computed = computed and not tensor.from_data
                if is_in_table:
                    tensor.dtype = output_type(node, index)
                    if tensor.dtype is INT32:
                        wrap_int32(node, tensor)
                if tensor.dtype is None:
                    tensor.dtype = self._declared_type(name)
        if self.findings.keeps_nodes:
            node.outputs = [*map(self.tensors.__getitem__, names)]
            self.findings.nodes.append(node)

    def _declared_type(self, name: str) -> ElementType | None:
        """What the file says, for a tensor whose type cannot be inferred, such as a plugin's."""
        if self.declared_types is None:
            self.declared_types = {
                value.name: value.type.tensor_type.elem_type
                for values in self.declarations
                for value in values
            }
        return BY_ONNX_CODE.get(self.declared_types.get(name, 0))

    def _outputs(
        self, node: Node, function: FunctionProto | None, lacks_shapes: bool, names: Sequence[str]
    ) -> list[TensorFact]:
        """Empty if the node's shapes cannot be told. The findings then say why."""
        try:
            results: Sequence[Output]
            if function is not None:
                results = self._call(node, function)
            elif node.operator not in RULES:
                raise UnsupportedError("there is no rule for this operator")
            elif lacks_shapes:
                return []  # the node that lost the input's shape has been reported already
            else:
                rule, node.does = RULES[node.operator]
                result = rule(node)
                results = result if isinstance(result, list) else [result]
            if len(results) < len(names) and any(names[len(results) :]):
                raise UnsupportedError(
                    f"it has {len(names)} outputs, but should have {len(results)}"
                )
            return [*map(_finished, results)]
        except ModelError:
            raise
        except (UnsupportedError, ShapeOverflowError) as error:
            node.mark_unsupported(str(error))
            if isinstance(error, RankError):
                self._record_rank_error(node, error)
        except Exception as error:  # a bug of ours must leave the answer unknown, not stop a build
            _report_failed_rule(node, error)
        return []

    def _record_rank_error(self, node: Node, error: RankError) -> None:
        if self.findings.guard == 1:
            self.findings.rank_errors.append(f"{node.name} cannot run: {error}")
        # Only ONNX's own operators have ranks that a specification settles.
        foreign = node.proto.domain not in ONNX_DOMAINS or node.operator.startswith("TRT_")
        if not foreign and node.operator not in _LOOSE_IN_RANK:
            reason = str(error)
            node.does = lambda: f"cannot run: {reason}"
            node.at_most(1, 0)

    def _call(self, node: Node, function: FunctionProto) -> list[TensorFact]:
        tensors: dict[str, TensorFact | None] = dict.fromkeys(function.input)
        tensors.update(zip(function.input, node.inputs, strict=False))
        inner = self._inner(len(function.node), tensors)
        inner.opset = _opset(function) or self.opset
        given = {own.name: node.attribute(own.name) for own in node.proto.attribute}
        inner.bound_attributes = {default.name: default for default in function.attribute_proto} | {
            name: attribute for name, attribute in given.items() if attribute is not None
        }
        outputs = inner._body(function.node, function.output)
        node.bodies = (Body((), outputs),)
        return [tensor.copy() for tensor in outputs]


def walk(
    model: OnnxModel, inputs: Mapping[str, TensorFact], findings: Findings
) -> dict[str, TensorFact]:
    """Every tensor of the main graph."""
    proto = model.proto
    functions = {(f.domain, f.name, f.overload): f for f in proto.functions}
    state = Walk(findings, model.path, _opset(proto) or 1, functions, dict(inputs))
    state.graph(proto.graph)
    return {name: tensor for name, tensor in state.tensors.items() if tensor is not None}


def log_failure(node: Node, error: Exception) -> None:
    from logging import getLogger

    getLogger("dims64.analysis").debug("the rule for %s failed", node.operator, exc_info=error)


def _report_failed_rule(node: Node, error: Exception) -> None:
    """Rules are written for valid nodes, so only ONNX's checker can tell whose fault this is."""
    log_failure(node, error)
    node.mark_unsupported(
        f"dims64's rule for it failed with {type(error).__name__}: {error}; "
        "if onnx.checker passes the model with full_check, please report this as a bug"
    )


def _opset(owner: ModelProto | FunctionProto) -> int:
    return max((o.version for o in owner.opset_import if o.domain in ONNX_DOMAINS), default=0)


def _is_unread(tensor: TensorFact | None) -> bool:
    """Whether it is, or comes from, a stored table whose values are not read."""
    if tensor is None or tensor.computed or tensor.value_range or tensor.values is not None:
        return False
    return not 0 <= count(tensor.shape) <= MAX_PLACEHOLDERS


def _finished(output: Output) -> TensorFact:
    tensor = output if isinstance(output, TensorFact) else TensorFact(output)
    if shape := tensor.shape:
        if len(shape) > MAX_AXES:
            raise UnsupportedError(f"it gives more than {MAX_AXES} axes")
        for extent in shape:
            if not (
                0 <= extent <= INT64_MAX if isinstance(extent, int) else tidy(extent) is extent
            ):
                tensor.shape = tuple(_in_range(tidy(extent)) for extent in shape)
                break
    return tensor


def _in_range(extent: int | TDim) -> int | TDim:
    if isinstance(extent, int) and extent > INT64_MAX:
        raise UnsupportedError("it gives an extent that does not fit int64")
    # A rule that gives a negative extent has also imposed a condition that fails.
    return max(extent, 0) if isinstance(extent, int) else extent


def _captured_by(node: NodeProto) -> list[str]:
    return [name for a in node.attribute if a.HasField("g") for name in _captured(a.g)]


def _captured(graph: GraphProto) -> list[str]:
    """The tensors that a subgraph takes from around it."""
    used = [value.name for value in graph.output]
    own = {value.name for value in graph.input} | {proto.name for proto in graph.initializer}
    own.update(sparse.values.name for sparse in graph.sparse_initializer)
    for node in graph.node:
        own.update(node.output)
        used += node.input
        if node.op_type in _WITH_SUBGRAPHS:
            used += _captured_by(node)
    return [name for name in dict.fromkeys(used) if name not in own]


def _refuse_unreachable(waiting: Mapping[str, list[_Waiting]]) -> NoReturn:
    promised = {name for each in waiting.values() for entry in each for name in entry.node.output}
    name = next((name for name in waiting if name not in promised), None)
    if name is None:
        name = next(iter(waiting))
        cause = "comes from a cycle of nodes"
    else:
        cause = "no input, weight or node gives"
    node = waiting[name][0].node
    raise ModelError(
        f"{node.name or node.op_type} needs the tensor {name!r}, which {cause}; "
        "export the model again"
    )
