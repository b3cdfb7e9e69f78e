"""Reads ranges and shapes as people type them, and as web pages mangle them."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from dims64.core import shell
from dims64.errors import Dims64Error, UsageError
from dims64.profile.ranges import Range, stepped
from dims64.symbolic import TDim

Shape = tuple[int, ...]

# It takes a whole run or nothing. Two of `\s*` side by side would try every way to split one.
_SPACES = r"\s*(?!\s)"
INTEGER = rf"{_SPACES}[-+−]?[0-9]{{1,19}}{_SPACES}"
INTEGER_LIST = rf"(?:{INTEGER}(?:,{INTEGER})*,?)?{_SPACES}"
EXTENTS = rf"{INTEGER}(?:[xX×]{INTEGER})*"  # noqa: RUF001
QUOTES = "'\"‘’“”„"  # noqa: RUF001
LONG_DASHES = r"\u2010-\u2015\u2212"

_SHAPE = rf"{_SPACES}\[{INTEGER_LIST}\]|{_SPACES}\({INTEGER_LIST}\)|{EXTENTS}|{_SPACES}scalar|"
_END_OF_ENTRY = re.compile(rf":(?P<shape>{_SHAPE}){_SPACES}(?:,|\Z)")
_MANGLED_DASHES = re.compile(rf"-?[{LONG_DASHES}][-{LONG_DASHES}]?(?=[A-Za-z])")
_FLAG = rf"(?:[-{LONG_DASHES}]{{2}}|[{LONG_DASHES}])[A-Za-z]"
_HARD_SPACE = r"[\u00a0\u2007\u202f\u3000]"
_HARD_SPACE_BY_A_FLAG = re.compile(rf"\A{_FLAG}[\w-]*{_HARD_SPACE}|{_HARD_SPACE}{_FLAG}")
_LINE_CONTINUATIONS = ("", "\\", "^", "`")  # sh's, cmd's and PowerShell's


def pasted_words(words: Iterable[str]) -> list[str]:
    """A command's words as their writer meant them, before a page or a paste got at them."""
    return [with_plain_dashes(part) for word in words for part in _parts(word)]


def _parts(word: str) -> list[str]:
    if not word:
        return [word]
    if re.match(rf"\s+{_FLAG}", word):  # `\ --flag`: lines that were joined into one
        word = word.lstrip()
    # A shell does not split at a non-breaking space. Away from a flag, one may be part of a name.
    parts = re.split(_HARD_SPACE, word) if _HARD_SPACE_BY_A_FLAG.search(word) else [word]
    return [part for part in parts if part.strip() not in _LINE_CONTINUATIONS]


def with_plain_dashes(argument: str) -> str:
    """Undoes a page's or word processor's turning of `--flag` into `–flag`."""
    if not (dashes := _MANGLED_DASHES.match(argument)):
        return argument
    flag = argument[dashes.end() :]
    return f"-{flag}" if len(flag) == 1 else f"--{flag}"


def read_dim(text: str) -> tuple[str, Range | TDim]:
    """`NAME=MIN:OPT:MAX[:STEP]`, `NAME=SIZE` or `NAME=FORMULA`."""
    name, _, sizes = unquoted(text).rpartition("=")
    given = read_range(sizes) if name.strip() else None
    if given is None:
        raise UsageError(
            f"cannot read --dim {shown(text)}; write NAME=MIN:OPT:MAX or NAME=SIZE, "
            "as in --dim batch=1:8:32, or a formula, as in --dim total=past+seq"
        )
    if re.search(r"=[\d:]+[,;\s]", name):
        raise UsageError(f"--dim {shown(text)} holds several ranges; put --dim before each")
    return unquoted(name.strip()), given


def read_range(text: str) -> Range | TDim | None:
    if re.fullmatch(rf"{INTEGER}(?:(?::{INTEGER}){{2,3}})?", unquoted(text)):
        numbers = integers(text)
        return stepped(*(numbers * 3 if len(numbers) == 1 else numbers))
    for formula in (unquoted(text), text):  # the quotes may be a shell's, or those of two names
        with suppress(Dims64Error):
            parsed = TDim.parse(formula.replace("−", "-"))
            return parsed if parsed.symbols else None  # 1-8 is a mistyped range
    return None


def dim_flag(name: str, given: object) -> str:
    """`--dim NAME=RANGE`, ready to paste into a shell."""
    spelt = name if name == unquoted(name).strip() else f"'{name}'"
    value = str(given)
    if isinstance(given, TDim):
        value = f"({value})" if set(value) & set(QUOTES) else value.replace(" ", "")
    return f"--dim{'=' if spelt.startswith('-') else ' '}{shell.quoted(f'{spelt}={value}')}"


def read_shapes(flag: str, text: str) -> Iterator[tuple[str, Shape]]:
    """`a:1x3,b:1x3`, or `a:[1,3]`. A name ends at its last colon, and may be quoted."""
    text, start = unquoted(text).strip(), 0
    for end in _END_OF_ENTRY.finditer(text):
        name = text[start : end.start()].strip()
        if not name or ("," in name and unquoted(name) == name):
            break
        yield unquoted(name), integers(end["shape"])
        start = end.end()
    if start < len(text) or not text:
        raise UsageError(
            f"cannot read {shown(text[start:])} in {flag}; write NAME:1x3x224x224, "
            "with commas between inputs"
        )


def integers(text: str) -> Shape:
    return tuple(map(int, re.findall(r"-?[0-9]+", text.replace("−", "-"))))


def unquoted(text: str) -> str:
    """Drops quotes around the whole, which the shell leaves in when they are curly or doubled."""
    bare = text.strip()
    return bare[1:-1] if len(bare) > 2 and bare[0] in QUOTES and bare[-1] in QUOTES else text


def shown(text: str) -> str:
    return repr(text if len(text) <= 80 else text[:80] + "...")
