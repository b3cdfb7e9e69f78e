"""Words on one line, which this system's shell hands on as they are."""

import re
import shlex
import sys
from collections.abc import Sequence
from itertools import groupby

from dims64.core.warning import warn
from dims64.interop.source import refuse

_WINDOWS = sys.platform == "win32"
# A program cannot tell cmd from PowerShell, so it writes what both read: double quotes. Inside
# those, one or the other acts on these characters, and no escape works in both.
_ACTIVE_IN_QUOTES = re.compile(r'["“”„%!$`]|\\\Z')
_PLAIN_ON_WINDOWS = re.compile(r"--?[\w=-]+|\w[\w.\\/:-]*", re.ASCII)


def command_line(words: Sequence[str]) -> str:
    """Raises `ProfileError` for a word that cannot be quoted."""
    if not words:
        warn("every input is fixed, so no flags are needed")
    refuse(
        f"no quoting of {word!r} works in both cmd and PowerShell; rename the tensor, or export "
        "under WSL"
        for word in words
        if not _can_quote(word)
    )
    return " ".join(map(_quoted, words))


def example_command(words: Sequence[str]) -> str:
    """For advice in a message. A path that cannot be quoted is left for the reader to fill in."""
    return " ".join(_quoted(word) if _can_quote(word) else "FILE" for word in words)


def _can_quote(word: str) -> bool:
    return not _WINDOWS or (word.isprintable() and not _ACTIVE_IN_QUOTES.search(word))


def _quoted(word: str) -> str:
    """For sh, what a terminal would act on is written as `$'\\x1b'`."""
    if _WINDOWS:
        return word if _PLAIN_ON_WINDOWS.fullmatch(word) else f'"{word}"'
    runs = groupby(word, lambda character: character.isprintable() or character == "\n")
    return "".join((shlex.quote if plain else _escaped)("".join(run)) for plain, run in runs)


def _escaped(text: str) -> str:
    return "$'" + "".join(f"\\x{byte:02x}" for byte in text.encode(errors="surrogateescape")) + "'"
