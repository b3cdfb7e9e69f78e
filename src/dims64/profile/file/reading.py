"""Reads a profile file: named profiles in TOML, to keep beside a model."""

import sys
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from dims64.core.files import StrPath, file_errors, likely_cause
from dims64.core.text import choices, listing
from dims64.errors import Dims64Error, FormatError, ProfileError
from dims64.profile.profile import Profile, spelled
from dims64.profile.ranges import Range
from dims64.profile.spelling import read_range

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

VERSION = 2
"""Version 2 added steps and formulas."""
BLANK = "?"
"""Stands for a value that the user has yet to fill in."""

MAX_BYTES = 2**20
_MAX_DOTS = 100  # tomllib's time and memory grow with the square of a dotted key's length

_FILE_KEYS = ("version", "profile")
_PROFILE_KEYS = ("name", "axes", "inputs")
_KINDS = {"axes": "axis", "inputs": "input"}


def load_profiles(path: StrPath) -> list[Profile]:
    """The profiles in a file, in its order, which is their order in an engine.

    Args:
        path: A TOML file, as `profile_template` and `save_profiles` write.

    Raises:
        FileError, FormatError: The file cannot be read, or understood.
        ProfileError: It is a template that is not yet filled in.
    """
    with file_errors("read", path), Path(path).open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    try:
        tables = _profile_tables(_parse(data))
        labels = _labels(tables)
        blanks = [
            f"{label}: {blank}"
            for label, table in zip(labels, tables, strict=True)
            for blank in _blanks(table, label)
        ]
        if not blanks:
            return spelled(list(map(_profile, tables, labels)), "toml")
    except FormatError as error:
        raise FormatError(f"cannot read the profile file {path}: {error}") from error
    raise ProfileError(
        "\n  ".join([f'{path} is not filled in; put a number in place of each "{BLANK}"', *blanks])
    )


def _parse(data: bytes) -> dict[str, Any]:
    if cause := likely_cause(data):
        raise FormatError(cause)
    if len(data) > MAX_BYTES:
        raise FormatError(f"it is over the limit of {MAX_BYTES:,} bytes; is it the right file?")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise FormatError(
            "it is not UTF-8 text, as TOML must be (it may be UTF-16, or binary); save it as UTF-8"
        ) from error
    lines = text.splitlines()
    if any(line.count(".") > _MAX_DOTS and not line.lstrip().startswith("#") for line in lines):
        raise FormatError(f"a line has more than {_MAX_DOTS} dots, which is the limit")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise FormatError(_syntax_fault(str(error), text)) from error
    except (RecursionError, ValueError) as error:
        raise FormatError("it nests too deeply, or has a number far too long") from error


def _syntax_fault(message: str, text: str) -> str:
    _, found, place = message.rpartition("(at line ")
    if not found:
        return f"{message}; the file may be cut short, or lack a closing bracket or quote"
    line = text.split("\n")[int(place.partition(",")[0]) - 1].rstrip("\r")
    if "\0" in line:
        return "it holds NUL bytes, so it is UTF-16 or binary; save it as UTF-8"
    if "\r" in line:
        return "its lines end in CR alone, which TOML does not allow; save it with LF or CRLF"
    if line.lstrip().startswith("[profile.") and "twice" in message:
        return f"{message}\n  {line[:100].strip()}\n  start each profile with a line [[profile]]"
    hint = (
        "retype its curly quotes, dashes or spaces as plain ones, and quote any name like these"
        if not line.isascii()
        else 'write NAME = [MIN, OPT, MAX], and quote a name such as "x[0]"'
    )
    return f"{message}\n  {line[:100].strip()}\n  it is not TOML; {hint}"


def _profile_tables(document: dict[str, Any]) -> list[dict[str, Any]]:
    # The version comes first, since a newer file may well have keys that are unknown here.
    version = document.get("version", VERSION)
    if type(version) is not int or not 1 <= version < 2**63:
        raise FormatError(f"its version must be a whole number; write version = {VERSION}")
    if version > VERSION:
        raise FormatError(
            f"it has version {version}, but this dims64 reads up to {VERSION}; upgrade dims64"
        )
    _require_known(document, _FILE_KEYS, "at the top", "each profile starts with [[profile]]")
    tables = document.get("profile", [])
    tables = [tables] if isinstance(tables, dict) else tables  # a lone [profile.axes]
    if not isinstance(tables, list) or not tables or not all(type(t) is dict for t in tables):
        raise FormatError("it has no [[profile]] section; `dims64 init MODEL` writes one")
    return tables


