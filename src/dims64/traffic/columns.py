"""What a log's column names mean for a model."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from dims64.errors import FormatError
from dims64.signature.signature import Signature
from dims64.signature.spec import Declared
from dims64.traffic.cells import Cells, Integers

COUNT = "count"
COMMENTS = ("#", "//", "```")
"""The marks that start a comment line."""


class Column(NamedTuple):
    """A column of sizes, of the shapes of the input `whole`, or (with no variables) of counts."""

    variables: tuple[int | str, ...]
    whole: Declared | None = None


class Batch(NamedTuple):
    """Some rows of a log: their line or row numbers, and the cells of each column that is read."""

    places: Integers
    cells: Mapping[str, Cells]
    names: Sequence[str] = ()
    """The names of all columns, for error messages. Only a log's first batch needs them."""


class Vocabulary:
    """The names that a column may have: an axis, `INPUT[AXIS]`, an input, or "count"."""

    def __init__(self, inputs: Sequence[Declared], wanted: Sequence[str]) -> None:
        self.wanted = wanted
        """The axes to take from the log, in the model's order."""
        self.dynamic_inputs = [each for each in inputs if set(each.variables) & set(wanted)]
        self._columns = {COUNT: Column(())}
        for declared in self.dynamic_inputs:
            self._columns[declared.name] = Column(declared.variables, declared)
        for spelling, place in Signature(self.dynamic_inputs).spellings.items():
            if spelling != place.variable or spelling == place.owner.slot(place.position):
                self._columns.setdefault(spelling, Column((place.variable,)))
        self._columns |= {name: Column((name,)) for name in wanted}
        uses = Counter(map(_loose, self._columns))
        self._loose = {_loose(n): c for n, c in self._columns.items() if uses[_loose(n)] == 1}

    def get(self, name: object) -> Column | None:
        """Case, spaces and underscores do not matter where the model's names stay distinct."""
        if not isinstance(name, str):
            return None
        return self._columns.get(name) or self._loose.get(_loose(name))

    def is_shape(self, name: str) -> bool:
        column = self.get(name)
        return column is not None and column.whole is not None

    def known(self, names: Iterable[str]) -> list[str]:
        known = [name for name in names if self.get(name)]
        for name, uses in Counter(known).items():
            if uses > 1:
                raise FormatError(f"{uses} columns are named {name!r}; keep one")
        return known


@lru_cache(maxsize=4096)
def _loose(name: str) -> str:
    # NumPy's savetxt puts "# " before its header.
    return re.sub(r"[\s_-]+(?![0-9]+\])", "", name.strip("#'\"\ufeff \t")).casefold()
