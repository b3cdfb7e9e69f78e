"""The tests that the table of limits is made of. Each says what is wrong with a node, or None.

A test answers only when it is sure. Whatever the analysis could not work out passes.
"""

from collections.abc import Iterator, Sequence

from dims64.analysis.dataflow import Dataflow
from dims64.analysis.node import Node
from dims64.analysis.tensor import TensorFact, shape_text
from dims64.checking.tensorrt.limit import Needs, Test
from dims64.model.schema import AttributeProto
from dims64.signature.limits import NARROWED_TYPES
from dims64.symbolic import TDim
from dims64.symbolic.arithmetic import Extent
from dims64.symbolic.fact import MAX_AXES
from dims64.symbolic.tdim import is_symbol

PASSED_ON = ("Identity", "Cast")
"""The parser still takes a stored tensor for a constant after these."""


def given(node: Node, *indices: int) -> Iterator[tuple[str, TensorFact]]:
    """The quoted names and the facts of those inputs that are there, by default all."""
    for index in indices or range(len(node.inputs)):
        if index < len(node.inputs) and (tensor := node.inputs[index]):
            yield repr(node.proto.input[index]), tensor


def dynamic_extents(tensor: TensorFact, graph: Dataflow, axes: slice = slice(None)) -> list[TDim]:
    """Those that the parser has as -1. It may work out a formula that comes to a number."""
    findings, shape = graph.findings, (tensor.shape or ())[axes]
    varying = (each for each in shape if isinstance(each, TDim))
    extents = (each if is_symbol(each) else findings.simplify(each) for each in varying)
    return [each for each in extents if isinstance(each, TDim) and findings.is_of_inputs(each)]


def attribute(name: str, *allowed: int | str) -> Test:
    """An attribute, or an element of it, is not among those allowed."""

    def test(node: Node, _: Dataflow) -> str | None:
        if (found := node.attribute(name)) is None:
            return None
        by_type: dict[int, Sequence[float | str]] = {
            AttributeProto.INT: [found.i],
            AttributeProto.INTS: found.ints,
            AttributeProto.FLOAT: [found.f],
            AttributeProto.STRING: [found.s.decode(errors="replace")],
        }
        values = by_type.get(found.type, ())
        is_allowed = all(value in allowed for value in values)
        return None if is_allowed else f"has {name} = {', '.join(map(str, values))}"

    return test


def attribute_below(name: str, least: float) -> Test:
    """A float attribute is below `least`, by more than float32's rounding."""

    def test(node: Node, _: Dataflow) -> str | None:
        found = node.attribute(name)
        return f"has {name} = {found.f:g}" if found and found.f < least * (1 - 1e-6) else None

    return test


def one_output(node: Node, _: Dataflow) -> str | None:
    others = [repr(name) for name in node.proto.output[1:] if name]
    return f"also gives {' and '.join(others)}" if others else None


def rank(low: int, high: int = MAX_AXES, *indices: int) -> Test:
    """The rank of one of these inputs, by default the first, is not from `low` to `high`."""

    def test(node: Node, _: Dataflow) -> str | None:
        for index in indices or (0,):
            shape = node.input(index).shape
            if shape is not None and not low <= len(shape) <= high:
                return f"is given {node.proto.input[index]!r}, of shape {shape_text(shape)}"
        return None

    return test


def takes(types: str, *indices: int) -> Test:
    """One of these inputs, by default the first, has one of these types."""
    names = types.split()

    def test(node: Node, _: Dataflow) -> str | None:
        found = (each for each in given(node, *indices or (0,)) if str(each[1].dtype) in names)
        return next((f"is given {name}, which is {tensor.dtype}" for name, tensor in found), None)

    return test


def gives(types: str) -> Test:
    names = types.split()

    def test(node: Node, _: Dataflow) -> str | None:
        kind = node.outputs[0] and node.outputs[0].dtype
        return f"gives {node.proto.output[0]!r}, which is {kind}" if str(kind) in names else None

    return test


def mixed_types(*indices: int) -> Test:
    """These inputs, by default all, differ in type."""

    def test(node: Node, graph: Dataflow) -> str | None:
        kinds: dict[str, str] = {}
        for name, tensor in given(node, *indices):
            if tensor.dtype is not None:
                kind = NARROWED_TYPES.get(tensor.dtype.name, tensor.dtype.name)
                is_widened = kind == "uint8" and not is_uint8(tensor, graph)
                kinds.setdefault(
                    "int32" if is_widened else kind, f"{name}, which is {tensor.dtype}"
                )
        return f"is given {', and '.join(kinds.values())}" if len(kinds) > 1 else None

    return test


