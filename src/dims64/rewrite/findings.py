"""What a rewrite reports: the nodes that it changed, or those that stop it."""

from collections.abc import Iterable
from typing import NamedTuple

from onnx import NodeProto

from dims64.analysis.node import node_name
from dims64.errors import ReshapeError


class Change(NamedTuple):
    """One edit to the graph."""

    kind: str
    """What was done, in words. Changes of one kind are shown together."""
    node: str


class BlockedError(Exception):
    """A node cannot be rewritten. The argument says why, with the node as its subject."""


def refusal(axis: str, blockers: Iterable[tuple[NodeProto, str]]) -> ReshapeError:
    lines = {
        f"{node_name(node)}{f' ({node.op_type})' * bool(node.name)} {why}": node_name(node)
        for node, why in blockers
    }
    listed = "".join(f"\n  {line}" for line in lines)
    return ReshapeError(f"{axis} cannot be made dynamic:{listed}", *dict.fromkeys(lines.values()))
