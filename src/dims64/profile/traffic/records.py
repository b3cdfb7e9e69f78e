"""Reads requests that are mappings: JSON Lines, or those that a program holds."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from operator import itemgetter
from reprlib import repr as brief
from typing import Any

import numpy as np

from dims64.errors import FormatError
from dims64.profile.traffic.cells import Cells, Integers
from dims64.profile.traffic.columns import Batch, Vocabulary

_BATCH_ROWS = 4096


def json_batches(chunks: Iterator[str], vocabulary: Vocabulary) -> Iterator[Batch]:
    return _batches(_parsed(chunks), vocabulary, "line")


def record_batches(records: Iterator[Any], vocabulary: Vocabulary) -> Iterator[Batch]:
    def numbered() -> Iterator[tuple[Integers, list[Any]]]:
        start = 0
        while some := list(islice(records, _BATCH_ROWS)):
            yield np.arange(start, start + len(some)), some
            start += len(some)

    return _batches(numbered(), vocabulary, "row")


def _parsed(chunks: Iterator[str]) -> Iterator[tuple[Integers, list[Any]]]:
    start = 1
    for chunk in chunks:
        lines = chunk.replace("\ufeff", "").removesuffix("\n").split("\n")
        places = np.arange(start, start + len(lines))
        start += len(lines)
        if not all(map(str.strip, lines)):
            kept = [index for index, line in enumerate(lines) if line.strip()]
            lines, places = [lines[index] for index in kept], places[kept]
        records = []
        with suppress(ValueError, RecursionError):  # one call for all is several times quicker
            records = json.loads(f"[{','.join(lines)}]")
        if len(records) != len(lines):
            records = list(map(_record, lines, places.tolist()))
        if records:
            yield places, records


def _record(line: str, place: int) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError) as error:
        raise FormatError(
            f"line {place} is {brief(line.strip())}, which is not JSON; the file may be cut short, "
            "or not have one whole object on each line"
        ) from error


def _batches(
    numbered: Iterable[tuple[Integers, list[Any]]], vocabulary: Vocabulary, unit: str
) -> Iterator[Batch]:
    """The first request's keys are the columns."""
    names: list[str] = []
    for places, records in numbered:
        if set(map(type, records)) != {dict}:
            for place, record in zip(places, records, strict=True):
                if not isinstance(record, Mapping):
                    raise FormatError(f"{unit} {place} is {brief(record)}; give {{name: size}}")
        if not (names := names or vocabulary.known(records[0])):
            yield Batch(places[:0], dict.fromkeys(map(str, records[0]), ()))
            return
        cells: dict[str, Cells] = {}
        for name in names:
            try:
                cells[name] = list(map(itemgetter(name), records))
            except KeyError:
                place = next(p for p, each in zip(places, records, strict=True) if name not in each)
                raise FormatError(
                    f"{unit} {place} has no {name!r}; give every request the keys of the first"
                ) from None
        yield Batch(places, cells)
