"""Folds rows whose names differ only by a layer's number: `past.{0..125}.key`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

_LEAST_FOLDED = 3
_NUMBER = re.compile(r"0|[1-9][0-9]{0,8}")

_Pattern = tuple[tuple[str, ...], str, str]
"""A row's other cells, and its name before and after the number."""


def folded_by_layer(rows: Iterable[Sequence[object]], column: int) -> list[list[str]]:
    """Rows that are alike but for one number in `column` become one, where the first stood."""
    texts = [list(map(str, row)) for row in rows]
    numbers: defaultdict[_Pattern, set[int]] = defaultdict(set)
    for row in texts:
        for pattern, number in _patterns(row, column):
            numbers[pattern].add(number)
    chosen = [
        max(_patterns(row, column), key=lambda each: len(numbers[each[0]]), default=None)
        for row in texts
    ]
    members: defaultdict[_Pattern, list[int]] = defaultdict(list)
    for pattern, number in filter(None, chosen):
        members[pattern].append(number)
    folded = []
    for row, choice in zip(texts, chosen, strict=True):
        if choice is None or len(own := members[choice[0]]) < _LEAST_FOLDED:
            folded.append(row)
        elif choice[1] == own[0]:
            _, before, after = choice[0]
            folded.append([*row[:column], f"{before}{{{_listed(own)}}}{after}", *row[column + 1 :]])
    return folded


def _patterns(row: Sequence[str], column: int) -> Iterator[tuple[_Pattern, int]]:
    name, others = row[column], (*row[:column], *row[column + 1 :])
    for found in _NUMBER.finditer(name):
        yield (others, name[: found.start()], name[found.end() :]), int(found[0])


def _listed(numbers: Iterable[int]) -> str:
    """As a shell writes them: `0..125`, `0..124..2` or `1,2,4`."""
    first, second, *_, last = ordered = sorted(numbers)
    if second > first and ordered == list(range(first, last + 1, second - first)):
        return f"{first}..{last}" + (f"..{second - first}" if second - first > 1 else "")
    return ",".join(map(str, ordered))
