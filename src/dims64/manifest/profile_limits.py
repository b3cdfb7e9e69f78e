"""What one profile of an engine takes, arranged for testing many requests."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from dims64.errors import ShapeError
from dims64.profile.checked import Checked
from dims64.profile.ranges import box_of
from dims64.signature.verdict import Requirements
from dims64.symbolic import Condition, TDim
from dims64.symbolic.condition import holds_within, substituted

if TYPE_CHECKING:
    from dims64.symbolic.sizes import SizeSet


class ProfileLimits:
    def __init__(self, checked: Checked, index: int) -> None:
        self.index, self.profile = index, checked.profiles[index]
        self.derived = self.profile.derived
        self._ranges = [(name, r.sizes, r.opt) for name, r in self.profile.axes.items()]
        # Most conditions hold everywhere inside a profile, and need no test on each request.
        box = box_of(self.profile.axes)
        conditions = [
            c for c in checked.conditions if not holds_within(substituted(c, self.derived), box)
        ]
        self.requirements = Requirements(
            conditions,
            checked.assumptions,
            checked.conditions_complete and checked.assumptions_recorded,
        )

    def completed(self, sizes: dict[str, int]) -> dict[str, int]:
        """With each derived axis that the request left out."""
        return self.derived_sizes(sizes) | sizes

    def derived_sizes(self, sizes: Mapping[str, int]) -> dict[str, int]:
        found = {}
        for name, formula in self.derived.items():
            try:
                found[name] = formula.evaluate(sizes)
            except ShapeError:  # an axis of it is missing, or it divides by 0
                continue
        return found

    def distance(self, sizes: Mapping[str, int]) -> int | None:
        """From its opt, summed over the axes. None unless the profile holds all of the sizes."""
        distance = 0
        for name, allowed, opt in self._ranges:
            size = sizes.get(name)
            if size is None or size not in allowed:
                return None
            distance += abs(size - opt)
        if self.derived:
            derived = self.derived_sizes(sizes)
            return (
                distance if all(sizes[name] == derived.get(name) for name in self.derived) else None
            )
        return distance

    def misses(self, sizes: Mapping[str, int]) -> Iterator[tuple[str, str]]:
        """Each axis that the profile does not hold, with what it must be."""
        derived = self.derived_sizes(sizes)
        for name, given in self.profile.axes.items():
            if name not in self.derived and name in sizes and sizes[name] not in given.sizes:
                steps = f" in steps of {given.step}" if given.step > 1 else ""
                yield (
                    name,
                    f"{given.min} to {given.max}{steps}"
                    if given.max > given.min
                    else str(given.min),
                )
        for name, formula in self.derived.items():
            if (
                name in sizes
                and sizes[name] != derived.get(name)
                and formula.symbols <= sizes.keys()
            ):
                yield name, f"{formula}, which is {derived.get(name, 'undefined')}"

    @cached_property
    def equalities(self) -> list[Condition]:
        return [Condition("==", TDim.symbol(name), f) for name, f in self.derived.items()]

    def allowed(self, name: str, sizes: Mapping[str, int]) -> "SizeSet":
        """The sizes of one axis that run with the others as given, or derived from it."""
        from dims64.symbolic.sizes.accepted import along

        conditions = [*self.requirements.conditions, *self.equalities]
        if name not in self.derived:
            conditions = [substituted(each, self.derived) for each in conditions]
        own = [c for c in conditions if name in c.symbols and c.symbols <= sizes.keys()]
        return along(own, name, sizes, self.profile.axes[name].sizes).sizes
