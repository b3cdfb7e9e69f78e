"""Reads and writes trtexec's flags. `--dim` may stand among those that are read."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from dims64.core.text import listing
from dims64.core.warning import warn
from dims64.errors import ProfileError, UsageError
from dims64.interop.shell import command_line
from dims64.interop.source import formatted, list_faults, ranged_inputs, refuse
from dims64.profile.checked import Checked
from dims64.profile.profile import Profile, ToolSpelling, spelled
from dims64.profile.ranges import Range, ShapeRange
from dims64.profile.resolved import ResolvedProfile
from dims64.profile.spelling import read_dim, read_shapes, shown, unquoted

_Group = defaultdict[str, dict[str, Any]]
"""For each flag, what it gives each name."""


def trtexec_flags(checked: Checked) -> str:
    refuse(list_faults(checked, "trtexec", ",'"))
    if formatted(checked.buffers):
        warn(
            "the formats are spelt for TensorRT 11; for 10, put each tensor's type first, "
            "as in fp16:chw32"
        )
    return command_line(
        [*shape_flags(checked.profiles, ranged_inputs(checked)), *_format_flags(checked)]
    )


def shape_flags(profiles: Sequence[ResolvedProfile], names: Sequence[str]) -> Iterator[str]:
    if not names:
        return  # trtexec refuses any shape for a static model
    for number, profile in enumerate(profiles):
        if len(profiles) > 1:
            yield f"--profile={number}"
        for end in Range._fields:
            entries = (_entry(name, getattr(profile.inputs[name], end)) for name in names)
            yield f"--{end}Shapes={','.join(entries)}"


def _entry(name: str, shape: tuple[int, ...]) -> str:
    # trtexec drops these quotes. They keep `dims64 check` from trimming the name.
    spelt = name if name == unquoted(name).strip() else f"'{name}'"
    return f"{spelt}:{'x'.join(map(str, shape))}"


def _format_flags(checked: Checked) -> Iterator[str]:
    for role, buffers in (("input", checked.inputs), ("output", checked.outputs)):
        if formatted(buffers):  # these go by position, so every tensor is listed
            formats = ("chw" if each.format == "LINEAR" else each.format for each in buffers)
            yield f"--{role}IOFormats={','.join(formats).lower()}"


def trtexec_profiles(flags: Iterable[tuple[str, str]]) -> list[Profile]:
    """Reads `(flag, value)` pairs as typed. Those before any `--profile` are profile 0."""
    groups: defaultdict[int, _Group] = defaultdict(lambda: defaultdict(dict))
    number = 0
    for flag, text in flags:
        if flag == "--profile":
            number = _profile_number(text)
            groups.setdefault(number, defaultdict(dict))
            continue
        for name, given in [read_dim(text)] if flag == "--dim" else read_shapes(flag, text):
            if groups[number][flag].setdefault(name, given) != given:
                raise UsageError(
                    f"{flag} gives {name!r} twice, with different sizes; "
                    f"for another profile, put --profile={number + 1} between them"
                )
    for number in range(len(groups)):
        if number not in groups:
            raise UsageError(
                f"there is no --profile={number}; number profiles from 0, with no gaps"
            )
    profiles = [_profile(groups[number]) for number in range(len(groups))]
    return spelled(
        profiles,
        None
        if any(group["--dim"] for group in groups.values())
        else ToolSpelling(shape_flags, takes_dim=True),
    )


def _profile_number(text: str) -> int:
    digits = text.strip()
    if not digits.isdecimal() or len(digits) > 9:
        raise UsageError(
            f"cannot read --profile {shown(text)}; give a number, counted from 0, or for a file "
            "write --profiles"
        )
    return int(digits)


def _profile(group: _Group) -> Profile:
    # Beside a range, trtexec takes --shapes as the shape to time, which does not change the build.
    inputs = {name: ShapeRange(shape, shape, shape) for name, shape in group["--shapes"].items()}
    low, opt, high = group["--minShapes"], group["--optShapes"], group["--maxShapes"]
    # trtexec's defaults: a missing opt takes max, or else min; a missing min or max takes opt.
    opt = opt or high or low
    ends = {"--minShapes": low or opt, "--optShapes": opt, "--maxShapes": high or opt}
    names = low | opt | high
    if faults := [
        f"{flag} leaves out {listing(missing)}; name the same inputs in each of the three flags"
        for flag, given in ends.items()
        if group[flag] and (missing := [name for name in names if name not in given])
    ]:
        raise ProfileError(*faults)
    inputs |= {name: ShapeRange(*(given[name] for given in ends.values())) for name in names}
    return Profile(group["--dim"], inputs=inputs)
