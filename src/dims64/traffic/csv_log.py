"""Reads a log with a header line and a column for each axis."""

import csv
import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from operator import itemgetter
from typing import Any

import numpy as np

from dims64.errors import FormatError
from dims64.traffic.columns import COMMENTS, Batch, Vocabulary
from dims64.traffic.uniform import UniformLines

_Row = tuple[str, ...]

_TOTALS = frozenset(
    spell(word) + colon
    for word in ("total", "totals", "subtotal", "grand total")
    for spell in (str.lower, str.upper, str.title, str.capitalize)
    for colon in ("", ":")
)
_DELIMITERS = ",;\t| "
_HEADER_LINES = 50  # a title or notes may stand above the header


def csv_batches(chunks: Iterator[str], vocabulary: Vocabulary) -> Iterator[Batch]:
    first = io.StringIO(next(chunks))
    head = list(islice(first, _HEADER_LINES))
    skipped, delimiter, header = _find_header(head, vocabulary)
    positions = {name: header.index(name) for name in vocabulary.known(header)}
    yield Batch(np.zeros(0, np.int64), {}, header)
    table = _Table(delimiter, header, positions, vocabulary)
    start, rest = skipped + 1, ""
    for more in chain(["".join(head[skipped:]) + first.read()], chunks):
        chunk = rest + more
        batch, rest = table.read(chunk, start)
        yield batch
        start += chunk.count("\n") - rest.count("\n")
    if rest:
        raise FormatError(f"a quote on line {start} is never closed; the file may be cut short")


@dataclass(frozen=True)
class _Table:
    delimiter: str
    header: list[str]
    positions: dict[str, int]
    """Of the columns that mean something."""
    vocabulary: Vocabulary

    def read(self, chunk: str, start: int) -> tuple[Batch, str]:
        """By the quickest way that fits. Gives back a last row that ends inside a quoted cell."""
        if batch := self._uniform(chunk, start) or self._plain(chunk, start):
            return batch, ""
        return self._any(chunk, start)

    def _uniform(self, chunk: str, start: int) -> Batch | None:
        if not (lines := UniformLines.of(chunk)) or not (tagged := lines.tagged()):
            return None
        try:
            row = next(_reader([tagged], self.delimiter))
        except csv.Error:
            return None
        if len(row) != len(self.header) or not _is_request(tuple(row), self.header):
            return None
        cells = lines.columns({n: row[p] for n, p in self.positions.items()}, self.vocabulary)
        return Batch(np.arange(start, start + len(lines)), cells) if cells else None

    def _plain(self, chunk: str, start: int) -> Batch | None:
        """For lines with no quotes that all have the header's width, and are all requests."""
        mark, stride, count = self.delimiter, len(self.header) + 1, chunk.count("\n")
        if '"' in chunk or mark == " " or not chunk.endswith("\n"):
            return None
        flat = chunk.replace("\n", f"{mark}\n{mark}").split(mark)[:-1]
        if flat[stride - 1 :: stride] != ["\n"] * count:
            return None
        if not self._are_requests(flat[::stride], flat[self._leftmost :: stride]):
            return None
        cells = {name: flat[at::stride] for name, at in self.positions.items()}
        return Batch(np.arange(start, start + count), cells)

    def _any(self, chunk: str, start: int) -> tuple[Batch, str]:
        reader = _reader(io.StringIO(chunk), self.delimiter)
        rows: list[_Row] = []
        try:
            rows.extend(map(tuple, reader))  # the garbage collector soon stops visiting tuples
        except csv.Error as error:
            if "end of data" not in str(error):
                line = start + reader.line_num - 1
                raise FormatError(f"by line {line}, a quote is out of place ({error})") from error
        places, rest = np.arange(start, start + len(rows)), ""
        if reader.line_num != len(rows):  # some cells hold line breaks
            breaks = ["".join(row).count("\n") for row in rows]
            places[1:] += np.cumsum(breaks[:-1], dtype=np.int64)
            rest = "".join(io.StringIO(chunk).readlines()[len(rows) + sum(breaks) :])
        if set(map(len, rows)) != {len(self.header)} or not self._are_requests(
            [row[0] for row in rows], [row[self._leftmost] for row in rows]
        ):
            kept = [i for i, row in enumerate(rows) if _is_request(row, self.header)]
            rows, places = [rows[i] for i in kept], places[kept]
            for row, place in zip(rows, places.tolist(), strict=True):
                _require_width(row, len(self.header), max(self.positions.values()), place)
        cells = {name: list(map(itemgetter(at), rows)) for name, at in self.positions.items()}
        return Batch(places, cells), rest

    @property
    def _leftmost(self) -> int:
        return min(self.positions.values())

    def _are_requests(self, firsts: list[str], sizes: list[str]) -> bool:
        """A quick test, on two columns, that `_is_request` holds for every row."""
        joined = "".join(firsts)
        is_marked = "#" in joined or "\ufeff" in joined or not _TOTALS.isdisjoint(firsts)
        has_header = self.header[self._leftmost] in sizes
        return all(map(str.strip, sizes)) and not is_marked and not has_header


def _reader(lines: Iterable[str], delimiter: str) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)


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


def _is_request(row: _Row, header: list[str]) -> bool:
    """Not a blank line, a comment, a total, or the header again where logs were joined."""
    if not "".join(row).strip() or row[0] in _TOTALS:
        return False
    is_comment = row[0].startswith(COMMENTS) and (len(row) == 1 or len(row) != len(header))
    return not is_comment and [row[0].removeprefix("\ufeff"), *row[1:]] != header


def _require_width(row: _Row, width: int, last_needed: int, place: int) -> None:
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
