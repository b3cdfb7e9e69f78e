"""Looks for ranges near to the user's that pass `check`. Each is reviewed before it is offered."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations, islice
from typing import TypeAlias

from dims64.analysis import affordable_walks
from dims64.checking.kv_cache import KvCache, find_kv_cache
from dims64.checking.repair import repaired
from dims64.checking.review import Review, Reviewer
from dims64.checking.trial_and_error import walked_to
from dims64.errors import ShapeError
from dims64.profile.derived import natural_formulas, with_one_of
from dims64.profile.profile import Profile
from dims64.profile.ranges import Range, sizes_at, stepped
from dims64.signature.verdict import Requirements
from dims64.symbolic import Condition, TDim
from dims64.symbolic.arithmetic import linear_parts
from dims64.symbolic.condition import substituted
from dims64.symbolic.sizes import SizeSet

Axes: TypeAlias = dict[str, Range | TDim]
"""A range or a formula for every dynamic axis."""

_MOST_CHOICES_OF_AXES = 16
_MOST_FORMULAS = 256
_MOST_NODES_WALKED = 30_000


def axes_of(review: Review) -> Axes:
    return {**review.resolution.axes, **review.resolution.derived}


class Adviser:
    """Advises on one model's profiles, which share its budget of walks."""

    def __init__(self, reviewer: Reviewer) -> None:
        assert reviewer.analysis is not None  # without one, no size is refused
        self._reviewer, self._analysis = reviewer, reviewer.analysis
        self._walks = affordable_walks(self._analysis, _MOST_NODES_WALKED)

    def for_refusals(self, review: Review) -> list[Axes]:
        """The profile to use instead, or two for a decoder. Empty if none was found."""
        asked = axes_of(review)
        tied = self._with_formulas(asked, review.graph.broken if review.graph else ())
        starts = [asked] if tied == asked else [tied, asked]
        if profiles := self._prefill_and_decode(tied):
            return profiles
        found = [axes for start in starts for axes in islice(self._passing(start), 1)]
        found = [axes for axes in found if axes != asked]
        # On a tie the formula wins, since with it the sizes in between run too.
        return sorted(found, key=lambda axes: _changes(axes, asked))[:1]

    def for_missed_steps(self, review: Review) -> Axes | None:
        """Ranges whose steps reach their opt and max, at sizes that run."""
        missed = review.resolution.off_step.items()
        for from_zero in (False, True):
            snapped = {n: _snapped(r, r.step, 0 if from_zero else r.min) for n, r in missed}
            tried = self._reviewer.review(Profile(axes := axes_of(review) | snapped))
            if tried.passes:
                return axes
        found = [] if tried.faults else self.for_refusals(tried)
        return found[0] if len(found) == 1 else None

    def for_gaps(self, review: Review) -> Axes | None:
        """Steps and formulas with which every size in the profile runs."""
        between = [gap.cause for gap in review.gaps if gap.sizes is None]
        axes = self._with_formulas(axes_of(review), between)
        for gap in review.gaps:
            name = min(gap.cause.symbols)
            if gap.sizes and isinstance(given := axes[name], Range):
                axes[name] = _on_a_grid(given, gap.sizes, self._reviewer.accepted.axes[name].sizes)
        tried = self._reviewer.review(Profile(axes))
        return axes if tried.passes and not tried.gaps else None

    @cached_property
    def cache(self) -> KvCache | None:
        return find_kv_cache(self._analysis, self._reviewer.signature, self._reviewer.accepted)

    def _passes(self, axes: Axes) -> bool:
        return self._reviewer.review(Profile(axes)).passes

    def _with_formulas(self, asked: Axes, broken: Iterable[Condition]) -> Axes:
        """Makes an axis of each condition follow from the others, where one plainly should."""
        formulas = _formulas(asked)
        for condition in islice(broken, _MOST_FORMULAS):
            if self.cache and not condition.symbols.isdisjoint(self.cache.formulas):
                for name, formula in self.cache.formulas.items():
                    formulas = _replacing(formulas, name, formula)
                continue
            # A formula that was given, and that the graph contradicts, is the first to change.
            own = {n: f for n, f in natural_formulas(condition).items() if n in _formulas(asked)}
            options = own or natural_formulas(substituted(condition, formulas))
            # Of two axes that must be equal, the wider keeps its range.
            for name in sorted(options, key=lambda name: _width(asked[name]))[:1]:
                formulas = _replacing(formulas, name, options[name])
        return asked | formulas

    def _conditions(self, axes: Axes, *, sufficient: bool = False) -> list[Condition]:
        accepted, formulas = self._reviewer.accepted, _formulas(axes)
        doubts = [c for c in self._analysis.undecided if sufficient and c.symbols <= axes.keys()]
        # The conditions that were split into one for each axis let each be repaired on its own.
        split = [each for name, axis in accepted.axes.items() for each in axis.conditions(name)]
        own = (*split, *self._reviewer.conditions, *doubts)
        return [substituted(each, formulas) for each in own if each.symbols <= axes.keys()]

    def _repaired(
        self, axes: Axes, conditions: Sequence[Condition], movable: Iterable[str]
    ) -> Axes | None:
        ranges, domains = _ranges(axes), self._reviewer.signature.domains
        steps = {name: given.step for name, given in ranges.items() if given.step > 1}
        # Steps are kept from the user's min if that works, or else from 0, or else dropped.
        origins = [{name: ranges[name].min for name in steps}, dict.fromkeys(steps, 0)]
        for origin in (*origins, {}) if steps else ({},):
            on_grid = [Condition("divides", steps[n], TDim.symbol(n) - origin[n]) for n in origin]
            if found := repaired([*conditions, *on_grid], domains, ranges, set(movable)):
                return axes | {
                    name: stepped(new.min, new.opt, new.max, steps[name] if name in origin else 1)
                    for name, new in found.items()
                    if new != tuple(ranges[name])
                }
        return None

    def _passing(self, asked: Axes) -> Iterator[Axes]:
        """Repairs that pass, with those that change the fewest axes and cover the most first."""
        for sufficient in (True, False) if self._analysis.undecided else (False,):
            conditions = self._conditions(asked, sufficient=sufficient)
            for choices in _choices_of_axes(conditions, _ranges(asked)):
                found = filter(None, (self._repaired(asked, conditions, each) for each in choices))
                for axes in sorted(found, key=lambda axes: _cost(axes, asked)):
                    if self._passes(axes):
                        yield axes
                    elif (walked := self._walked(axes)) and self._passes(walked):
                        yield walked
        if (walked := self._walked(asked)) and self._passes(walked):
            yield walked

    def _walked(self, axes: Axes) -> Axes | None:
        analysis, formulas = self._analysis, _formulas(axes)
        by_formulas = Requirements(self._reviewer.conditions, analysis.assumptions, False)

        def runs(point: dict[str, int]) -> bool | None:
            try:
                sizes = point | {name: each.evaluate(point) for name, each in formulas.items()}
            except ShapeError:
                return False
            if by_formulas.judge(sizes).broken:
                return False
            self._walks -= 1
            return None if self._walks < 0 else analysis.broken_at(sizes) is None

        if analysis.is_complete and not analysis.assumptions:
            return None
        found = walked_to(runs, _ranges(axes))
        return axes | found if found else None

    def _prefill_and_decode(self, asked: Axes) -> list[Axes]:
        """Where two maxima add up to more than a limit, a profile for each keeps both."""
        ranges, conditions = _ranges(asked), self._conditions(asked, sufficient=True)
        top = sizes_at(ranges, "max")
        limits = (c for c in conditions if c.relation == "<=" and not c.holds(top))
        sums = (linear_parts(each.left - each.right) for each in limits)
        pair = next(
            (by for by, _ in filter(None, sums) if len(by) == 2 and min(by.values()) > 0), None
        )
        if pair is None or any(ranges[name].min == ranges[name].max for name in pair):
            return []
        cache = self.cache
        past, sequence = sorted(pair, key=lambda n: (not cache or n != cache.past, ranges[n].min))
        profiles = []
        for long, short in ((sequence, past), (past, sequence)):
            is_decode = cache is not None and short == cache.sequence and ranges[short].step == 1
            least = 1 if is_decode else ranges[short].min
            others = [name for name in ranges if name != short]
            axes = self._repaired(asked | {short: Range(least, least, least)}, conditions, others)
            if axes is None:
                return []
            given = _ranges(axes)[long]
            if given.opt == given.min:  # an opt that suited the other profile
                middle = given.sizes[(len(given.sizes) - 1) // 2]
                tuned = axes | {long: stepped(given.min, middle, given.max, given.step)}
                axes = tuned if self._passes(tuned) else axes
            # The short axis takes what the limit leaves.
            wider = stepped(least, least, ranges[short].max, ranges[short].step)
            widest = self._repaired(axes | {short: wider}, conditions, [short])
            profiles.append(widest if widest and self._passes(widest) else axes)
        return profiles if all(map(self._passes, profiles)) else []


def _choices_of_axes(
    conditions: Sequence[Condition], ranges: Mapping[str, Range]
) -> Iterator[list[set[str]]]:
    """Sets of axes to move, grouped by how many. The last has every axis."""
    points = [sizes_at(ranges, end) for end in Range._fields]
    broken = [c.symbols for c in conditions if not all(map(c.holds, points))]
    needed = {name for symbols in broken if len(symbols) == 1 for name in symbols}
    # Later axes go first, since the batch comes first and is the one that users want kept.
    involved = set[str]().union(*broken) - needed
    optional = [name for name in reversed(list(ranges)) if name in involved]
    for count in range(min(len(optional), 3) + 1):
        choices = (needed | set(extra) for extra in combinations(optional, count))
        usable = (
            each for each in islice(choices, 1024) if all(each & symbols for symbols in broken)
        )
        yield list(islice(usable, _MOST_CHOICES_OF_AXES))
    yield [set(ranges)]


def _on_a_grid(given: Range, inside: SizeSet, accepted: SizeSet) -> Range:
    """The range with a step at which every size runs, moved outward where the graph allows."""
    first, *others = inside.parts
    step, anchor = first.step, first.start
    if others or len(accepted.parts) > 1:
        step, anchor = accepted.round_step() or accepted.period, 0
    low, opt, high = _snapped(given, step, anchor)
    low = low if low in accepted or low == given.min else low + step
    high = high if high in accepted else high - step
    return stepped(low, min(max(opt, low), high), high, step)


def _snapped(given: Range, step: int, anchor: int) -> Range:
    """Moves min down, max up and opt to the nearest size that is whole steps from `anchor`."""
    sizes = given.min, given.opt + step // 2, given.max + step - 1
    low, opt, high = (size - (size - anchor) % step for size in sizes)
    return stepped(low, opt, high, step)


def _replacing(formulas: dict[str, TDim], name: str, formula: TDim) -> dict[str, TDim]:
    others = {other: each for other, each in formulas.items() if other != name}
    changed = with_one_of(others, {name: formula})
    return changed if name in changed else formulas


def _cost(axes: Axes, asked: Axes) -> tuple[int, float]:
    """How many axes change, and the share of the sizes asked for that is lost."""
    new, lost = _ranges(axes), 0.0
    for name, old in _ranges(asked).items():
        kept = min(old.max, new[name].max) - max(old.min, new[name].min) + 1
        lost += 1 - max(kept, 0) / (old.max - old.min + 1)
    return _changes(axes, asked), lost


def _changes(axes: Axes, asked: Axes) -> int:
    return sum(axes[name] != asked[name] for name in asked)


def _width(given: Range | TDim) -> tuple[int, int]:
    return (len(given.sizes), given.max) if isinstance(given, Range) else (0, 0)


def _ranges(axes: Axes) -> dict[str, Range]:
    return {name: given for name, given in axes.items() if isinstance(given, Range)}


def _formulas(axes: Axes) -> dict[str, TDim]:
    return {name: given for name, given in axes.items() if isinstance(given, TDim)}
