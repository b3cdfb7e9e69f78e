"""Checks one request against an engine's profiles, and sizes its buffers."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from math import prod
from typing import Any, NamedTuple, NoReturn, TypeAlias

from dims64.errors import ShapeError
from dims64.layout import nbytes
from dims64.profile.buffers import Buffer
from dims64.profile.checked import Checked
from dims64.profile.ranges import box_of
from dims64.profile.resolve import ResolvedProfile
from dims64.signature.binding import Binder, listed
from dims64.signature.limits import domains
from dims64.symbolic import Condition
from dims64.symbolic.sizes.accepted import AcceptedSizes, accepted_sizes, essential, requirement
from dims64.symbolic.sizes.words import state

CACHED_PLANS = 4096

Shape: TypeAlias = tuple[int | None, ...]
_Sizer: TypeAlias = Callable[[Mapping[str, int]], tuple[Shape | None, int | None]]


class Plan(NamedTuple):
    """How to run one request. None stands for what is known only after the run."""

    profile: int
    """Of the profiles that hold the request, the one whose opt is nearest to it."""
    axes: Mapping[str, int]
    input_shapes: Mapping[str, tuple[int, ...]]
    output_shapes: Mapping[str, Shape | None]
    nbytes: Mapping[str, int | None]
    """The size of each input's and output's buffer, padding included."""


class _Shared(dict[str, Any]):
    """Read-only, since every later request of its shape gets it too. JSON and pickle take it."""

    def _refuse(self, *arguments: object, **keywords: object) -> NoReturn:
        raise TypeError("a plan is shared between requests; copy this with dict() to change it")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return _Shared, (dict(self),)


class Planner:
    def __init__(self, checked: Checked) -> None:
        self._checked, self._profiles = checked, checked.profiles
        self._binder = Binder(checked.declared)
        self._limits = [list(each.axes.items()) for each in checked.profiles]
        # Most conditions hold everywhere inside a profile, and need no test on each request.
        self._conditions = [
            essential(checked.conditions, box_of(each.axes)) for each in checked.profiles
        ]
        self._inputs = _grouped(checked.inputs)
        self._outputs = _grouped(checked.outputs)
        self._recent: OrderedDict[object, Plan] = OrderedDict()

    def plan(self, shapes: Mapping[str, Any], values: Mapping[str, Any] | None) -> Plan:
        try:
            key: tuple[object, ...] = (*shapes, *map(tuple, shapes.values()))
            if values is not None:
                key += (None, *values, *map(listed, values.values()))
            plan = self._recent.get(key)
        except (AttributeError, TypeError):  # the binder will say what is wrong
            return self._new_plan(shapes, values)
        if plan is None:
            plan = self._recent[key] = self._new_plan(shapes, values)
            if len(self._recent) > CACHED_PLANS:
                self._recent.popitem(last=False)
        return plan

    def _new_plan(self, shapes: Mapping[str, Any], values: Mapping[str, Any] | None) -> Plan:
        axes = self._binder.bind(shapes, {} if values is None else values)
        profile = self._nearest_profile(axes)
        for condition in self._conditions[profile]:
            if not condition.holds(axes):
                raise ShapeError(f"{self._breach(condition, axes)}\n  {condition.explanation}")
        inputs: dict[str, Any] = {}
        outputs: dict[str, Shape | None] = {}
        sizes_in_bytes = {}
        for found, groups in ((inputs, self._inputs), (outputs, self._outputs)):
            for names, sizer in groups:
                shape, size = sizer(axes)
                for name in names:
                    found[name] = shape
                    sizes_in_bytes[name] = size
        return Plan(profile, *map(_Shared, (axes, inputs, outputs, sizes_in_bytes)))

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
        sizes = {name: size for name, size in axes.items() if name in condition.symbols}
        if len(sizes) != 1:
            found = ", ".join(f"{name} is {size}" for name, size in sizes.items())
            return f"{state(condition)}, but {found}" if sizes else "the model cannot run"
        ((name, size),) = sizes.items()
        return f"{requirement(name, self._accepted.axes[name], condition, size)}, but it is {size}"

    @cached_property
    def _accepted(self) -> AcceptedSizes:
        return accepted_sizes(self._checked.conditions, domains(self._checked.declared))

    def _misses(self, axes: Mapping[str, int]) -> Iterator[str]:
        yield "the engine was not built for these shapes; resize the request, or widen its ranges"
        for index, profile in enumerate(self._profiles):
            label = f"profile {profile.name or index}: " if len(self._profiles) > 1 else ""
            yield from (label + miss for miss in self._outside(profile, axes))

    def _outside(self, profile: ResolvedProfile, axes: Mapping[str, int]) -> Iterator[str]:
        for name, (low, _, high) in profile.axes.items():
            if not low <= axes[name] <= high:
                allowed = low if low == high else f"{low} to {high}"
                yield f"{self._binder.place(name)} is {axes[name]}, but must be {allowed}"


def _grouped(buffers: Iterable[Buffer]) -> list[tuple[list[str], _Sizer]]:
    """Buffers that are alike, as a cache's many are, get sized once."""
    groups: dict[tuple[Any, ...], tuple[list[str], _Sizer]] = {}
    for buffer in buffers:
        key = (str(buffer.shape), buffer.dtype, buffer.format)
        groups.setdefault(key, ([], _sizer(buffer)))[0].append(buffer.name)
    return list(groups.values())


def _sizer(buffer: Buffer) -> _Sizer:
    if buffer.shape.rank is None:
        return lambda _: (None, None)
    fixed: list[Any] = [None if each is None else each.as_int() for each in buffer.shape]
    varying = [(axis, each) for axis, each in enumerate(buffer.shape) if each and each.symbols]
    kind = buffer.dtype if all(each is not None for each in buffer.shape) else None
    is_linear = buffer.format == "LINEAR"

    def size(axes: Mapping[str, int]) -> tuple[Shape | None, int | None]:
        shape = fixed.copy()
        for axis, extent in varying:
            shape[axis] = extent.evaluate(axes)
        if kind is None:
            return tuple(shape), None
        if is_linear:
            return tuple(shape), kind.packed_bytes(prod(shape))
        return tuple(shape), nbytes(shape, kind, buffer.format)

    return size
