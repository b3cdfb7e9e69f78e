"""What is said of a graph besides the sizes that it runs at: limits, indices and memory."""

from collections.abc import Iterable, Mapping, Sequence

from dims64.analysis import Analysis, with_conditions, with_ranks_settled
from dims64.analysis.dataflow import Dataflow
from dims64.checking.indices import index_bounds, position_warnings
from dims64.checking.inner_tensors import largest_inner_tensor
from dims64.checking.tensorrt.fixed_axes import axes_to_fix, fixing_advice
from dims64.checking.tensorrt.limit_check import LimitCheck
from dims64.checking.tensorrt.target import Target
from dims64.core.text import with_short_explanation
from dims64.profile.buffers import Buffer
from dims64.profile.profile import Profile, profile_label
from dims64.profile.ranges import Range, box_of
from dims64.profile.resolve import Resolution
from dims64.signature.signature import Signature


class EngineCheck:
    """The limits are those of TensorRT's ONNX parser and builder. With no `target`, none apply."""

    def __init__(
        self,
        analysis: Analysis,
        signature: Signature,
        profiles: Sequence[Profile],
        target: Target | None,
    ) -> None:
        ranges = [Resolution(profile, signature).axes for profile in profiles]
        self.analysis = with_ranks_settled(analysis, [box_of(axes) for axes in ranges])
        graph = Dataflow(self.analysis)
        labelled = [(profile_label(profiles, index), axes) for index, axes in enumerate(ranges)]
        self.index_bounds = index_bounds(graph)
        self.unused_inputs = tuple(graph.unused_inputs())
        self.largest_tensors = tuple(largest_inner_tensor(graph, axes) for axes in ranges)
        self.fixed_axes: tuple[str, ...] = ()
        self._faults: list[str] = []
        self._warnings = [
            label + with_short_explanation(warning)
            for label, axes in labelled
            for warning in position_warnings(graph, self.index_bounds, axes)
        ]
        self._limits = self._check_limits(graph, target, labelled) if target else None
        self.with_limits = with_conditions(
            self.analysis, [*self._limits.conditions] if self._limits else ()
        )
        """The analysis, with what the limits require of the ranges among its conditions."""

    def _check_limits(
        self, graph: Dataflow, target: Target, ranges: Sequence[tuple[str, Mapping[str, Range]]]
    ) -> LimitCheck:
        limits = LimitCheck(graph, target, ranges)
        if (fixed := axes_to_fix(graph, limits, target, ranges)) is None:
            return limits
        is_fault = not target.fixes_axes and fixed.limits.counts[0] < limits.counts[0]
        messages = self._faults if is_fault else self._warnings
        messages.append(fixing_advice(graph, fixed.sizes, target))
        self.fixed_axes = tuple(fixed.sizes)
        return fixed.limits

    def messages(self, buffers: Iterable[Buffer]) -> tuple[list[str], list[str]]:
        """The faults and the warnings, besides those that `with_limits` leads to."""
        if self._limits is None:
            return [], self._warnings
        self._limits.check_formats(buffers)
        return (
            [*map(with_short_explanation, self._limits.faults), *self._faults],
            [*map(with_short_explanation, self._limits.warnings), *self._warnings],
        )
