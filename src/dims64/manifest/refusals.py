"""Says why an engine does not take a request, in words and as attributes."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, reduce

from dims64.core.dims import INT64_MAX
from dims64.errors import ShapeError
from dims64.manifest.profile_limits import ProfileLimits
from dims64.profile.checked import Checked
from dims64.signature.signature import Mismatch
from dims64.symbolic import Condition
from dims64.symbolic.sizes.accepted import accepted_sizes, requirement
from dims64.symbolic.sizes.sets import SizeSet
from dims64.symbolic.sizes.words import state_briefly


class RequestError(ShapeError):
    """A request that an engine does not take. The attributes describe its first wrong axis.

    Each is None where it does not apply, as `axis` for a wrong rank.
    """

    input: str | None = None
    axis: int | None = None
    """Its index in that input, or for a shape tensor the index of the value."""
    axis_name: str | None = None
    size: int | None = None
    _allowed: SizeSet | Callable[[], SizeSet] | None = None

    @property
    def allowed(self) -> SizeSet | None:
        """The sizes that the engine takes there, with the request's other axes as they are.

        It supports `in`, `len` and iteration, and has `least`, `greatest` and `at_least(size)`.
        """
        if callable(self._allowed):  # solved on demand, so that refusing stays quick
            self._allowed = self._allowed()
        return self._allowed

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), self.args, vars(self) | {"_allowed": self.allowed}


class Refusals:
    def __init__(self, checked: Checked, limits: Sequence[ProfileLimits]) -> None:
        self._checked, self._limits = checked, limits
        self._signature = checked.signature
        self._wrong_axis = lru_cache(maxsize=4096)(self._find_wrong_axis)
        self._accepted = lru_cache(maxsize=1)(
            lambda: accepted_sizes(checked.conditions, self._signature.domains)
        )

    def of_mismatches(self, faults: Sequence[Mismatch]) -> RequestError:
        error, first = RequestError("\n".join(fault.message for fault in faults)), faults[0]
        error.input, error.axis, error.size = first.input, first.axis, first.size
        if first.axis is not None and first.expected is not None:
            axis = (self._signature.inputs[first.input].axes or ())[first.axis]
            error.axis_name = axis if isinstance(axis, str) else None
            error._allowed = SizeSet([range(first.expected, first.expected + 1)])
        return error

    def of_ranges(self, sizes: dict[str, int]) -> RequestError:
        """No profile holds the request, or it leaves an axis open."""
        given = max((each.completed(sizes) for each in self._limits), key=len)
        misses = [list(each.misses(sizes)) for each in self._limits]
        if len(given) < len(self._signature.places) or not all(misses):
            lacking = min((each.completed(sizes) for each in self._limits), key=len)
            return RequestError("\n".join(self._signature.missing(lacking)))
        lines = [
            "the engine was not built for these shapes; resize the request, or widen its ranges"
        ]
        for limits, own in zip(self._limits, misses, strict=True):
            label = f"profile {limits.profile.name or limits.index}: " if len(misses) > 1 else ""
            for name, allowed in own:
                place = self._signature.places[name][0]
                lines.append(f"{label}{place} is {sizes[name]}, but must be {allowed}")
        return self._at_axis("\n  ".join(lines), min(misses, key=len)[0][0], sizes)

    def of_padding(self, least: dict[str, int]) -> RequestError:
        """No profile takes sizes as large as these."""
        places = self._signature.places
        values = {name: 0 for name, at in places.items() if at[0].owner.is_shape_tensor}
        given = max((each.completed(least) for each in self._limits), key=len)
        if lacking := list(self._signature.missing(values | given)):
            return RequestError("\n".join(lacking))
        advice = "split the request, or widen the engine's ranges"
        for name, size in least.items():
            if size > (most := max(each.profile.axes[name].max for each in self._limits)):
                message = f"{places[name][0]} is {size}, but can be at most {most}; {advice}"
                return self._at_axis(message, name, least)
        where = ", ".join(f"{name}={size}" for name, size in least.items())
        return RequestError(f"found no shapes as large as {where} that the engine takes; {advice}")

    def of_condition(self, broken: Condition, sizes: Mapping[str, int]) -> RequestError:
        own = tuple((name, size) for name, size in sizes.items() if name in broken.symbols)
        if not own:
            return RequestError(f"the model cannot run\n  {broken.explanation}")
        name, message = self._wrong_axis(broken, own)
        return self._at_axis(message, name, sizes)

    def of_sizes(self, sizes: Mapping[str, int], explanation: str) -> RequestError:
        where = ", ".join(f"{name}={size}" for name, size in sizes.items())
        message = f"the model cannot run at {where}\n  {explanation}"
        return (
            self._at_axis(message, min(sizes), sizes) if len(sizes) == 1 else RequestError(message)
        )

    def _find_wrong_axis(
        self, broken: Condition, sizes: Sequence[tuple[str, int]]
    ) -> tuple[str, str]:
        for name, size in sizes:
            axis = self._accepted().axes[name]
            if len(sizes) == 1 or (size in axis.domain and size not in axis.sizes):
                must = requirement(name, axis, broken, size)
                return name, f"{must}, but it is {size}\n  {broken.explanation}"
        # An axis that stands alone on one side is the one that should have followed the others.
        alone = [name for name, _ in sizes if name in map(str, (broken.left, broken.right))]
        found = ", ".join(f"{name} is {size}" for name, size in sizes)
        message = f"{state_briefly(broken)}, but {found}\n  {broken.explanation}"
        return (alone or [sizes[0][0]])[-1], message

    def _at_axis(self, message: str, name: str, sizes: Mapping[str, int]) -> RequestError:
        error, place = RequestError(message), self._signature.places[name][0]
        error.input, error.axis, error.axis_name = place.owner.name, place.position, name
        error.size, error._allowed = sizes[name], self._finder(name, sizes)
        return error

    def _finder(self, name: str, sizes: Mapping[str, int]) -> Callable[[], SizeSet]:
        def find() -> SizeSet:
            others = [
                sum(other != name for other, _ in each.misses(sizes)) for each in self._limits
            ]
            # Where another axis is wrong too, the profiles that come nearest answer.
            nearest = (
                each for each, n in zip(self._limits, others, strict=True) if n == min(others)
            )
            allowed = reduce(SizeSet.union, (each.allowed(name, sizes) for each in nearest))
            for refused, _ in self._checked.refused_sizes:
                if refused == {**sizes, name: refused[name]}:
                    below = allowed.between(-INT64_MAX, refused[name] - 1)
                    allowed = below.union(allowed.between(refused[name] + 1, INT64_MAX))
            return allowed

        return find
