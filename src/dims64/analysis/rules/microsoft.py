"""The com.microsoft operators that ONNX Runtime's optimisers and model builders write."""

from dims64.analysis.node import Node, Output, axis_index, replaced, rule
from dims64.analysis.rules.attention import by_heads
from dims64.analysis.rules.matrices import product, swapped
from dims64.analysis.rules.reshaping import joined
from dims64.analysis.rules.windows import pool
from dims64.analysis.tensor import Shape, TensorFact, UnsupportedError
from dims64.analysis.value_ranges import require_indices, require_room
from dims64.symbolic.arithmetic import Extent, plain, volume

_ATTENDS = "attends with {0} to the keys {1} and values {2}"


@rule("com.microsoft::BiasGelu com.microsoft::FastGelu", "adds the bias {1} to {0}")
def biased(node: Node) -> Shape:
    node.expect(1, node.shape()[-1:])
    return node.shape()


@rule("com.microsoft::FusedMatMul", "multiplies the matrices {0} and {1}")
@rule("com.microsoft::DynamicQuantizeMatMul com.microsoft::MatMulIntegerToFloat")
def fused_matmul(node: Node) -> Shape:
    def operand(index: int, letter: str) -> Shape:
        shape = node.shape(index)
        if node.integer(f"transBatch{letter}", 0):
            shape = (*shape[1:-1], shape[0], shape[-1])
        return swapped(shape) if node.integer(f"trans{letter}", 0) else shape

    return product(node, operand(0, "A"), operand(1, "B"))


@rule("com.microsoft::MatMulNBits", "multiplies {0} by packed weights")
def packed_matmul(node: Node) -> Shape:
    return product(node, node.shape(), (node.integer("K"), node.integer("N")))


@rule("com.microsoft::FusedGemm", "multiplies the matrices {0} and {1}")
@rule("com.microsoft::QGemm", "multiplies the matrices {0} and {3}")
def fused_gemm(node: Node) -> Shape:
    second, bias = (3, 6) if node.operator.endswith("QGemm") else (1, 2)
    left, right = node.shape(rank=2), node.shape(second, rank=2)
    left = swapped(left) if node.integer("transA", 0) else left
    shape = product(node, left, swapped(right) if node.integer("transB", 0) else right)
    if node.has(bias):
        node.does = f"adds {{{bias}}} to the product of {{0}} and {{{second}}}"
        node.stretch(node.shape(bias), shape)
    return shape


@rule("com.microsoft::QLinearAdd com.microsoft::QLinearMul", "broadcasts {0} with {3}")
def quantized_broadcasting(node: Node) -> Shape:
    return node.broadcast(node.shape(0), node.shape(3))


@rule("com.microsoft::QLinearWhere", "chooses between {1} and {4} by {0}")
def quantized_where(node: Node) -> Shape:
    return node.broadcast(node.broadcast(node.shape(0), node.shape(1)), node.shape(4))


@rule("com.microsoft::QLinearConcat")
def quantized_concat(node: Node) -> Shape:
    tensors = [TensorFact(node.shape(index)) for index in range(2, len(node.inputs), 3)]
    return joined(node, tensors, node.integer("axis")).shape or ()


@rule("com.microsoft::QLinearAveragePool", "pools {0}")
def quantized_pool(node: Node) -> Output | list[Output]:
    if node.integer("channels_last", 0):
        raise UnsupportedError("its channels come last")
    return pool(node)


@rule("com.microsoft::QLinearGlobalAveragePool", "pools {0}")
def quantized_global_pool(node: Node) -> Shape:
    batch, *rest = node.shape()
    ones = [1] * (len(rest) - 1)
    node.not_empty(rest)
    return (batch, *ones, rest[-1]) if node.integer("channels_last", 0) else (batch, rest[0], *ones)


