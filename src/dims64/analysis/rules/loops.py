"""Loop and Scan: operators that repeat a subgraph."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from dims64.analysis.element_types import BOOL, INT64
from dims64.analysis.node import Node, Output, axis_index, replaced, rule
from dims64.analysis.rules.branches import unknown_count
from dims64.analysis.tensor import (
    MAX_PLACEHOLDERS,
    UNBOUNDED,
    Shape,
    TensorFact,
    UnsupportedError,
    Value,
    ValueRange,
    shape_text,
)
from dims64.analysis.value_ranges import loosened, subset_of, value_range_of
from dims64.model.schema import GraphProto
from dims64.symbolic import TDim
from dims64.symbolic.arithmetic import Extent, plain

_Values = Mapping[int, Sequence[Extent]]
"""The values of some of a loop's carried states, by each state's index."""


@rule("Loop")
def loop(node: Node) -> list[Output]:
    context = node.context
    most = context.maximum(node.extents(0)[0], 0) if node.has(0) else None
    (go,) = node.values(1) if node.has(1) else [1]
    with context.only_where(1 if most is None else most), context.only_where(_entered(node, go)):
        iteration = context.data_dependent_extent(node, most and plain(most - 1))
        counters = _counters(node, iteration)
        body, starts = node.graph("body"), [node.input(i) for i in range(2, len(node.inputs))]
        value_ranges = _state_ranges(node, body, _counter_and_flag(iteration), starts, [], 1)
        states, (again, *results) = _until_stable(node, iteration, counters, value_ranges)
    flag = next(iter(again.values or ()), None)
    if most is not None and _never_stops_early(node, most, iteration, go, flag):
        iterations = most
    else:
        iterations = context.data_dependent_extent(node, most)
        if not node.has(1):
            node.mark_unsupported(
                "it is given no condition, and runtimes differ on whether its body's counts"
            )
    scanned = (_scan_output_shape(node, result) for result in results[len(states) :])
    shapes = [*states, *((iterations, *shape) for shape in scanned)]
    if len(shapes) > len(states) and not context.prove_at_most(1, iterations):
        node.does = "may take no iterations, where runtimes differ on the shape of what it collects"
        context.doubt_at_most(node, 1, iterations)
    value_ranges += [_collected(node, result) for result in results[len(states) :]]
    return [
        TensorFact(shape, value_range=value_range, from_data=True, dtype=result.dtype)
        for shape, value_range, result in zip(shapes, value_ranges, results, strict=True)
    ]


def _counter_and_flag(iteration: Extent) -> list[TensorFact]:
    """The first two inputs of a Loop's body."""
    return [TensorFact((), [iteration], dtype=INT64), TensorFact((), [1], dtype=BOOL)]


def _state_ranges(
    node: Node,
    body: GraphProto,
    before: list[TensorFact],
    starts: list[TensorFact],
    after: list[TensorFact],
    skipped: int,
) -> list[ValueRange | None]:
    """`UNBOUNDED` for each state that never depends on data, so that it is checked as an index.

    The body takes `before`, the states and `after`, and gives the states after `skipped` outputs.
    """
    free = {
        i
        for i, start in enumerate(starts)
        if value_range_of(node.context, start) and not start.from_data
    }
    while free:
        states = [
            TensorFact(s.shape, from_data=i not in free, dtype=s.dtype)
            for i, s in enumerate(starts)
        ]
        with node.context.trial():
            results = node.scope.run(body, [*before, *states, *after])[skipped:]
        if not (entered := {i for i in free if results[i].from_data}):
            break
        free -= entered
    return [UNBOUNDED if i in free else None for i in range(len(starts))]


def _collected(node: Node, result: TensorFact) -> ValueRange | None:
    """The value range of what is collected from every iteration."""
    value_range = value_range_of(node.context, result)
    return value_range and loosened(value_range)


def _counters(node: Node, iteration: Extent) -> _Values:
    """The values, at one iteration, of each integer state that changes by a fixed step."""
    context = node.context
    starts = {
        index: integers
        for index, tensor in enumerate(node.inputs[2:])
        if tensor and (integers := _integers(tensor)) and len(integers) <= MAX_PLACEHOLDERS
    }
    if not starts:
        return {}
    with context.trial():
        symbols = {
            i: [context.new_symbol(node, from_data=False) for _ in start]
            for i, start in starts.items()
        }
        _, (_, *results) = _until_stable(node, iteration, symbols, [None] * len(node.inputs))
    counters = {}
    for index, start in starts.items():
        after = _integers(results[index])
        steps = [plain(new - old) for new, old in zip(after, symbols[index], strict=False)]
        if len(after) == len(start) and all(map(context.is_of_inputs, steps)):
            counters[index] = [plain(a + iteration * b) for a, b in zip(start, steps, strict=True)]
    return counters


