"""Turns `x[mask] = value` into a Where.

Exporters write it as a ScatterND at the positions that NonZero finds. The number of those differs
from row to row, so the rows could not be followed through it.
"""

from pathlib import Path

from onnx import ModelProto, NodeProto, TensorProto

from dims64.analysis.node import node_name
from dims64.rewrite.editor import Editor
from dims64.rewrite.findings import Change
from dims64.rewrite.graphs import attribute, edited, prune, unread_weights
from dims64.rewrite.source import Source, analyzed

_REDUCTIONS = {"add": "Add", "max": "Max", "min": "Min", "mul": "Mul"}
_CANNOT_FAIL = frozenset(
    """Abs Add Cast Cos Exp Identity Log Max Min Mul Neg Reciprocal Relu Sigmoid Sin Sqrt Sub
    Tanh""".split()  # noqa: SIM905
)
"""Elementwise operators that may run on the elements outside the mask too."""


def replace_masked_writes(model: ModelProto, path: Path, sizes: dict[str, int]) -> list[Change]:
    if not {"NonZero", "ScatterND"} <= {node.op_type for node in model.graph.node}:
        return []
    source, editor, changes = Source(model, path, analyzed(model, path, sizes)), Editor(model), []
    for node in model.graph.node:
        if node.op_type == "ScatterND" and (where := _as_where(source, editor, node)):
            changes.append(Change("masked write made a Where", node_name(node)))
            node = where
        editor.nodes.append(node)
    spare = unread_weights(model.graph)
    editor.apply()
    prune(model.graph, spare)
    return changes


def _as_where(source: Source, editor: Editor, node: NodeProto) -> NodeProto | None:
    if source.unsupported(node) or not (mask := _mask_of(source, node.input[1])):
        return None
    data, shape, own = node.input[0], source.shape(node.input[0]) or (), source.shape(mask)
    if not own or own != shape[: len(own)]:
        return None
    trailing = len(shape) - len(own)
    if not (values := _everywhere(source, editor, node.input[2], mask, trailing)):
        return None
    if reduction := _REDUCTIONS.get(attribute(node, "reduction")):
        values = editor.add(reduction, data, values)
    if str(source.facts[mask].dtype) != "bool":
        mask = editor.add("Cast", mask, to=TensorProto.BOOL)
    if trailing:
        mask = editor.add("Reshape", mask, editor.constant([0] * len(own) + [1] * trailing))
    operator, inputs = "Where", [mask, values, data]
    if str(source.facts[data].dtype) == "bool":  # ONNX Runtime's Where takes none
        kept = editor.add("And", editor.add("Not", mask), data)
        operator, inputs = "Or", [editor.add("And", mask, values), kept]
    result = edited(node, inputs, {"reduction": None})
    result.op_type = operator
    return result


def _mask_of(source: Source, positions: str) -> str | None:
    transpose = source.producers.get(positions)
    if transpose is None or transpose.op_type != "Transpose":
        return None
    search = source.producers.get(transpose.input[0])
    if search is None or search.op_type != "NonZero" or attribute(transpose, "perm") == [0, 1]:
        return None
    return search.input[0]


def _everywhere(source: Source, editor: Editor, name: str, mask: str, trailing: int) -> str | None:
    """For a tensor with a line for each position in the mask, one that broadcasts to them all."""
    shape, node = source.shape(name), source.producers.get(name)
    if shape is None or len(shape) > trailing + 1:
        return None
    if len(shape) <= trailing or shape[0] == 1:
        return name
    if node is None or node.domain:
        return None
    before = source.shape(node.input[0]) if node.input else None
    if node.op_type == "GatherND":
        own = source.shape(mask) or ()
        is_alike = before is not None and before[: len(own)] == own
        is_at_mask = _mask_of(source, node.input[1]) == mask and not attribute(node, "batch_dims")
        return node.input[0] if is_alike and is_at_mask else None
    keeps_lines = before is not None and len(before) == len(shape) and before[1:] == shape[1:]
    if node.op_type == "Expand" or (node.op_type == "Reshape" and keeps_lines):
        return _everywhere(source, editor, node.input[0], mask, trailing)
    is_float = "float" in str(source.facts[name].dtype)
    if node.op_type not in _CANNOT_FAIL and not (is_float and node.op_type in ("Div", "Pow")):
        return None
    inputs = [_everywhere(source, editor, each, mask, trailing) or "" for each in node.input]
    attributes = {each.name: attribute(node, each.name) for each in node.attribute}
    return editor.add(node.op_type, *inputs, **attributes) if all(inputs) else None
