"""For a layer whose rule applies that of an operator, and then amends what it finds."""

from dims64.analysis.node import RULES, Node, Output
from dims64.analysis.tensor import UnsupportedError


def apply_operator(node: Node) -> Output | list[Output]:
    """From here on the node is that operator, for its messages and its outputs' types."""
    if (operator := node.text("operator")) not in RULES:
        raise UnsupportedError(f"there is no rule for {operator!r}")
    node.operator, (apply, node.does) = operator, RULES[operator]
    return apply(node)
