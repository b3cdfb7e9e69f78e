"""Tests of Attention and RotaryEmbedding, for the table of limits."""

from dims64.analysis.dataflow import Dataflow
from dims64.analysis.node import Node
from dims64.analysis.tensor import Shape, TensorFact, shape_text
from dims64.checking.tensorrt.limit import Needs
from dims64.checking.tensorrt.predicates import (
    dynamic_extents,
    given,
    mixed_types,
)
from dims64.symbolic.arithmetic import Extent, plain

_FUSED_HEAD_SIZES = range(9, 257)


def _by_heads(node: Node, index: int) -> Shape:
    """As [batch, heads, length, head size]."""
    shape = node.shape(index)
    if len(shape) != 3:
        return node.shape(index, rank=4)
    heads = node.integer("kv_num_heads" if index else "q_num_heads")
    return shape[0], heads, shape[1], plain(shape[2] // max(heads, 1))


def attends_to_one_tensor(node: Node, _: Dataflow) -> str | None:
    same = node.input(0) is node.input(1)
    return f"has {node.proto.input[0]!r} as both its queries and its keys" if same else None


def attends_to_one_input(node: Node, graph: Dataflow) -> str | None:
    is_input = graph.source(node.input(0), ("Identity",)) in graph.inputs
    return attends_to_one_tensor(node, graph) if is_input else None


def extends_a_cache(node: Node, _: Dataflow) -> str | None:
    return next((f"is given the cache {name}" for name, _ in given(node, 4, 5)), None)


def head_sizes_differ(node: Node, _: Dataflow) -> str | None:
    keys, values = _by_heads(node, 1)[3], _by_heads(node, 2)[3]
    differ = isinstance(keys, int) and isinstance(values, int) and keys != values
    return f"has keys of size {keys} and values of size {values}" if differ else None


def causal_and_masked(node: Node, _: Dataflow) -> str | None:
    return "has a mask and is_causal" if node.has(3) and node.integer("is_causal", 0) else None


def mask_type_differs(node: Node, graph: Dataflow) -> str | Needs | None:
    is_added = node.has(3) and str(node.input(3).dtype) != "bool"
    return mixed_types(0, 3)(node, graph) if is_added else None


def _outside_fused_kernels(node: Node) -> str | None:
    kind, size = str(node.input(0).dtype), _by_heads(node, 0)[3]
    is_outside = kind == "float32" or (isinstance(size, int) and size not in _FUSED_HEAD_SIZES)
    return f"has {kind} heads of size {size}" if is_outside else None


def _has_one_query(node: Node) -> bool:
    return _by_heads(node, 0)[2] == 1


def _may_be_spelled_out(node: Node, graph: Dataflow) -> bool:
    """Whether it has no mask and no grouped heads, and its heads are split off in the graph."""
    is_masked = node.has(3) or node.integer("is_causal", 0)
    is_grouped = _by_heads(node, 0)[1] != _by_heads(node, 1)[1]
    splits_heads = len(node.shape()) == 3 or node.input(0) not in graph.inputs
    return splits_heads and not (is_masked or is_grouped)


def has_no_kernel(node: Node, graph: Dataflow) -> str | None:
    is_spared = _has_one_query(node) or _may_be_spelled_out(node, graph)
    return None if is_spared else _outside_fused_kernels(node)


def plain_has_no_kernel(node: Node, graph: Dataflow) -> str | None:
    is_plain = not _has_one_query(node) and _may_be_spelled_out(node, graph)
    return _outside_fused_kernels(node) if is_plain else None


def one_query_has_no_kernel(node: Node, _: Dataflow) -> str | None:
    return _outside_fused_kernels(node) if _has_one_query(node) else None


def _fixed_and_dynamic(graph: Dataflow, *pairs: tuple[Extent, Extent]) -> str | None:
    """The parser compares extents as numbers, with -1 for a dynamic one."""
    for pair in pairs:
        fixed = [each for each in pair if isinstance(each, int)]
        if fixed and dynamic_extents(TensorFact(pair), graph):
            return f"sets {pair[0]} against {pair[1]}"
    return None


def attention_mixes_axes(node: Node, graph: Dataflow) -> str | None:
    if len(node.shape()) != 4:
        return None
    queries, keys, values = (node.shape(index, rank=4) for index in range(3))
    pairs = [(queries[3], keys[3]), *zip(keys, values, strict=True)]
    if isinstance(keys[1], int) and keys[1] > 1:  # it must divide the number of query heads
        pairs.append((queries[1], keys[1]))
    return _fixed_and_dynamic(graph, *pairs)


def rotation_mixes_axes(node: Node, graph: Dataflow) -> str | None:
    """The positions, or else the caches, have the batch and the length of what is rotated."""
    shape = node.shape()
    own = shape[0], shape[-2]
    others = (node.shape(index) for index in ((3,) if node.has(3) else (1, 2)))
    pairs = (pair for other in others for pair in zip(own, other, strict=False))
    return _fixed_and_dynamic(graph, *pairs)


def lacks_head_count(node: Node, _: Dataflow) -> str | None:
    is_needed = len(node.shape()) == 3 and node.attribute("num_heads") is None
    return f"is given {shape_text(node.shape())}" if is_needed else None
