"""Tests of If and Loop, and of the Squeeze that exporters wrap in an If, for the table."""

from dims64.analysis.dataflow import Dataflow
from dims64.analysis.node import Node
from dims64.analysis.tensor import TensorFact, are_known, shape_text
from dims64.checking.tensorrt.limit import Needs
from dims64.checking.tensorrt.predicates import (
    dynamic_extents,
    given,
)
from dims64.model.shape_tensors import HOST_OPERATORS, SHAPE_OPERANDS
from dims64.signature.limits import NARROWED_TYPES
from dims64.symbolic import TDim
from dims64.symbolic.arithmetic import Extent, plain


def branch_ranks(node: Node, graph: Dataflow) -> str | Needs | None:
    if len(node.bodies) != 2:
        return None
    for then, otherwise in zip(node.bodies[0].outputs, node.bodies[1].outputs, strict=False):
        first, second = then.shape, otherwise.shape
        if first is not None and second is not None and len(first) != len(second):
            detail = f"gives {shape_text(first)} or {shape_text(second)}"
            test = next(iter(node.input(0).values or ()), None)
            if isinstance(test, TDim):
                return Needs(test, None, detail)
            return detail if node.input(0).from_data else None
    return None


def branch_shapes(node: Node, graph: Dataflow) -> str | None:
    if len(node.bodies) != 2:
        return None
    for then, otherwise in zip(*(body.outputs for body in node.bodies), strict=False):
        pairs = zip(then.shape or (), otherwise.shape or (), strict=False)
        if any(isinstance(a, int) and isinstance(b, int) and a != b for a, b in pairs):
            return f"gives {shape_text(then.shape)} or {shape_text(otherwise.shape)}"
    return None


def squeezes_in_a_branch(node: Node, graph: Dataflow) -> Needs | None:
    if node.guard == 1 or not node.scope.depth:
        return None
    shape = node.shape()
    extents = (
        shape[axis] for axis in node.constants(1, "axes") if -len(shape) <= axis < len(shape)
    )
    detail = f"removes an axis of {shape_text(shape)}"
    return next((Needs(extent, 1, detail) for extent in extents if extent != 1), None)


def squeezes_dynamic_axes(node: Node, graph: Dataflow) -> str | None:
    has_no_axes = not node.has(1) and not node.integers("axes")
    if has_no_axes and dynamic_extents(node.input(0), graph):
        return f"names no axes of {shape_text(node.shape())}"
    return None


def squeezes_a_dynamic_one(node: Node, graph: Dataflow) -> Needs | None:
    if not (detail := squeezes_dynamic_axes(node, graph)):
        return None
    least = TDim.min(*dynamic_extents(node.input(0), graph))
    return Needs(plain(least), 2, detail, ">=")


def state_changes_shape(node: Node, graph: Dataflow) -> str | None:
    """The first walk of the body is the one that starts from the states' first shapes."""
    for body in node.bodies:
        starts = [tensor and tensor.shape for tensor in node.inputs[2:]]
        for start, state, result in zip(starts, body.inputs[2:], body.outputs[1:], strict=False):
            before, after = state.shape, result.shape
            if before == start and before is not None and after is not None:
                steps = (plain(TDim(b) - a) for a, b in zip(before, after, strict=False))
                if len(before) != len(after) or any(_is_not_zero(each, graph) for each in steps):
                    return f"takes a state from {shape_text(before)} to {shape_text(after)}"
    return None


def _is_not_zero(step: Extent, graph: Dataflow) -> bool:
    """A sum of extents counts, since it is 0 only for an empty tensor."""
    if isinstance(step, int) or not graph.findings.is_of_inputs(step):
        return isinstance(step, int) and step != 0
    low, high = step.bounds(dict.fromkeys(step.symbols, (1, 2**31)))
    return low > 0 or high < 0


def collects_without_a_count(node: Node, _: Dataflow) -> str | None:
    collects = len(node.outputs) > len(node.inputs) - 2
    return "has scan outputs, and no trip count" if collects and not node.has(0) else None


def shape_follows_counter(node: Node, graph: Dataflow) -> str | None:
    """A shape inside a Loop is computed from its counter, or from a state that counts."""
    if not node.scope.depth:
        return None
    loops = graph.by_operator.get("Loop", ())
    counters = {body.inputs[0] for loop in loops for body in loop.bodies}
    symbols = set[str]().union(*map(_symbols_in, counters))
    # With one iteration the analysis knows the counter's value, but the builder does not use it.
    runs_once = not all(map(_symbols_in, counters))
    for name, operand in given(node, *SHAPE_OPERANDS[node.operator.rpartition("::")[2]]):
        pending, seen = [operand], set[TensorFact]()
        while pending:
            tensor = pending.pop()
            if tensor in counters or _symbols_in(tensor) & symbols:
                return f"computes {name} from the iteration"
            producer = graph.producers.get(tensor)
            may_vary = runs_once or not are_known(tensor.values)
            if producer and producer.operator in HOST_OPERATORS and may_vary:
                pending += (each for each in producer.tensors() if each not in seen)
                seen.update(producer.tensors())
    return None


def _symbols_in(tensor: TensorFact) -> set[str]:
    values = (each for each in tensor.values or () if isinstance(each, TDim))
    return set[str]().union(*(each.symbols for each in values))


def branch_types(node: Node, _: Dataflow) -> str | None:
    if len(node.bodies) != 2:
        return None
    for then, otherwise in zip(*(body.outputs for body in node.bodies), strict=False):
        kinds = {NARROWED_TYPES.get(str(each.dtype), str(each.dtype)) for each in (then, otherwise)}
        if then.dtype and otherwise.dtype and len(kinds) > 1:
            return f"gives {then.dtype} or {otherwise.dtype}"
    return None
