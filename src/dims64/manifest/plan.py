"""Checks one request against an engine's profiles, and sizes its buffers."""

from collections import OrderedDict
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from dims64.errors import ShapeError, ShapeTypeError
from dims64.manifest.buffer_sizes import BufferSizes, ReadOnly, Shape
from dims64.profile.checked import Checked
from dims64.profile.ranges import box_of
from dims64.profile.resolved import ResolvedProfile
from dims64.signature.signature import flattened
from dims64.signature.verdict import Requirements
from dims64.symbolic import Condition
from dims64.symbolic.condition import holds_within

if TYPE_CHECKING:
    from dims64.symbolic.sizes import AxisSizes

CACHED_PLANS = 4096


class Plan(NamedTuple):
    """How to run one request. None stands for what is known only after the run."""

    profile: int
    """Of the profiles that hold the request, the one whose opt is nearest to it."""
    axes: Mapping[str, int]
    input_shapes: Mapping[str, tuple[int, ...]]
    output_shapes: Mapping[str, Shape | None]
    nbytes: Mapping[str, int | None]
    """The size of each input's and output's buffer, padding included."""

    @property
    def is_certain(self) -> bool:
        """Whether the graph is known to run at these sizes. False means that it cannot be told."""
        return not isinstance(self, _UncertainPlan)


class _UncertainPlan(Plan):
    """A subclass rather than a field, so that a plan still unpacks into five."""

    __slots__ = ()


_Shared = ReadOnly  # the name in pickled plans of the first release


class Planner:
    def __init__(self, checked: Checked) -> None:
        self._checked, self._profiles = checked, checked.profiles
        self._signature = checked.signature
        self._limits = [list(each.axes.items()) for each in checked.profiles]
        # Most conditions hold everywhere inside a profile, and need no test on each request.
        self._requirements = [
            Requirements(
                [each for each in checked.conditions if not holds_within(each, box)],
                checked.assumptions,
                checked.conditions_complete,
            )
            for box in (box_of(profile.axes) for profile in checked.profiles)
        ]
        self._sizes = BufferSizes(checked.inputs, checked.outputs)
        self._solved: dict[str, AxisSizes] = {}
        self._recent: OrderedDict[object, Plan] = OrderedDict()

    def plan(self, shapes: Mapping[str, Any], values: Mapping[str, Any] | None) -> Plan:
        try:
            key: tuple[object, ...] = (*shapes, *map(tuple, shapes.values()))
            if values is not None:
                key += (None, *values, *map(flattened, values.values()))
            plan = self._recent.get(key)
        except (AttributeError, TypeError):  # binding will say what is wrong
            return self._new_plan(shapes, values)
        if plan is None:
            plan = self._recent[key] = self._new_plan(shapes, values)
            if len(self._recent) > CACHED_PLANS:
                self._recent.popitem(last=False)
        return plan

    def _new_plan(self, shapes: Mapping[str, Any], values: Mapping[str, Any] | None) -> Plan:
        axes = self._bind(shapes, {} if values is None else values)
        profile = self._nearest_profile(axes)
        runs, broken, formulas_hold = self._requirements[profile].judge(axes)
        if broken is not None:
            raise ShapeError(f"{self._breach(broken, axes)}\n  {broken.explanation}")
        for sizes, explanation in self._checked.refused_sizes:
            if sizes == axes:
                where = ", ".join(f"{name}={size}" for name, size in axes.items())
                raise ShapeError(f"the model cannot run at {where}\n  {explanation}")
        kind = Plan if runs else _UncertainPlan
        return kind(profile, ReadOnly(axes), *self._sizes.at(axes, formulas_hold))

    def _bind(self, shapes: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, int]:
        axes, _, other_values, faults = self._signature.bind(shapes, values)
        for name in other_values:
            raise ShapeError(f"input {name!r} is no shape tensor; give only its shape")
        if faults or len(axes) < len(self._signature.places):
            for name, shape in shapes.items():
                if isinstance(shape, Iterator):  # looking for it in the cache has used it up
                    raise ShapeTypeError(f"the shape of {name!r} is an iterator; give a tuple")
            raise ShapeError("\n".join(faults or self._signature.missing(axes)))
        return axes

    def _nearest_profile(self, axes: Mapping[str, int]) -> int:
        best, least = None, 0
        for index, limits in enumerate(self._limits):
            distance = 0
            for name, (low, opt, high) in limits:
                size = axes[name]
                if not low <= size <= high:
                    break
                distance += abs(size - opt)
            else:
                if best is None or distance < least:
                    best, least = index, distance
        if best is None:
            raise ShapeError("\n  ".join(self._misses(axes)))
        return best

    def _breach(self, condition: Condition, axes: Mapping[str, int]) -> str:
        # Only a refusal needs the solver, so a server that is sent none never loads it.
        from dims64.symbolic.sizes.accepted import requirement, solve_axis
        from dims64.symbolic.sizes.words import state

        sizes = {name: size for name, size in axes.items() if name in condition.symbols}
        if len(sizes) != 1:
            found = ", ".join(f"{name} is {size}" for name, size in sizes.items())
            return f"{state(condition)}, but {found}" if sizes else "the model cannot run"
        ((name, size),) = sizes.items()
        if name not in self._solved:
            self._solved[name] = solve_axis(
                self._checked.conditions, name, self._signature.domains[name]
            )
        return f"{requirement(name, self._solved[name], condition, size)}, but it is {size}"

    def _misses(self, axes: Mapping[str, int]) -> Iterator[str]:
        yield "the engine was not built for these shapes; resize the request, or widen its ranges"
        for index, profile in enumerate(self._profiles):
            label = f"profile {profile.name or index}: " if len(self._profiles) > 1 else ""
            yield from (label + miss for miss in self._outside(profile, axes))

    def _outside(self, profile: ResolvedProfile, axes: Mapping[str, int]) -> Iterator[str]:
        for name, (low, _, high) in profile.axes.items():
            if not low <= axes[name] <= high:
                allowed = low if low == high else f"{low} to {high}"
                yield f"{self._signature.places[name][0]} is {axes[name]}, but must be {allowed}"
