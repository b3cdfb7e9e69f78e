"""Words on one line, which a shell hands on as they are."""

import shlex
from collections.abc import Sequence
from itertools import groupby

from dims64.core.warning import warn


def command_line(words: Sequence[str]) -> str:
    if not words:
        warn("every input is fixed, so no flags are needed")
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    """What a terminal would act on is written as `$'\\x1b'`."""
    runs = groupby(word, lambda character: character.isprintable() or character == "\n")
    return "".join((shlex.quote if plain else _escaped)("".join(run)) for plain, run in runs)


def _escaped(text: str) -> str:
    return "$'" + "".join(f"\\x{byte:02x}" for byte in text.encode()) + "'"
