"""What is said of a graph besides the sizes that it runs at: limits, indices and memory."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from dims64.analysis import Analysis, with_conditions, with_ranks_settled
from dims64.analysis.dataflow import Dataflow
from dims64.checking.indices import index_bounds, position_warnings
from dims64.checking.inner_tensors import largest_inner_tensor
from dims64.checking.tensorrt.limit_check import LimitCheck
from dims64.checking.tensorrt.target import Target
from dims64.core.text import listing
from dims64.profile.buffers import Buffer
from dims64.profile.profile import Profile, profile_label
from dims64.profile.ranges import Range, box_of
from dims64.profile.resolve import Resolution
from dims64.signature.signature import Request, Signature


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
        graph = self._graph = Dataflow(self.analysis)
        labelled = [(profile_label(profiles, index), axes) for index, axes in enumerate(ranges)]
        self._bounds = index_bounds(graph)
        self._largest = tuple(largest_inner_tensor(graph, axes) for axes in ranges)
        self._warnings = [
            label + warning
            for label, axes in labelled
            for warning in position_warnings(graph, self._bounds, axes)
        ]
        self._fixed: dict[str, int] = {}
        self._limits = self._check_limits(target, labelled) if target else None
        self.with_limits = with_conditions(
            self.analysis, [*self._limits.conditions] if self._limits else ()
        )
        """The analysis, with what the limits require of the ranges among its conditions."""

    def _check_limits(
        self, target: Target, ranges: Sequence[tuple[str, Mapping[str, Range]]]
    ) -> LimitCheck:
        """The parser never sees the ranges, so it must be told of an axis that has one size."""
        graph = self._graph
        limits = LimitCheck(graph, target, ranges)
        sizes = {
            name: {size for _, axes in ranges for size in axes.get(name, (0, 1))}
            for name in sorted(graph.findings.input_extents)
        }
        pinned = {name: min(each) for name, each in sizes.items() if len(each) == 1}
        if not pinned or not any(limits.counts):
            return limits
        fixed = Analysis(graph.model, graph.declared, Request(pinned), keeps_nodes=True)
        fewer = LimitCheck(Dataflow(fixed), target, ranges)
        if fewer.counts >= limits.counts or len(fixed.unseen) > len(self.analysis.unseen):
            return limits
        self._fixed = pinned
        flags = shlex.join(f"--axis={name}={size}" for name, size in pinned.items())
        self._warnings.append(
            f"TensorRT takes this model only with {listing(pinned)} fixed in the file\n"
            f"  `build` sees to that; for other tools, use: dims64 reshape MODEL {flags}"
        )
        return fewer

    def messages(self, buffers: Iterable[Buffer]) -> tuple[list[str], list[str]]:
        """The faults and the warnings, besides those that `with_limits` leads to."""
        if self._limits is None:
            return [], self._warnings
        self._limits.check_formats(buffers)
        return self._limits.faults, [*self._limits.warnings, *self._warnings]

    def findings(self) -> dict[str, Any]:
        """Fields of `Checked`."""
        return {
            "index_bounds": self._bounds,
            "unused_inputs": tuple(self._graph.unused_inputs()),
            "largest_tensors": self._largest,
            "fixed_axes": tuple(self._fixed),
        }
