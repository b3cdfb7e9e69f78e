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
from dims64.traffic.columns import Batch, Vocabulary
from dims64.traffic.csv_rows import Row, RowFilter

_DELIMITERS = ",;\t| "
_HEADER_LINES = 50  # a title or notes may stand above the header


def csv_batches(chunks: Iterator[str], vocabulary: Vocabulary) -> Iterator[Batch]:
    first = io.StringIO(next(chunks))
    head = list(islice(first, _HEADER_LINES))
    skipped, delimiter, header = _find_header(head, vocabulary)
    positions = {name: header.index(name) for name in vocabulary.known(header)}
    yield Batch(np.zeros(0, np.int64), {}, header)
    table = _Table(delimiter, header, positions, RowFilter(header, positions.values()))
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
    """The index of each column that holds a size, a shape or a count."""
    filter: RowFilter

    def read(self, chunk: str, start: int) -> tuple[Batch, str]:
        """The chunk's requests, and its last row as text if that ends inside a quoted cell."""
        if batch := self._split(chunk, start):
            return batch, ""
        return self._parse(chunk, start)

    def _split(self, chunk: str, start: int) -> Batch | None:
        """The fast path, for lines with no quotes that are all requests of the header's width."""
        mark, stride, count = self.delimiter, len(self.header) + 1, chunk.count("\n")
        if '"' in chunk or mark == " " or not chunk.endswith("\n"):
            return None
        flat = chunk.replace("\n", f"{mark}\n{mark}").split(mark)[:-1]
        if flat[stride - 1 :: stride] != ["\n"] * count:
            return None
        if not self.filter.takes_all(chunk, flat[::stride], flat[self._leftmost :: stride]):
            return None
        cells = {name: flat[at::stride] for name, at in self.positions.items()}
        return Batch(np.arange(start, start + count), cells)

    def _parse(self, chunk: str, start: int) -> tuple[Batch, str]:
        reader = _reader(io.StringIO(chunk), self.delimiter)
        rows: list[Row] = []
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
        if set(map(len, rows)) != {len(self.header)} or not self.filter.takes_all(
            chunk, [row[0] for row in rows], [row[self._leftmost] for row in rows]
        ):
            kept = [i for i, row in enumerate(rows) if self.filter.takes(row, int(places[i]))]
            rows, places = [rows[i] for i in kept], places[kept]
        cells = {name: list(map(itemgetter(at), rows)) for name, at in self.positions.items()}
        return Batch(places, cells), rest

    @property
    def _leftmost(self) -> int:
        return min(self.positions.values())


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
