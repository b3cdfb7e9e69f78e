"""Opens a log of shapes, whose format is told from its content."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, islice
from pathlib import Path
from reprlib import repr as brief
from typing import Any, BinaryIO, TextIO, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dims64.core.files import StrPath, file_errors, likely_cause
from dims64.errors import FormatError, ShapeTypeError
from dims64.traffic.arrays import array_batches, open_array
from dims64.traffic.columns import Batch, Vocabulary
from dims64.traffic.csv_log import csv_batches
from dims64.traffic.records import is_content, json_batches, record_batches

Log: TypeAlias = StrPath | NDArray[Any] | Iterable[Mapping[str, Any]]

MAX_ROWS = 10_000_000
MAX_BYTES = 2**30
MAX_LINE = 2**20
_CHUNK = 2**18


def open_log(log: Log, vocabulary: Vocabulary) -> tuple[str, Iterator[Batch]]:
    """The unit that errors count in, "line" or "row", and the log's rows."""
    if isinstance(log, str | os.PathLike):
        batches = _file_batches(log, vocabulary)
        return next(batches), batches
    if isinstance(log, np.ndarray):
        return "row", _array_batches(log, vocabulary)
    if isinstance(log, Mapping | bytes) or not isinstance(log, Iterable):
        raise ShapeTypeError(
            f"shapes is {brief(log)}; give a path, an array, or a mapping for each request"
        )
    return "row", record_batches(iter(log), vocabulary)


def require_few_enough(rows: int) -> None:
    if rows > MAX_ROWS:
        raise FormatError(
            f"it has more than {MAX_ROWS:,} rows, which is the limit; give a sample, "
            "or each shape once with a `count` column"
        )


def _array_batches(array: NDArray[Any], vocabulary: Vocabulary) -> Iterator[Batch]:
    require_few_enough(len(array) if array.ndim else 0)
    return array_batches(array, vocabulary)


def _file_batches(path: StrPath, vocabulary: Vocabulary) -> Iterator[Any]:
    """Yields the unit and then the batches, all from one opening, as a pipe needs."""
    with file_errors("read", path), Path(path).open("rb") as file:
        head = file.peek(1024)[:1024]
        if head.startswith(b"\x93NUMPY"):
            if not file.seekable():
                raise FormatError("a .npy array cannot be read from a pipe; save it to a file")
            yield "row"
            yield from _array_batches(open_array(path), vocabulary)
            return
        _require_text(head, file)
        yield "line"
        # Sizes are ASCII in every encoding that gets this far, whatever other columns hold.
        with io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace") as text:
            chunks = _chunks(text)
            first = "".join(islice(chunks, 1))
            opening = next(filter(is_content, io.StringIO(first)), "").lstrip()
            if opening.startswith("[") and not opening[1:2].isalpha():
                raise FormatError(
                    "it holds JSON arrays; give one object on each line, {name: size}, "
                    "as `jq -c '.[]'` makes of an array of them"
                )
            read = json_batches if opening.startswith("{") else csv_batches
            yield from read(chain([first], chunks), vocabulary)


def _require_text(head: bytes, file: BinaryIO) -> None:
    if head.startswith((b"PK\x03\x04", b"\x1f\x8b")):
        raise FormatError("it is compressed, or a workbook or .npz; unpack it, or save it as CSV")
    if cause := likely_cause(head):
        raise FormatError(cause)
    if b"\0" in head:
        raise FormatError("it is UTF-16 or binary; save it as UTF-8 CSV, JSON Lines or .npy")
    size = os.fstat(file.fileno()).st_size
    _require_small_enough(size)
    if size > MAX_ROWS:  # counting lines takes a moment, where reading them takes many seconds
        lines = -1
        for block in iter(partial(file.read, 2**20), b""):
            require_few_enough(lines := lines + block.count(b"\n"))
        file.seek(0)


def _require_small_enough(size: int) -> None:
    if size > MAX_BYTES:
        raise FormatError(f"it is over the limit of {MAX_BYTES:,} bytes; give a sample of it")


def _chunks(text: TextIO) -> Iterator[str]:
    """Whole lines, a few thousand at a time."""
    size = 0
    while chunk := text.read(_CHUNK):
        rest = text.readline(MAX_LINE)
        if len(rest) == MAX_LINE:
            raise FormatError(f"a line is over the limit of {MAX_LINE:,} characters")
        _require_small_enough(size := size + len(chunk) + len(rest))
        yield chunk + rest
