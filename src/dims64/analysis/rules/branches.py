"""If: the operator that runs one of two subgraphs."""

from dims64.analysis.folding import filled
from dims64.analysis.node import Node, Output, rule
from dims64.analysis.rules.elementwise import choose
from dims64.analysis.tensor import Placeholder, TensorFact, Value, are_known, shape_text
from dims64.analysis.value_ranges import merged_range
from dims64.symbolic import TDim
from dims64.symbolic.arithmetic import Extent, plain


@rule("If")
def branch(node: Node) -> list[Output]:
    context = node.context
    (value,) = node.values(0)
    if isinstance(value, int):
        taken = node.graph("then_branch" if value else "else_branch")
        return [tensor.copy() for tensor in node.scope.run(taken, [])]
    test = value if isinstance(value, TDim) else unknown_count(node, value, 1)
    with context.only_where(test):
        thens = node.scope.run(node.graph("then_branch"), [])
    with context.only_where(plain(1 - test)):
        otherwises = node.scope.run(node.graph("else_branch"), [])
    pairs = list(zip(thens, otherwises, strict=True))
    ranks_differ = any(len(a.shape or ()) != len(b.shape or ()) for a, b in pairs)
    if ranks_differ and (holds := node.fork(test)) is not None:
        return [tensor.copy() for tensor in (thens if holds else otherwises)]
    return [either(node, value, *pair) for pair in pairs]


def unknown_count(node: Node, value: Value, bound: Extent | None) -> Extent:
    """A count that a run decides."""
    if isinstance(value, Placeholder) and not value.from_data:
        node.mark_unsupported("its condition could not be worked out")
    return node.context.data_dependent_extent(node, bound)


def either(node: Node, test: Value, then: TensorFact, otherwise: TensorFact) -> TensorFact:
    first, second, context = then.shape, otherwise.shape, node.context
    if first is None or second is None or len(first) != len(second):
        node.mark_unsupported(f"its branches give {shape_text(first)} and {shape_text(second)}")
        return TensorFact(None, dtype=then.dtype)

    def extent(a: Extent, b: Extent) -> Extent:
        if context.prove_equal(a, b):
            return a
        if not isinstance(test, TDim):
            return context.data_dependent_extent(node, context.maximum(a, b))
        chosen = context.select(test, a, b)
        context.learn_at_most(0, chosen)
        return chosen

    result = TensorFact(tuple(map(extent, first, second)))
    if first == second and then.values is not None and otherwise.values is not None:
        pairs = zip(then.values, otherwise.values, strict=True)
        result = filled(node, first, (choose(node, test, a, b) for a, b in pairs))
    if not are_known(result.values):
        result.value_range = merged_range(context, [then, otherwise], takes_all=False)
    result.from_data, result.dtype = then.from_data or otherwise.from_data, then.dtype
    return result
