"""Profiles from Polygraphy's flags."""

import re
from collections.abc import Iterator, Sequence

from dims64.core.text import listing
from dims64.core.warning import warn
from dims64.errors import ProfileError, UsageError
from dims64.profile.polygraphy_names import as_name
from dims64.profile.profile import Profile
from dims64.profile.ranges import Range, ShapeRange
from dims64.profile.spelling import INTEGER_LIST, QUOTES, Shape, integers, shown

END_FLAGS = tuple(f"--trt-{end}-shapes" for end in Range._fields)
DEFAULTS_FLAG = "--input-shapes"

_GAP = "\0"  # stands between words; no argument can hold one
_END_OF_ENTRY = re.compile(
    rf":[\s\0]*+\[(?P<shape>[^][:]*+)\](?P<quote>[{QUOTES}]?)(?:[\s,]*+(?:\0|\Z)|[\s,]++)"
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
    return profiles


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
