"""Tests of Attention and RotaryEmbedding, for the table of limits."""

from dims64.analysis.dataflow import Dataflow
from dims64.analysis.node import Node
from dims64.analysis.tensor import Shape, TensorFact, shape_text
from dims64.checking.tensorrt.limit import Needs
from dims64.checking.tensorrt.predicates import (
    dynamic_extents,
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


def has_no_kernel(node: Node, graph: Dataflow) -> str | None:
    """Other kernels take some nodes: those with one query, and plain ones that split heads off."""
    _, heads, queries, _ = _by_heads(node, 0)
    is_plain = not (node.has(3) or node.integer("is_causal", 0)) and heads == _by_heads(node, 1)[1]
    may_split = len(node.shape()) == 3 or node.input(0) not in graph.inputs
    if not (detail := _outside_fused_kernels(node)) or queries == 1 or (is_plain and may_split):
        return None
    return detail


def may_have_no_kernel(node: Node, graph: Dataflow) -> str | None:
    return None if has_no_kernel(node, graph) else _outside_fused_kernels(node)


def _fixed_and_dynamic(graph: Dataflow, *pairs: tuple[Extent, Extent]) -> str | None:
    """The parser compares extents as numbers, with -1 for a dynamic one."""
    for pair in pairs:
        fixed = [each for each in pair if isinstance(each, int)]
        if fixed and dynamic_extents(TensorFact(pair), graph):
            return f"needs {pair[0]} to be {pair[1]}"
    return None


def attention_mixes_axes(node: Node, graph: Dataflow) -> str | None:
    if len(node.shape()) != 4:
        return None
    queries, keys, values = (node.shape(index, rank=4) for index in range(3))
    return _fixed_and_dynamic(graph, (queries[3], keys[3]), *zip(keys, values, strict=True))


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
