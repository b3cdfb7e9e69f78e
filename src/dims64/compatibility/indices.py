"""Compares the values that inputs may hold, where they index a table."""

from collections.abc import Iterator, Sequence
from functools import reduce

from dims64.checking.graph_check import sizes_text
from dims64.compatibility.axes import AxisMap
from dims64.compatibility.changes import Change
from dims64.compatibility.requests import OldRequests
from dims64.profile.buffers import Buffer
from dims64.signature.index_bound import IndexBound
from dims64.symbolic import Condition, TDim


class IndexCheck:
    """TensorRT does not check an index, so a smaller table would give wrong results in silence."""

    def __init__(self, requests: OldRequests, axes: AxisMap, bounds: Sequence[IndexBound]) -> None:
        """`bounds` are the new model's."""
        self._requests, self._formulas = requests, axes.formulas
        self._bounds = [b for b in bounds if b.low.symbols | b.end.symbols <= axes.formulas.keys()]
        self.changes: list[Change] = []
        self.notes: list[str] = []

    def compare(self, inputs: Sequence[tuple[Buffer, Buffer]]) -> None:
        checked = self._requests.checked
        for before, after in inputs:
            old = [each for each in checked.index_bounds if each.input == before.name]
            new = [each for each in self._bounds if each.input == after.name]
            if old:
                changes = (change for each in new for change in self._narrowings(old, each))
                self.changes += filter(None, [next(changes, None)])
            elif new and checked.assumptions_recorded:  # version 1 recorded no bounds either
                self.notes.append(
                    f"{new[0]}, and the old manifest has no such bound\n  {new[0].explanation}"
                )

    def _narrowings(self, old: Sequence[IndexBound], new: IndexBound) -> Iterator[Change]:
        name = old[0].input
        old_low = reduce(TDim.max, (each.low for each in old))
        old_end = reduce(TDim.min, (each.end for each in old))
        new_low, new_end = (each.substitute(self._formulas) for each in (new.low, new.end))
        for must_be, was, now, is_kept in (
            ("below", old_end, new_end, Condition("<=", old_end, new_end)),
            ("at least", old_low, new_low, Condition("<=", new_low, old_low)),
        ):
            example, is_proved = self._requests.breaking(is_kept, ())
            if example is not None:
                where = f"at {sizes_text(example)}, " if is_kept.symbols else ""
                message = (
                    f"{where}the values of input {name!r} had to be {must_be} "
                    f"{was.evaluate(example)}, and must now be {must_be} {now.evaluate(example)}"
                )
                yield Change("indices", name, f"{message}\n  {new.explanation}", example)
            elif not is_proved:
                self.notes.append(
                    f"could not tell whether input {name!r} takes all the values that it took: "
                    f"they had to be {must_be} {was}, and must now be {must_be} {now}"
                )
