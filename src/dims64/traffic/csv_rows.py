"""Tells a CSV log's requests from the comments, totals and damaged rows among them."""

import re
from collections.abc import Collection

from dims64.errors import FormatError
from dims64.traffic.columns import COMMENTS

Row = tuple[str, ...]

_TOTAL = re.compile(r"(?i:(?:grand |sub[- ]?)?totals?):?|.+ (?:Total|Subtotal|TOTAL|SUBTOTAL):?")
_MAYBE_TOTAL = re.compile(r"(?:Total|Subtotal|TOTAL|SUBTOTAL)s?\b.*|\S+ (?:sub)?total:?")


class RowFilter:
    """Sees a log's rows in order. `used` has the index of each column that is read."""

    def __init__(self, header: list[str], used: Collection[int]) -> None:
        self._header, self._leftmost = header, min(used, default=0)
        self._named_width = max(index for index, name in enumerate(header, 1) if name.strip())
        self._marked_line: int | None = None
        """The first row such as `#12,1,8`, which is a comment unless every row starts so."""
        self._has_unmarked = False

    def takes_all(self, text: str, firsts: list[str], sizes: list[str]) -> bool:
        """A fast test that rows of the header's width are all requests. False means "ask `takes`".

        `text` holds the rows, `firsts` their first cells and `sizes` their leftmost used cells.
        """
        joined = "".join(firsts)
        if (
            self._marked_line is not None
            or any(mark in joined for mark in (*COMMENTS, "\ufeff"))
            or "total" in text.lower()
            or self._header[self._leftmost] in sizes
            or not all(map(str.strip, sizes))
        ):
            return False
        self._has_unmarked |= bool(firsts)
        return True

    def takes(self, row: Row, line: int) -> bool:
        """False for a blank line, a comment, a total, or the header again where logs were joined.

        Raises `FormatError` for a row that may or may not be a request.
        """
        filled = [text for cell in row if (text := cell.strip())]
        if not filled or [row[0].removeprefix("\ufeff"), *row[1:]] == self._header:
            return False
        first = row[0].lstrip("\ufeff \t")
        is_marked = first.startswith(COMMENTS)
        if (is_marked and self._is_comment(first, row)) or _TOTAL.fullmatch(filled[0]):
            return False
        self._require_width(row, line)
        _require_no_total(filled, line)
        self._require_marked_alike(is_marked, line)
        return True

    def _is_comment(self, first: str, row: Row) -> bool:
        """Whether a row that starts with a comment mark is surely no request."""
        is_spaced = not first.lstrip("#/`")[:1].strip()
        return is_spaced or self._leftmost == 0 or len(row) != len(self._header)

    def _require_marked_alike(self, is_marked: bool, line: int) -> None:
        if is_marked:
            self._marked_line = self._marked_line or line
        else:
            self._has_unmarked = True
        if self._marked_line and self._has_unmarked:
            raise FormatError(
                f"line {self._marked_line} may be a comment or a request; "
                "put a space after its comment mark, or remove the mark"
            )

    def _require_width(self, row: Row, line: int) -> None:
        width = len(self._header)
        # The missing cell may be any of them, so those that are left may stand in wrong columns.
        if len(row) < width and len(row) - (not row[-1].strip()) < self._named_width:
            raise FormatError(
                f"line {line} has {len(row)} of the header's {width} columns; "
                "the file may be cut short, or that line may be no request"
            )
        if "".join(row[width:]).strip():
            raise FormatError(
                f"line {line} has {len(row)} columns, but the header has {width}; "
                "quote any cell that holds the delimiter"
            )


def _require_no_total(cells: list[str], line: int) -> None:
    """Refuses a label that spreadsheets give their totals, where it could also be a log's text."""
    labels = [cell for cell in cells[1:] if not cell.islower() and _TOTAL.fullmatch(cell)]
    if labels or _MAYBE_TOTAL.fullmatch(cells[0]):
        raise FormatError(
            f"line {line} says {(labels or cells)[0][:60]!r}, so it may be a total or a request; "
            "delete the row if it is a total, or else that cell's text"
        )