def _integers(tensor: TensorFact) -> list[Extent]:
    integers = [value for value in tensor.values or () if isinstance(value, int | TDim)]
    return integers if len(integers) == len(tensor.values or ()) else []


def _never_stops_early(node: Node, most: Extent, iteration: Extent, *flags: Value | None) -> bool:
    """`flags` are the conditions for the first iteration, and for the one after `iteration`."""
    context = node.context
    for flag, needed in zip(flags, (1, iteration + 2), strict=True):
        with context.supposing():
            context.learn_at_most(0, iteration)
            context.learn_at_most(needed, most)
            if not isinstance(flag, int | TDim) or not context.prove_equal(
                context.simplify(flag), 1
            ):
                return False
    return True


def _entered(node: Node, go: Value) -> Extent:
    return go if isinstance(go, int | TDim) else unknown_count(node, go, 1)


def _until_stable(
    node: Node, iteration: Extent, values: _Values, value_ranges: Sequence[ValueRange | None]
) -> tuple[list[Shape], list[TensorFact]]:
    """The states' shapes and the body's outputs, with a symbol for each extent that changes."""
    states = [node.shape(index) for index in range(2, len(node.inputs))]
    varying: set[Extent] = set()
    while True:
        carried = [
            TensorFact(
                s,
                values.get(i),
                None if i in values else value_ranges[i],
                from_data=True,
                dtype=node.input(i + 2).dtype,
            )
            for i, s in enumerate(states)
        ]
        results = node.scope.run(node.graph("body"), [*_counter_and_flag(iteration), *carried])
        before = len(varying)
        for index, (shape, result) in enumerate(zip(states, results[1:], strict=False)):
            if result.shape is None or len(result.shape) != len(shape):
                raise UnsupportedError(
                    f"an iteration takes {shape_text(shape)} to {shape_text(result.shape)}"
                )
            for axis, (old, new) in enumerate(zip(shape, result.shape, strict=True)):
                if old not in varying and not node.context.prove_equal(old, new):
                    varying.add(symbol := node.context.data_dependent_extent(node))
                    states[index] = replaced(states[index], axis, symbol)
        if len(varying) == before:
            return states, results


def _scan_output_shape(node: Node, result: TensorFact) -> Shape:
    """The shape of something that is collected from every iteration, and so must not vary."""
    if result.shape is None:
        raise UnsupportedError("the shape of what it collects is not known")
    if not all(map(node.context.is_of_inputs, result.shape)):
        node.mark_unsupported("what it collects may differ in shape from iteration to iteration")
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
    iterations = sources[0][axes[0]]
    for shape, axis in zip(sources, axes, strict=True):
        iterations = node.same(iterations, shape[axis])
    node.at_most(1, iterations)
    body, given = node.graph("body"), node.inputs[batched:]
    rows = [
        replace(
            subset_of(node, source, replaced(shape, axis), None),
            from_data=source.from_data,
            dtype=source.dtype,
        )
        for source, shape, axis in zip(filter(None, given[kept:]), sources, axes, strict=True)
    ]
    starts = [
        replace(start, shape=s) for start, s in zip(filter(None, given), states, strict=False)
    ]
    value_ranges = _state_ranges(node, body, [], starts, rows, 0)
    carried = [
        TensorFact(start.shape, value_range=value_range, from_data=True, dtype=start.dtype)
        for start, value_range in zip(starts, value_ranges, strict=True)
    ]
    results = node.scope.run(body, [*carried, *(replace(row, from_data=True) for row in rows)])
    value_ranges += [_collected(node, result) for result in results[kept:]]
    slices = [_scan_output_shape(node, result) for result in results]
    states = [node.same_shape(old, new) for old, new in zip(states, slices[:kept], strict=True)]
    axes = _axes(node, "scan_output_axes", [len(shape) + 1 for shape in slices[kept:]])
    stacked = [
        (*s[:axis], iterations, *s[axis:]) for s, axis in zip(slices[kept:], axes, strict=True)
    ]
    return [
        TensorFact((*batch, *s), value_range=value_range, dtype=result.dtype)
        for s, value_range, result in zip(states + stacked, value_ranges, results, strict=True)
    ]


def _axes(node: Node, attribute: str, ranks: Sequence[int]) -> list[int]:
    axes = node.integers(attribute) or [0] * len(ranks)
    return [axis_index(axis, rank) for axis, rank in zip(axes, ranks, strict=True)]
