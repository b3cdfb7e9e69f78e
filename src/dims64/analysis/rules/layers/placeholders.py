"""Layers that are opaque, unused or invalid."""

from dims64.analysis.node import Node, Output, rule
from dims64.analysis.tensor import Shape, TensorFact
from dims64.symbolic.arithmetic import Extent


@rule("IPluginLayer IPluginV2Layer IPluginV3Layer IDistCollectiveLayer")
def opaque(node: Node) -> list[Output]:
    """It has the ranks and the fixed extents that TensorRT gives."""
    node.mark_unsupported("TensorRT does not tell what it requires, nor its dynamic extents")

    def extent(given: int) -> Extent:
        if given >= 0:
            return given
        symbol = node.context.new_symbol(node, from_data=False)
        node.context.learn_at_most(0, symbol)
        return symbol

    def shape(name: str) -> Shape | None:
        return tuple(map(extent, node.integers(name))) if node.attribute(name) else None

    return [TensorFact(shape(f"shape_{i}"), from_data=True) for i in range(len(node.proto.output))]


@rule("UnusedLayers")
def unused_layers(node: Node) -> list[Output]:
    """No output depends on them, so the builder drops them, and they restrict no size."""
    with node.context.trial():
        return [tensor.copy() for tensor in node.scope.run(node.graph("body"), [])]


@rule("InvalidLayer")
def invalid_layer(node: Node) -> list[Output]:
    """With a cause, it stands in the layer's place. With none, it comes after all the layers."""
    context, cause = node.context, node.text("cause")
    if not cause:
        if any(not each.symbols and not each.holds({}) for each in context.conditions):
            return []  # an operator rule has refused the layer already
        cause = next((each.reason for each in context.unseen if each.node == node.name), "")
        if not cause and node.integer("for_build"):
            return []
    cause = cause or "TensorRT has written the cause to its logger, and `build` reports it"
    node.does = lambda: f"is invalid: {cause}"
    node.at_most(1, 0)
    return [TensorFact(None) for _ in node.proto.output]
