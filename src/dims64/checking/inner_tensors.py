"""How large the tensors inside a graph grow."""

from collections.abc import Mapping

from dims64.analysis.dataflow import Dataflow, extent_at
from dims64.analysis.tensor import TensorFact
from dims64.core.element_types import element_type
from dims64.profile.checked import InnerTensor
from dims64.profile.ranges import Range, sizes_at
from dims64.signature.limits import NARROWED_TYPES

_MOST_BITS = 64


def largest_inner_tensor(graph: Dataflow, axes: Mapping[str, Range]) -> InnerTensor | None:
    """The one with the most bytes at max. Inputs, outputs and weights do not count."""
    sizes = sizes_at(axes, "max")
    best: tuple[int, TensorFact | None] = 0, None
    for count, tensors in graph.by_volume(sizes):
        if count * _MOST_BITS <= best[0]:
            break
        for tensor in tensors:
            if (bits := count * _bits(tensor)) > best[0] and _is_inner(tensor, graph):
                best = bits, tensor
    bits, largest = best
    if largest is None:
        return None
    node = graph.producers[largest]
    shape = tuple(extent_at(extent, sizes) for extent in largest.shape or ())
    name = node.proto.output[node.outputs.index(largest)]
    return InnerTensor(name, node.name, shape, (bits + 7) // 8)


def _bits(tensor: TensorFact) -> int:
    kind = tensor.dtype
    if kind is not None and kind.name in NARROWED_TYPES:
        kind = element_type(NARROWED_TYPES[kind.name])
    return (kind.bits or 0) if kind else 0


def _is_inner(tensor: TensorFact, graph: Dataflow) -> bool:
    is_weight = not (tensor.from_data or tensor.computed)
    return (
        not is_weight
        and tensor in graph.producers
        and tensor not in graph.outputs
        and tensor in graph.needed
    )
