"""Writes each tensor's symbolic shape into the model, where viewers such as Netron show it."""

from collections.abc import Container

from onnx import ModelProto, ValueInfoProto

from dims64.analysis import Analysis
from dims64.analysis.result import tensor_facts
from dims64.model.graphs import all_graphs
from dims64.symbolic.tdim import is_symbol


def annotate(model: ModelProto, analysis: Analysis, stale: Container[str]) -> None:
    """`stale` has the names of axes that no longer mean what they did."""
    graph, (facts, _) = model.graph, tensor_facts(analysis)
    described = {value.name: value for value in graph.value_info}
    outputs = {value.name for value in graph.output}
    inner = [name for node in graph.node for name in node.output if name and name not in outputs]
    kept = [described[each.name] for each in graph.initializer if each.name in described]
    for name in inner:
        value, fact = described.get(name) or ValueInfoProto(name=name), facts[name]
        if fact.dtype and fact.shape is not None and not value.type.WhichOneof("value"):
            value.type.tensor_type.elem_type = fact.dtype.onnx_code
        if value.type.HasField("tensor_type"):
            value.type.tensor_type.ClearField("shape")
            _write_shape(value, analysis, stale)
            kept.append(value)
    graph.ClearField("value_info")
    graph.value_info.extend(kept)
    for value in graph.output:
        if value.type.HasField("tensor_type"):
            _write_shape(value, analysis, stale)
    for subgraph in list(all_graphs(graph))[1:]:
        subgraph.ClearField("value_info")
        for value in (*subgraph.input, *subgraph.output):
            # Runtimes read the shapes of a Loop's counter and flag, which have one element.
            if len(dims := value.type.tensor_type.shape.dim) > 1 or (
                dims and dims[0].dim_value != 1
            ):
                for dim in dims:
                    dim.ClearField("value")


def _write_shape(value: ValueInfoProto, analysis: Analysis, stale: Container[str]) -> None:
    dims = value.type.tensor_type.shape.dim
    if (extents := analysis.shape(value.name).dims) is None:
        extents = (None,) * len(dims)
    elif len(extents) != len(dims) or not dims:
        value.type.tensor_type.shape.SetInParent()
        del dims[:]
        for _ in extents:
            dims.add()
    for dim, extent in zip(dims, extents, strict=True):
        if extent is None or not extent.symbols.isdisjoint(analysis.data_dependent):
            if dim.HasField("dim_value") or dim.dim_param in stale:
                dim.ClearField("value")
        elif (number := extent.as_int()) is not None:
            dim.dim_value = number
        else:  # a lone name is written as it is, without the quotes that a formula may need
            dim.dim_param = next(iter(extent.symbols)) if is_symbol(extent) else str(extent)
