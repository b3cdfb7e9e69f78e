"""Writes results and messages. Names from a model are always shown as text, never acted on."""

import json
import sys
from collections.abc import Iterable, Sequence
from textwrap import wrap
from typing import Any, Literal

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from dims64.core.text import printable, shortened

REFUSED, WRONG_USAGE, INTERRUPTED, BROKEN_PIPE = 1, 2, 130, 141

_STYLES = {"error": "bold red", "warning": "bold yellow"}
_GAP = "  "
_KEY_COLUMNS = 2


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit with 1, which here means "refused"


errors = _Console(stderr=True, soft_wrap=True)


def report(level: Literal["error", "warning"], message: str) -> None:
    errors.print(Text.assemble((f"{level}:", _STYLES[level]), " ", printable(message)))


def print_line(text: str = "", style: str = "") -> None:
    _Console(soft_wrap=True).print(Text(_encodable(text), style))


def print_wrapped(text: str, style: str = "") -> None:
    """For prose. A terminal gets it broken between words, and a pipe gets it whole."""
    lines = [shortened(_encodable(text))]
    if sys.stdout.isatty():
        lines = wrap(lines[0], Console().width, subsequent_indent="  ", break_on_hyphens=False)
    print_line("\n".join(lines), style)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A table too wide for the terminal is split, and each part repeats the first two columns."""
    lines = [[_encodable(str(c).replace("\n", r"\n")) for c in row] for row in (headings, *rows)]
    widths = [max(map(cell_len, column)) + len(_GAP) for column in zip(*lines, strict=True)]
    room = Console().width + len(_GAP) if sys.stdout.isatty() else sum(widths)
    keys = list(range(min(_KEY_COLUMNS, len(widths))))
    parts = [keys.copy()]
    for column in range(len(keys), len(widths)):
        if parts[-1] != keys and sum(widths[each] for each in (*parts[-1], column)) > room:
            parts.append(keys.copy())
        parts[-1].append(column)
    for part in parts:
        heading, *body = (
            "".join(set_cell_size(line[each], widths[each]) for each in part).rstrip()
            for line in lines
        )
        print_line(heading, "bold")
        print(*body, sep="\n", end="\n" if body else "")


def print_json(document: dict[str, Any]) -> None:
    print(json.dumps({"ok": True} | document, indent=2))


def shape_text(shape: Sequence[int | None] | None) -> str:
    if shape is None:
        return "unknown"
    return f"[{', '.join('?' if extent is None else str(extent) for extent in shape)}]"


def _encodable(text: str) -> str:
    encoding = sys.stdout.encoding or "utf-8"
    return printable(text).encode(encoding, "backslashreplace").decode(encoding)
