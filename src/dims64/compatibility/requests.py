"""Among the requests that an old engine takes, finds one that breaks a condition."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice, product
from math import prod
from random import Random
from typing import NamedTuple

from dims64.manifest.buffer_sizes import BufferSizes
from dims64.manifest.padding import Padder, Point, sizes_to_try
from dims64.manifest.profile_limits import ProfileLimits
from dims64.profile.checked import Checked
from dims64.profile.ranges import box_of, sizes_at
from dims64.signature.verdict import assumptions_hold
from dims64.symbolic import Condition
from dims64.symbolic.condition import first_broken, substituted
from dims64.symbolic.prover.implication import is_implied
from dims64.symbolic.sizes import SizeSet, solve_axis
from dims64.symbolic.sizes.accepted import along

_ENDS = ("opt", "max", "min")
_MOST_ENUMERATED = 100_000
_MOST_SUSPECTS = 64
_RANDOM_STARTS = 24
_TRIES_FOR_A_START = 512


class Finding(NamedTuple):
    example: Point | None = None
    is_proved: bool = False
    """Whether there is known to be no example."""


class OldRequests:
    def __init__(self, checked: Checked) -> None:
        self.checked, self._conditions = checked, {*checked.conditions, *checked.assumptions}
        self._profiles = [_OfProfile(checked, index) for index in range(len(checked.profiles))]

    @cached_property
    def ends(self) -> list[Point]:
        """Each min, opt and max that runs. The build has tried these, formulas or not."""
        return [point for each in self._profiles for point in each.ends if each.takes(point)]

    @property
    def were_forced(self) -> bool:
        """Whether the engine was built though an end does not run."""
        return any(not each.runs(point) for each in self._profiles for point in each.built_ends)

    @property
    def only_ends_are_known(self) -> bool:
        """Whether the manifest may lack conditions that today's analysis finds in the same model.

        That is one of version 1 whose graph was not seen through, as no network's was.
        """
        return not (self.checked.conditions_complete or self.checked.assumptions_recorded)

    def breaking(self, condition: Condition, premises: Sequence[Condition]) -> Finding:
        """A request that breaks `condition`, though it meets all of `premises`."""
        if condition in self._conditions:  # the usual case, and a model may have thousands
            return Finding(None, True)
        is_proved = True
        for each in self._profiles:
            finding = each.breaking(condition, premises)
            if finding.example is not None:
                return finding
            is_proved &= finding.is_proved
        return Finding(None, is_proved)


class _OfProfile:
    """Formulas here are over the free axes, with the derived ones substituted."""

    def __init__(self, checked: Checked, index: int) -> None:
        self._checked, self._limits = checked, ProfileLimits(checked, index)
        axes, self._derived = self._limits.profile.axes, self._limits.derived
        self._free = {name: given for name, given in axes.items() if name not in self._derived}
        self._known = self._over_free_axes((*checked.assumptions, *checked.conditions))
        self.built_ends = [sizes_at(axes, end) for end in _ENDS]
        self.ends = [self._limits.completed(sizes_at(self._free, end)) for end in _ENDS]

    def runs(self, point: Point) -> bool:
        is_refused = any(each.sizes == point for each in self._checked.refused_sizes)
        checked = self._checked
        applies = assumptions_hold(checked.assumptions, point)
        return not is_refused and not (applies and first_broken(checked.conditions, point))

    def takes(self, point: Point) -> bool:
        """Whether `plan` does, and its formulas hold."""
        is_inside = self._limits.distance(point) is not None
        return is_inside and assumptions_hold(self._checked.assumptions, point) and self.runs(point)

    def breaking(self, condition: Condition, premises: Sequence[Condition]) -> Finding:
        (condition,) = self._over_free_axes([condition])
        given = [*self._known, *self._over_free_axes(premises)]
        if self._is_proved(condition, given):
            return Finding(None, True)

        def first_example(points: Iterator[Point]) -> Point | None:
            for point in map(self._limits.completed, points):
                if self.takes(point) and not (condition.holds(point) or first_broken(given, point)):
                    return {name: point[name] for name in self._limits.profile.axes}
            return None

        if (example := first_example(self._first_breaks_along_axes(condition, given))) is not None:
            return Finding(example)
        if (suspects := self._suspects(condition, given)) is None:
            return Finding()
        points = (start | suspect for suspect in suspects for start in self._starts)
        return Finding(first_example(points), not suspects)

    def _over_free_axes(self, conditions: Sequence[Condition]) -> list[Condition]:
        return [substituted(each, self._derived) for each in conditions]

    def _is_proved(self, condition: Condition, given: Sequence[Condition]) -> bool:
        if not condition.symbols:
            return condition.holds({})
        if is_implied(condition, given, box_of(self._free)):
            return True
        (name, *others) = condition.symbols
        solved = (solve_axis([condition], name, part) for part in self._sizes[name].parts)
        return not others and not any(each.causes or each.unsolved for each in solved)

    def _first_breaks_along_axes(
        self, condition: Condition, given: Sequence[Condition]
    ) -> Iterator[Point]:
        """From each start, the least size along each axis that breaks the condition."""
        for start in self._starts:
            for name in (name for name in self._free if name in condition.symbols):
                own = [each for each in given if name in each.symbols]
                parts = along(own, name, start, self._free[name].sizes).sizes.parts
                fine = ((along([condition], name, start, part).sizes, part) for part in parts)
                sizes = (kept.first_missing(part) for kept, part in fine)
                yield from (start | {name: size} for size in sizes if size is not None)
            yield start

    def _suspects(self, condition: Condition, given: Sequence[Condition]) -> list[Point] | None:
        """Tries every size of its own axes, unless they have too many."""
        names = sorted(condition.symbols)
        if prod(len(self._sizes[name]) for name in names) > _MOST_ENUMERATED:
            return None
        own = [each for each in given if each.symbols <= condition.symbols]
        points = (
            dict(zip(names, sizes, strict=True))
            for sizes in product(*(self._sizes[n] for n in names))
        )
        broken = (each for each in points if not (condition.holds(each) or first_broken(own, each)))
        return list(islice(broken, _MOST_SUSPECTS))

    @cached_property
    def _sizes(self) -> dict[str, SizeSet]:
        return sizes_to_try(self._limits, self._free)

    @cached_property
    def _starts(self) -> list[Point]:
        """Sizes that the profile takes: its ends, and then corners and inner points, padded."""
        rng, checked = Random(0), self._checked
        cost = BufferSizes(checked.inputs, ()).input_elements
        padder = Padder(checked, self._limits, cost, _TRIES_FOR_A_START)
        points = [sizes_at(self._free, end) for end in _ENDS]
        points += (
            {
                name: rng.choice(each.sizes if turn % 2 else each)
                for name, each in self._free.items()
            }
            for turn in range(_RANDOM_STARTS)
        )
        padded = (each for each in map(padder.pad, points) if each is not None)
        distinct = {tuple(each[name] for name in self._free): None for each in padded}
        return [dict(zip(self._free, sizes, strict=True)) for sizes in distinct]
