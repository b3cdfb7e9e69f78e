"""Holds a model against the manifest of the engine that it is to replace."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from dims64.analysis import Analysis, for_ranges
from dims64.analysis.dataflow import Dataflow
from dims64.checking.buffers import input_buffer, output_buffer
from dims64.checking.check import check as check_ranges
from dims64.checking.engine_check import EngineCheck
from dims64.checking.indices import index_bounds
from dims64.checking.inputs import with_given_shapes
from dims64.checking.tensorrt.target import Target
from dims64.compatibility.axes import AxisMap
from dims64.compatibility.changes import IncompatibleError
from dims64.compatibility.formulas import FormulaCheck
from dims64.compatibility.indices import IndexCheck
from dims64.compatibility.old_engine import open_old_engine
from dims64.compatibility.requests import OldRequests
from dims64.compatibility.tensors import match_tensors
from dims64.core.warning import warn
from dims64.errors import LimitError, ProfileError
from dims64.model.file import OnnxModel
from dims64.model.source import ModelSource, load_model
from dims64.profile.checked import Checked
from dims64.profile.profile import Profile
from dims64.profile.ranges import ShapeRange
from dims64.signature.signature import Signature
from dims64.signature.spec import Declared


def check_against(
    model: ModelSource, against: Any, *, force: bool, tensorrt: str | Target | None
) -> Checked:
    """Once nothing is found to have changed, the plain check of the old ranges follows."""
    (old, target), opened = open_old_engine(against, tensorrt), load_model(model)
    shapes = _shapes_for_undeclared(old, opened.inputs)
    declared = with_given_shapes(opened.inputs, [Profile(inputs=each) for each in shapes])
    inputs = match_tensors("input", old.inputs, list(map(input_buffer, declared)))
    axes = AxisMap(inputs.pairs)
    profiles = [axes.profile(*each) for each in zip(old.profiles, shapes, strict=True)]

    engine = EngineCheck(
        Analysis(opened, {each.name: each for each in declared}, keeps_nodes=True),
        Signature(declared),
        profiles,
        None if force else target,
    )
    limits = engine.with_limits.conditions[len(engine.analysis.conditions) :]
    analysis, assumptions = for_ranges(engine.analysis, [axes.box(each) for each in old.profiles])
    buffers = [output_buffer(each, analysis) for each in opened.outputs]
    outputs = match_tensors("output", old.outputs, buffers)

    requests = OldRequests(old)
    formulas = FormulaCheck(requests, axes, analysis, assumptions, limits)
    formulas.compare_sizes()
    formulas.compare_outputs(outputs.pairs)
    indices = IndexCheck(requests, axes, index_bounds(Dataflow(engine.analysis)))
    indices.compare(inputs.pairs)
    comparisons = inputs, outputs, formulas, indices
    if changes := [change for each in comparisons for change in each.changes]:
        raise IncompatibleError(*changes)

    formats = {each.name: each.format for each in old.buffers if each.format != "LINEAR"}
    checked = _check_as_before(opened, profiles, formats, target, force, requests.were_forced)
    notes = [note for each in comparisons for note in each.notes]
    notes += _no_longer_read(old, checked)
    for note in notes:
        warn(note)
    return replace(checked, warnings=(*checked.warnings, *notes))


def _check_as_before(
    model: OnnxModel,
    profiles: Sequence[Profile],
    formats: Mapping[str, str],
    target: Target,
    force: bool,
    was_forced: bool,
) -> Checked:
    """A forced old build excuses a min or max that cannot run, but no limit of TensorRT."""
    check = partial(check_ranges, model, profiles, io_formats=formats, tensorrt=target)
    try:
        return check(force=force)
    except ProfileError as error:
        if force or not was_forced or isinstance(error, LimitError):
            raise
    return check(force=True)


def _no_longer_read(old: Checked, new: Checked) -> Iterator[str]:
    for name in new.unused_inputs if old.assumptions_recorded else ():  # version 1 does not say
        if name not in old.unused_inputs:
            yield f"no node reads input {name!r} any more, so what a client sends has no effect"


def _shapes_for_undeclared(old: Checked, inputs: Sequence[Declared]) -> list[dict[str, ShapeRange]]:
    """For each profile, the old ranges of the inputs that declare no shape."""
    names = [each.name for each in inputs if each.shape is None]
    return [{n: each.inputs[n] for n in names if n in each.inputs} for each in old.profiles]
