"""Writes advice in the form in which the user gave the ranges: flags, a tool's shapes, or TOML."""

import shlex
from collections.abc import Iterator, Sequence

from dims64.checking.advice import Adviser, Axes, axes_of
from dims64.checking.review import Review, Reviewer
from dims64.core.shell import joined
from dims64.errors import UsageError
from dims64.profile.file.writing import axis_value, key, profiles_text
from dims64.profile.profile import Profile, ShapeWriter, ToolSpelling, as_given, spelling_of
from dims64.profile.ranges import Range
from dims64.profile.spelling import dim_flag, pasted_words, read_dim
from dims64.signature.signature import Signature
from dims64.symbolic import TDim

_TRY = "\n  try: "


def advice_on_refusals(reviewer: Reviewer, reviews: Sequence[Review]) -> dict[int, str]:
    """Lines to end a profile's refusals with, or else its doubts, by its index."""
    refused = {
        index: each
        for index, each in enumerate(reviews)
        if not each.faults and (each.refusals or (each.graph and each.graph.doubts))
    }
    if not refused:
        return {}
    adviser = Adviser(reviewer)
    found = {i: advice for i, each in refused.items() if (advice := adviser.for_refusals(each))}
    edits = {i: len(new) == 1 and _edits(reviewer, reviews[i], new[0]) for i, new in found.items()}
    is_whole = all(each.passes or index in found for index, each in enumerate(reviews))
    if all(edits.values()) or not is_whole:
        return {index: text for index, text in edits.items() if text}
    roles = ("prefill", "decode") if adviser.cache else ("first", "second")
    profiles = [
        p for i, each in enumerate(reviews) for p in _named(each, found.get(i), reviews, roles)
    ]
    text = _all_ranges(reviewer, profiles, reviews[0].profile)
    split = (
        "a profile for prefill and one for decode" if adviser.cache else "a profile for each max"
    )
    how = f", with {split}" if len(profiles) > len(reviews) else ""
    return {max(found): f"\n  this replaces all the ranges{how}{_TRY}{text}"}


def advice_on_gaps(reviewer: Reviewer, review: Review) -> str:
    axes = Adviser(reviewer).for_gaps(review) if review.gaps and review.passes else None
    return _edits(reviewer, review, axes) if axes else ""


def advice_to_replace(signature: Signature, profiles: Sequence[Profile], like: Profile) -> str:
    """A line that offers these profiles in place of all the user's, in the form of `like`."""
    return _TRY + _all_ranges(Reviewer(signature, (), None), profiles, like)


def _edits(reviewer: Reviewer, review: Review, new: Axes) -> str:
    """Only the axes that change, under the user's own names. Empty if editing will not do."""
    profile, old = review.profile, axes_of(review)
    if isinstance(spelling := spelling_of(profile), ToolSpelling) and not spelling.takes_dim:
        return ""
    given, spellings = as_given(profile), reviewer.signature.spellings
    keys = {spellings[each].variable: each for each in given if each in spellings}
    changes = {keys.get(name, name): value for name, value in new.items() if value != old[name]}
    if not changes or not reviewer.review(Profile(given | changes, inputs=profile.inputs)).passes:
        return ""
    if spelling == "toml":
        return _TRY + _block(
            [f"{key(name)} = {axis_value(each)}" for name, each in changes.items()]
        )
    return _TRY + " ".join(_flag(reviewer, name, value) for name, value in changes.items())


def _named(
    review: Review, advice: list[Axes] | None, reviews: Sequence[Review], roles: Sequence[str]
) -> Iterator[Profile]:
    name = review.profile.name
    if advice is None or len(advice) == 1:
        yield Profile(advice[0] if advice else axes_of(review), name=name)
        return
    prefix = f"{name or reviews.index(review)}-" if len(reviews) > 1 else ""
    for role, axes in zip(roles, advice, strict=True):
        yield Profile(axes, name=prefix + role)


def _all_ranges(reviewer: Reviewer, profiles: Sequence[Profile], like: Profile) -> str:
    spelling = spelling_of(like)
    if spelling == "toml":
        return _block(profiles_text(profiles).replace("\n\n", "\n").splitlines())
    if spelling is not None and like.inputs:
        return _as_shapes(reviewer, profiles, spelling.write)
    words = []
    for number, profile in enumerate(profiles):
        words += [f"--profile={number}"] * (len(profiles) > 1)
        words += (_flag(reviewer, name, value) for name, value in as_given(profile).items())
    return " ".join(words)


def _as_shapes(reviewer: Reviewer, profiles: Sequence[Profile], writer: ShapeWriter) -> str:
    signature = reviewer.signature
    resolved = [reviewer.review(profile).resolution.resolved() for profile in profiles]
    ranged = {place.owner.name for places in signature.places.values() for place in places}
    return joined(writer(resolved, [name for name in signature.inputs if name in ranged]))


def _flag(reviewer: Reviewer, name: str, value: Range | TDim) -> str:
    """An axis whose name would not survive a terminal and a shell is named by its place."""
    flag = dim_flag(name, value)
    try:
        text = pasted_words(shlex.split(flag))[-1].removeprefix("--dim=")
        if name.isprintable() and read_dim(text)[0] == name:
            return flag
    except UsageError:
        pass
    place = reviewer.signature.spellings[name]
    return dim_flag(place.owner.slot(place.position), value)


def _block(lines: Sequence[str]) -> str:
    return ("\n" + " " * (len(_TRY) - 1)).join(lines)
