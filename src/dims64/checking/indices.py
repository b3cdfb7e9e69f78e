"""Finds the inputs that index a table, and the positions that would run off its end."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from dims64.analysis.dataflow import Dataflow, extent_at
from dims64.analysis.node import Node
from dims64.analysis.tensor import TensorFact, UnsupportedError, count, shape_text
from dims64.profile.ranges import Range, sizes_at
from dims64.signature.index_bound import IndexBound
from dims64.symbolic import TDim
from dims64.symbolic.arithmetic import Extent, volume
from dims64.symbolic.tdim import is_symbol


class _Lookup(NamedTuple):
    """Which of a node's inputs holds indices, and which is the table."""

    indices: int
    table: int
    counts_from_end: bool = True
    """Whether a negative index is allowed."""


_LOOKUPS = {
    **dict.fromkeys(("Gather", "GatherElements", "GatherND"), (_Lookup(1, 0),)),
    **dict.fromkeys(("Scatter", "ScatterElements", "ScatterND"), (_Lookup(1, 0),)),
    "RotaryEmbedding": (_Lookup(3, 1, False),),
    "com.microsoft::RotaryEmbedding": (_Lookup(1, 2, False),),
    "com.microsoft::EmbedLayerNormalization": tuple(
        _Lookup(indices, table, False) for indices, table in ((0, 2), (1, 4), (8, 3))
    ),
}
_KEEP_EVERY_VALUE = frozenset(
    "Cast Expand Flatten Identity Reshape Squeeze Tile Transpose Unsqueeze".split()  # noqa: SIM905
) | {"ISqueezeLayer", "TRT_Shuffle"}
_POSITIONS = re.compile(r"position|(^|_)pos(_|$)", re.IGNORECASE)


def index_bounds(graph: Dataflow) -> tuple[IndexBound, ...]:
    """For each input, its tightest bound that is a number, and those that are formulas."""
    tightest: dict[tuple[str, TDim | None], IndexBound] = {}
    for operator, lookups in _LOOKUPS.items():
        for node in graph.by_operator.get(operator, ()):
            for lookup in lookups:
                for bound in _bounds(graph, node, lookup):
                    key = bound.input, bound.end if bound.end.symbols else None
                    other = tightest.get(key, bound)
                    tighter = bound if int(bound.end - other.end) < 0 else other
                    tightest[key] = replace(tighter, low=bound.low.max(other.low))
    order = list(graph.inputs.values())
    return tuple(sorted(tightest.values(), key=lambda bound: order.index(bound.input)))


def _bounds(graph: Dataflow, node: Node, lookup: _Lookup) -> Iterator[IndexBound]:
    if not node.has(lookup.indices) or not node.input(lookup.indices).from_data or node.guard != 1:
        return
    origins = list(_origins(graph, node.input(lookup.indices)))
    if not origins or not graph.is_live(node) or (rows := _rows(graph, node, lookup)) is None:
        return
    name, shape = node.proto.input[lookup.table], shape_text(node.shape(lookup.table))
    for source, offset in origins:
        shifted = f", moved by {offset}" if offset else ""
        explanation = f"{node.name} indexes {name!r}, which is {shape}{shifted}"
        low = TDim(-rows if lookup.counts_from_end else 0) - offset
        yield IndexBound(source, low, TDim(rows) - offset, explanation)


def _rows(graph: Dataflow, node: Node, lookup: _Lookup) -> Extent | None:
    """The extent of the one axis that is indexed, if the inputs' sizes settle it."""
    try:
        shape = node.shape(lookup.table)
        if not node.operator.endswith("ND"):
            rows = shape[node.axis(len(shape), 0)]
        elif node.shape(lookup.indices)[-1] == 1:
            rows = shape[node.integer("batch_dims", 0)]
        else:
            return None
    except (UnsupportedError, IndexError):
        return None
    return rows if graph.findings.is_of_inputs(rows := graph.findings.simplify(rows)) else None


def _origins(graph: Dataflow, indices: TensorFact) -> Iterator[tuple[str, int]]:
    """Each input all of whose values are among these indices, and the constant that is added."""
    pending, seen = [(indices, 0)], set[TensorFact]()
    while pending:
        tensor, offset = pending.pop()
        if tensor in graph.inputs and "int" in str(tensor.dtype):
            yield graph.inputs[tensor], offset
        node = graph.producers.get(tensor)
        if node and tensor not in seen and str(tensor.dtype) in ("int32", "int64"):
            seen.add(tensor)
            pending += ((operand, offset + added) for operand, added in _passed_on(node, tensor))


def _passed_on(node: Node, output: TensorFact) -> list[tuple[TensorFact, int]]:
    """The operands all of whose values reach the output, and the constant that is added."""
    operands = node.tensors()
    if node.operator in ("Add", "Sub") and len(operands) == 2:
        if node.operator == "Add" and not operands[0].from_data:
            operands.reverse()
        values = operands[1].values or ()
        if len(values) != 1 or not isinstance(values[0], int):
            return []
        return [(operands[0], values[0] if node.operator == "Add" else -values[0])]
    if node.operator == "Concat":
        return [(operand, 0) for operand in operands]
    is_whole = node.operator in _KEEP_EVERY_VALUE or _takes_all(node, output)
    return [(operand, 0) for operand in operands[:1] if is_whole]


def _takes_all(node: Node, output: TensorFact) -> bool:
    """Whether it is a Slice, or a Gather at one index, that leaves nothing out, as `ids[0]` may."""
    is_one_index = node.operator == "Gather" and node.has(1) and count(node.input(1).shape) == 1
    if not (is_one_index or node.operator == "Slice") or output.shape is None:
        return False
    return volume(output.shape) == volume(node.shape())


def position_warnings(
    graph: Dataflow, bounds: Iterable[IndexBound], axes: Mapping[str, Range]
) -> Iterator[str]:
    """Only an input's name says that it counts positions, so this is never a fault."""
    sizes = sizes_at(axes, "max")
    for bound in bounds:
        shape = graph.tensors[bound.input].shape
        if not shape or not _POSITIONS.search(bound.input):
            continue
        lengths = [TDim(shape[-1]), *_with_cache(graph, shape[-1])]
        longest = max(lengths, key=lambda each: extent_at(each, sizes))
        if 0 < extent_at(bound.end, sizes) < (most := extent_at(longest, sizes)):
            reach = f"{longest} reaches" if longest.symbols else "it holds"
            yield (
                f"{bound}, but {reach} {most} positions at max\n  {bound.explanation}\n"
                f"  TensorRT does not check indices, so keep {longest} at most {bound.end}"
            )


def _with_cache(graph: Dataflow, length: Extent) -> Iterator[TDim]:
    """Each extent `past + length` that the graph makes by appending to a cache."""
    if isinstance(length, int):
        appends = (n for n in graph.by_operator.get("Concat", ()) if n.inputs[0] in graph.inputs)
        shapes = [node.outputs[0].shape or () for node in appends if node.outputs[0]]
    else:
        shapes = list(graph.by_shape)
    for extent in {each for shape in shapes for each in shape if isinstance(each, TDim)}:
        past = extent - length
        if is_symbol(past) and not past.symbols & TDim(length).symbols:
            yield extent
