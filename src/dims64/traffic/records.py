"""Reads requests that are mappings: JSON Lines, or those that a program holds."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from operator import itemgetter
from reprlib import repr as brief
from typing import Any

import numpy as np

from dims64.errors import FormatError
from dims64.traffic.cells import Cells, Integers
from dims64.traffic.columns import COMMENTS, Batch, Vocabulary
from dims64.traffic.uniform import UniformLines

_BATCH_ROWS = 4096
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?(?P<is_key>\s*+:)?')


def json_batches(chunks: Iterator[str], vocabulary: Vocabulary) -> Iterator[Batch]:
    names: list[str] = []
    start = 1
    for chunk in chunks:
        if names and (batch := _quickly(chunk, start, names, vocabulary)):
            yield batch
        else:
            places, records = _parsed(chunk, start)
            if records:
                names = names or _names(records[0])
                yield _batch(places, records, names, vocabulary, "line")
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


def _strangers(keys: set[Any], names: list[str], vocabulary: Vocabulary) -> list[str]:
    """The keys that mean something, but are no columns."""
    others = (key for key in keys.difference(names) if isinstance(key, str))
    return sorted(key for key in others if vocabulary.get(key) is not None)


def _quickly(chunk: str, start: int, names: list[str], vocabulary: Vocabulary) -> Batch | None:
    if not (lines := UniformLines.of(chunk)):
        return None
    keys = (string for string in _STRING.finditer(lines.first) if string["is_key"])
    tagged = lines.tagged({offset for key in keys for offset in range(*key.span())})
    try:
        record = json.loads(tagged or "")
        if _strangers(set(record), names, vocabulary):
            return None
        cells = lines.columns({name: record[name] for name in vocabulary.known(names)}, vocabulary)
    except (ValueError, RecursionError, KeyError, TypeError):
        return None
    return Batch(np.arange(start, start + len(lines)), cells) if cells else None


def _parsed(chunk: str, start: int) -> tuple[Integers, list[Any]]:
    lines = chunk.replace("\ufeff", "").removesuffix("\n").split("\n")
    places = np.arange(start, start + len(lines))
    if chunk.count("\n{") < len(lines) - 1 or not chunk.startswith("{"):
        kept = [index for index, line in enumerate(lines) if is_content(line)]
        lines, places = [lines[index] for index in kept], places[kept]
    with suppress(ValueError, RecursionError):  # one call for all is several times quicker
        if len(records := json.loads(f"[{','.join(lines)}]")) == len(lines):
            return places, records
    return places, list(map(_record, lines, places.tolist()))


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
    for name in _strangers(set().union(*records), names, vocabulary):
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
