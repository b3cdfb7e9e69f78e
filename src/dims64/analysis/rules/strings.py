"""Operators on text. TensorRT builds none of them."""

from dims64.analysis.node import Node, Output, rule
from dims64.analysis.tensor import Shape
from dims64.symbolic.arithmetic import Extent


@rule("TfIdfVectorizer")
def ngrams(node: Node) -> Shape:
    return (*node.shape()[:-1], max(node.integers("ngram_indexes")) + 1)


@rule("StringSplit")
def string_split(node: Node) -> list[Output]:
    shape, splits = node.shape(), node.integer("maxsplit", -1)
    if 0 in shape:
        longest: Extent = 0
    else:
        longest = node.context.data_dependent_extent(node, splits + 1 if splits >= 0 else None)
    return [(*shape, longest), shape]


@rule("StringNormalizer")
def normalize_words(node: Node) -> Shape:
    *rows, words = node.shape()
    node.not_empty((words,))
    return (
        *rows,
        node.context.data_dependent_extent(node, words) if node.attribute("stopwords") else words,
    )
