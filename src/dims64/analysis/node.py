"""A node as its rule sees it: inputs, attributes, and ways to impose conditions."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeAlias

from dims64.analysis.findings import Findings, Unseen
from dims64.analysis.tensor import (
    Placeholder,
    RankError,
    Shape,
    TensorFact,
    UnsupportedError,
    Value,
    numbers,
    shape_text,
)
from dims64.model.schema import AttributeProto, GraphProto, NodeProto
from dims64.symbolic import TDim
from dims64.symbolic.arithmetic import Extent

Output: TypeAlias = Shape | TensorFact
Rule: TypeAlias = Callable[["Node"], Output | list[Output]]
"""Gives a list for several outputs, which may be longer than the node has use for."""

RULES: dict[str, tuple[Rule, str]] = {}


def rule(operators: str, does: str = "") -> Callable[[Rule], Rule]:
    """Registers a rule for operators, separated by spaces; `domain::Name` outside ONNX's own.

    `does` explains its conditions. {0}, {1} and so on are the inputs' shapes, and {all} lists them.
    """

    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(operators.split(), (function, does)))
        return function

    return register


class Scope(Protocol):
    """The graph or function that a node is in."""

    findings: Findings
    path: Path
    """The model's file, beside which its external data lies."""
    opset: int
    bound_attributes: Mapping[str, AttributeProto]
    depth: int
    """0 for the main graph."""

    def run(self, graph: GraphProto, inputs: Sequence[TensorFact]) -> list[TensorFact]: ...


class Body(NamedTuple):
    """What went into a subgraph or function, and what came out."""

    inputs: Sequence[TensorFact]
    outputs: Sequence[TensorFact]


