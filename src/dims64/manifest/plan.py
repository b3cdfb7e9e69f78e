"""Checks one request against an engine's profiles, and sizes its buffers."""

from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from dims64.errors import ShapeError, ShapeTypeError
from dims64.manifest.buffer_sizes import BufferSizes, ReadOnly, Shape
from dims64.manifest.profile_limits import ProfileLimits
from dims64.profile.checked import Checked
from dims64.signature.signature import Shapes, Values, flattened

if TYPE_CHECKING:
    from dims64.manifest.padding import Padder
    from dims64.manifest.refusals import Refusals

CACHED_PLANS = 4096
_MANY_INPUTS = 12
_Answer = TypeVar("_Answer")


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
    """Refusing and padding need the solver, so a server that does neither never loads it."""

    def __init__(self, checked: Checked) -> None:
        self._checked, self._signature = checked, checked.signature
        self._limits = [ProfileLimits(checked, index) for index in range(len(checked.profiles))]
        self._buffers = BufferSizes(checked.inputs, checked.outputs)
        self.plan = _remembering(self._plan)
        self.pad = _remembering(self._pad)
        if len(checked.inputs) > _MANY_INPUTS:
            plan, pad, fewer = self.plan, self.pad, self._signature.without_repeats
            self.plan = lambda shapes, values: plan(fewer(shapes), values)
            self.pad = lambda shapes, values: pad(fewer(shapes), values)

    def _plan(self, shapes: Shapes, values: Values) -> Plan:
        given = self._bind(shapes, values, False)
        nearest, axes, least = None, given, 0
        for limits in self._limits:
            sizes = limits.completed(given) if limits.derived else given
            distance = limits.distance(sizes)
            if distance is not None and (nearest is None or distance < least):
                nearest, axes, least = limits, sizes, distance
        if nearest is None:
            raise self._refusals.of_ranges(given)
        runs, broken, formulas_hold = nearest.requirements.judge(axes)
        if broken is not None:
            raise self._refusals.of_condition(broken, axes)
        for refused, explanation in self._checked.refused_sizes:
            if refused == axes:
                raise self._refusals.of_sizes(axes, explanation)
        kind = Plan if runs else _UncertainPlan
        return kind(nearest.index, ReadOnly(axes), *self._buffers.at(axes, formulas_hold))

    def _pad(self, shapes: Shapes, values: Values) -> Mapping[str, tuple[int, ...]]:
        least = self._bind(shapes, values, True)
        found = [point for each in self._padders if (point := each.pad(least)) is not None]
        if not found:
            raise self._refusals.of_padding(least)
        best = min(found, key=self._buffers.input_elements) if found[1:] else found[0]
        return self._buffers.input_shapes(best)

    def _bind(self, shapes: Shapes, values: Values, padding: bool) -> dict[str, int]:
        sizes, _, other_values, faults = self._signature.bind(shapes, values, padding=padding)
        for name in other_values:
            raise ShapeError(f"input {name!r} is no shape tensor; give only its shape")
        if faults:
            for name, shape in shapes.items():
                if isinstance(shape, Iterator):  # looking for it in the cache has used it up
                    raise ShapeTypeError(f"the shape of {name!r} is an iterator; give a tuple")
            raise self._refusals.of_mismatches(faults)
        return sizes

    @cached_property
    def _refusals(self) -> "Refusals":
        from dims64.manifest.refusals import Refusals

        return Refusals(self._checked, self._limits)

    @cached_property
    def _padders(self) -> "list[Padder]":
        from dims64.manifest.padding import Padder

        return [Padder(self._checked, each, self._buffers.input_elements) for each in self._limits]


def _remembering(
    answer: Callable[[Shapes, Values], _Answer],
) -> Callable[[Shapes, Values | None], _Answer]:
    """Keeps the answers to the latest requests."""
    recent: OrderedDict[object, _Answer] = OrderedDict()

    def remembered(shapes: Shapes, values: Values | None) -> _Answer:
        try:
            key: tuple[object, ...] = (*shapes, *map(tuple, shapes.values()))
            if values is not None:
                key += (None, *values, *map(flattened, values.values()))
            found = recent.get(key)
        except (AttributeError, TypeError):  # binding will say what is wrong
            return answer(shapes, {} if values is None else values)
        if found is None:
            found = recent[key] = answer(shapes, values or {})
            if len(recent) > CACHED_PLANS:
                recent.popitem(last=False)
        return found

    return remembered
