"""Finds the inputs that index a table, and the positions that would run off its end."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from dims64.analysis.dataflow import Dataflow, extent_at
from dims64.analysis.node import Node
from dims64.analysis.tensor import TensorFact, UnsupportedError, shape_text
from dims64.profile.ranges import Range, sizes_at
from dims64.signature.index_bound import IndexBound
from dims64.symbolic import TDim
from dims64.symbolic.arithmetic import Extent
from dims64.symbolic.tdim import is_symbol

# For each operator, the inputs that are indices, and the table that each of them indexes.
_TABLES = {
    **dict.fromkeys(("Gather", "GatherElements", "Scatter", "ScatterElements"), ((1, 0),)),
    **dict.fromkeys(("GatherND", "ScatterND"), ((1, 0),)),
    "RotaryEmbedding": ((3, 1),),
    "com.microsoft::RotaryEmbedding": ((1, 2),),
    "com.microsoft::EmbedLayerNormalization": ((0, 2), (1, 4), (8, 3)),
}
_KEEP_EVERY_VALUE = frozenset(
    "Cast Expand Flatten Identity Reshape Squeeze Tile Transpose Unsqueeze".split()  # noqa: SIM905
)
_POSITIONS = re.compile(r"position|(^|_)pos(_|$)", re.IGNORECASE)


def index_bounds(graph: Dataflow) -> tuple[IndexBound, ...]:
    """For each input, its tightest bound that is a number, and those that are formulas."""
    tightest: dict[tuple[str, TDim | None], IndexBound] = {}
    for operator, pairs in _TABLES.items():
        for node in graph.by_operator.get(operator, ()):
            for indices, table in pairs:
                if bound := _bound(graph, node, indices, table):
                    key = bound.input, bound.end if bound.end.symbols else None
                    other = tightest.get(key, bound)
                    tighter = bound if int(bound.end - other.end) < 0 else other
                    tightest[key] = replace(tighter, low=bound.low.max(other.low))
    order = list(graph.inputs.values())
    return tuple(sorted(tightest.values(), key=lambda bound: order.index(bound.input)))


def _bound(graph: Dataflow, node: Node, indices: int, table: int) -> IndexBound | None:
    if not node.has(indices) or not node.input(indices).from_data or node.guard != 1:
        return None
    source, offset = _origin(graph, node.input(indices))
    if source not in graph.inputs or not graph.is_live(node):
        return None
    try:
        shape, is_own = node.shape(table), "Embed" not in node.operator
        if node.operator.endswith("ND"):
            rows = shape[node.integer("batch_dims", 0)] if node.shape(indices)[-1] == 1 else None
        else:
            rows = shape[node.axis(len(shape), 0) if is_own else 0]
    except (UnsupportedError, IndexError):
        return None
    if rows is None or not graph.findings.is_of_inputs(rows := graph.findings.simplify(rows)):
        return None
    name, shifted = node.proto.input[table], f", moved by {offset}" if offset else ""
    explanation = f"{node.name} indexes {name!r}, which is {shape_text(shape)}{shifted}"
    low = TDim(-rows if is_own else 0) - offset
    return IndexBound(graph.inputs[source], low, TDim(rows) - offset, explanation)


def _origin(graph: Dataflow, tensor: TensorFact) -> tuple[TensorFact | None, int]:
    """The tensor all of whose values become these indices, and the constant that is added."""
    offset = 0
    while str(tensor.dtype) in ("int32", "int64") and (node := graph.producers.get(tensor)):
        operands = node.tensors()
        if node.operator in ("Add", "Sub") and len(operands) == 2:
            if node.operator == "Add" and not operands[0].from_data:
                operands.reverse()
            values = operands[1].values or ()
            if len(values) != 1 or not isinstance(values[0], int):
                return None, 0
            offset += values[0] if node.operator == "Add" else -values[0]
        elif node.operator not in _KEEP_EVERY_VALUE or not operands:
            return None, 0
        tensor = operands[0]
    return (tensor, offset) if "int" in str(tensor.dtype) else (None, 0)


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
        if 0 < extent_at(bound.end, sizes) < (count := extent_at(longest, sizes)):
            reach = f"{longest} reaches" if longest.symbols else "it holds"
            yield (
                f"{bound}, but {reach} {count} positions at max\n  {bound.explanation}\n"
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
