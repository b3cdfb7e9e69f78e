"""The quick way through lines that differ only in their numbers, as a program's lines mostly do.

The real parser reads just the first line, with a tag in place of each number. Where the tags end
up tells which number is which size, and NumPy reads those of all the lines at once.
"""

import re
from collections.abc import Container, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dims64.traffic import cells
from dims64.traffic.cells import Cells, Integers
from dims64.traffic.columns import Vocabulary

_FIRST_TAG = 10**7  # too long to pass for a group of thousands
_MOST_DIGITS = 18
_MOST_NUMBERS = 2000
_NUMBER = re.compile("[0-9]+")
_ZEROED = bytes.maketrans(b"123456789", b"0" * 9)


class UniformLines:
    def __init__(self, first: str, digits: NDArray[np.uint8], edges: Integers) -> None:
        self.first = first
        self._digits = digits
        self._starts, self._stops = edges[..., 0], edges[..., 1]

    @classmethod
    def of(cls, chunk: str) -> Self | None:
        """None unless every line has a number wherever the first does, and is otherwise alike."""
        first, end, rest = chunk.partition("\n")
        pattern = _NUMBER.sub("0", first + end)
        if not end or not 0 < pattern.count("0") <= _MOST_NUMBERS:
            return None
        if rest and _NUMBER.sub("0", rest[: rest.find("\n") + 1]) != pattern:
            return None  # most chunks that are not uniform show it at once
        data = np.frombuffer(b"\n" + chunk.encode(), np.uint8)
        digits = data - np.uint8(ord("0"))
        is_digit = digits < 10
        collapsed = data[1:][~(is_digit[1:] & is_digit[:-1])].tobytes()
        count = chunk.count("\n")
        if collapsed.translate(_ZEROED) != pattern.encode() * count:
            return None
        edges = np.flatnonzero(is_digit[1:] != is_digit[:-1])
        return cls(first, digits[1:], edges.reshape(count, -1, 2))

    def __len__(self) -> int:
        return len(self._starts)

    def tagged(self, fixed: Container[int] = ()) -> str | None:
        """The first line with tags. Numbers at `fixed` offsets stay, and must never differ."""
        line, done = [], 0
        for index, number in enumerate(_NUMBER.finditer(self.first)):
            if number.start() not in fixed:
                line += [self.first[done : number.start()], str(_FIRST_TAG + index)]
                done = number.end()
            elif (values := self._numbers([index])) is None or (values != values[0]).any():
                return None
        return "".join([*line, self.first[done:]])

    def columns(self, tagged: Mapping[str, Any], vocabulary: Vocabulary) -> dict[str, Cells] | None:
        """From the first line's cells, if each holds plain numbers."""
        found: dict[str, Cells] = {}
        for name, cell in tagged.items():
            is_shape = vocabulary.is_shape(name)
            try:
                tags = cells.shape_of(cell) if is_shape else [cells.size_of(cell)]
            except ValueError:
                return None
            indices = [tag - _FIRST_TAG for tag in tags]
            if not indices or min(indices) < 0 or max(indices) >= self._starts.shape[1]:
                return None
            if (numbers := self._numbers(indices)) is None:
                return None
            found[name] = numbers if is_shape else numbers[:, 0]
        return found

    def _numbers(self, indices: list[int]) -> Integers | None:
        stops = self._stops[:, indices]
        lengths = stops - self._starts[:, indices]
        if (longest := int(lengths.max())) > _MOST_DIGITS:
            return None
        numbers = np.zeros_like(stops)
        for back in range(longest, 0, -1):
            numbers = numbers * 10 + self._digits[stops - back] * (lengths >= back)
        return numbers
