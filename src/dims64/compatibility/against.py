"""Holds a model against the manifest of the engine that it is to replace."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from reprlib import repr as brief
from typing import Any

from dims64.analysis import Analysis, for_ranges
from dims64.checking.buffers import input_buffer, output_buffer
from dims64.checking.check import check
from dims64.checking.inputs import with_given_shapes
from dims64.compatibility.axes import AxisMap
from dims64.compatibility.changes import IncompatibleError
from dims64.compatibility.formulas import FormulaCheck
from dims64.compatibility.requests import OldRequests
from dims64.compatibility.tensors import match_tensors
from dims64.core.warning import warn
from dims64.errors import ShapeTypeError
from dims64.manifest import Manifest
from dims64.manifest.paths import engine_and_manifest
from dims64.model.source import ModelSource, load_model
from dims64.profile.checked import Checked
from dims64.profile.profile import Profile
from dims64.profile.ranges import ShapeRange
from dims64.signature.spec import Declared


def check_against(model: ModelSource, against: Any, *, force: bool, **options: Any) -> Checked:
    """`options` go to the plain check, which follows once nothing is found to have changed."""
    old, opened = _old_engine(against), load_model(model)
    shapes = _shapes_for_undeclared(old, opened.inputs)
    declared = with_given_shapes(opened.inputs, [Profile(inputs=each) for each in shapes])
    inputs = match_tensors("input", old.inputs, list(map(input_buffer, declared)))
    axes = AxisMap(inputs.pairs)

    analysis = Analysis(opened, {each.name: each for each in declared})
    analysis, assumptions = for_ranges(analysis, [axes.box(each) for each in old.profiles])
    buffers = [output_buffer(each, analysis) for each in opened.outputs]
    outputs = match_tensors("output", old.outputs, buffers)

    requests = OldRequests(old)
    formulas = FormulaCheck(requests, axes, analysis, assumptions)
    formulas.compare_sizes()
    formulas.compare_outputs(outputs.pairs)
    if changes := [*inputs.changes, *outputs.changes, *formulas.changes]:
        raise IncompatibleError(*changes)

    checked = check(
        opened,
        [axes.profile(*each) for each in zip(old.profiles, shapes, strict=True)],
        force=force or requests.were_forced,
        io_formats={each.name: each.format for each in old.buffers if each.format != "LINEAR"},
        **options,
    )
    notes = [*inputs.notes, *outputs.notes, *formulas.notes]
    for note in notes:
        warn(note)
    return replace(checked, warnings=(*checked.warnings, *notes))


def _old_engine(against: Any) -> Checked:
    if isinstance(against, str | PathLike):
        engine, _ = engine_and_manifest(against)
        return Manifest.load(against, verify=engine.exists()).checked
    checked = getattr(against, "checked", against)
    if not isinstance(checked, Checked):
        raise ShapeTypeError(f"against is {brief(against)}; give an engine's path, or a Manifest")
    return checked


def _shapes_for_undeclared(old: Checked, inputs: Sequence[Declared]) -> list[dict[str, ShapeRange]]:
    """For each profile, the old ranges of the inputs that declare no shape."""
    names = [each.name for each in inputs if each.shape is None]
    return [{n: each.inputs[n] for n in names if n in each.inputs} for each in old.profiles]
