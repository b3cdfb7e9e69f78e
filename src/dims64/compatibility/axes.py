"""Says a new model's axes in terms of an old engine's. Axes pair by place, whatever their names."""

from collections.abc import Mapping, Sequence

from dims64.profile.buffers import Buffer
from dims64.profile.profile import Profile
from dims64.profile.ranges import Range, ShapeRange, box_of
from dims64.profile.resolved import ResolvedProfile
from dims64.symbolic import Condition, TDim


class AxisMap:
    def __init__(self, inputs: Sequence[tuple[Buffer, Buffer]]) -> None:
        self._old: dict[str, int | str] = {}
        """For each new axis, what the old engine has at its first place."""
        self._inputs: dict[str, str] = {}
        """For each new axis, the input that has that place."""
        self.declared: dict[Condition, str] = {}
        """What the new inputs require by fixing an axis or sharing a name, and which input does."""
        for before, after in inputs:
            places = zip(before.variables, after.variables, strict=False)
            for position, (old, new) in enumerate(places):
                wanted: int | str = new
                if isinstance(new, str):
                    wanted = self._old.setdefault(new, old)
                    self._inputs.setdefault(new, after.name)
                if wanted != old:
                    how = f"fixed at {new}" if isinstance(new, int) else f"tied to {wanted}"
                    why = f"{before.place(position)} was {old}, and is now {how}"
                    tie = Condition("==", _formula(old), _formula(wanted), explanation=why)
                    self.declared.setdefault(tie, before.name)
        self.formulas = {name: _formula(old) for name, old in self._old.items()}
        """It lacks the axes of an input that is new, or that has changed its rank."""

    def box(self, old: ResolvedProfile) -> dict[str, tuple[int, int]]:
        return box_of(self._ranges(old))

    def profile(self, old: ResolvedProfile, shapes: Mapping[str, ShapeRange]) -> Profile:
        """The same ranges and formulas under the new names. `shapes` are given as they are."""
        ranges = self._ranges(old)
        # The first new axis that stands for an old one takes its place in formulas.
        new_axis_for = {
            o: TDim.symbol(n) for n, o in reversed(self._old.items()) if isinstance(o, str)
        }
        axes: dict[str, Range | TDim] = dict(ranges)
        for name, before in self._old.items():
            if isinstance(before, int) or self._inputs[name] in shapes:
                continue
            formula = old.derived.get(before, TDim.symbol(before))
            if formula.symbols <= new_axis_for.keys():
                formula = formula.substitute(new_axis_for)
                axes[name] = ranges[name] if name in formula.symbols else formula
        return Profile(axes, inputs=shapes, name=old.name)

    def _ranges(self, old: ResolvedProfile) -> dict[str, Range]:
        return {
            name: old.axes[before] if isinstance(before, str) else Range(before, before, before)
            for name, before in self._old.items()
        }


def _formula(variable: int | str) -> TDim:
    return TDim.symbol(variable) if isinstance(variable, str) else TDim(variable)
