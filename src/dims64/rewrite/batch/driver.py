"""Follows the rows from the inputs to the outputs, and edits the model if nothing blocks them."""

from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from onnx import GraphProto, ModelProto, ValueInfoProto

from dims64.analysis import Analysis
from dims64.analysis.tensor import Shape
from dims64.errors import ReshapeError
from dims64.rewrite.batch.inputs import Batch
from dims64.rewrite.batch.layout import STACKED, Layout, Tensor, layouts_in
from dims64.rewrite.batch.masked_writes import replace_masked_writes
from dims64.rewrite.batch.size_at_export import size_at_export
from dims64.rewrite.batch.tracker import Tracker
from dims64.rewrite.editor import Editor
from dims64.rewrite.findings import BlockedError, Change, refusal
from dims64.rewrite.graphs import rename
from dims64.rewrite.interface import declare
from dims64.rewrite.source import Source, analyzed


class Batched(NamedTuple):
    frozen: int
    """The batch that the original takes."""
    analysis: Analysis
    """Of the original, at that batch."""
    inputs: Mapping[str, int]
    """The batch axis of each input that has one."""
    outputs: Mapping[str, Tensor]
    changes: list[Change]


def make_batch_dynamic(model: ModelProto, path: Path, batch: Batch) -> Batched:
    """Raises `ReshapeError` if any node blocks the rows."""
    frozen, dynamic = size_at_export(model, path, batch)
    changes = replace_masked_writes(model, path, {batch.name: frozen})
    source = Source(model, path, analyzed(model, path, {batch.name: frozen}))
    inputs = _inputs_of_size(source, batch, frozen)

    def attempt(axes: Mapping[str, int]) -> tuple[Tracker, dict[str, Tensor]]:
        tracker = Tracker(source, batch.name, frozen, dynamic)
        found = tracker.follow(model.graph, {name: Layout(axis) for name, axis in axes.items()})
        pairs = zip(model.graph.output, found, strict=True)
        return tracker, {value.name: _output(tracker, value, each) for value, each in pairs}

    tracker, outputs = attempt(inputs)
    while tracker.blockers and (more := _demanded_inputs(tracker, batch, inputs)):
        inputs |= more
        tracker, outputs = attempt(inputs)
    # A vector of one element may be a setting, such as a threshold, rather than a batch of one.
    if tracker.blockers and frozen == 1 and (settings := _settings(tracker, batch)):
        fewer = {name: axis for name, axis in inputs.items() if name not in settings}
        if fewer and not (retried := attempt(fewer))[0].blockers:
            inputs, (tracker, outputs) = fewer, retried
    for states in _states(source, batch, frozen, inputs, outputs, bool(tracker.blockers)):
        if not (retried := attempt(inputs | states))[0].blockers:
            inputs, (tracker, outputs) = inputs | states, retried
            break
    if tracker.blockers:
        raise refusal("the batch", tracker.blockers)
    tracker.editor.apply()
    _restore_output_names(model.graph, tracker.editor, outputs)
    for name, axis in inputs.items():
        declare(model, name, {axis: batch.name})
    return Batched(frozen, source.analysis, inputs, outputs, changes + tracker.changes)


def _inputs_of_size(source: Source, batch: Batch, frozen: int) -> dict[str, int]:
    """Only the graph may have told the batch's size, which decides on the inputs of fixed size."""
    shapes = {value.name: source.shape(value.name) or () for value in source.model.graph.input}
    inputs = {n: axis for n, axis in batch.inputs.items() if shapes[n][axis] == frozen}
    if named := batch.inputs.keys() - inputs.keys() - batch.optional:
        raise ReshapeError(f"the graph is frozen at a batch of {frozen}, but {min(named)!r} is not")
    if frozen != (batch.frozen or 1):
        spanning = (n for n, shape in shapes.items() if shape[:1] == (frozen,))
        inputs |= {name: 0 for name in spanning if name in batch.optional - inputs.keys()}
    return inputs


def _demanded_inputs(tracker: Tracker, batch: Batch, known: Mapping[str, int]) -> dict[str, int]:
    """Inputs whose batch is not their first axis, as a recurrent state's is not."""
    return {
        name: layout.axis
        for name, layout in tracker.demands.items()
        if name in batch.optional and name not in known and layout.is_whole_axis
    }


