"""Sorts a log's requests into those that the model can run, and those that it cannot."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches

import numpy as np

from dims64.core.text import listing
from dims64.errors import FormatError
from dims64.profile.spelling import dim_flag
from dims64.signature.spec import Declared
from dims64.symbolic import TDim
from dims64.traffic import cells
from dims64.traffic.cells import Integers
from dims64.traffic.columns import COUNT, Batch, Column, Vocabulary
from dims64.traffic.constraints import Constraints
from dims64.traffic.evaluation import Mask, evaluate, holds
from dims64.traffic.logs import Log, open_log, require_few_enough
from dims64.traffic.points import Points, distinct
from dims64.traffic.suggestion import Refusal

MAX_COUNT = 10**11  # so that the counts of all rows together fit int64
_MOST_EXAMPLES = 5
_ROWS_SEARCHED = 64


@dataclass(frozen=True)
class Observations:
    points: Points
    """The requests that can run."""
    refused: tuple[Refusal, ...]
    unit: str
    counted_by: str | None


def observe(log: Log, inputs: Sequence[Declared], constraints: Constraints) -> Observations:
    vocabulary = Vocabulary(inputs, constraints.axes)
    try:
        unit, batches = open_log(log, vocabulary)
        sorter = None
        for batch in batches:
            sorter = sorter or _Sorter(list(batch.names), vocabulary, constraints, unit)
            sorter.add(batch)
        if sorter is None or not sorter.requests:
            raise FormatError("it holds no requests")
    except FormatError as error:
        subject = f"the shapes in {log}" if isinstance(log, str | os.PathLike) else "the shapes"
        raise FormatError(f"cannot read {subject}: {error}") from error
    return sorter.result()


@dataclass
class _Refused:
    explanation: str
    requests: int = 0
    places: list[Integers] = field(default_factory=list)
    examples: dict[str, int] = field(default_factory=dict)


class _Sorter:
    def __init__(
        self, names: list[str], vocabulary: Vocabulary, constraints: Constraints, unit: str
    ) -> None:
        self._constraints, self._unit = constraints, unit
        self._columns: dict[str, Column] = {n: c for n in names if (c := vocabulary.get(n))}
        self._counted_by = next((n for n, c in self._columns.items() if not c.variables), None)
        logged = {v for c in self._columns.values() for v in c.variables if isinstance(v, str)}
        self._formulas: dict[str, TDim] = constraints.formulas(logged)
        missing = [name for name in constraints.axes if name not in {*logged, *self._formulas}]
        if missing or not logged:
            unknown = [name[:60] for name in names if name not in self._columns]
            raise FormatError(_missing_columns(missing or list(constraints.axes), names, unknown))
        self.requests = self._rows = 0
        self._sizes: list[Integers] = []
        self._weights: list[Integers] = []
        self._refused: dict[str, _Refused] = {}

    def add(self, batch: Batch) -> None:
        self._rows += len(batch.places)
        require_few_enough(self._rows)
        if not len(batch.places):
            return
        weights = self._read_weights(batch)
        self.requests += int(weights.sum())
        sizes: dict[str, Integers] = {}
        running = weights > 0
        tests = list(self._tests(batch, sizes))  # every cell is read before any is shown
        for reason, explanation, met in tests:
            if (rows := np.flatnonzero(running & ~met)).size:
                refused = self._refused.setdefault(reason, _Refused(explanation))
                self._refuse(refused, batch, rows, weights)
                running &= met
        self._sizes.append(np.stack([sizes[name][running] for name in self._constraints.axes]))
        self._weights.append(weights[running])

    def result(self) -> Observations:
        sizes, weights = np.concatenate(self._sizes, axis=1), np.concatenate(self._weights)
        self._sizes, self._weights = [], []
        refusals = [
            Refusal(
                reason,
                each.explanation,
                each.requests,
                np.concatenate(each.places),
                {place: text for text, place in each.examples.items()},
            )
            for reason, each in self._refused.items()
        ]
        refusals.sort(key=lambda each: -each.requests)
        return Observations(distinct(sizes, weights), tuple(refusals), self._unit, self._counted_by)

    def _tests(self, batch: Batch, sizes: dict[str, Integers]) -> Iterator[tuple[str, str, Mask]]:
        """Fills `sizes`, and says which rows meet each rule that some row does not."""
        sources: dict[str, str] = {}
        for name, column in self._columns.items():
            if not column.variables:
                continue
            try:
                if column.whole is None:
                    extents = cells.read_sizes(batch.cells[name])[None]
                else:
                    ranks, extents = cells.read_shapes(batch.cells[name], len(column.variables))
                    part = "values" if column.whole.is_shape_tensor else "axes"
                    reason = f"{name} must have {len(extents)} {part}"
                    yield reason, _declaration(column), ranks == len(extents)
            except cells.BadCell as bad:
                raise self._bad_cell(batch, name, bad) from bad
            for index, (variable, values) in enumerate(zip(column.variables, extents, strict=True)):
                source = name if column.whole is None else column.whole.slot(index)
                if isinstance(variable, int):
                    yield f"{source} must be {variable}", _declaration(column), values == variable
                elif variable in sizes:
                    reason = f"{source} must equal {sources[variable]}"
                    yield reason, f"both are {variable}", values == sizes[variable]
                elif variable in self._constraints.axes:
                    sizes[variable], sources[variable] = values, source
        count = len(batch.places)
        for name, formula in self._formulas.items():
            sizes[name] = evaluate(formula, sizes, count)
        constraints = self._constraints
        assumed, unrefused = np.ones(count, np.bool_), np.ones(count, np.bool_)
        for assumption in constraints.assumptions:
            assumed &= holds(assumption, sizes, count)
        for condition in constraints.conditions:
            met = holds(condition, sizes, count)
            if condition.node:  # the graph's own, unlike TensorRT's limits, rest on the assumptions
                met |= ~assumed
            if not met.all():
                unrefused &= met
                yield constraints.reason(condition), condition.explanation, met
        yield from self._walked(sizes, unrefused & ~(assumed & constraints.is_complete))

    def _walked(self, sizes: dict[str, Integers], unsure: Mask) -> Iterator[tuple[str, str, Mask]]:
        """Asks the analysis about each request that no formula can judge."""
        constraints = self._constraints
        if not unsure.any():
            return
        rows = np.flatnonzero(unsure)
        points = zip(*(sizes[name][rows].tolist() for name in constraints.axes), strict=True)
        refused: dict[str, tuple[str, list[int]]] = {}
        for row, point in zip(rows.tolist(), points, strict=True):
            if broken := constraints.broken_at(point):
                refused.setdefault(broken.node, (broken.explanation, []))[1].append(row)
        for node, (explanation, failing) in refused.items():
            met = np.ones(len(unsure), np.bool_)
            met[failing] = False
            yield f"{node} fails at these sizes", explanation, met

    def _read_weights(self, batch: Batch) -> Integers:
        if (name := self._counted_by) is None:
            return np.ones(len(batch.places), np.int64)
        try:
            weights = cells.read_sizes(batch.cells[name])
            if (wrong := np.flatnonzero((weights < 0) | (weights > MAX_COUNT))).size:
                cause = f"is {weights[wrong[0]]}; a {COUNT} is from 0 to {MAX_COUNT:,}"
                raise cells.BadCell(int(wrong[0]), cause)
        except cells.BadCell as bad:
            raise self._bad_cell(batch, name, bad) from bad
        return weights

    def _bad_cell(self, batch: Batch, name: str, bad: cells.BadCell) -> FormatError:
        return FormatError(f"on {self._unit} {batch.places[bad.row]}, {name!r} {bad.cause}")

    def _refuse(self, refused: _Refused, batch: Batch, rows: Integers, weights: Integers) -> None:
        refused.requests += int(weights[rows].sum())
        refused.places.append(batch.places[rows])
        for row in rows[:_ROWS_SEARCHED]:
            if len(refused.examples) == _MOST_EXAMPLES:
                break
            text = ", ".join(
                f"{name}={cells.shown(batch.cells[name][row], column.whole is not None)}"
                for name, column in self._columns.items()
                if column.variables
            )
            refused.examples.setdefault(text, int(batch.places[row]))


def _declaration(column: Column) -> str:
    return f"the model declares it {column.whole.shape_text() if column.whole else 'so'}"


def _missing_columns(missing: list[str], names: list[str], unknown: list[str]) -> str:
    guess = get_close_matches(missing[0], unknown, n=1, cutoff=0.5)
    found = f"it has {listing(name[:60] for name in names)}"
    if guess:
        found += f"; if {guess[0]!r} is {missing[0]!r}, rename it"
    return (
        f"it has no column for {listing(missing)}; {found}\n"
        "  name the columns after the axes or the inputs (in a CSV file, on a header line), or\n"
        f"  give a range for what was not logged: {dim_flag(missing[0], 'MIN:OPT:MAX')}"
    )