def is_uint8(tensor: TensorFact, graph: Dataflow) -> bool:
    """Whether TensorRT holds it as uint8.

    The parser makes int32 of a stored uint8, and int8 of what QuantizeLinear gives.
    """
    if str(tensor.dtype) != "uint8":
        return False
    node = graph.producers.get(tensor := graph.source(tensor, ("Identity",)))
    return tensor in graph.inputs if node is None else node.operator == "Cast"


def takes_uint8(node: Node, graph: Dataflow) -> str | None:
    if node.operator in ("Max", "Min") and len(node.inputs) == 1:  # the parser adds no layer
        return None
    found = (name for name, tensor in given(node) if is_uint8(tensor, graph))
    return next((f"is given {name}, which is uint8" for name in found), None)


def gives_inner_uint8(node: Node, graph: Dataflow) -> str | None:
    output = node.outputs[0]
    if output is None or node.scope.depth or output in graph.outputs:
        return None
    return f"gives {node.proto.output[0]!r}, which is uint8" if is_uint8(output, graph) else None


def takes_stored_int8(node: Node, graph: Dataflow) -> str | None:
    for name, tensor in given(node, 0) if node.operator == "CastLike" else given(node):
        if str(tensor.dtype) == "int8" and graph.is_stored(graph.source(tensor, ("Identity",))):
            return None if _gives_a_zero_point(node, graph) else f"is given {name}, a stored int8"
    return None


def _gives_a_zero_point(node: Node, graph: Dataflow) -> bool:
    """The parser reads a zero point, and then drops it with all that it came from."""
    output = node.outputs[0]
    return any(
        other.has(2) and other.input(2) is output
        for operator in ("QuantizeLinear", "DequantizeLinear")
        for other in graph.by_operator.get(operator, ())
    )


def not_stored(*indices: int, through: tuple[str, ...] = PASSED_ON) -> Test:
    """One of these inputs is computed, or comes in. The parser needs an initializer."""

    def test(node: Node, graph: Dataflow) -> str | None:
        for index in filter(node.has, indices):
            source = graph.source(node.input(index), through)
            producer = graph.producers.get(source)
            if source in graph.inputs or (
                producer and producer.operator != "Constant" and not producer.bodies
            ):
                origin = f"from {producer.name}" if producer else "from an input of the model"
                return f"gets {node.proto.input[index]!r} {origin}"
        return None

    return test


def not_constant(index: int) -> Test:
    """An input's values come from an input of the model."""

    def test(node: Node, graph: Dataflow) -> str | None:
        for name, tensor in given(node, index):
            if graph.source(tensor, PASSED_ON) in graph.inputs or _holds_input_values(
                tensor, graph
            ):
                return f"gets {name} from an input of the model"
        return None

    return test


def _holds_input_values(tensor: TensorFact, graph: Dataflow) -> bool:
    """Whether it is computed from the values of a shape tensor."""
    symbols = graph.findings.input_symbols - graph.findings.input_extents
    return any(isinstance(v, TDim) and v.symbols & symbols for v in tensor.values or ())


def dynamic(index: int, axes: slice = slice(None)) -> Test:
    """One of these axes of an input is dynamic in the file. No range makes up for that."""

    def test(node: Node, graph: Dataflow) -> str | None:
        for name, tensor in given(node, index):
            if dynamic_extents(tensor, graph, axes):
                return f"is given {name}, of shape {shape_text(tensor.shape)}"
        return None

    return test


def value_at_most(index: int, most: int | None, what: str, attribute: str = "") -> Test:
    """The value of a scalar input must not pass `most`, or with None, must not vary."""

    def test(node: Node, _: Dataflow) -> Needs | None:
        values = node.input(index).values if node.has(index) else [node.integer(attribute)]
        value = next(iter(values or ()), None)
        if not isinstance(value, Extent):
            return None
        return Needs(value, most, f"has {what} = {value}", "==" if most is None else "<=")

    return test


def from_opset(version: int, test: Test) -> Test:
    return lambda node, graph: test(node, graph) if node.scope.opset >= version else None


def either(*tests: Test) -> Test:
    return lambda node, graph: next(filter(None, (test(node, graph) for test in tests)), None)