@rule("com.microsoft::GatherBlockQuantized", "reads from {0} at the indices {1}")
def packed_gather(node: Node) -> Shape:
    shape = node.shape()
    if str(node.input(0).dtype) == "uint8":  # each byte then holds several values
        shape = (*shape[:-1], shape[-1] * (8 // node.integer("bits", 4)))
    axis = axis_index(node.integer("gather_axis", 0), len(shape))
    require_indices(node, node.input(1), shape[axis])
    return replaced(shape, axis, *node.shape(1))


@rule("com.microsoft::QMoE com.microsoft::MoE", "routes {0} by the scores {1}")
def mixture_of_experts(node: Node) -> Shape:
    *outer, _ = shape = node.shape()
    node.same(volume(outer), node.shape(1, rank=2)[0])
    return shape


@rule(
    "com.microsoft::SkipLayerNormalization com.microsoft::SkipSimplifiedLayerNormalization",
    "adds {1} to {0}, and normalises with the scale {2}",
)
def skip_normalization(node: Node) -> list[Output]:
    shape, skip = node.shape(0), node.shape(1)
    node.same_shape(shape[-2:], skip[-2:])
    node.stretch(skip, shape)
    node.expect(2, shape[-1:])
    statistics = (*shape[:-1], 1)
    return [shape, statistics, statistics, shape]


@rule("com.microsoft::EmbedLayerNormalization", "embeds {0} with the positions {3}")
def embedding(node: Node) -> list[Output]:
    batch, length = ids = node.shape(rank=2)
    positions, width = node.shape(3, rank=2)
    for index in (1, 7):
        node.expect(index, ids)
    if node.has(8):
        node.stretch(node.shape(8)[:1], (batch,))
        node.same(node.shape(8, rank=2)[1], length)
        require_indices(node, node.input(8), positions, from_end=False)
    else:
        with node.context.only_where(batch):
            node.at_most(length, positions)
    return [(*ids, width), (batch,), (*ids, width)]


@rule("com.microsoft::RotaryEmbedding", "rotates {0} at the positions {1} by the table {2}")
def rotary_embedding(node: Node) -> Shape:
    shape, rows = node.shape(), node.same_shape(node.shape(2, rank=2), node.shape(3))[0]
    if len(node.shape(1)) == 2:
        node.expect(1, (shape[0], shape[-2]))
        require_indices(node, node.input(1), rows, from_end=False)
    else:
        does = "rotates {0} from an offset, which must leave room in the table {2}"
        require_room(node, node.input(1), plain(rows - shape[-2]), does)
    if not node.integer("is_packed_batching", 0):
        node.does = "rotates {0} by the table {2}"
        node.at_most(shape[-2], rows)
    return shape


@rule("com.microsoft::Attention", "attends over {0} with the weights {1}")
def self_attention(node: Node) -> list[Output]:
    batch, length, width = node.shape(rank=3)
    depth, joint = node.shape(1, rank=2)
    node.same(width, depth)
    sizes = node.integers("qkv_hidden_sizes")
    heads, result = node.integer("num_heads"), sizes[2] if sizes else node.divide(joint, 3)
    if node.integer("past_present_share_buffer", 0):
        raise UnsupportedError("its cache's length is a value")
    past = node.shape(4, rank=5)[3] if node.has(4) else 0
    size, total = node.divide(result, heads), plain(past + length)
    if node.has(4):
        node.does = "appends {0} to the cache {4}"
        node.expect(4, (2, batch, heads, past, size))
    scores = (batch, heads, length, total)
    mask = node.shape(3) if node.has(3) else ()
    with node.context.only_where(
        plain(mask[1] - 1) if len(mask) == 2 else 1
    ):  # one column is ignored
        _require_mask(node, 3, scores)
    _require_bias(node, 5, scores)
    return [(batch, length, result), (2, batch, heads, total, size)]


@rule("com.microsoft::MultiHeadAttention", _ATTENDS)
def multi_head_attention(node: Node) -> list[Output]:
    if node.has(8) or not node.has(2):
        raise UnsupportedError("its inputs are packed, or its cache's length is a value")
    (batch, heads, queries, size), keys, values = (by_heads(node, i, "num_heads") for i in range(3))
    length = node.same_shape(keys, (batch, heads, values[2], size))[2]
    node.same_shape(values[:2], (batch, heads))
    past = _past(node, 6, keys, values)
    total = plain(past + length)
    scores = (batch, heads, queries, total)
    _require_mask(node, 4, scores)
    _require_bias(node, 5, scores)
    result = (batch, queries, heads * values[3])
    return [result, replaced(keys, 2, total), replaced(values, 2, total), scores]


@rule("com.microsoft::GroupQueryAttention", _ATTENDS)
def group_query_attention(node: Node) -> list[Output]:
    batch, length, width = node.shape(rank=3)
    heads, groups = node.integer("num_heads"), node.integer("kv_num_heads")
    if node.integer("sliding_window_cache", 0) or node.integer("kv_cache_bit_width", 8) < 8:
        raise UnsupportedError("its cache is a sliding window, or packed")
    size = node.divide(width, heads if node.has(1) else heads + 2 * groups)
    for index in (1, 2):
        node.expect(index, (batch, length, groups * size))
    fresh = (batch, groups, length, size)
    past, (total,) = _past(node, 3, fresh, fresh), node.extents(6)
    node.does = lambda: f"attends with {length} new tokens and a cache of {past} to {total} in all"
    node.not_empty((batch, length))
    node.at_most(length, total)
    with node.context.only_where(node.context.maximum(plain(total - past), 0)):
        node.same(total, plain(past + length))
    with node.context.only_where(volume((plain(length - 1), plain(total - length)))):
        node.does = "adds several tokens to a cache, which ONNX Runtime does for one sequence only"
        node.at_most(batch, 1)
    if node.has(7):
        node.does = "takes its rotations from the table {7}"
        node.at_most(total, node.shape(7, rank=2)[0])
    # The cache may be a buffer of full length, which then stays as it is.
    present = replaced(fresh, 2, node.context.maximum(past, total))
    return [(batch, length, heads * size), present, present, (batch, heads, length, total)]


def _past(node: Node, index: int, keys: Shape, values: Shape) -> Extent:
    """The length of the caches at this input and the next."""
    if not node.has(index):
        return 0
    node.does = f"appends to the caches {{{index}}} and {{{index + 1}}} for the queries {{0}}"
    length = node.shape(index, rank=4)[2]
    node.expect(index, replaced(keys, 2, length))
    node.expect(index + 1, replaced(values, 2, length))
    return length


def _require_mask(node: Node, mask: int, scores: Shape) -> None:
    batch, _, queries, keys = scores
    node.not_empty((batch, queries, keys))
    if node.has(mask):
        node.does = f"masks the attention of {{0}} with {{{mask}}}"
        forms = {1: (batch,), 2: (batch, keys), 3: (batch, queries, keys)}
        if (form := forms.get(len(node.shape(mask)))) is None:
            raise UnsupportedError("its mask has a form that is not covered")
        if len(form) == 1 and not node.context.prove_equal(node.shape(mask)[0], batch):
            raise UnsupportedError("its mask may hold more than a length for each sequence")
        node.expect(mask, form)


def _require_bias(node: Node, bias: int, scores: Shape) -> None:
    if node.has(bias):
        node.does = f"adds {{{bias}}} to the attention scores of {{0}}"
        node.same_shape(node.shape(bias, rank=4)[2:], scores[2:])
        node.stretch(node.shape(bias)[:2], scores[:2])
