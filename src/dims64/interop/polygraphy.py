"""Reads and writes Polygraphy's flags, and makes its `Profile` objects."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from dims64.core.text import listing
from dims64.core.warning import warn
from dims64.errors import MissingDependencyError, ProfileError, UsageError
from dims64.interop.shell import command_line
from dims64.interop.source import (
    Source,
    checked_of,
    formatted,
    numbers_of,
    ranged_inputs,
    refuse,
)
from dims64.profile.checked import Checked
from dims64.profile.polygraphy_names import as_name, as_pattern
from dims64.profile.profile import Profile, ToolSpelling, spelled
from dims64.profile.ranges import Range, ShapeRange
from dims64.profile.resolved import ResolvedProfile
from dims64.profile.spelling import INTEGER_LIST, QUOTES, Shape, integers, shown

_USE_OBJECTS = "or use its Python API, with `dims64.polygraphy_profiles`"

END_FLAGS = tuple(f"--trt-{end}-shapes" for end in Range._fields)
DEFAULTS_FLAG = "--input-shapes"

_GAP = "\0"  # stands between words; no argument can hold one
_END_OF_ENTRY = re.compile(
    rf":[\s\0]*\[(?P<shape>[^][:]*)\](?P<quote>[{QUOTES}]?)(?:[\s,]*(?:\0|\Z)|[\s,]+)"
)


def polygraphy_profiles(checked: Source) -> list[Any]:
    """Polygraphy's `Profile` objects, for `CreateConfig(profiles=...)`.

    Args:
        checked: What `check` or `build` returns, or a `Manifest`.

    Raises:
        MissingDependencyError: Polygraphy is not installed.
    """
    checked = checked_of(checked)
    try:
        from polygraphy.backend.trt import Profile
    except ImportError as error:
        raise MissingDependencyError(f"{error}; run: pip install polygraphy") from error
    profiles = []
    for ours in checked.profiles:
        profiles.append(Profile())
        for name in _listed_inputs(checked):
            profiles[-1].add(as_pattern(name), *ours.inputs[name])
    return profiles


def polygraphy_flags(checked: Checked) -> str:
    refuse(_faults(checked))
    words = list(shape_flags(checked.profiles, _listed_inputs(checked)))
    if buffers := formatted(checked.buffers):
        words += ["--tensor-formats", *(f"{each.name}:[{each.format.lower()}]" for each in buffers)]
    return command_line(words)


def shape_flags(profiles: Sequence[ResolvedProfile], names: Sequence[str]) -> Iterator[str]:
    for profile in profiles if names else ():
        for end, flag in enumerate(END_FLAGS):
            yield flag
            for name in names:
                yield f"{as_pattern(name)}:[{','.join(map(str, profile.inputs[name][end]))}]"


def _listed_inputs(checked: Checked) -> list[str]:
    """Polygraphy fills in a fixed input itself, but then takes its bare name for a pattern."""
    ranged = set(ranged_inputs(checked))
    names = (buffer.name for buffer in checked.inputs)
    return [name for name in names if name in ranged or set(name) & set("*?[")]


def _faults(checked: Checked) -> Iterator[str]:
    names, buffers = _listed_inputs(checked), formatted(checked.buffers)
    for name in dict.fromkeys([*names, *(buffer.name for buffer in buffers)]):
        if set(name) & set("\r\n"):  # it copies its arguments into a comment of a script it runs
            yield (
                f"Polygraphy's command cannot spell {name!r}: it would run what follows a line "
                f"break as Python; rename the tensor, {_USE_OBJECTS}"
            )
    for name in names:
        if set(name) & set("{}"):
            yield (
                f"Polygraphy's command cannot spell input {name!r}: it takes braces for a "
                f"template; rename the input, {_USE_OBJECTS}"
            )
        if (lowest := min(numbers_of(checked, name), default=0)) < 0:
            yield (
                f"Polygraphy's command would turn the value {lowest} of input {name!r} into 1; "
                f"keep its range at 0 or more, {_USE_OBJECTS}"
            )
    for buffer in buffers:
        if buffer.name.startswith("-"):
            yield (
                f"Polygraphy's command cannot give {buffer.name!r} a format: it takes the name "
                "for a flag; rename the tensor"
            )


def polygraphy_flag_profiles(flags: Sequence[tuple[str, Sequence[str]]]) -> list[Profile]:
    """The n-th use of each flag belongs to profile n."""
    uses: dict[str, list[dict[str, Shape]]] = {flag: [] for flag in (DEFAULTS_FLAG, *END_FLAGS)}
    for flag, words in flags:
        uses[flag].append(dict(_entries(flag, words)))
    # Polygraphy's default for a shape is the last one given: min to opt to max to the next min.
    latest = uses[DEFAULTS_FLAG][-1] if uses[DEFAULTS_FLAG] else {}
    profiles = []
    for number in range(max(1, *(len(uses[flag]) for flag in END_FLAGS))):
        ends = []
        for flag in END_FLAGS:
            latest = latest | (uses[flag][number] if number < len(uses[flag]) else {})
            ends.append(latest)
        if missing := [name for name in latest if name not in ends[0]]:
            raise ProfileError(
                f"{END_FLAGS[0]} leaves out {listing(missing)}; Polygraphy has no default for a "
                f"min, so give one there or in {DEFAULTS_FLAG}"
            )
        inputs = {name: ShapeRange(*(_sized(name, end[name]) for end in ends)) for name in latest}
        profiles.append(Profile(inputs=inputs))
    return spelled(profiles, ToolSpelling(shape_flags))


def _entries(flag: str, words: Sequence[str]) -> Iterator[tuple[str, Shape]]:
    """Reads across words, since a shell splits `x:[1, 3]` at its space."""
    text, start = _GAP.join(words), 0
    for end in _END_OF_ENTRY.finditer(text):
        name, shape = text[start : end.start()], end["shape"].replace(_GAP, " ")
        if end["quote"]:
            name = name.lstrip(QUOTES)
        if not name or _GAP in name or not re.fullmatch(INTEGER_LIST, shape):
            break
        yield as_name(name), integers(shape)
        start = end.end()
    if start < len(text) or not text:
        raise UsageError(
            f"cannot read {shown(text[start:].replace(_GAP, ' '))} in {flag}; "
            "write NAME:[1,3,224,224], with spaces between inputs"
        )


def _sized(name: str, shape: Shape) -> Shape:
    sized = tuple(1 if extent < 0 else extent for extent in shape)
    if sized != shape:
        warn(f"Polygraphy reads {list(shape)} for {name!r} as {list(sized)}; give real sizes")
    return sized