class Node:
    __slots__ = (
        *("_attributes", "bodies", "context", "does", "guard"),
        *("inputs", "operator", "outputs", "proto", "scope"),
    )

    def __init__(
        self, proto: NodeProto, operator: str, inputs: list[TensorFact | None], scope: Scope
    ) -> None:
        self.proto = proto
        self.operator = operator
        self.inputs = inputs
        self.outputs: list[TensorFact | None]
        """Set after the operator rule has run, by a walk that keeps its nodes."""
        self.bodies: tuple[Body, ...] = ()
        """Each walk of one of its subgraphs, or of the function that it calls."""
        self.guard = scope.findings.guard
        """The node runs only where this is not 0, as in a branch of an If."""
        self.scope = scope
        self.context = scope.findings
        self.does: str | Callable[[], str] = ""
        """What the node does, to explain its next conditions. An operator rule may set it."""
        self._attributes: dict[str, AttributeProto] | None = None

    @property
    def name(self) -> str:
        return node_name(self.proto, self.operator)

    def explain(self) -> str:
        if callable(self.does):
            return f"{self.name} {self.does()}"
        shapes = [shape_text(tensor.shape if tensor else None) for tensor in self.inputs]
        *most, last = [s for s, t in zip(shapes, self.inputs, strict=True) if t] or ["nothing"]
        listed = f"{', '.join(most)} and {last}" if most else last
        does = self.does or "applies {operator} to {all}"
        return f"{self.name} {does.format(*shapes, all=listed, operator=self.operator)}"

    def mark_unsupported(self, reason: str) -> None:
        self.context.unseen[Unseen(self.name, self.operator, reason)] = None

    def fork(self, test: Extent) -> bool | None:
        """Where the output's rank depends on a 0-or-1 test: which it must be, if only one runs."""
        choice = self.context.fork(test)
        if choice is None:
            return None
        self.does = lambda: f"gives another rank at other sizes, and then {choice.otherwise}"
        self.at_most(*((1, test) if choice.test_holds else (test, 0)))
        return choice.test_holds

    def has(self, index: int) -> bool:
        return index < len(self.inputs) and self.inputs[index] is not None

    def input(self, index: int) -> TensorFact:
        tensor = self.inputs[index] if index < len(self.inputs) else None
        if tensor is None:
            raise UnsupportedError(f"it lacks input {index}")
        return tensor

    def tensors(self) -> list[TensorFact]:
        return [tensor for tensor in self.inputs if tensor is not None]

    def shape(self, index: int = 0, rank: int | None = None) -> Shape:
        shape = self.input(index).shape
        if shape is None:
            raise UnsupportedError(f"input {index} is not a tensor")
        if rank is not None and len(shape) != rank:
            raise RankError(f"input {index} is {shape_text(shape)}, but must have rank {rank}")
        return shape

    def shapes(self) -> list[Shape]:
        return [self.shape(index) for index, tensor in enumerate(self.inputs) if tensor]

    def values(self, index: int) -> Sequence[Value]:
        values = self.input(index).elements()
        if values is None:
            raise UnsupportedError(f"the values of input {index} are not known")
        return values

    def extents(self, index: int, attribute: str = "") -> list[Extent]:
        """An input's integers, or those of the attribute that held them in older opsets."""
        if attribute and not self.has(index):
            return list(self.integers(attribute))
        return [v if type(v) is int else self.extent(v) for v in self.values(index)]

    def extent(self, value: Value) -> Extent:
        if isinstance(value, int | TDim):
            return self.context.simplify(value)  # it may have been computed before much was known
        if not isinstance(value, Placeholder):
            raise UnsupportedError("it is given floats where it needs integers")
        if value.symbol is None:
            value.symbol = self.context.new_symbol(self, from_data=value.from_data)
            if not value.from_data:
                self.mark_unsupported("a size that it is given could not be worked out")
        return value.symbol

    def constants(self, index: int, attribute: str = "") -> list[int]:
        """Like `extents`, for integers that must be numbers, such as axes."""
        fixed = numbers(tuple(self.extents(index, attribute)))
        if fixed is None:
            raise UnsupportedError(f"input {index} is not constant")
        return list(fixed)

    def attribute(self, name: str) -> AttributeProto | None:
        if self._attributes is None:
            self._attributes = {each.name: each for each in self.proto.attribute[:]}
        found = self._attributes.get(name)
        if found is not None and (reference := found.ref_attr_name):
            return self.scope.bound_attributes.get(reference)
        return found

    def _field(self, name: str, kind: int, field: str, default: Any) -> Any:
        attribute = self.attribute(name)
        if attribute is None:
            if default is None:
                raise UnsupportedError(f"it lacks the attribute {name!r}")
            return default
        if attribute.type != kind:
            raise UnsupportedError(f"its attribute {name!r} has the wrong type")
        return getattr(attribute, field)

    def integer(self, name: str, default: int | None = None) -> int:
        return int(self._field(name, AttributeProto.INT, "i", default))

    def integers(self, name: str, default: Sequence[int] = ()) -> list[int]:
        return list(self._field(name, AttributeProto.INTS, "ints", default))

    def floats(self, name: str) -> list[float]:
        return list(self._field(name, AttributeProto.FLOATS, "floats", None))

    def text(self, name: str, default: str = "") -> str:
        return str(self._field(name, AttributeProto.STRING, "s", b""), "utf-8") or default

    def graph(self, name: str) -> GraphProto:
        graph: GraphProto = self._field(name, AttributeProto.GRAPH, "g", None)
        return graph

    def axis(self, rank: int, default: int | None = None) -> int:
        return axis_index(self.integer("axis", default), rank)

    def at_most(self, left: Extent, right: Extent) -> None:
        self.context.require_at_most(self, left, right)

    def not_empty(self, extents: Iterable[Extent]) -> None:
        for extent in extents:
            self.context.require_at_most(self, 1, extent)

    def same(self, left: Extent, right: Extent) -> Extent:
        return left if left is right else self.context.require_equal(self, left, right)

    def same_shape(self, left: Shape, right: Shape) -> Shape:
        if len(left) != len(right):
            raise RankError(f"{shape_text(left)} and {shape_text(right)} differ in rank")
        return tuple(map(self.same, left, right))

    def expect(self, index: int, shape: Shape) -> None:
        """Requires that an optional input, if it is there, has this shape."""
        if self.has(index):
            self.same_shape(self.shape(index), shape)

    def divide(self, whole: Extent, divisor: Extent) -> Extent:
        """Requires that nothing is left over."""
        return self.context.require_multiple(self, whole, divisor)

    def broadcast(self, left: Shape, right: Shape) -> Shape:
        if len(left) < len(right):
            left, right = right, left
        if not right or left == right:
            return left
        result = list(left)
        for axis, extent in enumerate(right, len(left) - len(right)):
            if extent != 1 and extent is not (other := result[axis]) and extent != other:
                result[axis] = (
                    extent if other == 1 else self.context.require_broadcast(self, other, extent)
                )
        return tuple(result)

    def stretch(self, shape: Shape, target: Shape) -> None:
        """Requires that `shape` broadcasts to `target`, which stays as it is."""
        if len(shape) > len(target):
            raise UnsupportedError(
                f"{shape_text(shape)} has a higher rank than {shape_text(target)}"
            )
        for extent, wanted in zip(reversed(shape), reversed(target), strict=False):
            if extent not in (1, wanted):
                with self.context.only_where(extent - 1):
                    self.same(extent, wanted)


def node_name(node: NodeProto, operator: str = "") -> str:
    """Its own name, or for a node that has none, its operator and first output."""
    return str(node.name or f"{operator or node.op_type} for {next(iter(node.output), '')!r}")


def axis_index(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise RankError(f"it names axis {axis} of a tensor of rank {rank}")
    return axis % rank


def axis_indices(axes: Sequence[int], rank: int) -> list[int]:
    indices = [axis_index(axis, rank) for axis in axes]
    if len(set(indices)) < len(indices):
        raise UnsupportedError(f"it names an axis twice in {list(axes)}")
    return indices


def replaced(shape: Shape, axis: int, *extents: Extent) -> Shape:
    return (*shape[:axis], *extents, *shape[axis + 1 :])