def _labels(tables: list[dict[str, Any]]) -> list[str]:
    names = [table.get("name") for table in tables]
    for index, name in enumerate(names):
        if not isinstance(name, str | None):
            raise FormatError(f"the name of profile {index} is not text; put it in quotes")
    for name, count in Counter(names).items():
        if name is not None and count > 1:
            raise FormatError(f"{count} profiles are named {name!r}; rename all but one")
    return [f"profile {index if name is None else repr(name)}" for index, name in enumerate(names)]


def _require_known(table: dict[str, Any], known: Collection[str], where: str, hint: str) -> None:
    for key in table:
        if key not in known:
            raise FormatError(
                f"unknown key {key[:100]!r} {where}; {choices(key[:100], known)}\n  {hint}"
            )


def _entries(table: dict[str, Any], label: str) -> Iterator[tuple[str, str, Any]]:
    """The section, name and value of each range, once its keys are found to be known."""
    hint = "ranges go under [profile.axes] or [profile.inputs]"
    _require_known(table, _PROFILE_KEYS, f"in {label}", hint)
    for section, kind in _KINDS.items():
        entries = table.get(section, {})
        if not isinstance(entries, dict):
            raise FormatError(f"{section!r} in {label} is not a table; {hint}")
        for name, given in entries.items():
            if isinstance(given, dict):
                where = f"in {kind} {name!r} of {label}"
                keys = (*Range._fields, "step") if section == "axes" else Range._fields
                _require_known(given, keys, where, "a name with a dot needs quotes")
                if missing := [end for end in Range._fields if end not in given]:
                    raise FormatError(f"add {listing(missing)} {where}")
            yield section, name, given


def _blanks(table: dict[str, Any], label: str) -> Iterator[str]:
    for section, name, given in _entries(table, label):
        subject = f"{_KINDS[section]} {name!r}"
        if section == "axes" and isinstance(given, list) and len(given) in (3, 4):
            given = dict(zip((*Range._fields, "step"), given, strict=False))
        if isinstance(given, dict):
            if ends := [end for end in (*Range._fields, "step") if _has_blank(given.get(end))]:
                yield f"{', '.join(ends)} of {subject}"
        elif _has_blank(given):
            yield subject


def _has_blank(given: Any) -> bool:
    return bool(given == BLANK) or (isinstance(given, list) and BLANK in given)


def _profile(table: dict[str, Any], label: str) -> Profile:
    try:
        axes = {name: _axis_range(name, given) for name, given in table.get("axes", {}).items()}
        inputs = {name: _numbers(given) for name, given in table.get("inputs", {}).items()}
        return Profile(axes, inputs=inputs, name=table.get("name"))
    except Dims64Error as error:
        raise FormatError(f"in {label}, {error}") from error


def _axis_range(name: str, given: Any) -> Any:
    if not isinstance(given, str):
        return _numbers(given)
    if (read := read_range(given)) is None:
        raise FormatError(
            f"the range of {name!r} is {given[:80]!r}; write SIZE or [MIN, OPT, MAX], "
            'or a formula such as "past + seq"'
        )
    return read


def _numbers(given: Any, depth: int = 0) -> Any:
    """Takes 8.0, and the "8" that is left by typing over a blank, for 8."""
    if isinstance(given, list | dict):
        if depth == 2:
            raise FormatError("a range nests too deeply; give min, opt and max as flat lists")
        if isinstance(given, dict):
            return {key: _numbers(item, depth + 1) for key, item in given.items()}
        return [_numbers(item, depth + 1) for item in given]
    if isinstance(given, int) and given.bit_length() > 64:
        raise FormatError("a number does not fit int64")
    if isinstance(given, float) and given.is_integer():
        return int(given)
    if isinstance(given, str) and len(given) < 20 and given.removeprefix("-").isdecimal():
        return int(given)
    return given
