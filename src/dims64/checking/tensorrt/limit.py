"""`Limit`: one thing that some releases of TensorRT will not build, and how that is known."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple, TypeAlias

from dims64.analysis.dataflow import Dataflow
from dims64.analysis.node import Node
from dims64.checking.tensorrt.target import (
    KNOWN,
    Release,
    Target,
    nearest_known,
    releases,
    span_name,
)
from dims64.symbolic.arithmetic import Extent


class Stage(Enum):
    """Which part of TensorRT refuses."""

    PARSER = auto()
    """It reads every node, so the limit holds for one that no output needs too."""
    PLUGIN = auto()
    """The parser, unless a plugin has the operator's name."""
    BUILDER = auto()
    """It sees only the nodes that an output needs."""
    KERNELS = auto()
    """The builder, when it finds no kernel. Other GPUs or settings may have one."""


class Needs(NamedTuple):
    """A limit that the ranges decide: `extent <= bound` or `extent == bound`."""

    extent: Extent
    bound: int | None
    """None stands for any one value, which the builder then takes for a constant."""
    detail: str
    relation: str = "=="


Test: TypeAlias = Callable[[Node, Dataflow], "str | Needs | None"]
"""Gives what is wrong with a node, to follow its name; or what it needs of the ranges."""


class Verdict(NamedTuple):
    """What a limit means for a target."""

    failing: frozenset[Release]
    is_error: bool
    source: str
    """For a warning, what it rests on."""


@dataclass(frozen=True, eq=False)
class Limit:
    operators: str
    """Separated by spaces."""
    test: Test | None
    """None if every such node breaks it."""
    says: str
    """Follows "TensorRT". {op} stands for the operator."""
    way_out: str
    seen: str = "rtx"
    """The releases whose real builder refuses it, as spans that commas separate."""
    read: str = ""
    """Other releases that refuse it, by `source`."""
    source: str = "onnx-tensorrt's docs/operators.md"
    stage: Stage = Stage.PARSER
    only_rtx: bool = False
    """If not, what TensorRT-RTX's parser refuses is a warning for TensorRT, which shares it."""
    is_in_api: bool = False
    """Whether the API has no way to say it, so that reading is as sure as a build."""

    def verdict(self, target: Target) -> Verdict | None:
        """None if no release of the target is known or thought to have this limit."""
        seen, read = _spans(self.seen), _spans(self.read)
        documented = {each for each in target.releases if nearest_known(each) in read}
        shares_parser = self.stage is Stage.PARSER and not (self.read or self.only_rtx)
        inferred = {
            each
            for each in target.releases
            if nearest_known(each) in seen
            or (shares_parser and each.backend == "tensorrt" and seen >= releases("rtx"))
        }
        if not (failing := frozenset(documented | inferred)):
            return None
        if self.stage is Stage.KERNELS and target.has_own_settings:
            return Verdict(failing, False, "builds with the default GPUs and settings")
        is_everywhere = bool(seen) and seen | read == frozenset(KNOWN)
        is_shown = (seen | read if self.is_in_api else seen).issuperset(target.releases)
        is_error = (
            is_shown or (is_everywhere and target.releases == KNOWN)
        ) and not target.falls_back
        sources = [self.source] * bool(documented)
        if inferred:
            sources.append(f"builds with {span_name(seen)}")
        who = frozenset(KNOWN) if is_error and is_everywhere else failing
        return Verdict(who, is_error, ", and ".join(sources))


def _spans(text: str) -> frozenset[Release]:
    return releases(*filter(None, text.split(", ")))
