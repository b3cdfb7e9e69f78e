"""Loops, conditionals and assertions."""

from dims64.analysis.node import Node, Output, replaced, rule
from dims64.analysis.rules.branches import either
from dims64.analysis.tensor import TensorFact, are_known, shape_text
from dims64.symbolic import TDim
from dims64.symbolic.arithmetic import Extent, plain


@rule("IIfConditionalOutputLayer")
def conditional_output(node: Node) -> TensorFact:
    then, otherwise, (test,) = node.input(0), node.input(1), node.values(2)
    if isinstance(test, int):
        return (then if test else otherwise).copy()
    return either(node, test, then, otherwise)


@rule("IRecurrenceLayer")
def recurrence(node: Node) -> TensorFact:
    return TensorFact(node.shape(), from_data=True)


@rule("NextIteration", "starts as {0}, and is {1} after an iteration")
def next_iteration(node: Node) -> list[Output]:
    """A recurrence's second input, which is known only once the loop's body has been walked."""
    node.same_shape(node.shape(0), node.shape(1))
    return []


@rule("IIteratorLayer")
def iterator(node: Node) -> TensorFact:
    """Input 2 is the loop's trip count."""
    shape = node.shape()
    axis = node.axis(len(shape))
    if node.has(2) and not node.integer("may_stop_early"):
        (trips,) = node.values(2)
        if isinstance(trips, int | TDim):
            node.does = lambda: (
                f"takes {trips} steps along axis {axis} of {shape_text(shape)}, "
                "and what it reads past the end is undefined"
            )
            node.context.doubt_at_most(node, trips, shape[axis])
    return TensorFact(replaced(shape, axis), from_data=True)


@rule("ILoopOutputLayer")
def loop_output(node: Node) -> TensorFact:
    shape = node.shape()
    if node.text("kind") != "LAST_VALUE":
        axis, (length,) = node.axis(len(shape) + 1), node.extents(1)
        node.does = lambda: f"is given the length {length}"
        node.at_most(0, length)
        shape = (*shape[:axis], length, *shape[axis:])
    return TensorFact(shape, from_data=True)


@rule("IAssertionLayer")
def assertion(node: Node) -> list[Output]:
    message = node.text("message")
    node.does = lambda: f"asserts {message!r}" if message else "asserts it"
    _require_true(node, node.input(0))
    return []


def _require_true(node: Node, test: TensorFact, *, negated: bool = False) -> None:
    """A comparison becomes a condition on its two sides, which reads better than its 0 or 1."""
    operator, operands = test.producer or ("", ())
    if operator == "Not":
        _require_true(node, operands[0], negated=not negated)
    elif operator == ("Or" if negated else "And"):
        for operand in operands:
            _require_true(node, operand, negated=negated)
    elif operator in ("Less", "Greater") and (pairs := _integer_pairs(*operands)):
        for pair in pairs:
            lesser, greater = pair if operator == "Less" else pair[::-1]
            node.at_most(*((greater, lesser) if negated else (plain(lesser + 1), greater)))
    elif operator == "Equal" and not negated and (pairs := _integer_pairs(*operands)):
        for pair in pairs:
            node.same(*pair)
    elif are_known(test.values):
        for value in map(node.extent, test.values or ()):
            node.at_most(*((value, 0) if negated else (1, value)))
    else:
        node.mark_unsupported("what it asserts could not be worked out")


def _integer_pairs(left: TensorFact, right: TensorFact) -> list[tuple[Extent, Extent]]:
    """Empty unless both hold known integers, and have one shape or a single element."""
    sides = [[v for v in each.values or () if isinstance(v, int | TDim)] for each in (left, right)]
    if [len(side) for side in sides] != [len(each.values or ()) for each in (left, right)]:
        return []
    if left.shape == right.shape:
        return list(zip(*sides, strict=False))
    return [(a, b) for a in sides[0] for b in sides[1]] if 1 in map(len, sides) else []
