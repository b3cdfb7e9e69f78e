"""Holds a graph and its ranges against the limits of one target, and words what is wrong."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

from dims64.analysis.dataflow import Dataflow
from dims64.analysis.tensor import TensorFact, shape_text
from dims64.checking.tensorrt import table
from dims64.checking.tensorrt.breaches import Breach, Breaches
from dims64.checking.tensorrt.limit import Limit, Needs, Stage
from dims64.checking.tensorrt.target import KNOWN, Target, release_names
from dims64.core.text import listing
from dims64.errors import ShapeError
from dims64.profile.buffers import Buffer
from dims64.profile.ranges import Range, box_of, sizes_at
from dims64.signature.limits import MAX_VOLUME
from dims64.symbolic import Condition, TDim
from dims64.symbolic.arithmetic import Extent, volume
from dims64.symbolic.condition import first_broken
from dims64.symbolic.sizes.words import state_briefly

_MOST_PLACES = 3


class LimitCheck:
    """A limit that a real builder has shown is a fault. One that is only thought to hold warns."""

    def __init__(
        self, graph: Dataflow, target: Target, ranges: Sequence[tuple[str, Mapping[str, Range]]]
    ) -> None:
        """`ranges` has each profile's label for messages, and its axes."""
        self._graph, self._target = graph, target
        breaches = Breaches(graph)
        found = [each for each in breaches.found if self._applies(each)]
        self._of_ranges = [each for each in found if each.needs and _varies(each.needs)]
        self.faults: list[str] = []
        self.warnings: list[str] = []
        self.broken: dict[Limit, bool] = {}
        """For each limit that the graph or the ranges break, whether that is an error."""
        self._report(each for each in found if not each.needs or _always_fails(each.needs))
        names = (str(node.operator).rpartition("::")[2] for node in breaches.custom)
        if custom := [name for name in dict.fromkeys(names) if not self._has_plugin(name)]:
            self.warnings.append(
                f"TensorRT has no {listing(custom)}, so the build needs a plugin of that name\n"
                f"  {breaches.custom[0].name} is the first such node; load one with --plugin"
            )
        self.conditions: dict[Condition, None] = {}
        """What the limits that are errors require of the ranges."""
        constants = list(self._constants([axes for _, axes in ranges]))
        for label, axes in ranges:
            self._add_profile([*self._bounds(axes), *constants], axes, label)

    @property
    def counts(self) -> tuple[int, int]:
        """How many limits are broken as errors, and how many as warnings."""
        errors = sum(self.broken.values())
        return errors, len(self.broken) - errors

    def _add_profile(
        self, conditions: Iterable[tuple[Breach, Condition]], axes: Mapping[str, Range], label: str
    ) -> None:
        doubtful = []
        for breach, condition in conditions:
            verdict = breach.limit.verdict(self._target)
            ends = [end for end in Range._fields if not condition.holds(sizes_at(axes, end))]
            if verdict and verdict.is_error:
                self.conditions[condition] = None
                if ends:
                    self.broken[breach.limit] = True
            elif ends:
                fails = f"{state_briefly(condition)}, which fails at {' and '.join(ends)}"
                doubtful.append(breach._replace(place=f"{breach.place}\n  {fails}"))
        self._report(doubtful, label)

    def check_formats(self, buffers: Iterable[Buffer]) -> None:
        self._report(
            Breach(limit, f"{buffer.name!r} is {buffer.dtype} in {buffer.format}")
            for buffer in buffers
            if (limit := table.FORMATS.get((buffer.format, str(buffer.dtype))))
        )

    def _has_plugin(self, name: str) -> bool:
        return self._target.has_plugin is not None and self._target.has_plugin(name)

    def _applies(self, breach: Breach) -> bool:
        if breach.limit.verdict(self._target) is None:
            return False
        may_be_plugin = breach.limit.stage is Stage.PLUGIN
        return not (may_be_plugin and self._has_plugin(_operator(breach)))

    def _bounds(self, axes: Mapping[str, Range]) -> Iterator[tuple[Breach, Condition]]:
        for breach in (*self._of_ranges, *self._too_large(axes)):
            needs = breach.needs
            if needs and needs.bound is not None and _symbols(needs) <= axes.keys():
                yield breach, self._condition(breach, needs)

    def _constants(
        self, profiles: Sequence[Mapping[str, Range]]
    ) -> Iterator[tuple[Breach, Condition]]:
        """What the builder takes for a constant must have one value in all profiles."""
        for breach in self._of_ranges:
            needs = breach.needs
            if not needs or needs.bound is not None:
                continue
            if not all(_symbols(needs) <= axes.keys() for axes in profiles):
                continue
            extent = TDim(needs.extent)
            if len({end for axes in profiles for end in extent.bounds(box_of(axes))}) > 1:
                try:
                    value = extent.evaluate(self._allowed_point(profiles[0]))
                except ShapeError:  # the graph's own conditions refuse this point
                    continue
                yield breach, self._condition(breach, needs._replace(bound=value))

    def _allowed_point(self, axes: Mapping[str, Range]) -> Mapping[str, int]:
        """Any one value makes a constant, so take one that the other limits allow."""
        points = [sizes_at(axes, end) for end in ("opt", "min", "max")]
        bounds = [condition for _, condition in self._bounds(axes)]
        return next((p for p in points if first_broken(bounds, p) is None), points[0])

    def _condition(self, breach: Breach, needs: Needs) -> Condition:
        extent, bound, node = needs.extent, needs.bound or 0, breach.node
        left, right = (bound, extent) if needs.relation == ">=" else (extent, bound)
        why = f"{breach.place}\n  {self._heading(breach)}; {breach.limit.way_out}"
        origin = (node.name, node.operator) if node else ("", "")
        return Condition("==" if needs.relation == "==" else "<=", left, right, 1, *origin, why)

    def _too_large(self, axes: Mapping[str, Range]) -> Iterator[Breach]:
        """The largest few tensors that pass each limit on volume at max."""
        graph = self._graph
        volumes = graph.by_volume(sizes_at(axes, "max"))
        for most, limit in table.VOLUMES:
            large = [tensor for count, tensors in volumes if count > most for tensor in tensors]
            if not large or not limit.verdict(self._target):
                continue
            if most == MAX_VOLUME and any(t in graph.inputs or t in graph.outputs for t in large):
                continue  # these have a message of their own
            by_formula: dict[Extent, TensorFact] = {}
            for tensor in large:
                if tensor in graph.needed:
                    by_formula.setdefault(volume(tensor.shape or ()), tensor)
            for elements, tensor in islice(by_formula.items(), _MOST_PLACES):
                place = f"{graph.describe(tensor)} is {shape_text(tensor.shape)}"
                if isinstance(elements, int):
                    self._report([Breach(limit, place)])
                else:
                    needs = Needs(elements, most, "", "<=")
                    yield Breach(limit, place, graph.producers.get(tensor), needs)

    def _heading(self, breach: Breach) -> str:
        verdict = breach.limit.verdict(self._target)
        names = release_names(verdict.failing if verdict else KNOWN)
        says = breach.limit.says.format(op=_operator(breach))
        return (
            f"in {' and '.join(names)}, the builder {says}" if names[1:] else f"{names[0]} {says}"
        )

    def _report(self, breaches: Iterable[Breach], label: str = "") -> None:
        """One message for each limit and operator, since a graph repeats its layers."""
        groups: dict[tuple[Limit, str], dict[str, None]] = {}
        for breach in breaches:
            groups.setdefault((breach.limit, self._heading(breach)), {})[breach.place] = None
        for (limit, heading), places in groups.items():
            if verdict := limit.verdict(self._target):
                self.broken[limit] = verdict.is_error
                lines = [label + heading, *_first_few(list(places)), limit.way_out]
                if self._target.falls_back:
                    lines.append("the tool may run such a node outside TensorRT instead")
                elif not verdict.is_error and len(verdict.failing) < len(self._target.releases):
                    lines.append(
                        f"this rests on {verdict.source}; name your release with --tensorrt"
                    )
                elif not verdict.is_error:
                    lines.append(f"this rests on {verdict.source}, so the build may still work")
                messages = self.faults if verdict.is_error else self.warnings
                if (message := "\n  ".join(lines)) not in messages:
                    messages.append(message)


def _operator(breach: Breach) -> str:
    return breach.node.operator.rpartition("::")[2] if breach.node else ""


def _symbols(needs: Needs) -> frozenset[str]:
    return TDim(needs.extent).symbols


def _varies(needs: Needs) -> bool:
    return bool(_symbols(needs))


def _always_fails(needs: Needs) -> bool:
    if _varies(needs) or needs.bound is None:
        return False
    excess = int(needs.extent) - needs.bound
    return {"<=": excess > 0, ">=": excess < 0, "==": excess != 0}[needs.relation]


def _first_few(places: Sequence[str]) -> Sequence[str]:
    hidden = len(places) - _MOST_PLACES
    return [*places[:_MOST_PLACES], f"and {hidden} more like these"] if hidden > 1 else places
