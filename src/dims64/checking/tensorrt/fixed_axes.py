"""Axes that TensorRT's parser needs fixed. It never sees the ranges, even those of one size."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dims64.analysis import Analysis
from dims64.analysis.dataflow import Dataflow
from dims64.checking.reshape_command import reshape_command
from dims64.checking.tensorrt.limit_check import LimitCheck
from dims64.checking.tensorrt.target import Target
from dims64.core.text import listing
from dims64.profile.ranges import Range
from dims64.signature.signature import Request

_MOST_SPARED = 8
"""Each axis that might stay dynamic costs a walk of the graph."""


class FixedAxes(NamedTuple):
    sizes: Mapping[str, int]
    limits: LimitCheck
    """Those of the graph with these sizes written into it."""


def axes_to_fix(
    graph: Dataflow,
    limits: LimitCheck,
    target: Target,
    ranges: Sequence[tuple[str, Mapping[str, Range]]],
) -> FixedAxes | None:
    """Of the axes that have one size in all profiles, those whose fixing lifts a limit."""

    def fixed(sizes: Mapping[str, int]) -> FixedAxes | None:
        analysis = Analysis(graph.model, graph.declared, Request(dict(sizes)), keeps_nodes=True)
        if len(analysis.unseen) > len(graph.findings.unseen):
            return None
        return FixedAxes(sizes, LimitCheck(Dataflow(analysis), target, ranges))

    if not any(limits.counts):
        return None
    given = {
        name: {size for _, axes in ranges for size in axes.get(name, (0, 1))}
        for name in sorted(graph.findings.input_extents)
    }
    pinned = {name: min(sizes) for name, sizes in given.items() if len(sizes) == 1}
    best = fixed(pinned) if pinned else None
    if best is None or best.limits.counts >= limits.counts:
        return None
    for spared in list(pinned)[:_MOST_SPARED]:
        rest = {name: size for name, size in best.sizes.items() if name != spared}
        if rest and (fewer := fixed(rest)) and fewer.limits.counts <= best.limits.counts:
            best = fewer
    return best


def fixing_advice(graph: Dataflow, sizes: Mapping[str, int], target: Target) -> str:
    command = reshape_command(graph.model.path, "fixed", sizes)
    who = "`build` sees to that; for other tools," if target.fixes_axes else "to fix that,"
    return (
        f"TensorRT takes this model only with {listing(sizes)} fixed in the file\n"
        f"  {who} use: {command}"
    )
