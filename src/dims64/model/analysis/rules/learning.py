"""Classical machine learning, text features and optimisers. TensorRT builds none of them."""

from dims64.model.analysis.folding import require_indices
from dims64.model.analysis.node import Node, Output, rule
from dims64.model.analysis.tensor import Extent, Shape, volume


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


@rule("TfIdfVectorizer")
def ngrams(node: Node) -> Shape:
    return (*node.shape()[:-1], max(node.integers("ngram_indexes")) + 1)


@rule("StringSplit")
def string_split(node: Node) -> list[Output]:
    shape, splits = node.shape(), node.integer("maxsplit", -1)
    if 0 in shape:
        longest: Extent = 0
    else:
        longest = node.known.invent_extent(node, splits + 1 if splits >= 0 else None)
    return [(*shape, longest), shape]


@rule("StringNormalizer")
def normalize_words(node: Node) -> Shape:
    *rows, words = node.shape()
    node.not_empty((words,))
    return (*rows, node.known.invent_extent(node, words) if node.attribute("stopwords") else words)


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
