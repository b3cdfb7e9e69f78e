"""Editing and tidying ONNX graphs, subgraphs included."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from onnx import GraphProto, ModelProto, NodeProto, helper

from dims64.model.graphs import all_graphs, all_nodes, names_read, subgraphs


def attribute(node: NodeProto, name: str, default: Any = None) -> Any:
    for each in node.attribute:
        if each.name == name:
            value = helper.get_attribute_value(each)
            return value.decode() if isinstance(value, bytes) else value
    return default


def edited(node: NodeProto, inputs: Sequence[str], attributes: Mapping[str, Any]) -> NodeProto:
    """A copy with other inputs and attributes. An attribute of None is removed."""
    copy = NodeProto()
    copy.CopyFrom(node)
    copy.input[:] = inputs
    if attributes:
        del copy.attribute[:]
        copy.attribute.extend(each for each in node.attribute if each.name not in attributes)
        copy.attribute.extend(
            helper.make_attribute(name, value)
            for name, value in attributes.items()
            if value is not None
        )
    return copy


def with_inputs(node: NodeProto, inputs: Mapping[int, str], **attributes: Any) -> NodeProto:
    return edited(node, [inputs.get(i, name) for i, name in enumerate(node.input)], attributes)


def set_nodes(graph: GraphProto, nodes: Iterable[NodeProto]) -> None:
    kept = list(nodes)
    graph.ClearField("node")
    graph.node.extend(kept)


def rename(graph: GraphProto, names: Mapping[str, str]) -> None:
    """Renames tensors where nodes give and read them. The graph's own outputs stay."""
    for node in all_nodes(graph):
        for side in (node.input, node.output):
            if not names.keys().isdisjoint(side):
                side[:] = [names.get(name, name) for name in side]


def unread_weights(graph: GraphProto) -> set[str]:
    read = {value.name for value in graph.output}.union(*map(names_read, graph.node))
    return {tensor.name for tensor in graph.initializer} - read


def prune(graph: GraphProto, spare: Iterable[str] = ()) -> list[NodeProto]:
    """Removes the nodes that no output needs and gives them; also the weights, but for `spare`.

    The nodes must be in order.
    """
    needed, removed = {*spare, *(value.name for value in graph.output)}, []
    for index in reversed(range(len(graph.node))):
        node = graph.node[index]
        if needed.isdisjoint(filter(None, node.output)):
            removed.append(graph.node.pop(index))
            continue
        for inner in subgraphs(node):
            removed += prune(inner)
        needed.update(names_read(node))
    unused = {tensor.name for tensor in graph.initializer} - needed
    for field in (graph.initializer, graph.input):
        for index in reversed(range(len(field))):
            if field[index].name in unused:
                del field[index]
    return removed[::-1]


def normalized(model: ModelProto) -> ModelProto:
    """The model with its functions inlined, its nodes in order and no name used twice.

    One function may be called on rows in one place and on weights in another, and each call then
    needs a body of its own.
    """
    if model.functions or not _is_flat_and_sorted(model.graph):
        import onnx_ir
        from onnx_ir.passes import common

        loaded = onnx_ir.serde.deserialize_model(model)
        for step in (common.InlinePass(), common.TopologicalSortPass()):
            step(loaded)
        sparse, model = model.graph.sparse_initializer, onnx_ir.serde.serialize_model(loaded)
        model.graph.sparse_initializer.extend(sparse)  # onnx-ir does not carry these
        _separate_names(model.graph, set())
    return model


def _is_flat_and_sorted(graph: GraphProto) -> bool:
    pending = {name for node in graph.node for name in node.output if name}
    for node in graph.node:
        if not pending.isdisjoint(node.input) or subgraphs(node):
            return False
        pending.difference_update(node.output)
    return True


def names_given(graph: GraphProto) -> list[str]:
    names = [each.name for each in graph.input] + [each.name for each in graph.initializer]
    return [*dict.fromkeys(names), *(name for node in graph.node for name in node.output if name)]


def _separate_names(graph: GraphProto, taken: set[str]) -> None:
    """ONNX lets sibling subgraphs use the same names, but the analysis is looked up by name."""
    given = names_given(graph)
    clashes = [name for name in given if name in taken]
    taken.update(given)
    if renamed := {name: unused_name(name, taken) for name in clashes}:
        rename(graph, renamed)
        for each in all_graphs(graph):
            for field in (each.input, each.output, each.initializer, each.value_info):
                for value in field:
                    value.name = renamed.get(value.name, value.name)
    for node in graph.node:
        for inner in subgraphs(node):
            _separate_names(inner, taken)


def unused_name(hint: str, taken: set[str]) -> str:
    """Also adds the name to `taken`."""
    name, count = hint, len(taken)
    while name in taken:
        name, count = f"{hint}_{count}", count + 1
    taken.add(name)
    return name
