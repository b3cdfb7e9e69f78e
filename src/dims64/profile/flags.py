"""Profiles from `--dim` and from trtexec's flags."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from dims64.errors import ProfileError, UsageError
from dims64.profile.profile import Profile
from dims64.profile.ranges import ShapeRange
from dims64.profile.spelling import read_dim, read_shapes
from dims64.text import listing


class Flag(NamedTuple):
    value: str
    help: str


RANGE_FLAGS = {
    "--dim": Flag(
        "NAME=MIN:OPT:MAX", "an axis's range, or NAME=SIZE; INPUT[AXIS] if it has no name"
    ),
    "--minShapes": Flag("NAME:AxB,...", "the smallest shapes, as in trtexec"),
    "--optShapes": Flag("NAME:AxB,...", "the shapes to optimize for, as in trtexec"),
    "--maxShapes": Flag("NAME:AxB,...", "the largest shapes, as in trtexec"),
    "--shapes": Flag("NAME:AxB,...", "one shape for min, opt and max, as in trtexec"),
    "--profile": Flag("N", "the ranges after this belong to profile N, counted from 0"),
}

_Group = defaultdict[str, dict[str, Any]]
"""For each flag, what it gives each name."""


def profiles_from_flags(flags: Iterable[tuple[str, str]]) -> list[Profile]:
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
    return [_profile(groups[number]) for number in range(len(groups))]


def _profile_number(text: str) -> int:
    if not text.strip().isdecimal() or len(text) > 9:
        raise UsageError(f"cannot read --profile {text!r}; give a number, counted from 0")
    return int(text)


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
