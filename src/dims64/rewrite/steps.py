"""Takes the steps of a plan on a model in memory, and has the analysis confirm the result."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from onnx import ModelProto

from dims64.analysis import Analysis
from dims64.analysis.node import node_name
from dims64.errors import ReshapeError
from dims64.rewrite.axes.tracer import free_axes
from dims64.rewrite.batch.driver import Batched, make_batch_dynamic
from dims64.rewrite.findings import Change
from dims64.rewrite.functions import Calls
from dims64.rewrite.graphs import normalized, prune, unread_weights
from dims64.rewrite.interface import Plan, declare, plan
from dims64.rewrite.samples import sample_sizes
from dims64.rewrite.source import analyzed

_PROBED_BATCHES = (1, 2, 3, 7, 64)


class Rewritten(NamedTuple):
    model: ModelProto
    plan: Plan
    analysis: Analysis
    batched: Batched | None
    changes: list[Change]


def rewritten(
    model: ModelProto, path: Path, batch: bool, axes: Mapping[str, int | str]
) -> Rewritten:
    """Edits `model`, which was read from `path`. Axes in `plan.pinned_again` are left dynamic."""
    steps = plan(model, path, batch, axes)
    changes: list[Change] = []
    for (name, axis), extent in steps.relabelled.items():
        declare(model, name, {axis: extent})
    batched, given = None, dict(steps.frozen)
    if steps.freed or steps.batch:
        original, spare = model, unread_weights(model.graph)
        model = normalized(model)
        # Runtimes run a node that no output needs too, and its frozen sizes would stop them.
        unused = (node for node in prune(model.graph, spare) if node.op_type != "Constant")
        changes += (Change("unused node dropped", node_name(node)) for node in unused)
        calls = Calls(original, model)
        if steps.freed:
            changes += free_axes(model, path, steps.freed, steps.frozen)
            prune(model.graph, spare)
        if steps.batch:
            batched = make_batch_dynamic(model, path, steps.batch)
            changes += batched.changes
            given[steps.batch.name] = batched.frozen
            prune(model.graph, spare)
        changes += calls.restore(model)
    analysis = analyzed(model, path)
    _require_runs(analysis, {})
    if steps.batch and batched:
        sizes = sample_sizes(batched.analysis, given)
        if all(c.holds(sizes) for c in batched.analysis.conditions if c.symbols <= sizes.keys()):
            for size in _PROBED_BATCHES:
                _require_runs(analysis, sizes | {steps.batch.name: size})
    return Rewritten(model, steps, analysis, batched, list(dict.fromkeys(changes)))


def pinned(model: ModelProto, path: Path, sizes: Mapping[str, int]) -> Analysis:
    for value in model.graph.input:
        for dim in value.type.tensor_type.shape.dim:
            if dim.dim_param in sizes:
                dim.dim_value = sizes[dim.dim_param]
    analysis = analyzed(model, path)
    _require_runs(analysis, {})
    return analysis


def _require_runs(analysis: Analysis, sizes: Mapping[str, int]) -> None:
    for condition in analysis.conditions:
        if condition.symbols <= sizes.keys() and not condition.holds(sizes):
            where = ", ".join(f"{name}={sizes[name]}" for name in sorted(condition.symbols))
            raise ReshapeError(
                f"the model would not run {f'at {where}' if where else 'with these axes'}:\n"
                f"  {condition.explanation}",
                condition.node,
            )
