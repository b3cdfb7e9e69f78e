"""Refuses an engine that needs too much memory, and looks for a size of one axis that fits."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from dims64.checking.advice_text import advice_to_replace
from dims64.core.extents import read_integer
from dims64.core.text import byte_size, choices
from dims64.core.warning import warn
from dims64.errors import BuildError, Dims64Warning, ProfileError, UsageError
from dims64.manifest import Manifest
from dims64.profile.checked import Checked
from dims64.profile.profile import Profile, profile_label
from dims64.profile.ranges import Range, sizes_at, stepped
from dims64.profile.resolve import Resolution
from dims64.profile.resolved import ResolvedProfile
from dims64.signature.spec import is_batch_name
from dims64.symbolic.condition import first_broken

MAX_TRIALS = 6
"""Builds that the search may add to the first."""
_MOST_SKIPPED = 1024


class MemoryLimit:
    def __init__(self, size: Any, axis: str | None, checked: Checked) -> None:
        self._size = read_integer(size, "the memory, as a number of bytes,")
        if self._size <= 0:
            raise UsageError(f"the memory is {size}; give a number of bytes above 0")
        self._checked = checked
        self._axis = _batch_axis(checked) if axis is None else _named_axis(axis, checked)

    def require(
        self, built: Manifest, given: Sequence[Profile], build: Callable[[list[Profile]], Manifest]
    ) -> None:
        """Raises `ProfileError` if a profile needs more. `build` makes trial engines."""
        profiles = self._checked.profiles
        over = [index for index, use in enumerate(built.memory) if use.total > self._size]
        if not over:
            for index, use in enumerate(built.memory):
                if use.may_pass(self._size):
                    lines = [f"the engine may need more than {byte_size(self._size)}", *use.caveats]
                    warn(profile_label(profiles, index) + "\n  ".join(lines))
            return
        faults = [
            f"{profile_label(profiles, index)}the engine needs {built.memory[index]}, "
            f"but the memory is {byte_size(self._size)}"
            for index in over
        ]
        faults[-1] += self._advice(built, over, given, build)
        raise ProfileError(*faults)

    def _advice(
        self,
        built: Manifest,
        over: Sequence[int],
        given: Sequence[Profile],
        build: Callable[[list[Profile]], Manifest],
    ) -> str:
        axis, profiles = self._axis, self._checked.profiles
        if built.engine_bytes > self._size:
            return "\n  the engine alone is too large; export the model with smaller weights"
        if axis is None:
            return "\n  name the axis to lower with --memory-axis (memory_axis=), or lower a max"
        searches = {
            i: _Search(
                profiles[i].axes[axis],
                built.engine_bytes,
                built.memory[i].total,
                self._size,
                partial(self._may_run, profiles[i]),
            )
            for i in over
        }
        best: tuple[list[Profile], Manifest] | None = None
        trials = 0
        while trials < MAX_TRIALS and not all(each.is_done for each in searches.values()):
            sizes = {index: search.next_size() for index, search in searches.items()}
            lowered = [_lowered(each, axis, sizes.get(i)) for i, each in enumerate(profiles)]
            manifest = _trial(build, list(map(self._as_given, lowered, given)))
            trials += 1
            for index, search in searches.items():
                search.record(sizes[index], manifest.memory[index].total if manifest else None)
            if manifest and all(use.total <= self._size for use in manifest.memory):
                best = lowered, manifest
        if best is None:
            cause = f"no lower {axis} was found to fit" if trials else f"{axis} cannot be lower"
            return f"\n  {cause}; name another axis with --memory-axis"
        lowered, manifest = best
        use = max((manifest.memory[index] for index in over), key=lambda use: use.total)
        lines = [f"a build with a lower {axis} needs {use}", *use.caveats]
        if any(lowered[i].axes[axis].max < profiles[i].axes[axis].min for i in over):
            lines.insert(0, f"no {axis} within its range was found to fit")
        advice = advice_to_replace(self._checked.signature, lowered, given[0])
        return "".join(f"\n  {line}" for line in lines) + advice

    def _may_run(self, profile: ResolvedProfile, size: int) -> bool:
        """Whether the formulas allow this max. No build is spent on one that they refuse."""
        sizes = sizes_at(profile.axes, "max") | {self._axis or "": size}
        sizes |= {name: formula.evaluate(sizes) for name, formula in profile.derived.items()}
        return first_broken(self._checked.conditions, sizes) is None

    def _as_given(self, profile: Profile, like: Profile) -> Profile:
        """An input that declares no shape has one only through the profile's shapes."""
        if not like.inputs or profile.derived:
            return profile
        shapes = Resolution(profile, self._checked.signature).resolved().inputs
        return Profile(inputs=shapes, name=profile.name)


