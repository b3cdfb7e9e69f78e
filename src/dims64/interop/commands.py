"""Finds the ranges in another tool's command or options."""

import re
import shlex
from collections.abc import Mapping, Sequence
from reprlib import repr as brief
from typing import Any

from dims64.core.text import listing
from dims64.errors import ShapeTypeError, UsageError
from dims64.interop.flags import MAX_LENGTH, RANGE_FLAGS, profiles_from_flags
from dims64.interop.polygraphy import DEFAULTS_FLAG, END_FLAGS
from dims64.profile.profile import Profile
from dims64.profile.spelling import pasted_words, shown

_Flags = list[tuple[str, list[str]]]

_QUOTED = r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\."""
# A shell's comment starts a word. shlex would also take a `#` inside a name for one.
_QUOTED_OR_COMMENT = re.compile(rf"({_QUOTED})|(?<!\S)#[^\n]*", re.S)
# A redirection, pipe or separator, which starts a word or follows a shape directly.
_QUOTED_OR_OPERATOR = re.compile(rf"""({_QUOTED})|(?:(?<!\S)[0-9]?|(?<=[0-9\]'"]))[<>|&;]+""", re.S)
_OPERATOR_WORD = re.compile(r"[0-9]?[<>|&;][^:]*")
_ALIASES = {"--inputs": DEFAULTS_FLAG}


def import_profiles(source: str | Sequence[str] | Mapping[str, Any]) -> list[Profile]:
    """Reads the ranges in another tool's spelling, with that tool's defaults.

    Args:
        source: A trtexec or Polygraphy command, as text or as a list of words, or the options of
            one of ONNX Runtime's TensorRT providers. Whatever in it is not a range is passed over.

    Returns:
        The profiles, in order. Empty if it gives no range.

    Raises:
        UsageError: A flag or a shape cannot be read.
        ProfileError: The tool itself would refuse the ranges.
    """
    if isinstance(source, Mapping):
        flags = _option_flags(source)
    elif isinstance(source, str):
        flags = _range_flags(_split(source))
    elif isinstance(source, Sequence) and all(isinstance(word, str) for word in source):
        flags = _range_flags(source)
    else:
        raise ShapeTypeError(
            f"cannot import ranges from {brief(source)}; give a command, its words, or provider "
            "options (Polygraphy's Profile objects go straight to `check` and `build`)"
        )
    return profiles_from_flags(flags)


def _split(command: str) -> list[str]:
    if len(command) > MAX_LENGTH:
        raise UsageError(f"the command is longer than {MAX_LENGTH} characters")
    try:
        bare = _QUOTED_OR_COMMENT.sub(r"\1", command)
        bare = _QUOTED_OR_OPERATOR.sub(lambda found: found[1] or " ; ", bare)
        return shlex.split(re.sub(r"(?<=\s)\\[ \r]*\n", "", bare).rstrip().removesuffix("\\"))
    except ValueError as error:
        raise UsageError(f"cannot split {shown(command)} into words: {error}") from error


def _range_flags(words: Sequence[str]) -> _Flags:
    flags: _Flags = []
    wants_word = False
    for word in pasted_words(words):
        flag, equals, value = word.partition("=")
        flag = _ALIASES.get(flag, flag)
        if flag in RANGE_FLAGS:
            flags.append((flag, [value] if equals else []))
            wants_word = not equals
        elif word.startswith("-"):
            _refuse_misspelt(flag)
            wants_word = False
        elif _OPERATOR_WORD.fullmatch(word):
            wants_word = False
        elif wants_word:
            flag, values = flags[-1]
            values.append(word)
            wants_word = RANGE_FLAGS[flag].takes_several
    return flags


def _option_flags(options: Mapping[str, Any]) -> _Flags:
    flags = []
    for key, value in options.items():
        if f"--{key}" not in RANGE_FLAGS:
            _refuse_misspelt(str(key))
        elif not isinstance(value, str):
            raise ShapeTypeError(f"{key} is {brief(value)}; give text, such as 'x:1x3x224x224'")
        elif value:  # a session reports an option that is not set as ""
            flags.append((f"--{key}", [value]))
    return flags


def _refuse_misspelt(name: str) -> None:
    """Passed over, a misspelt flag would leave its shapes to a default, unnoticed."""
    meant = [flag for flag in RANGE_FLAGS if _loosely(flag) == _loosely(name)]
    if not meant and len(name) > len("--trt-"):  # Polygraphy takes the start of a flag for it
        meant = [flag for flag in END_FLAGS if flag.startswith(name)]
    if meant:
        spelt = meant if name.startswith("-") else [flag.lstrip("-") for flag in meant]
        raise UsageError(f"there is no {shown(name)}; did you mean {listing(spelt)}?")


def _loosely(name: str) -> str:
    return name.lower().replace("-", "").replace("_", "").removesuffix("s")
