"""Reading ONNX graphs, subgraphs included."""

from collections.abc import Iterator

from dims64.model.schema import GraphProto, ModelProto, NodeProto

ONNX_DOMAINS = ("", "ai.onnx")


def operator_of(node: NodeProto) -> str:
    """As the analysis spells it: `domain::Name` outside ONNX's and TensorRT's operators."""
    is_plain = node.domain in (*ONNX_DOMAINS, "trt")
    return node.op_type if is_plain else f"{node.domain}::{node.op_type}"


def opset_of(model: ModelProto) -> int:
    return max((o.version for o in model.opset_import if o.domain in ONNX_DOMAINS), default=1)


def subgraphs(node: NodeProto) -> list[GraphProto]:
    return [each.g for each in node.attribute if each.type == each.GRAPH]


def all_graphs(graph: GraphProto) -> Iterator[GraphProto]:
    yield graph
    for node in graph.node:
        for inner in subgraphs(node):
            yield from all_graphs(inner)


def all_nodes(graph: GraphProto) -> Iterator[NodeProto]:
    return (node for each in all_graphs(graph) for node in each.node)


def names_read(node: NodeProto) -> list[str]:
    """Its inputs, and every tensor that its subgraphs read."""
    names = list(node.input)
    for graph in subgraphs(node):
        names += (name for inner in graph.node for name in names_read(inner))
        names += (value.name for value in graph.output)
    return names