class _Search:
    """Closes in on the limit by interpolation. Memory need not grow with the size, so this finds
    a size that a real build has shown to fit, which may not be the largest."""

    def __init__(
        self,
        given: Range,
        at_zero: int,
        at_max: int,
        limit: int,
        may_run: Callable[[int], bool],
    ) -> None:
        self._step, self._limit, self._may_run = given.step, limit, may_run
        self._least = (given.min - 1) % given.step + 1
        self._fits = self._least - given.step, at_zero
        self._fails = given.max, at_max
        self._halve = False

    @property
    def is_done(self) -> bool:
        return self._fails[0] - self._fits[0] <= self._step

    def next_size(self) -> int:
        (low, low_bytes), (high, high_bytes) = self._fits, self._fails
        if self.is_done:
            return max(low, self._least)
        steps = (high - low) // self._step
        share = steps * (self._limit - low_bytes) // max(high_bytes - low_bytes, 1)
        share = min(share, steps // 2) if self._halve else share
        size = low + self._step * min(max(share, 1), steps - 1)
        below, above = range(size, low, -self._step), range(size, high, self._step)
        nearby = (*below[:_MOST_SKIPPED], *above[:_MOST_SKIPPED])
        return next(filter(self._may_run, nearby), size)

    def record(self, size: int, total: int | None) -> None:
        """`total` is None for a size that did not build."""
        if total is not None and total <= self._limit:
            self._fits, self._halve = (size, total), False
        else:
            # Until a size fits, a miss at least halves the next, so that the builds suffice.
            self._halve = self._fits[0] < self._least
            self._fails = size, total or self._fails[1]


def _trial(build: Callable[[list[Profile]], Manifest], profiles: list[Profile]) -> Manifest | None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", Dims64Warning)  # the first build has given them
        try:
            return build(profiles)
        except (ProfileError, BuildError):
            return None


def _lowered(profile: ResolvedProfile, axis: str, most: int | None) -> Profile:
    axes: dict[str, Any] = {**profile.axes, **profile.derived}
    if most is not None:
        low, opt, _ = (min(size, most) for size in profile.axes[axis])
        axes[axis] = stepped(low, opt, most, profile.axes[axis].step)
    return Profile(axes, name=profile.name)


def _batch_axis(checked: Checked) -> str | None:
    """The axis that is called so, or else the one that every dynamic axis 0 has."""
    free = [
        n for n in checked.signature.places if all(n not in p.derived for p in checked.profiles)
    ]
    firsts = {(each.axes or (None,))[0] for each in checked.inputs}
    first = [name for name in free if name in firsts]
    # A short name such as N may be any axis, so it counts only at axis 0.
    for names in (
        [n for n in free if "batch" in n.lower()],
        first,
        [*filter(is_batch_name, first)],
    ):
        if len(names) == 1:
            return names[0]
    return None


def _named_axis(key: str, checked: Checked) -> str:
    place = checked.signature.spellings.get(key)
    if place is None or not isinstance(place.variable, str):
        known = choices(str(key), checked.signature.places)
        raise UsageError(f"there is no dynamic axis {key!r} to fit the memory by; {known}")
    if any(place.variable in profile.derived for profile in checked.profiles):
        raise UsageError(f"{key!r} follows from other axes; fit the memory by one of those")
    return place.variable
