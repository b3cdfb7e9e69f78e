"""Walks the graph again, in the few cases where a first walk learns something too late."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from dims64.analysis.findings import Choice, Findings
from dims64.analysis.inputs import input_tensor
from dims64.analysis.tensor import TensorFact
from dims64.analysis.walk import walk
from dims64.model.file import OnnxModel
from dims64.signature.signature import Request, Signature
from dims64.symbolic import Condition, Function, TDim, fold
from dims64.symbolic.condition import by_axis, first_broken
from dims64.symbolic.intervals import Interval
from dims64.symbolic.sizes import solve_axis

_ANY_EXTENT = 2**62
_PLAIN_CLAMPS = 2
MAX_FORKS = 8
"""Each costs three more walks."""


class Walked(NamedTuple):
    findings: Findings
    inputs: dict[str, TensorFact]
    tensors: dict[str, TensorFact]


def walk_until_settled(
    model: OnnxModel,
    signature: Signature,
    request: Request,
    rounds_floats: bool,
    within: Mapping[str, Interval],
    keeps_nodes: bool,
) -> Walked:
    """A fork is a rank that depends on the sizes, such as that of PyTorch's `squeeze`.

    Where one of its two ranks is wrong for a later node, the other becomes a condition.
    The results hold only for the sizes `within` these bounds.
    """

    def attempt(choices: Sequence[Choice], bounds: Sequence[Condition] = ()) -> Walked:
        findings = Findings(choices, bounds, rounds_floats)
        findings.keeps_nodes = keeps_nodes
        for name, (low, high) in within.items():
            findings.learn_at_most(int(low), TDim.symbol(name))
            findings.learn_at_most(TDim.symbol(name), int(high))
        inputs = {
            name: input_tensor(spec, findings, request) for name, spec in signature.inputs.items()
        }
        return Walked(findings, inputs, walk(model, inputs, findings))

    settled: list[Choice] = []
    walked = attempt(settled)
    while walked.findings.has_open_fork and len(settled) < MAX_FORKS:
        if_true, if_false = (
            attempt([*settled, Choice(way)]).findings.rank_errors for way in (True, False)
        )
        if bool(if_true) == bool(if_false):
            break
        settled.append(Choice(not if_true, (if_true or if_false)[0]))
        walked = attempt(settled)
    if bounds := [*walked.findings.learned_late(), *_hidden_bounds(walked.findings)]:
        assumptions, walked = walked.findings.assumptions, attempt(settled, bounds)
        walked.findings.assumptions |= assumptions  # the bounds rest on these
    return walked


def _hidden_bounds(findings: Findings) -> Iterator[Condition]:
    """The limits that long, piecewise conditions on one axis come to, such as a clamped Slice's.

    A walk that knows them from the start never makes those formulas.
    """
    for name, own in by_axis(findings.conditions).items():
        if name in findings.input_extents and any(map(_is_piecewise, own)):
            axis = solve_axis(own, name, range(_ANY_EXTENT))
            if axis.sizes and (limit := axis.sizes.greatest) < _ANY_EXTENT // 2:
                cause = first_broken(own, {name: limit + 1}) or axis.causes[-1]
                yield cause.__replace__(relation="<=", left=TDim.symbol(name), right=limit, guard=1)
                yield from (
                    each
                    for each in own
                    if each.relation == "<="
                    and each.guard == 1
                    and not each.left.symbols
                    and not _is_piecewise(each)
                )


def _is_piecewise(condition: Condition) -> bool:
    return fold(condition.left, _Clamps()) + fold(condition.right, _Clamps()) > _PLAIN_CLAMPS


class _Clamps:
    """Folds a formula into the number of times that it takes a min or a max."""

    def symbol(self, name: str) -> int:
        return 0

    def sum(self, products: Sequence[tuple[int, Sequence[int]]], offset: int) -> int:
        return sum(count for _, factors in products for count in factors)

    def function(self, name: Function, operands: Sequence[int]) -> int:
        return sum(operands) + (name in ("min", "max"))
