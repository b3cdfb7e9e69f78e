"""Attention, and the operators that go with it."""

from dims64.analysis.node import Node, Output, rule
from dims64.analysis.tensor import Shape
from dims64.analysis.value_ranges import require_indices
from dims64.symbolic.arithmetic import plain


def by_heads(node: Node, index: int, heads_attribute: str) -> Shape:
    """An input as [batch, heads, length, head size], whether or not its heads are packed."""
    if len(node.shape(index)) != 3:
        return node.shape(index, rank=4)
    batch, length, width = node.shape(index)
    heads = node.integer(heads_attribute)
    return batch, heads, length, node.divide(width, heads)


@rule("Attention ai.onnx.preview::FlexAttention", "attends with {0} to the keys {1} and values {2}")
def attention(node: Node) -> list[Output]:
    batch, heads, queries, key_size = by_heads(node, 0, "q_num_heads")
    keys, values = (by_heads(node, index, "kv_num_heads") for index in (1, 2))
    batch, groups, length, _ = node.same_shape(keys, (batch, *values[1:3], key_size))
    value_size = node.same_shape(values, (batch, *values[1:]))[3]
    node.divide(heads, groups)
    if node.has(4):
        node.does = "appends {1} and {2} to the caches {4} and {5}"
        past = node.shape(4, rank=4)[2]
        node.expect(4, (batch, groups, past, key_size))
        node.expect(5, (batch, groups, past, value_size))
        length = plain(past + length)
    node.not_empty((batch, queries, length))
    if node.has(3):
        node.does = "masks the attention of {0} to {1} with {3}"
        *outer, columns = node.shape(3)
        node.stretch(tuple(outer), (batch, heads, queries))
        if node.has(6):  # the keys are padded, and the mask need only cover the real ones
            node.at_most(columns, length)
        elif node.scope.opset < 24:
            node.same(columns, length)
        else:  # ONNX pads a short mask, and runtimes may not
            node.at_most(columns, length)
            node.context.doubt_at_most(node, length, columns)
    node.expect(6, (batch,))
    packed = len(node.shape()) == 3
    return [
        (batch, queries, heads * value_size) if packed else (batch, heads, queries, value_size),
        (batch, groups, length, key_size),
        (batch, groups, length, value_size),
        (batch, heads, queries, length),
    ]


@rule("LinearAttention", "attends with {0} to the keys {1} and values {2}")
def linear_attention(node: Node) -> list[Output]:
    batch, heads, length, key_size = by_heads(node, 0, "q_num_heads")
    node.expect(1, (batch, length, plain(node.integer("kv_num_heads") * key_size)))
    own_heads = node.integer("v_num_heads", 0) > 0
    values = by_heads(node, 2, "v_num_heads" if own_heads else "kv_num_heads")
    _, groups, _, size = node.same_shape(values, (batch, values[1], length, values[3]))
    state = (groups, key_size, size)
    node.expect(3, (batch, *state))
    for index in (4, 5):
        if node.has(index):
            node.same_shape(node.shape(index)[:2], (batch, length))
    width = (groups if own_heads else heads) * size
    return [(batch, length, width), (batch, *state), (batch, length, *state)]


@rule("RotaryEmbedding", "rotates {0} by the table {1}")
def rotary_embedding(node: Node) -> Shape:
    batch, _, length, size = by_heads(node, 0, "num_heads")
    *rows, half = node.same_shape(node.shape(1), node.shape(2))
    node.same(plain(2 * half), node.integer("rotary_embedding_dim", 0) or size)
    if node.has(3):
        node.does = "rotates {0} by the table {1} at the positions {3}"
        node.expect(3, (batch, length))
        require_indices(node, node.input(3), rows[0], from_end=False)
    else:
        node.same_shape(tuple(rows), (batch, length))
    return node.shape()
