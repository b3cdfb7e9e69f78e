"""The optimisers of training graphs. TensorRT builds none of them."""

from dims64.analysis.node import Node, Output, rule


@rule(
    """ai.onnx.preview.training::Adagrad ai.onnx.preview.training::Adam
    ai.onnx.preview.training::Momentum"""
)
def optimiser(node: Node) -> list[Output]:
    """After a rate and a count come the weights, their gradients, and each kind of state."""
    shapes, outputs = node.shapes()[2:], len(node.proto.output)
    weights = shapes[: len(shapes) - outputs]
    for index, shape in enumerate(shapes):
        node.stretch(shape, weights[index % len(weights)])
    return [weights[index % len(weights)] for index in range(outputs)]
