"""Reads requests from a NumPy array, one to a row."""

import warnings
from collections.abc import Iterator
from math import prod
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dims64.core.files import StrPath
from dims64.core.text import listing
from dims64.errors import FormatError
from dims64.signature.spec import MAX_SHAPE_TENSOR_VALUES
from dims64.traffic.columns import Batch, Vocabulary

_BATCH_ROWS = 2**16
# NumPy reads the header as Python source, and lets the parser's own errors through.
_DAMAGE = (ValueError, TypeError, OverflowError, SyntaxError, TokenError, RecursionError)


def open_array(path: StrPath) -> NDArray[Any]:
    """Mapped rather than read, so that a header cannot claim more than the file holds."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
    except _DAMAGE as error:
        raise FormatError(
            f"NumPy says {str(error)[:200]!r}; the file may be cut short, "
            "or hold Python objects rather than integers"
        ) from error


def array_batches(array: NDArray[Any], vocabulary: Vocabulary) -> Iterator[Batch]:
    columns = _columns(array, vocabulary)
    for start in range(0, len(array), _BATCH_ROWS):
        rows = slice(start, min(start + _BATCH_ROWS, len(array)))
        cells = {name: column[rows] for name, column in columns.items()}
        yield Batch(np.arange(start, rows.stop), cells, array.dtype.names or list(columns))


def _numeric(array: NDArray[Any], subject: str) -> NDArray[Any]:
    if array.dtype.kind not in "iuf":
        raise FormatError(f"{subject} holds {array.dtype}; give integers")
    if 0 in array.shape[1:] or prod(array.shape[1:]) > MAX_SHAPE_TENSOR_VALUES:
        raise FormatError(f"{subject} has shape {list(array.shape)}; give a row for each request")
    return array


def _columns(array: NDArray[Any], vocabulary: Vocabulary) -> dict[str, NDArray[Any]]:
    axes = vocabulary.wanted
    if array.dtype.names and array.ndim == 1:
        return {n: _numeric(array[n], f"field {n!r}") for n in vocabulary.known(array.dtype.names)}
    _numeric(array, "the array")
    table = array[:, None] if array.ndim == 1 else array
    if table.ndim == 2 and table.shape[1] == len(axes):
        return dict(zip(axes, table.T, strict=True))
    alike = [
        each for each in vocabulary.dynamic_inputs if (len(each.variables),) == table.shape[1:]
    ]
    if len({each.variables for each in alike}) == 1:
        return {alike[0].name: table}
    raise FormatError(
        f"the array has shape {list(array.shape)}; give a row for each request, with a column "
        f"for {listing(axes)} in that order, or a structured array with named fields"
    )
