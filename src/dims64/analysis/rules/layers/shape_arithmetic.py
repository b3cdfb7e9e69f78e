"""Keeps formulas plain where layers compute sizes, as TensorRT's parser does for Slice and Expand.

Without this, `x[1:]` would have the extent `min(T, 9223372036854775807) - min(T, 1)`.
"""

from math import inf
from typing import cast

from dims64.analysis.findings import Findings
from dims64.analysis.folding import repeated
from dims64.analysis.node import Node, rule
from dims64.analysis.rules.layers.adapting import apply_operator
from dims64.analysis.tensor import TensorFact, Value
from dims64.symbolic import TDim
from dims64.symbolic.arithmetic import Extent, constant_term, plain

_FAR = 2**30
"""A number past this stands for "no limit". Exporters write the largest int32 or int64."""
_BEYOND_ANY_TENSOR = 2**62


@rule("IElementWiseLayer")
def min_max_or_product(node: Node) -> TensorFact:
    result = cast(TensorFact, apply_operator(node))
    if result.values and result.shape is not None and TDim in map(type, result.values):
        lefts, rights = (repeated(tensor, result.shape) or () for tensor in node.tensors())
        rows = zip(result.values, lefts, rights, strict=True)
        result.values = [_plainer(node, *row) for row in rows]
    return result


def _plainer(node: Node, result: Value, left: Value, right: Value) -> Value:
    if not (
        isinstance(result, TDim) and isinstance(left, int | TDim) and isinstance(right, int | TDim)
    ):
        return result
    if node.operator == "Mul":
        plainer = _without_switch(node.context, left, right)
    else:
        plainer = _without_far_limit(node, left, right)
    return result if plainer is None else plainer


def _without_far_limit(node: Node, left: Extent, right: Extent) -> Extent | None:
    """The minimum or maximum of two sides that a far-off constant sets apart."""
    context, difference = node.context, TDim(left - right)
    if not difference.symbols <= context.input_extents | context.data_dependent.keys():
        return None  # a shape tensor's value may itself be that large
    if abs(offset := constant_term(difference)) < _FAR:
        return None
    lesser, greater = (left, right) if offset < 0 else (right, left)
    if abs(offset) < _BEYOND_ANY_TENSOR:
        excess = plain(lesser - greater + abs(offset))
        reason = f"past this, {node.name} clamps the size"
        context.assume_within(excess, -inf, abs(offset), reason)
    return lesser if node.operator == "Min" else greater


def _without_switch(context: Findings, left: Extent, right: Extent) -> Extent | None:
    """A product whose factor of 0 or 1 changes nothing: `max(n, 1) * min(n, 1)` is `n`."""
    for value, switch in ((left, right), (right, left)):
        if context.bounds(switch) != (0, 1):
            continue
        with context.supposing():
            context.learn_at_most(1, switch)
            when_on = context.simplify(value)
        with context.supposing():
            context.learn_at_most(switch, 0)
            if context.prove_equal(when_on, 0):
                return when_on
    return None
