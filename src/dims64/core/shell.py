"""Quotes words so that this system's shell hands them on as they are."""

import re
import shlex
import sys
from collections.abc import Iterable
from itertools import groupby

_WINDOWS = sys.platform == "win32"
# A program cannot tell cmd from PowerShell, so it writes what both read: double quotes. Inside
# those, one or the other acts on these characters, and no escape works in both.
_ACTIVE_IN_QUOTES = re.compile(r'["“”„%!$`]|\\\Z')
_PLAIN_ON_WINDOWS = re.compile(r"--?[\w=-]+|\w[\w.\\/:=+-]*", re.ASCII)


def can_quote(word: str) -> bool:
    return not _WINDOWS or (word.isprintable() and not _ACTIVE_IN_QUOTES.search(word))


def quoted(word: str) -> str:
    """A word that fails `can_quote` gives a placeholder, which the reader must fill in.

    For sh, what a terminal would act on is written as `$'\\x1b'`.
    """
    if not can_quote(word):
        return "..."
    if _WINDOWS:
        return word if _PLAIN_ON_WINDOWS.fullmatch(word) else f'"{word}"'
    runs = groupby(word, lambda character: character.isprintable() or character == "\n")
    parts = ((shlex.quote if plain else _escaped)("".join(run)) for plain, run in runs)
    return "".join(parts) or "''"


def joined(words: Iterable[str]) -> str:
    return " ".join(map(quoted, words))


def _escaped(text: str) -> str:
    return "$'" + "".join(f"\\x{byte:02x}" for byte in text.encode(errors="surrogateescape")) + "'"
