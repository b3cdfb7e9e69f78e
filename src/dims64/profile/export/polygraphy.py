"""Polygraphy's flags, and its `Profile` objects."""

from collections.abc import Iterator
from typing import Any

from dims64.errors import MissingDependencyError
from dims64.profile.checked import Checked
from dims64.profile.export.shell import command_line
from dims64.profile.export.source import (
    Source,
    checked_of,
    formatted,
    numbers_of,
    ranged_inputs,
    refuse,
)
from dims64.profile.importing.polygraphy import END_FLAGS
from dims64.profile.polygraphy_names import as_pattern

_USE_OBJECTS = "or use its Python API, with `dims64.polygraphy_profiles`"


def polygraphy_profiles(checked: Source) -> list[Any]:
    """Polygraphy's `Profile` objects, for `CreateConfig(profiles=...)`."""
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
    names, words = _listed_inputs(checked), []
    for profile in checked.profiles if names else ():
        for end, flag in enumerate(END_FLAGS):
            words.append(flag)
            for name in names:
                words.append(
                    f"{as_pattern(name)}:[{','.join(map(str, profile.inputs[name][end]))}]"
                )
    if buffers := formatted(checked.buffers):
        words += ["--tensor-formats", *(f"{each.name}:[{each.format.lower()}]" for each in buffers)]
    return command_line(words)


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
