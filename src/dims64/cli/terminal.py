"""Writes results and messages. Names from a model are always shown as text, never acted on."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from rich.console import Console
from rich.table import Table
from rich.text import Text

from dims64.text import printable

_STYLES = {"error": "bold red", "warning": "bold yellow"}
_UNWRAPPED = 100_000

errors = Console(stderr=True, soft_wrap=True)


def report(level: Literal["error", "warning"], message: str) -> None:
    errors.print(Text.assemble((f"{level}:", _STYLES[level]), " ", printable(message)))


def print_line(text: str = "", style: str = "") -> None:
    Console(soft_wrap=True).print(Text(_encodable(text), style))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(Text(_encodable(heading)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(_encodable(str(cell).replace("\n", r"\n"))) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else _UNWRAPPED)
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def print_json(document: dict[str, Any]) -> None:
    print(json.dumps(document, indent=2))


def shape_text(shape: Sequence[int | None] | None) -> str:
    if shape is None:
        return "unknown"
    return f"[{', '.join('?' if extent is None else str(extent) for extent in shape)}]"


def byte_size(count: int | None) -> str:
    if count is None:
        return "unknown"
    for unit, size in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if count >= size:
            return f"{count / size:.1f} {unit}"
    return f"{count} B"


def _encodable(text: str) -> str:
    encoding = sys.stdout.encoding or "utf-8"
    return printable(text).encode(encoding, "backslashreplace").decode(encoding)
