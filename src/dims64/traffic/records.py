"""Reads requests that are mappings: JSON Lines, or those that a program holds."""

import gc
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count, islice
from operator import itemgetter
from reprlib import repr as brief
from typing import Any

import numpy as np

from dims64.errors import FormatError
from dims64.traffic.cells import Cells, Integers, as_integers
from dims64.traffic.columns import COMMENTS, Batch, Vocabulary

_BATCH_ROWS = 4096


def json_batches(chunks: Iterator[str], vocabulary: Vocabulary) -> Iterator[Batch]:
    names: list[str] = []
    start = 1
    for chunk in chunks:
        with _collector_paused():
            batch = _json_batch(chunk, start, names, vocabulary)
        if batch is not None:
            names = list(batch.names)
            yield batch
        start += chunk.count("\n")


def record_batches(records: Iterator[Any], vocabulary: Vocabulary) -> Iterator[Batch]:
    names: list[str] = []
    start = 0
    while some := list(islice(records, _BATCH_ROWS)):
        names = names or _names(some[0])
        yield _batch(np.arange(start, start + len(some)), some, names, vocabulary, "row")
        start += len(some)


def is_content(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith(COMMENTS)


def _names(first: Any) -> list[str]:
    """The first request's keys are the columns."""
    return [key for key in first if isinstance(key, str)] if isinstance(first, Mapping) else []


def _late_keys(keys: set[Any], names: list[str], vocabulary: Vocabulary) -> list[str]:
    """The keys that name an axis or input, but that the first request did not have."""
    others = (key for key in keys.difference(names) if isinstance(key, str))
    return sorted(key for key in others if vocabulary.get(key) is not None)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Parsed JSON has no cycles, and searching it for them takes as long as parsing it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _json_batch(chunk: str, start: int, names: list[str], vocabulary: Vocabulary) -> Batch | None:
    places, lines = _content_lines(chunk, start)
    if not lines:
        return None
    # Traffic repeats itself, so each distinct line is parsed once, at its first place.
    first_rows: dict[str, int] = {}
    rows = np.fromiter(map(first_rows.setdefault, lines, count()), np.int64, len(lines))
    is_first = rows == np.arange(len(lines))
    records = _parsed(list(first_rows), places[is_first])
    batch = _batch(places[is_first], records, names or _names(records[0]), vocabulary, "line")
    order = (np.cumsum(is_first) - 1)[rows]
    cells = {name: _take(column, order) for name, column in batch.cells.items()}
    return Batch(places, cells, batch.names)


def _take(cells: Cells, rows: Integers) -> Cells:
    array = as_integers(cells)
    return [cells[row] for row in rows.tolist()] if array is None else array[rows]


def _content_lines(chunk: str, start: int) -> tuple[Integers, list[str]]:
    lines = chunk.replace("\ufeff", "").removesuffix("\n").split("\n")
    places = np.arange(start, start + len(lines))
    if chunk.count("\n{") < len(lines) - 1 or not chunk.startswith("{"):
        kept = [index for index, line in enumerate(lines) if is_content(line)]
        return places[kept], [lines[index] for index in kept]
    return places, lines


def _parsed(lines: list[str], places: Integers) -> list[Any]:
    with suppress(ValueError, RecursionError):  # one call for all is several times quicker
        if len(records := list(json.loads(f"[{','.join(lines)}]"))) == len(lines):
            return records
    return list(map(_record, lines, places.tolist()))


def _record(line: str, place: int) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError) as error:
        raise FormatError(
            f"line {place} is {brief(line.strip())}, which is not JSON; the file may be cut short, "
            "or not have one whole object on each line"
        ) from error


def _batch(
    places: Integers, records: list[Any], names: list[str], vocabulary: Vocabulary, unit: str
) -> Batch:
    if set(map(type, records)) != {dict}:
        for place, record in zip(places, records, strict=True):
            if not isinstance(record, Mapping):
                raise FormatError(f"{unit} {place} is {brief(record)}; give {{name: size}}")
    for name in _late_keys(set().union(*records), names, vocabulary):
        place = next(p for p, each in zip(places, records, strict=True) if name in each)
        raise FormatError(
            f"{unit} {place} has {name!r}, but the first request does not; give all the same keys"
        )
    cells: dict[str, Cells] = {}
    for name in vocabulary.known(names):
        try:
            cells[name] = list(map(itemgetter(name), records))
        except KeyError:
            place = next(p for p, each in zip(places, records, strict=True) if name not in each)
            raise FormatError(
                f"{unit} {place} has no {name!r}; give every request the keys of the first"
            ) from None
    return Batch(places, cells, names)
