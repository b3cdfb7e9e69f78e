"""Everything that can be said about a build before it starts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from dims64.analysis import Analysis, Unseen, for_ranges
from dims64.checking.advice_text import advice_on_gaps, advice_on_refusals, advice_on_steps
from dims64.checking.buffers import input_buffer, output_buffer, read_formats
from dims64.checking.engine_check import EngineCheck
from dims64.checking.frozen import FrozenSizes
from dims64.checking.inputs import input_faults, input_warnings, with_given_shapes
from dims64.checking.inspection import unseen_lines
from dims64.checking.review import Reviewer
from dims64.checking.tensorrt.target import Target, read_target
from dims64.core.text import with_short_explanation
from dims64.core.warning import warn
from dims64.errors import LimitError, ProfileError
from dims64.model.file import OnnxModel
from dims64.model.source import ModelSource, load_model
from dims64.model.weights import require_weights
from dims64.profile.checked import Checked, RefusedSizes
from dims64.profile.profile import Profile, Profiles, profile_label, read_profiles
from dims64.profile.ranges import box_of
from dims64.signature.signature import Signature
from dims64.signature.spec import Declared


def check(
    model: ModelSource,
    profiles: Profiles = None,
    *,
    force: bool = False,
    io_formats: Mapping[str, Any] | None = None,
    tensorrt: str | Target | None = None,
) -> Checked:
    """The public `check`, for ranges that the caller gives."""
    opened, target = load_model(model), read_target(tensorrt)
    checked = check_model(
        opened, read_profiles(profiles), force=force, io_formats=io_formats, target=target
    )
    require_weights(opened)
    return checked


def check_model(
    model: OnnxModel,
    profiles: Sequence[Profile],
    *,
    inputs: Sequence[Declared] | None = None,
    force: bool = False,
    io_formats: Mapping[str, Any] | None = None,
    target: Target | None = None,
) -> Checked:
    """Like `check`, but needs no weight files. `inputs` stands in for the model's own."""
    inputs = with_given_shapes(model.inputs if inputs is None else inputs, profiles)
    declared = {each.name: each for each in (*model.inputs, *inputs)}
    analysis = Analysis(model, declared, keeps_nodes=True)
    signature, outputs = Signature(inputs), model.outputs
    faults = [fault for spec in inputs for fault in input_faults(spec)]
    faults += (
        f"{spec.name!r} is both an input and an output, so TensorRT would rename the input; "
        "put an Identity node between the two"
        for spec in outputs
        if spec.name in signature.inputs
    )
    notes = [note for spec in inputs for note in input_warnings(spec)]
    engine = EngineCheck(analysis, signature, profiles, target)
    analysis = engine.analysis
    reviewer = Reviewer(signature, outputs, engine.with_limits)
    reviews = [reviewer.review(profile) for profile in profiles]
    frozen = FrozenSizes(model, analysis, reviewer, reviews)
    advice = frozen.with_advice(advice_on_refusals(reviewer, reviews))
    for index, review in enumerate(reviews):
        label = profile_label(profiles, index)
        own = [label + fault for fault in frozen.faults(review)]
        faults += [*own[:-1], *(last + advice_on_steps(reviewer, review) for last in own[-1:])]
        (notes if force else faults).extend(
            _messages(label, review.refusals, advice.get(index, ""))
        )
        notes += _messages(label, review.resolution.notes)
        doubts = review.graph.doubts if review.graph else ()
        gaps = [gap.message for gap in review.gaps]
        notes += _messages(label, gaps, advice_on_gaps(reviewer, review))
        notes += _messages(label, doubts, "" if review.refusals else advice.get(index, ""))
    # The plain formulas make the messages. Those that are kept must hold across the ranges.
    kept, assumptions = for_ranges(analysis, [box_of(each.resolution.axes) for each in reviews])
    output_buffers = reviewer.outputs
    if kept is not analysis or assumptions:
        output_buffers = [output_buffer(spec, kept, assumptions) for spec in outputs]
    notes += _unsupported_notes(analysis.unseen)
    buffers = [*map(input_buffer, inputs), *output_buffers]
    try:
        formats = read_formats(io_formats or {}, buffers)
        buffers = [replace(b, format=formats[b.name]) if b.name in formats else b for b in buffers]
    except ProfileError as error:
        faults += error.faults
    limits, doubts = engine.messages(buffers)
    if limits and not force:
        raise LimitError(*limits, *faults)
    notes += [*limits, *doubts]
    if faults:
        raise ProfileError(*faults)
    notes += frozen.warnings()
    for note in notes:
        warn(note)
    return Checked(
        inputs=tuple(buffers[: len(inputs)]),
        outputs=tuple(buffers[len(inputs) :]),
        profiles=tuple(each.resolution.resolved() for each in reviews),
        conditions=kept.conditions,
        conditions_complete=kept.is_complete,
        warnings=tuple(notes),
        assumptions=assumptions,
        refused_sizes=tuple(
            RefusedSizes(end.sizes, end.broken.explanation)
            for review in reviews
            for end in review.refused_ends
        ),
        index_bounds=engine.index_bounds,
        unused_inputs=engine.unused_inputs,
        largest_tensors=engine.largest_tensors,
        fixed_axes=engine.fixed_axes,
    )


def _messages(label: str, texts: Sequence[str], advice: str = "") -> list[str]:
    """Long explanations are cut. The advice follows the last message."""
    messages = [label + with_short_explanation(text) for text in texts]
    return [*messages[:-1], *(last + advice for last in messages[-1:])]


def _unsupported_notes(unseen: Sequence[Unseen]) -> list[str]:
    lines = "".join(f"\n  {line}" for line in unseen_lines(unseen))
    return [f"the ranges are not checked against part of the graph{lines}"] if unseen else []
