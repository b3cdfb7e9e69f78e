"""If, Loop and Scan: operators that run a subgraph."""

from collections.abc import Callable, Sequence

from dims64.model.analysis.folding import filled
from dims64.model.analysis.node import Node, Output, axis_index, replaced, rule
from dims64.model.analysis.rules.elementwise import choose
from dims64.model.analysis.tensor import (
    Extent,
    Placeholder,
    Shape,
    Tensor,
    UnseenError,
    Value,
    plain,
    shape_text,
)
from dims64.symbolic import TDim


@rule("If")
def branch(node: Node) -> list[Output]:
    known = node.known
    (value,) = node.values(0)
    if isinstance(value, int):
        taken = node.graph("then_branch" if value else "else_branch")
        return [tensor.copy() for tensor in node.scope.run(taken, [])]
    test = value if isinstance(value, TDim) else _unknown(node, value, 1)
    with known.only_where(test):
        thens = node.scope.run(node.graph("then_branch"), [])
    with known.only_where(plain(1 - test)):
        otherwises = node.scope.run(node.graph("else_branch"), [])
    return [_either(node, value, *pair) for pair in zip(thens, otherwises, strict=True)]


def _unknown(node: Node, value: Value, bound: Extent | None) -> Extent:
    """A count that a run decides."""
    if isinstance(value, Placeholder) and not value.from_data:
        node.give_up("its condition could not be worked out")
    return node.known.invent_extent(node, bound)


def _either(node: Node, test: Value, then: Tensor, otherwise: Tensor) -> Tensor:
    first, second, known = then.shape, otherwise.shape, node.known
    if first is None or second is None or len(first) != len(second):
        node.give_up(f"its branches give {shape_text(first)} and {shape_text(second)}")
        return Tensor(None)

    def extent(a: Extent, b: Extent) -> Extent:
        if known.prove_equal(a, b):
            return a
        if not isinstance(test, TDim):
            return known.invent_extent(node, known.maximum(a, b))
        chosen = known.select(test, a, b)
        known.learn_at_most(0, chosen)
        return chosen

    result = Tensor(tuple(map(extent, first, second)))
    if first == second and then.values is not None and otherwise.values is not None:
        pairs = zip(then.values, otherwise.values, strict=True)
        result = filled(node, first, (choose(node, test, a, b) for a, b in pairs))
    result.from_data = then.from_data or otherwise.from_data
    return result


@rule("Loop")
def loop(node: Node) -> list[Output]:
    known, body = node.known, node.graph("body")
    most = known.maximum(node.extents(0)[0], 0) if node.has(0) else None
    (go,) = node.values(1) if node.has(1) else [1]
    states = [node.shape(index) for index in range(2, len(node.inputs))]

    def one_turn(carried: list[Tensor]) -> list[Tensor]:
        turn = known.invent_extent(node, most and plain(most - 1))
        again, *results = node.scope.run(body, [Tensor((), [turn]), Tensor((), [1]), *carried])
        return [*results, again]

    with known.only_where(1 if most is None else most), known.only_where(_entered(node, go)):
        states, results = _until_stable(node, states, one_turn)
    *results, again = results
    counted = go == 1 and (not node.has(1) or list(again.values or ()) == [1])
    turns = most if most is not None and counted else known.invent_extent(node, most)
    scanned = (_each_turn(node, result) for result in results[len(states) :])
    shapes = [*states, *((turns, *shape) for shape in scanned)]
    if len(shapes) > len(states) and not known.prove_at_most(1, turns):
        node.does = "may take no turns, where runtimes differ on the shape of what it collects"
        known.doubt_at_most(node, 1, turns)
    return [Tensor(shape, from_data=True) for shape in shapes]


def _entered(node: Node, go: Value) -> Extent:
    return go if isinstance(go, int | TDim) else _unknown(node, go, 1)


def _until_stable(
    node: Node, states: list[Shape], turn: Callable[[list[Tensor]], list[Tensor]]
) -> tuple[list[Shape], list[Tensor]]:
    """Gives a symbol to each extent of the state that a turn changes, until none is left."""
    varying: set[Extent] = set()
    while True:
        results = turn([Tensor(shape, from_data=True) for shape in states])
        before = len(varying)
        for index, (shape, result) in enumerate(zip(states, results, strict=False)):
            if result.shape is None or len(result.shape) != len(shape):
                raise UnseenError(f"a turn takes {shape_text(shape)} to {shape_text(result.shape)}")
            for axis, (old, new) in enumerate(zip(shape, result.shape, strict=True)):
                if old not in varying and not node.known.prove_equal(old, new):
                    varying.add(symbol := node.known.invent_extent(node))
                    states[index] = replaced(states[index], axis, symbol)
        if len(varying) == before:
            return states, results


def _each_turn(node: Node, result: Tensor) -> Shape:
    """The shape of something that is collected from every turn, and so must not vary."""
    if result.shape is None:
        raise UnseenError("the shape of what it collects is not known")
    if not all(map(node.known.is_of_inputs, result.shape)):
        node.give_up("what it collects may differ in shape from turn to turn")
    return result.shape


@rule("Scan", "scans {all} together")
def scan(node: Node) -> list[Output]:
    batched = node.scope.opset < 9  # then every input had a batch axis, after the lengths
    shapes = [node.shape(index) for index in range(batched, len(node.inputs))]
    batch = shapes[0][:batched]
    for shape in shapes:
        batch = node.same_shape(batch, shape[:batched])
    kept = len(shapes) - node.integer("num_scan_inputs")
    states, sources = ([s[batched:] for s in part] for part in (shapes[:kept], shapes[kept:]))
    axes = _axes(node, "scan_input_axes", [len(shape) for shape in sources])
    turns = sources[0][axes[0]]
    for shape, axis in zip(sources, axes, strict=True):
        turns = node.same(turns, shape[axis])
    node.at_most(1, turns)
    inputs = states + [replaced(shape, axis) for shape, axis in zip(sources, axes, strict=True)]
    results = node.scope.run(node.graph("body"), [Tensor(s, from_data=True) for s in inputs])
    slices = [_each_turn(node, result) for result in results]
    states = [node.same_shape(old, new) for old, new in zip(states, slices[:kept], strict=True)]
    axes = _axes(node, "scan_output_axes", [len(shape) + 1 for shape in slices[kept:]])
    stacked = [(*s[:axis], turns, *s[axis:]) for s, axis in zip(slices[kept:], axes, strict=True)]
    return [(*batch, *shape) for shape in states + stacked]


def _axes(node: Node, attribute: str, ranks: Sequence[int]) -> list[int]:
    axes = node.integers(attribute) or [0] * len(ranks)
    return [axis_index(axis, rank) for axis, rank in zip(axes, ranks, strict=True)]
