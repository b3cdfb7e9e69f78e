"""The ai.onnx.ml operators. TensorRT builds none of them."""

from dims64.analysis.node import Node, rule
from dims64.analysis.tensor import Shape
from dims64.analysis.value_ranges import require_indices
from dims64.symbolic.arithmetic import volume


@rule("ai.onnx.ml::Binarizer ai.onnx.ml::LabelEncoder")
def per_element(node: Node) -> Shape:
    return node.shape()


@rule("ai.onnx.ml::ArrayFeatureExtractor", "reads from {0} at the indices {1}")
def features(node: Node) -> Shape:
    *rows, columns = node.shape()
    require_indices(node, node.input(1), columns)
    return (*(rows or [1]), volume(node.shape(1)))


@rule("ai.onnx.ml::TreeEnsemble", "reads the features of {0}")
def trees(node: Node) -> Shape:
    rows, columns = node.shape(rank=2)
    node.at_most(max(node.integers("nodes_featureids"), default=-1) + 1, columns)
    return rows, node.integer("n_targets")
