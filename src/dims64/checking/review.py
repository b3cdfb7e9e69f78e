"""Holds one profile against a model. `check` reports the result, and advice is tried with it."""

from collections.abc import Sequence
from functools import cached_property

from dims64.analysis import Analysis, all_conditions
from dims64.checking.buffers import output_buffer, volume_faults
from dims64.checking.gaps import Gap, find_gaps
from dims64.checking.graph_check import GraphCheck, RefusedEnd, refused_ends
from dims64.checking.kv_cache import model_formulas
from dims64.profile.profile import Profile
from dims64.profile.resolve import Resolution
from dims64.signature.signature import Signature
from dims64.signature.spec import Declared
from dims64.symbolic import TDim
from dims64.symbolic.sizes import accepted_sizes


class Reviewer:
    """What the reviews of a model's profiles share."""

    def __init__(
        self, signature: Signature, outputs: Sequence[Declared], analysis: Analysis | None
    ) -> None:
        self.signature, self.analysis = signature, analysis
        self.outputs = [output_buffer(spec, analysis) for spec in outputs]
        self.conditions = analysis.conditions if analysis else ()
        self.accepted = accepted_sizes(
            all_conditions(analysis) if analysis else (), signature.domains
        )

    def review(self, profile: Profile) -> "Review":
        return Review(self, profile)

    def formulas(self) -> dict[str, TDim]:
        """Of the axes that follow from others in the graph."""
        analysis = self.analysis
        return model_formulas(analysis, self.signature, self.accepted)[0] if analysis else {}


class Review:
    def __init__(self, reviewer: Reviewer, profile: Profile) -> None:
        self._reviewer, self.profile = reviewer, profile
        self.resolution = Resolution(profile, reviewer.signature, model_formulas=reviewer.formulas)
        axes, analysis = self.resolution.axes, reviewer.analysis
        self.faults = self.resolution.faults or list(volume_faults(reviewer.outputs, axes))
        """What is wrong whatever the graph. `force` does not override these."""
        self.graph = GraphCheck(analysis, reviewer.accepted, axes) if analysis else None

    @cached_property
    def refused_ends(self) -> list[RefusedEnd]:
        analysis = self._reviewer.analysis
        return (
            []
            if self.faults or not analysis
            else list(refused_ends(analysis, self.resolution.axes))
        )

    @cached_property
    def refusals(self) -> list[str]:
        """Why a min, opt or max does not run."""
        return (self.graph.faults if self.graph else []) or list(map(str, self.refused_ends))

    @property
    def passes(self) -> bool:
        return not self.faults and not self.refusals

    @cached_property
    def gaps(self) -> list[Gap]:
        reviewer, resolution = self._reviewer, self.resolution
        if reviewer.analysis is None or self.graph is None:
            return []
        ranges = resolution.axes, resolution.derived
        return find_gaps(reviewer.analysis, reviewer.accepted, *ranges, self.graph.refused)
