"""Layers that need what an operator needs, but of which TensorRT checks only a part.

An engine builds and runs though the rest fails, reading zeros or undefined values. So the rest is
undecided: it never refuses a size, and `check` warns where it fails.
"""

from collections.abc import Container

from dims64.analysis.node import Node, Output, rule
from dims64.analysis.rules.layers.adapting import apply_operator
from dims64.analysis.tensor import TensorFact, numbers
from dims64.symbolic import Condition
from dims64.symbolic.arithmetic import volume

_EQUALITIES = ("==", "broadcasts")


def _leniently(node: Node, checked: Container[str] = ()) -> Output | list[Output]:
    """Applies the rule of the layer's operator. Conditions of the `checked` relations stand.

    Indices whose bounds cannot be worked out are taken on trust, as those that are data are.
    """
    context = node.context
    with context.trial():
        result = apply_operator(node)
        conditions, undecided = context.conditions, context.undecided
    for condition in (*conditions, *undecided):
        if condition.relation in checked and condition in conditions:
            context.conditions.setdefault(condition)
        elif not _only_forbids_empty(condition):
            context.undecided.setdefault(condition)
    return result


def _only_forbids_empty(condition: Condition) -> bool:
    """As `1 <= extent` does. In TensorRT, any tensor may be empty."""
    return condition.relation == "<=" and condition.left == 1


@rule("IEinsumLayer IGridSampleLayer IReverseSequenceLayer IScatterLayer")
def equalities_checked(node: Node) -> Output | list[Output]:
    return _leniently(node, _EQUALITIES)


@rule("IMoELayer IRaggedSoftMaxLayer IRotaryEmbeddingLayer")
def nothing_checked(node: Node) -> Output | list[Output]:
    return _leniently(node)


@rule("IGatherLayer")
def gather(node: Node) -> Output | list[Output]:
    result = _leniently(node, _EQUALITIES)
    if node.operator == "GatherND":
        return result
    shape, context = node.shape(), node.context
    axis = node.axis(len(shape))
    node.does = "reads from {0} at the indices {1}"
    if node.operator == "GatherElements":
        for other, pair in enumerate(zip(node.shape(1), shape, strict=True)):
            if other != axis:
                node.at_most(*pair)
    if not context.prove_at_most(1, shape[axis]):
        gathered = result.shape if isinstance(result, TensorFact) else result
        with context.only_where(volume(gathered)):  # type: ignore[arg-type]
            node.at_most(1, shape[axis])
    return result


@rule("IAttentionInputLayer", "attends with {0} to the keys {1} and values {2}")
def attention(node: Node) -> Output | list[Output]:
    queries, keys, values = map(node.shape, range(3))
    node.same_shape(keys[:-1], values[:-1])
    node.same(queries[-1], keys[-1])
    if numbers((keys[-1], values[-1])) is None:  # TensorRT has passed any that are both fixed
        node.same(keys[-1], values[-1])
    node.at_most(1, keys[1])
    _leniently(node)
    return (*queries[:-1], values[-1])
