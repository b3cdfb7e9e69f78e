"""The operators that only TensorRT's parser has."""

from collections.abc import Callable

from dims64.analysis.node import Node, Output, replaced, rule
from dims64.analysis.rules.attention import by_heads
from dims64.analysis.rules.generators import given_shape
from dims64.analysis.rules.matrices import product, swapped
from dims64.analysis.rules.resampling import scaled
from dims64.analysis.rules.reshaping import reshaped_to, transposed
from dims64.analysis.tensor import Shape, TensorFact
from dims64.analysis.value_ranges import require_indices
from dims64.symbolic.arithmetic import Extent, ceil_div, plain


@rule("TRT_Scale")
def scale(node: Node) -> Shape:
    return node.shape()


@rule("TRT_RaggedSoftmax", "normalises {0} up to the bounds {1}")
def ragged_softmax(node: Node) -> Shape:
    node.expect(1, (*node.shape()[:-1], 1))
    return node.shape()


@rule("TRT_Shuffle")
def shuffle(node: Node) -> TensorFact:
    tensor = _permuted(node.input(0), node.integers("first_perm"))
    if node.has(1) or node.attribute("reshape_dims"):
        target = tuple(node.extents(1, "reshape_dims"))
        tensor = reshaped_to(node, tensor, target, bool(node.integer("zero_is_placeholder")))
    return _permuted(tensor, node.integers("second_perm")).copy()


def _permuted(tensor: TensorFact, permutation: list[int]) -> TensorFact:
    """A layer's `Permutation` has eight entries, whatever the tensor's rank."""
    axes = list(range(len(tensor.shape or ())))
    order = permutation[: len(axes)]
    return tensor if order == axes else transposed(tensor, order)


@rule("TRT_MatMul", "multiplies the matrices {0} and {1}")
def matmul(node: Node) -> Shape:
    (left, right), (first, second) = node.shapes(), (node.text("op_0"), node.text("op_1"))
    left = {"transpose": swapped(left), "vector": (*left[:-1], 1, left[-1])}.get(first, left)
    right = {"transpose": swapped(right), "vector": (*right, 1)}.get(second, right)
    *batch, rows, columns = product(node, left, right)
    return (*batch, *[rows] * (first != "vector"), *[columns] * (second != "vector"))


@rule("TRT_Gather", "reads from {0} at the indices {1}")
def gather(node: Node) -> Shape:
    (shape, indices), shared = node.shapes(), node.integer("nbElementWiseDims", 0)
    axis = node.axis(len(shape), 0)
    batch = node.broadcast(shape[:shared], indices[:shared])
    require_indices(node, node.input(1), shape[axis])
    return (*batch, *shape[shared:axis], *indices[shared:], *shape[axis + 1 :])


@rule("TRT_Slice")
def slice_(node: Node) -> Shape:
    starts, strides = node.extents(1, "start"), node.extents(3, "stride")
    sizes = given_shape(node, 2) if node.has(2) else tuple(node.integers("size"))
    node.does = "reads a slice that must lie inside {0}"
    for extent, start, size, stride in zip(node.shape(), starts, sizes, strides, strict=True):
        with node.context.only_where(size):
            for position in (start, plain(start + (size - 1) * stride)):
                node.at_most(0, position)
                node.at_most(position + 1, extent)
    return sizes


@rule("TRT_Resize")
def resize(node: Node) -> Shape:
    if node.has(1):
        return given_shape(node, 1)
    return tuple(node.integers("output_dims")) or tuple(
        scaled(node, *pair) for pair in zip(node.shape(), node.floats("scales"), strict=True)
    )


@rule("TRT_BlockQuantize TRT_BlockDequantize", "gives {0} the scales {1}")
def block_quantize(node: Node) -> Shape:
    node.expect(1, _blocks(node, ceil_div))
    return node.shape()


@rule("TRT_DynamicQuantize", "cuts {0} into blocks")
def dynamic_quantize(node: Node) -> list[Output]:
    return [node.shape(), _blocks(node, node.divide)]


def _blocks(node: Node, divide: Callable[[Extent, Extent], Extent]) -> Shape:
    pairs = zip(node.shape(), node.integers("block_shape"), strict=True)
    return tuple(1 if block == -1 else divide(extent, block) for extent, block in pairs)


@rule("TRT_FP4DynamicQuantize TRT_MXFP8DynamicQuantize", "cuts {0} into blocks")
def quantize_along_axis(node: Node) -> list[Output]:
    shape = node.shape()
    usual_axis, usual_block = (1, 16) if "FP4" in node.operator else (-1, 32)
    axis, block = node.axis(len(shape), usual_axis), node.integer("block_size", usual_block)
    return [shape, replaced(shape, axis, node.divide(shape[axis], block))]


@rule("TRT_Attention TRT_QuantizedAttention", "attends with {0} to the keys {1} and values {2}")
def attention(node: Node) -> Shape:
    packed = [node.text(form) == "packed_nhd" for form in ("query_form", "kv_form")]
    batch, heads, queries, size = _unpacked(node, 0, packed[0], "q_num_heads")
    keys, values = (_unpacked(node, index, packed[1], "kv_num_heads") for index in (1, 2))
    _, groups, length, _ = node.same_shape(keys, (*values[:3], size))
    node.divide(heads, groups)
    if not any(packed):
        batch = node.same(batch, keys[0])
    if node.has(3) and node.shape(3):  # a scalar there is TRT_QuantizedAttention's scale
        node.does = "masks the attention of {0} to {1} with {3}"
        node.stretch(node.shape(3), (batch, heads, queries, length))
    joined_heads = len(node.shape()) == 3 and not packed[0]
    return (*node.shape()[:-1], values[3] * (heads if joined_heads else 1))


def _unpacked(node: Node, index: int, is_packed: bool, heads_attribute: str) -> Shape:
    """As [batch, heads, length, head size]. Packed tokens count as one sequence."""
    if not is_packed:
        return by_heads(node, index, heads_attribute)
    tokens, heads, size = node.shape(index, rank=3)
    return 1, heads, tokens, size


@rule("TRT_KVCacheUpdate", "writes {1} into the cache {0}")
def cache_update(node: Node) -> Shape:
    cache, packed = node.shape(rank=4), node.text("update_form") == "packed_nhd"
    batch, heads, length, size = _unpacked(node, 1, packed, "")
    node.same_shape((heads, size), cache[1::2])
    if not packed:
        node.same(batch, cache[0])
        node.at_most(length, cache[2])
    node.expect(2, cache[:1])
    node.expect(3, (cache[0] + 1,))
    return cache


@rule("TRT_MoE", "routes {0} to the experts {1} with the scores {2}")
def mixture_of_experts(node: Node) -> Shape:
    batch, length, width = node.shape(rank=3)
    choices = node.same_shape(node.shape(1, rank=3), node.shape(2))
    node.does = "routes {0} to the experts {1} with the weights {3}"
    return node.same_shape((batch, length, width), (*choices[:2], node.shape(3, rank=3)[1]))


@rule("DistCollective", "shares {0} among devices")
def collective(node: Node) -> Shape:
    shape, operation = node.shape(), node.text("collective_operation")
    devices = node.integer("nb_rank", 1)
    if operation in ("all_gather", "gather"):
        return replaced(shape, 0, shape[0] * devices)
    if operation in ("reduce_scatter", "scatter"):
        return replaced(shape, 0, node.divide(shape[0], devices))
    if operation == "all_to_all":
        node.divide(shape[0], devices)
    return shape
