"""Reads ranges and shapes as people type them, and as web pages mangle them."""

import re

from dims64.errors import UsageError
from dims64.profile.ranges import Range

_INTEGER = r"\s*[-+−]?[0-9]{1,19}\s*"
_LIST = rf"(?:{_INTEGER}(?:,{_INTEGER})*(?:,\s*)?|\s*)"
_SHAPE = rf"\s*\[{_LIST}\]|\s*\({_LIST}\)|{_INTEGER}(?:[xX×]{_INTEGER})*|\s*scalar|"  # noqa: RUF001
_QUOTES = "'\"‘’“”"  # noqa: RUF001
_QUOTED_NAME = rf"[{_QUOTES}](?P<quoted>.+?)[{_QUOTES}]"
_ENTRY = re.compile(rf"\s*(?:{_QUOTED_NAME}|(?P<bare>[^,]+)):(?P<shape>{_SHAPE})\s*(?:,|\Z)", re.S)
_LONG_DASHES = re.compile(r"-?[\u2010-\u2015\u2212][-\u2010-\u2015\u2212]?(?=[A-Za-z])")
_MAX_FLAG_LENGTH = 128 * 1024  # Linux's own limit on one argument


def with_plain_dashes(argument: str) -> str:
    """Undoes a page's or word processor's turning of `--flag` into `–flag`."""
    if not (dashes := _LONG_DASHES.match(argument)):
        return argument
    flag = argument[dashes.end() :]
    return f"-{flag}" if len(flag) == 1 else f"--{flag}"


def read_dim(text: str) -> tuple[str, Range]:
    """`NAME=MIN:OPT:MAX` or `NAME=SIZE`."""
    name, _, sizes = _unquoted(text).rpartition("=")
    if not name.strip() or not re.fullmatch(rf"{_INTEGER}(?::{_INTEGER}:{_INTEGER})?", sizes):
        raise UsageError(
            f"cannot read --dim {_shown(text)}; write NAME=MIN:OPT:MAX or NAME=SIZE, "
            "as in --dim batch=1:8:32"
        )
    numbers = _integers(sizes)
    return _unquoted(name), Range(*(numbers if len(numbers) == 3 else numbers * 3))


def read_shapes(flag: str, text: str) -> list[tuple[str, tuple[int, ...]]]:
    """`a:1x3,b:1x3`, or `a:[1,3]`. A name ends at its last colon, and may be quoted."""
    if len(text) > _MAX_FLAG_LENGTH:
        raise UsageError(f"{flag} is longer than {_MAX_FLAG_LENGTH} characters")
    entries: list[tuple[str, tuple[int, ...]]] = []
    rest = _unquoted(text)
    while rest.strip() or not entries:
        if not (entry := _ENTRY.match(rest)):
            raise UsageError(
                f"cannot read {_shown(rest)} in {flag}; write NAME:1x3x224x224, "
                "with commas between inputs"
            )
        entries.append((entry["quoted"] or entry["bare"].strip(), _integers(entry["shape"])))
        rest = rest[entry.end() :]
    return entries


def _integers(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"-?[0-9]+", text.replace("−", "-"))))


def _unquoted(text: str) -> str:
    """Drops quotes around the whole, which the shell leaves in when they are curly or doubled."""
    text = text.strip()
    return text[1:-1] if len(text) > 2 and text[0] in _QUOTES and text[-1] in _QUOTES else text


def _shown(text: str) -> str:
    return repr(text if len(text) <= 80 else text[:80] + "...")
