"""Compares what a new model accepts and returns with an old engine, over the old requests."""

from collections.abc import Sequence
from functools import cache

from dims64.analysis import Analysis
from dims64.checking.graph_check import sizes_text
from dims64.compatibility.axes import AxisMap
from dims64.compatibility.changes import Change
from dims64.compatibility.requests import OldRequests
from dims64.errors import ShapeError
from dims64.manifest.padding import Point
from dims64.profile.buffers import Buffer
from dims64.symbolic import Condition, ShapeFact, TDim
from dims64.symbolic.condition import substituted
from dims64.symbolic.sizes.words import state_briefly


class FormulaCheck:
    """A change always has an example. What can be neither proved nor shown is a note."""

    def __init__(
        self,
        requests: OldRequests,
        axes: AxisMap,
        analysis: Analysis,
        assumptions: Sequence[Condition],
        limits: Sequence[Condition],
    ) -> None:
        """`limits` are what TensorRT requires of the sizes, beyond what the graph does."""
        self._requests, self._axes, self._analysis = requests, axes, analysis
        self._assumptions = self._in_old_terms(assumptions)
        self._conditions = [*axes.declared, *self._in_old_terms([*analysis.conditions, *limits])]
        # A KV cache's many outputs share a few formulas.
        premises = [*self._assumptions, *self._conditions]
        self._where_unequal = cache(lambda a, b: requests.breaking(Condition("==", a, b), premises))
        self.changes: list[Change] = []
        self.notes: list[str] = []

    def compare_sizes(self) -> None:
        reported: set[frozenset[str]] = set()
        for index, condition in enumerate(self._conditions):
            if condition.symbols in reported:  # later conditions mostly repeat the first
                continue
            # A graph's condition was simplified on the premise that those before it hold.
            is_declared = index < len(self._axes.declared)
            premises = [] if is_declared else [*self._assumptions, *self._conditions[:index]]
            example, is_proved = self._requests.breaking(condition, premises)
            if example is not None:
                reported.add(condition.symbols)
                if is_declared:
                    self._report_sizes(condition, example, self._axes.declared[condition])
                elif self._requests.only_ends_are_known:
                    self._judge_by_ends(condition, example)
                else:
                    self._report_sizes(condition, example, None)
            elif not is_proved:
                self.notes.append(
                    f"could not prove that every size that ran meets this, though none was found "
                    f"that does not: {state_briefly(condition)}\n  {condition.explanation}"
                )
        if not self.changes:
            self._try_ends()
        for assumption in self._assumptions:
            if not self._requests.breaking(assumption, ()).is_proved:
                self.notes.append(
                    f"sizes were compared only where this holds: {state_briefly(assumption)}\n"
                    f"  {assumption.explanation}"
                )

    def _judge_by_ends(self, condition: Condition, example: Point) -> None:
        """Only a min, opt or max is known to have run, so `example` is worth just a note."""
        end = next((each for each in self._requests.ends if not condition.holds(each)), None)
        if end is not None:
            self._report_sizes(condition, end, None)
        else:
            self.notes.append(
                f"{sizes_text(example)} does not run, and the old manifest does not say whether it "
                f"ever did: {state_briefly(condition)}\n  {condition.explanation}"
            )

    def compare_outputs(self, pairs: Sequence[tuple[Buffer, Buffer]]) -> None:
        for before, after in pairs:
            if before.shape.rank is None or after.shape.rank is None:
                if before.shape.rank != after.shape.rank:
                    self._note_open(before, after.shape)
                continue
            if after.shape.symbols <= self._axes.formulas.keys():
                self._compare_output(before, after.shape)

    def _compare_output(self, before: Buffer, shape: ShapeFact) -> None:
        subject, is_settled = f"output {before.name!r} was {before.shape}", True
        for axis, (old, new) in enumerate(zip(before.shape, shape, strict=True)):
            if old is None or new is None:
                if old is not None and self._depends_on_data(before.name, axis):
                    message = f"{subject}, and is now {shape}: only a run can tell axis {axis}"
                    self.changes.append(Change("formula", before.name, message))
                    return
                is_settled &= old is None and new is None
                continue
            try:
                new = new.substitute(self._axes.formulas)
            except ShapeError:  # it has no value at the old fixed sizes, so a condition has failed
                return
            example, is_proved = (None, True) if old == new else self._where_unequal(old, new)
            if example is not None:
                where = f"at {sizes_text(example)}, " if example else ""
                message = (
                    f"{subject}, and is now {shape}\n  {where}axis {axis} "
                    f"was {_value(old, example)}, and is now {_value(new, example)}"
                )
                self.changes.append(Change("formula", before.name, message, example))
                return
            is_settled &= is_proved
        if not is_settled:
            self._note_open(before, shape)

    def _depends_on_data(self, output: str, axis: int) -> bool:
        shape = self._analysis.outputs.get(output)
        extent = None if shape is None else shape[axis]
        return extent is not None and not extent.symbols.isdisjoint(self._analysis.data_dependent)

    def _note_open(self, before: Buffer, shape: ShapeFact) -> None:
        self.notes.append(
            f"could not tell whether output {before.name!r} keeps its shape: "
            f"it was {before.shape}, and is now {shape}"
        )

    def _try_ends(self) -> None:
        """A walk with numbers settles sizes that the graph has no formula for."""
        for point in self._requests.ends:
            sizes = {name: each.evaluate(point) for name, each in self._axes.formulas.items()}
            if broken := self._analysis.broken_at(sizes):
                self._report_sizes(broken, point, None, is_stated=False)
                return

    def _report_sizes(
        self, broken: Condition, example: Point, tensor: str | None, is_stated: bool = True
    ) -> None:
        lines = [f"{sizes_text(example) or 'the one request'} ran, and no longer does"]
        if not self._requests.checked.conditions_complete and example not in self._requests.ends:
            lines = [f"{sizes_text(example)} does not run, and the old manifest takes it"]
        if is_stated and broken.symbols:
            lines[0] += f": {state_briefly(broken)}"
        self.changes.append(
            Change("sizes", tensor, "\n  ".join([*lines, broken.explanation]), example)
        )

    def _in_old_terms(self, conditions: Sequence[Condition]) -> list[Condition]:
        formulas = self._axes.formulas
        return [substituted(c, formulas) for c in conditions if c.symbols <= formulas.keys()]


def _value(formula: TDim, sizes: Point) -> int | str:
    try:
        return formula.evaluate(sizes)
    except ShapeError:
        return "undefined"
