"""Polygraphy takes every name in a profile as an `fnmatch` pattern."""

import re

from dims64.errors import UsageError
from dims64.profile.spelling import LONG_DASHES, shown

# A leading dash is escaped too, or the word would pass for a flag.
_SPECIAL = re.compile(rf"[*?\[]|\A[-\s{LONG_DASHES}]")
_ESCAPED = re.compile(r"\[([^\w!])\]")


def as_pattern(name: str) -> str:
    """The pattern that matches this name alone."""
    return _SPECIAL.sub(r"[\g<0>]", name)


def as_name(pattern: str) -> str:
    """The key of `Profile.inputs` that means the same: a name, or one with a single `*`."""
    wild = _ESCAPED.sub("", pattern)
    if "?" in wild or "]" in wild.partition("[")[2] or wild.count("*") > 1:
        raise UsageError(
            f"Polygraphy takes {shown(pattern)} as a pattern, and dims64 matches only a single *; "
            f"name each input, or write {shown(as_pattern(pattern))} for an input of that very name"
        )
    return _ESCAPED.sub(r"\1", pattern)
