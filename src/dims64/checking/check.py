"""Everything that can be said about a build before it starts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from dims64.analysis import Analysis, Unseen, for_ranges
from dims64.checking.advice_text import advice_on_gaps, advice_on_refusals
from dims64.checking.buffers import input_buffer, output_buffer, read_formats
from dims64.checking.frozen import FrozenSizes
from dims64.checking.inputs import input_faults, input_warnings, with_given_shapes
from dims64.checking.inspection import unseen_lines
from dims64.checking.review import Reviewer
from dims64.core.files import StrPath
from dims64.core.text import shortened
from dims64.core.warning import warn
from dims64.errors import ProfileError
from dims64.model.file import OnnxModel, read_model
from dims64.model.weights import require_weights
from dims64.profile.checked import Checked, RefusedSizes
from dims64.profile.profile import Profile, Profiles, read_profiles
from dims64.profile.ranges import box_of
from dims64.signature.signature import Signature
from dims64.signature.spec import Declared
from dims64.symbolic import Condition


def check(
    model: StrPath,
    profiles: Profiles = None,
    *,
    force: bool = False,
    io_formats: Mapping[str, Any] | None = None,
) -> Checked:
    """Does all that `build` does before it calls TensorRT, which need not be installed.

    Args:
        model: An ONNX file.
        profiles: One `Profile` or several. A mapping stands for `Profile(mapping)`.
        force: Makes a min, opt or max that cannot run a warning instead of a fault.
        io_formats: Maps an input's or output's name to its memory format.

    Returns:
        The profiles with every axis filled in, and the inputs and outputs of the engine.

    Raises:
        ProfileError: With every fault that was found.
        FileError, FormatError, ModelError: The model or its weight files cannot be used.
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
    frozen = FrozenSizes(model, analysis, inputs, profiles)
    try:
        checked = check_declared(
            inputs, model.outputs, profiles, analysis, force=force, io_formats=io_formats
        )
    except ProfileError as error:
        raise frozen.explained(error) from None
    return frozen.with_warnings(checked)


def check_declared(
    inputs: Sequence[Declared],
    outputs: Sequence[Declared],
    profiles: Sequence[Profile],
    analysis: Analysis | None = None,
    *,
    force: bool = False,
    io_formats: Mapping[str, Any] | None = None,
) -> Checked:
    """A network made by hand has no `analysis`, so only TensorRT's builder checks its graph."""
    signature = Signature(inputs)
    faults = [fault for spec in inputs for fault in input_faults(spec)]
    faults += (
        f"{spec.name!r} is both an input and an output, so TensorRT would rename the input; "
        "put an Identity node between the two"
        for spec in outputs
        if spec.name in signature.inputs
    )
    notes = [note for spec in inputs for note in input_warnings(spec)]
    reviewer = Reviewer(signature, outputs, analysis)
    reviews = [reviewer.review(profile) for profile in profiles]
    advice = advice_on_refusals(reviewer, reviews)
    for index, review in enumerate(reviews):
        label = f"profile {review.profile.name or index}: " if len(profiles) > 1 else ""
        faults += (label + fault for fault in review.faults)
        (notes if force else faults).extend(
            _messages(label, review.refusals, advice.get(index, ""))
        )
        notes += _messages(label, review.resolution.notes)
        doubts = review.graph.doubts if review.graph else ()
        gaps = [gap.message for gap in review.gaps]
        notes += _messages(label, gaps, advice_on_gaps(reviewer, review))
        notes += _messages(label, doubts, "" if review.refusals else advice.get(index, ""))
    # The plain formulas make the messages. Those that are kept must hold across the ranges.
    kept, assumptions = None, tuple[Condition, ...]()
    if analysis is not None:
        kept, assumptions = for_ranges(analysis, [box_of(each.resolution.axes) for each in reviews])
    output_buffers = reviewer.outputs
    if kept is not analysis or assumptions:
        output_buffers = [output_buffer(spec, kept, assumptions) for spec in outputs]
    notes += _unsupported_notes(analysis.unseen if analysis else ())
    buffers = [*map(input_buffer, inputs), *output_buffers]
    try:
        formats = read_formats(io_formats or {}, buffers)
    except ProfileError as error:
        faults += error.faults
    if faults:
        raise ProfileError(*faults)
    for note in notes:
        warn(note)
    buffers = [replace(b, format=formats[b.name]) if b.name in formats else b for b in buffers]
    return Checked(
        inputs=tuple(buffers[: len(inputs)]),
        outputs=tuple(buffers[len(inputs) :]),
        profiles=tuple(each.resolution.resolved() for each in reviews),
        conditions=kept.conditions if kept else (),
        conditions_complete=kept is not None and kept.is_complete,
        warnings=tuple(notes),
        assumptions=assumptions,
        refused_sizes=tuple(
            RefusedSizes(end.sizes, end.broken.explanation)
            for review in reviews
            for end in review.refused_ends
        ),
    )


def _messages(label: str, texts: Sequence[str], advice: str = "") -> list[str]:
    """Long explanations are cut. The advice follows the last message."""
    lines = (text.partition("\n") for text in texts)
    messages = [label + first + newline + shortened(rest) for first, newline, rest in lines]
    return [*messages[:-1], *(last + advice for last in messages[-1:])]


def _unsupported_notes(unseen: Sequence[Unseen]) -> list[str]:
    lines = "".join(f"\n  {line}" for line in unseen_lines(unseen))
    return [f"the ranges are not checked against part of the graph{lines}"] if unseen else []
