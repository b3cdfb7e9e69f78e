"""Walks the graph again, in the few cases where a first walk learns something too late."""

from collections.abc import Sequence
from typing import NamedTuple

from dims64.analysis.findings import Choice, Findings
from dims64.analysis.inputs import input_tensor
from dims64.analysis.tensor import TensorFact
from dims64.analysis.walk import walk
from dims64.model.file import OnnxModel
from dims64.signature.signature import Request, Signature
from dims64.symbolic import Condition

MAX_FORKS = 8
"""Each costs three more walks."""


class Walked(NamedTuple):
    findings: Findings
    inputs: dict[str, TensorFact]
    tensors: dict[str, TensorFact]


def walk_until_settled(
    model: OnnxModel, signature: Signature, request: Request, rounds_floats: bool
) -> Walked:
    """A fork is a rank that depends on the sizes, such as that of PyTorch's `squeeze`.

    Where one of its two ranks is wrong for a later node, the other becomes a condition.
    """

    def attempt(choices: Sequence[Choice], least_sizes: Sequence[Condition] = ()) -> Walked:
        findings = Findings(choices, least_sizes, rounds_floats)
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
    if least_sizes := walked.findings.learned_late():
        return attempt(settled, least_sizes)
    return walked
