"""What other packages ask of an `Analysis`, beyond its public members."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from dims64.analysis.result import Analysis
from dims64.signature.verdict import Requirements
from dims64.symbolic import Condition
from dims64.symbolic.intervals import Interval
from dims64.symbolic.sizes.accepted import may_fail

_NODES_TO_START_A_WALK = 10
_MOVE_FIRST = frozenset(
    """Cast Gather Identity Reshape Slice Split Squeeze Transpose Unsqueeze TRT_Shuffle
    TRT_Slice""".split()  # noqa: SIM905
)
_MOVE_ELEMENTS = _MOVE_FIRST | {"Concat"}


def for_ranges(
    analysis: Analysis, boxes: Sequence[Mapping[str, Interval]]
) -> tuple[Analysis, tuple[Condition, ...]]:
    """The analysis whose formulas serve these ranges best, and its assumptions that may fail there.

    Where float32 may round a size, that is one whose formulas spell the rounding out.
    """

    def at_risk(candidate: Analysis) -> tuple[Condition, ...]:
        found = (each for box in boxes for each in may_fail(candidate.assumptions, box))
        return tuple(dict.fromkeys(found))

    if risks := at_risk(analysis):
        exact = Analysis(
            analysis._model, analysis._declared, rounds_floats=True, within=analysis._within
        )
        if len(exact.unseen) <= len(analysis.unseen) and set(fewer := at_risk(exact)) != set(risks):
            return exact, fewer
    return analysis, risks


def with_conditions(analysis: Analysis, conditions: Sequence[Condition]) -> Analysis:
    """A copy that also requires these, such as what a TensorRT requires of the sizes."""
    if not conditions:
        return analysis
    joined = object.__new__(Analysis)  # `copy` would go through pickling, and walk the graph again
    vars(joined).update(vars(analysis), conditions=(*analysis.conditions, *conditions))
    own = analysis._requirements
    joined._requirements = Requirements(
        joined.conditions, analysis.assumptions, own.complete, analysis.undecided
    )
    return joined


def with_ranks_settled(analysis: Analysis, boxes: Sequence[Mapping[str, Interval]]) -> Analysis:
    """Where a rank depends on the sizes, as after `squeeze`, the ranges may decide it."""
    if not analysis._findings.has_open_fork or not boxes:
        return analysis
    names = set(boxes[0]).intersection(*boxes)
    hull = {n: (min(b[n][0] for b in boxes), max(b[n][1] for b in boxes)) for n in sorted(names)}
    settled = Analysis(analysis._model, analysis._declared, within=hull, keeps_nodes=True)
    return settled if len(settled.unseen) < len(analysis.unseen) else analysis


def first_cause(analysis: Analysis, points: Iterable[Mapping[str, int]]) -> Condition | None:
    """The earliest node's condition that fails at any of the points, even if it was implied."""
    points = list(points)
    for condition in analysis._findings.conditions:
        if any(condition.symbols == p.keys() and not condition.holds(p) for p in points):
            return condition
    return None


def affordable_walks(analysis: Analysis, nodes: int) -> int:
    """How many sizes `broken_at` can walk the graph for, within a budget of visited nodes."""
    return nodes // (len(analysis._tensors) + _NODES_TO_START_A_WALK)


def carried_inputs(analysis: Analysis) -> Iterator[tuple[str, str]]:
    """Each (input, output) where the output holds the input's elements unchanged, among others."""
    makers = {name: node for node in analysis._model.proto.graph.node for name in node.output}
    seen: set[str] = set()
    for output in analysis.outputs:
        pending = [output]
        while pending:
            if (name := pending.pop()) in analysis.inputs:
                yield name, output
            elif name not in seen and (node := makers.get(name)):
                seen.add(name)
                if node.op_type in _MOVE_ELEMENTS or "Attention" in node.op_type:
                    pending += node.input[: 1 if node.op_type in _MOVE_FIRST else None]
                for branch in (each.g for each in node.attribute if node.op_type == "If"):
                    makers |= {made: inner for inner in branch.node for made in inner.output}
                    pending += (value.name for value in branch.output)


def all_conditions(analysis: Analysis) -> list[Condition]:
    """With those that a later node's imply, so that the earlier node can be the one blamed."""
    return list(dict.fromkeys((*analysis._findings.all_conditions(), *analysis.conditions)))
