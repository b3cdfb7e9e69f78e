"""Reads a log with a header line and a column for each axis."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from operator import itemgetter

import numpy as np

from dims64.errors import FormatError
from dims64.profile.traffic.cells import Cells
from dims64.profile.traffic.columns import Batch, Vocabulary

_DELIMITERS = ",;\t| "
_HEADER_LINES = 50  # a title or notes may stand above the header
_BATCH_ROWS = 4096


def csv_batches(chunks: Iterator[str], vocabulary: Vocabulary) -> Iterator[Batch]:
    lines = chain.from_iterable(map(io.StringIO, chunks))
    head = list(islice(lines, _HEADER_LINES))
    skipped, delimiter, header = _find_header(head, vocabulary)
    positions = {name: header.index(name) for name in vocabulary.known(header)}
    if not positions:
        yield Batch(np.zeros(0, np.int64), dict.fromkeys(header, ()))
        return
    reader = csv.reader(
        chain(head[skipped:], lines), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    while True:
        start = skipped + reader.line_num + 1
        try:
            rows = list(islice(reader, _BATCH_ROWS))
        except csv.Error as error:
            raise FormatError(
                f"by line {skipped + reader.line_num}, a quote is unclosed or out of place "
                f"({error}); the file may be cut short"
            ) from error
        if not rows:
            return
        places = np.arange(start, start + len(rows))
        if skipped + reader.line_num != places[-1]:  # some cells hold line breaks
            places[1:] += np.cumsum(["".join(row).count("\n") for row in rows[:-1]], dtype=np.int64)
        if not _is_regular(rows, header, min(positions.values())):
            kept = [i for i, row in enumerate(rows) if _is_request(row, header)]
            rows, places = [rows[i] for i in kept], places[kept]
            for row, place in zip(rows, places.tolist(), strict=True):
                _require_width(row, len(header), max(positions.values()), place)
        cells: dict[str, Cells] = {n: list(map(itemgetter(p), rows)) for n, p in positions.items()}
        yield Batch(places, cells)


def _find_header(head: list[str], vocabulary: Vocabulary) -> tuple[int, str, list[str]]:
    """The line and delimiter that give the most known names, or else the first line's names."""
    candidates = []
    for number, line in enumerate(head, 1):
        for delimiter in _DELIMITERS if line.strip() else ():
            with suppress(csv.Error):
                names = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                known = sum(vocabulary.get(name) is not None for name in names)
                if delimiter == " ":  # or a title that mentions the axes would pass for a header
                    names = names[names[:1] == ["#"] :]
                    if known < len(list(filter(None, names))):
                        continue
                candidates.append(((known, -number, len(names)), (number, delimiter, names)))
    if not candidates:
        raise FormatError("it holds no rows")
    return max(candidates, key=itemgetter(0))[1]


def _is_regular(rows: list[list[str]], header: list[str], position: int) -> bool:
    if set(map(len, rows)) != {len(header)}:
        return False
    cells = list(map(itemgetter(position), rows))
    return (
        all(map(str.strip, cells))
        and header[position] not in cells
        and not ("#" in (firsts := "".join(map(itemgetter(0), rows))) or "\ufeff" in firsts)
    )


def _is_request(row: list[str], header: list[str]) -> bool:
    """Not a blank line, a comment, or the header again where logs were joined."""
    if not "".join(row).strip():
        return False
    is_comment = row[0].startswith("#") and (len(row) == 1 or len(row) != len(header))
    return not is_comment and [row[0].removeprefix("\ufeff"), *row[1:]] != header


def _require_width(row: list[str], width: int, last_needed: int, place: int) -> None:
    if len(row) <= last_needed:
        raise FormatError(
            f"line {place} has {len(row)} of the header's {width} columns; "
            "the file may be cut short, or that line may be no request"
        )
    if "".join(row[width:]).strip():
        raise FormatError(
            f"line {place} has {len(row)} columns, but the header has {width}; "
            "quote any cell that holds the delimiter"
        )
