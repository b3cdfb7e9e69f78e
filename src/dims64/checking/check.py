"""Everything that can be said about a build before it starts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from dims64.analysis import Analysis, Unseen
from dims64.checking.buffers import input_buffer, output_buffer, read_formats, volume_faults
from dims64.checking.graph_check import GraphCheck, faults_by_number
from dims64.checking.inputs import input_faults, input_warnings, with_given_shapes
from dims64.checking.inspection import unseen_lines
from dims64.core.files import StrPath
from dims64.core.warning import warn
from dims64.errors import ProfileError
from dims64.model.file import OnnxModel, read_model
from dims64.model.weights import require_weights
from dims64.profile.buffers import Buffer
from dims64.profile.checked import Checked
from dims64.profile.profile import Profile, Profiles, read_profiles
from dims64.profile.resolve import Resolution
from dims64.signature.limits import domains
from dims64.signature.spec import Declared
from dims64.symbolic.sizes import accepted_sizes


def check(
    model: StrPath,
    profiles: Profiles = None,
    *,
    force: bool = False,
    io_formats: Mapping[str, Any] | None = None,
) -> Checked:
    """Does all that `build` does before it calls TensorRT, which need not be installed.

    Raises `ProfileError` with every fault. With `force`, a size that the graph cannot run is only
    a warning. `io_formats` maps an input's or output's name to its memory format.
    """
    opened = read_model(model)
    checked = check_model(opened, read_profiles(profiles), force=force, io_formats=io_formats)
    require_weights(opened)
    return checked


def check_model(
    model: OnnxModel,
    profiles: Sequence[Profile],
    *,
    inputs: Sequence[Declared] | None = None,
    force: bool = False,
    io_formats: Mapping[str, Any] | None = None,
) -> Checked:
    """Like `check`, but needs no weight files. `inputs` stands in for the model's own."""
    inputs = with_given_shapes(model.inputs if inputs is None else inputs, profiles)
    analysis = Analysis(model, {each.name: each for each in (*model.inputs, *inputs)})
    outputs = [output_buffer(each, analysis) for each in model.outputs]
    return check_declared(inputs, outputs, profiles, analysis, force=force, io_formats=io_formats)


def check_declared(
    inputs: Sequence[Declared],
    outputs: Sequence[Buffer],
    profiles: Sequence[Profile],
    analysis: Analysis | None = None,
    *,
    force: bool = False,
    io_formats: Mapping[str, Any] | None = None,
) -> Checked:
    """A network made by hand has no `analysis`, so only TensorRT's builder checks its graph."""
    conditions, doubts = (analysis.conditions, analysis.undecided) if analysis else ((), ())
    faults = [fault for declared in inputs for fault in input_faults(declared)]
    faults += (
        f"{each.name!r} is both an input and an output, so TensorRT would rename the input; "
        "put an Identity node between the two"
        for each in outputs
        if any(each.name == declared.name for declared in inputs)
    )
    notes = [note for declared in inputs for note in input_warnings(declared)]
    accepted = accepted_sizes(conditions, domains(inputs))
    resolutions = [Resolution(profile, inputs) for profile in profiles]
    for index, (profile, resolution) in enumerate(zip(profiles, resolutions, strict=True)):
        label = f"profile {profile.name or index}: " if len(profiles) > 1 else ""
        graph = GraphCheck(conditions, accepted, resolution.axes, doubts)
        own = resolution.faults or list(volume_faults(outputs, resolution.axes))
        faults += (label + fault for fault in own)
        refusals = [label + fault for fault in graph.faults]
        if refusals:
            # `--dim` cannot stand beside shapes that say otherwise, so it must replace them all.
            refusals[-1] += graph.advice(every_axis=bool(profile.inputs))
        elif analysis and not own:
            refusals = [label + fault for fault in faults_by_number(analysis, resolution.axes)]
        (notes if force else faults).extend(refusals)
        notes += (label + gap for gap in graph.gaps)
    notes += _unseen_notes(analysis.unseen if analysis else ())
    buffers = [*map(input_buffer, inputs), *outputs]
    try:
        formats = read_formats(io_formats or {}, buffers)
    except ProfileError as error:
        faults += error.faults
    if faults:
        raise ProfileError(*faults)
    for note in notes:
        warn(note)
    buffers = [replace(each, format=formats.get(each.name, each.format)) for each in buffers]
    return Checked(
        inputs=tuple(buffers[: len(inputs)]),
        outputs=tuple(buffers[len(inputs) :]),
        profiles=tuple(each.resolved() for each in resolutions),
        conditions=conditions,
        conditions_complete=analysis is not None and analysis.is_complete,
        warnings=tuple(notes),
    )


def _unseen_notes(unseen: Sequence[Unseen]) -> list[str]:
    lines = "".join(f"\n  {line}" for line in unseen_lines(unseen))
    return [f"the ranges are not checked against part of the graph{lines}"] if unseen else []
