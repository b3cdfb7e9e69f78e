"""`suggest`: profiles for the shapes that real requests had."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from numbers import Real
from typing import Any

import numpy as np

from dims64.analysis import analyze
from dims64.checking.graph_check import GraphCheck
from dims64.checking.inputs import input_faults
from dims64.checking.review import Reviewer
from dims64.core.extents import read_integer
from dims64.core.files import StrPath
from dims64.core.warning import warn
from dims64.errors import ModelError, ProfileError, UsageError
from dims64.model.file import read_model
from dims64.profile.profile import Profile, as_given, with_formulas
from dims64.profile.ranges import Range
from dims64.profile.resolve import Resolution
from dims64.signature.signature import Signature
from dims64.signature.spec import Declared
from dims64.symbolic import TDim
from dims64.traffic.choose import choose, is_chain
from dims64.traffic.constraints import Constraints
from dims64.traffic.evaluation import evaluate
from dims64.traffic.logs import Log
from dims64.traffic.observations import observe
from dims64.traffic.points import Box, Points, served
from dims64.traffic.regions import smallest_share
from dims64.traffic.suggestion import Choice, Suggestion, refusal_lines

DEFAULT_COUNT = 3
MAX_PROFILES = 32


def suggest(
    model: StrPath,
    shapes: Log,
    count: int = DEFAULT_COUNT,
    *,
    coverage: float = 1.0,
    ranges: Mapping[str, Any] | None = None,
) -> Suggestion:
    """Up to `count` profiles that hold the observed requests, with each near its profile's opt.

    Args:
        model: An ONNX file.
        shapes: A CSV, JSON Lines or .npy file, an array, or a mapping for each request.
        count: The most profiles to choose.
        coverage: The share of requests to serve. Below 1, the largest are left out.
        ranges: The same range or formula in every profile for some axes, which need not be logged.

    Returns:
        The profiles with their figures, and the requests that the model cannot run.

    Raises:
        FormatError: The log cannot be read.
        ModelError: The model has no dynamic axis, or an input with no shape.
        ProfileError: No request can run, or `ranges` is refused.
        UsageError: `count` or `coverage` is out of range.
    """
    count, share = _read_count(count), _read_share(coverage)
    opened = read_model(model)
    _require_dynamic(opened.inputs)
    given, derived = _read_ranges(ranges, opened.inputs)
    analysis = analyze(opened)
    constraints = Constraints(opened.inputs, analysis, given, derived)
    reviewer = Reviewer(Signature(opened.inputs), (), analysis)
    _require_sound(GraphCheck(analysis, reviewer.accepted, given).faults)
    seen = observe(shapes, opened.inputs, constraints)
    if not seen.points.total:
        lines = refusal_lines(seen.refused, seen.unit)
        raise ProfileError("\n  ".join(["the model can run none of the requests", *lines]))

    kept = smallest_share(seen.points, share)
    shared: dict[str, Range | TDim] = {
        **given,
        **derived,
        **_true_formulas(constraints, seen.points),
    }
    choice = _choice(choose(kept, count, constraints), seen.points, constraints, shared)
    single = (
        choice
        if count == 1
        else _choice(choose(kept, 1, constraints), seen.points, constraints, shared)
    )
    _require_checked(choice, reviewer)
    if sum(choice.served) < share * seen.points.total:
        warn(
            f"the coverage asked for is not reached, only {choice.summary()}\n  the graph's "
            "conditions between axes keep one profile from spanning more; allow more profiles"
        )
    return Suggestion(
        **vars(choice),
        single=single,
        requests=seen.points.total + sum(each.requests for each in seen.refused),
        distinct_shapes=len(seen.points.weights),
        refused=seen.refused,
        is_optimal=is_chain(kept) or (choice.cost == 0 and sum(choice.served) >= kept.total),
        conditions_complete=analysis.is_complete and not constraints.gave_up,
        unit=seen.unit,
        counted_by=seen.counted_by,
    )


def _read_count(count: Any) -> int:
    number = read_integer(count, "count")
    if not 1 <= number <= MAX_PROFILES:
        raise UsageError(f"count is {number}; ask for 1 to {MAX_PROFILES} profiles")
    return number


def _read_share(coverage: Any) -> Fraction:
    if not isinstance(coverage, Real) or not 0 < float(coverage) <= 1:
        raise UsageError(f"coverage is {coverage!r}; give a share above 0 and up to 1, as in 0.99")
    return Fraction(str(float(coverage)))  # 0.9 of ten is nine, though the float is a little more


def _require_dynamic(inputs: Sequence[Declared]) -> None:
    for declared in inputs:
        if declared.shape is None and declared.dtype is not None:
            raise ModelError(
                f"input {declared.name!r} declares no shape, so its axes are not known; "
                "export the model with its inputs' shapes"
            )
    _require_sound([fault for declared in inputs for fault in input_faults(declared)])
    if not Signature(inputs).domains:
        raise ModelError("no input has a dynamic axis, so the model needs no profiles")


def _read_ranges(
    ranges: Mapping[str, Any] | None, inputs: Sequence[Declared]
) -> tuple[dict[str, Range], dict[str, TDim]]:
    """The ranges and the formulas that every profile is to have."""
    signature, given = Signature(inputs), as_given(Profile(ranges))
    named = {signature.spellings[key].variable for key in given if key in signature.spellings}
    if named >= signature.places.keys():
        raise UsageError("every axis is given a range, so none is left to choose from the log")
    resolution = Resolution(Profile(given), signature, partial=True)
    _require_sound(resolution.faults)
    free = (name for name in resolution.axes if name in named and name not in resolution.derived)
    derived = {name: formula for name, formula in resolution.derived.items() if name in named}
    return {name: resolution.axes[name] for name in free}, derived


def _true_formulas(constraints: Constraints, points: Points) -> dict[str, TDim]:
    """The formulas that the model suggests, and that every request bears out."""
    sizes, count = dict(zip(constraints.axes, points.sizes, strict=True)), len(points.weights)
    named = constraints.named.items()
    return {name: f for name, f in named if np.array_equal(evaluate(f, sizes, count), sizes[name])}


def _choice(
    boxes: list[Box], points: Points, constraints: Constraints, shared: Mapping[str, Range | TDim]
) -> Choice:
    chosen, distances = served(points, boxes)
    requests = np.zeros(len(boxes) + 1, np.int64)
    np.add.at(requests, chosen, points.weights)
    used = [(box, int(n)) for box, n in zip(boxes, requests[:-1], strict=True) if n]
    profiles = []
    for index, (box, _) in enumerate(used):
        axes = {**shared, **dict(zip(constraints.axes, zip(*box, strict=True), strict=True))}
        in_order = {name: axes[name] for name in constraints.accepted.axes}
        formulas = {name: each for name, each in shared.items() if isinstance(each, TDim)}
        profiles.append(with_formulas(Profile(in_order, name=f"traffic-{index}"), formulas))
    covered = sum(n for _, n in used)
    cost = points.weighted(distances) / covered
    return Choice(tuple(profiles), tuple(n for _, n in used), covered / points.total, cost)


def _require_checked(choice: Choice, reviewer: Reviewer) -> None:
    """Holds the result against the graph with `check`'s own code, before it is written."""
    for profile in choice.profiles:
        review = reviewer.review(profile)
        _require_sound([*review.faults, *(review.graph.faults if review.graph else ())])
        for end in review.refused_ends:
            raise ProfileError(
                f"{profile.name}: {end}\n"
                "  take such requests out of the log, or give the axis a range with --dim"
            )


def _require_sound(faults: Sequence[str]) -> None:
    if faults:
        raise ProfileError(*faults)