def _states(
    source: Source,
    batch: Batch,
    frozen: int,
    known: Mapping[str, int],
    outputs: Mapping[str, Tensor],
    is_blocked: bool,
) -> Iterator[dict[str, int]]:
    """Other batch axes to try, for states and caches such as [2, batch, heads, past, size].

    A state comes back as an output, so it must hold rows wherever that output does.
    """
    first = next(iter(known))
    others = {name: source.shape(name) or () for name in batch.optional if name != first}
    for axis in (1, 2):
        found = {
            name: axis
            for name, shape in others.items()
            if len(shape) > axis + 1 and shape[axis] == frozen
            if known.get(name) is None or (is_blocked and frozen > 1 and known[name] == 0)
            if any(_is_next_state(shape, axis, each, is_blocked) for each in outputs.values())
        }
        if found:
            yield found


def _is_next_state(shape: Shape, axis: int, output: Tensor, is_blocked: bool) -> bool:
    if len(shape) != len(output.shape) or shape[: axis + 1] != output.shape[: axis + 1]:
        return False
    changed = sum(before != after for before, after in zip(shape, output.shape, strict=True))
    return changed <= 1 and (is_blocked or output.layout == Layout(axis))  # a cache grows on one


def _settings(tracker: Tracker, batch: Batch) -> set[str]:
    """The one-element inputs that a blocking node's operands other than its first come from."""
    source, found, seen = tracker.source, set(), set()
    pending = list(
        chain.from_iterable(node.input[1:] or node.input for node, _ in tracker.blockers)
    )
    while pending:
        if (name := pending.pop()) not in seen and source.shape(name) in ((), (1,)):
            seen.add(name)
            pending += source.producers[name].input if name in source.producers else ()
            found |= {name} & batch.optional
    return found


def _output(tracker: Tracker, value: ValueInfoProto, tensor: Tensor) -> Tensor:
    """At the frozen batch, each output but a scalar keeps the shape that it had."""
    node = tracker.source.producers.get(value.name)
    if node is None or value.name in tracker.lost:
        return tensor
    try:
        if tensor.layout and tracker.source.facts[value.name].items:
            raise BlockedError("gives a sequence as an output, whose rows cannot be declared")
        layout = _output_layout(tracker, value, tensor)
        tensor = tracker.as_rows(tensor, layout) if layout else tensor
        if tensor.step != 0:
            raise BlockedError("gives the model's output a row's place in the batch")
    except BlockedError as error:
        if tensor.layout:  # otherwise it only happened to start with the batch's size
            tracker.blockers.append((node, str(error)))
        return tracker.rows.get(value.name) or Tensor(value.name, tensor.shape)
    return tensor


def _output_layout(tracker: Tracker, value: ValueInfoProto, tensor: Tensor) -> Layout | None:
    shape, layout, mover = tensor.shape, tensor.layout, tracker.mover
    declared = [dim.dim_param for dim in value.type.tensor_type.shape.dim]
    named = [
        axis
        for axis, (name, extent) in enumerate(zip(declared, shape, strict=False))
        if name == str(mover.batch) and extent == mover.frozen
    ]
    if layout and mover.frozen > 1:
        return layout
    if named and not (
        layout and layout.is_whole_axis and not layout.added and layout.axis in named
    ):
        return Layout(named[0])
    if layout is None:  # such as a mask of ones, which a caller reads row by row
        is_constant = not tracker.source.facts[value.name].from_data
        return Layout(0) if is_constant and len(shape) > 1 and shape[0] == mover.frozen else None
    if not shape:
        return STACKED
    if layout.is_whole_axis and not layout.added:
        return layout
    in_place = layouts_in(shape, layout.blocks(shape), 1)
    spare = [each.axis for each in in_place if each.is_whole_axis]
    spare += (axis for axis, extent in enumerate(shape[:-1]) if extent == 1)
    return Layout(spare[0]) if spare else Layout(0, 1, shape[0])


def _restore_output_names(graph: GraphProto, editor: Editor, outputs: Mapping[str, Tensor]) -> None:
    """Gives each output's name to the tensor that now holds its values."""
    holders = {name: tensor.name for name, tensor in outputs.items() if tensor.name != name}
    names = {name: editor.name(name) for name in holders}
    fixed = {value.name for value in (*graph.input, *graph.output)}
    fixed.update(tensor.name for tensor in graph.initializer)
    copies = {}
    for name, holder in holders.items():
        if holder in fixed or holder in names:
            copies[name] = holder
        else:
            names[holder] = name
    rename(graph, names)
    for name, holder in copies.items():
        graph.node.add(op_type="Identity", input=[names.get(holder, holder)], output=[name])
