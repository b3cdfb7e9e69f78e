"""If, Loop and Scan."""

from collections.abc import Mapping, Sequence
from inspect import getmodule

from onnx import GraphProto, NodeProto, ValueInfoProto

from dims64.model.graphs import all_nodes, operator_of
from dims64.rewrite.batch.layout import STACKED, Layout, Tensor
from dims64.rewrite.batch.rules import (
    along_axes,
    elementwise,
    matrices,
    quantization,
    reshaping,
    slicing,
)
from dims64.rewrite.batch.site import RULES, Site, free_except, rule
from dims64.rewrite.findings import BlockedError
from dims64.rewrite.graphs import edited, set_nodes

_OWN_WAY = "is steered by data, so each row may take its own way through it"
_FAMILIES_THAT_CANNOT_FAIL = (along_axes, elementwise, matrices, quantization, reshaping, slicing)
_SAFE_LAYERS = frozenset(
    """AveragePool BatchNormalization Constant Conv ConvTranspose GlobalAveragePool GlobalMaxPool
    GroupNormalization If InstanceNormalization MaxPool Range""".split()  # noqa: SIM905
)


@rule("If")
def branch(site: Site) -> None:
    graphs = {name: site.attribute(name) for name in ("then_branch", "else_branch")}
    if site.has_rows(0):
        _run_both(site, list(graphs.values()))
        return
    test = site.source.extents(site.node.input[0])
    if test and isinstance(test[0], int):  # settled by the frozen sizes, as PyTorch's squeeze is
        taken = graphs["then_branch" if test[0] else "else_branch"]
        site.editor.initializers += taken.initializer
        site.results, site.change = site.scope.follow(taken, {}), "settled If inlined"
        return
    restore, found = site.scope.checkpoint(), []
    for graph in graphs.values():
        with site.editor.subgraph():
            found.append(site.scope.follow(graph, {}))
    site.layouts = [a.layout or b.layout for a, b in zip(*found, strict=True)]
    restore()
    for name, graph in graphs.items():
        with site.editor.subgraph() as nodes:
            outputs = _fitted(site, site.scope.follow(graph, {}), site.layouts)
        site.attributes[name] = _rebuilt(site, graph, nodes, {}, outputs)


def _run_both(site: Site, graphs: Sequence[GraphProto]) -> None:
    """Where each row chooses for itself, both branches run, and Where picks the row's result."""
    if any(_may_fail(site, node) for graph in graphs for node in all_nodes(graph)):
        raise BlockedError(_OWN_WAY)
    site.editor.initializers += (tensor for graph in graphs for tensor in graph.initializer)
    mover, branches = site.mover, [site.scope.follow(graph, {}) for graph in graphs]
    test = mover.move(site.operands[0], STACKED)
    for name, *pair in zip(site.node.output, *branches, strict=True):
        shape = site.scope.tensor(name).shape
        is_flag = str(site.source.facts[name].dtype) == "bool"  # ONNX Runtime's Where takes none
        if pair[0].shape != pair[1].shape or is_flag:
            raise BlockedError(_OWN_WAY)
        layout = Layout(0) if shape[:1] == (1,) else STACKED
        each_row = layout.shape((1,) * len(shape), mover.batch)
        choice = mover.reshape(test.name, mover.shape(test), each_row)
        chosen = site.editor.add("Where", choice, *(mover.move(t, layout).name for t in pair))
        site.results.append(Tensor(chosen, shape, layout))
    site.change = "If made a Where"


def _may_fail(site: Site, node: NodeProto) -> bool:
    """Whether it may rely on its branch's test, as to keep an index in range or a divisor off 0."""
    operator, facts = operator_of(node), site.source.facts
    if not any(name not in facts or facts[name].from_data for name in node.input if name):
        return operator not in RULES and operator not in _SAFE_LAYERS
    if operator in ("Div", "Mod", "Pow"):
        return "float" not in str(facts[node.output[0]].dtype)
    if operator in ("Gather", "SequenceAt"):
        return facts[node.input[1]].from_data
    if operator in _SAFE_LAYERS:
        return False
    family = getmodule(RULES[operator].apply) if operator in RULES else None
    return family not in _FAMILIES_THAT_CANNOT_FAIL or operator.endswith("Loss")


@rule("Loop")
def loop(site: Site) -> None:
    if site.has_rows(0) or site.has_rows(1):
        raise BlockedError(_OWN_WAY)
    states = range(2, len(site.node.input))
    results = _follow_body(site, states, {}, first_state=1)
    _collect(site, results[len(states) :])


@rule("Scan")
def scan(site: Site) -> None:
    count, body = site.attribute("num_scan_inputs"), site.attribute("body")
    if site.editor.opset < 9:
        raise BlockedError("is of opset 8, where it has a batch of its own")
    states, scanned = range(len(site.node.input) - count), {}
    for index, axis in enumerate(site.attribute("scan_input_axes", [0] * count), len(states)):
        tensor = site.operands[index]
        if (layout := tensor.layout) is None:
            continue
        axis %= len(tensor.shape)
        if layout.added or layout.axis == axis:
            others = [each for each in free_except(len(tensor.shape), [axis]) if each is not None]
            if site.frozen > 1 or not others:
                raise BlockedError("steps through the rows of the batch")
            layout = Layout(others[0], 1, tensor.shape[others[0]])
            site.operands[index] = site.mover.move(tensor, layout)
        scanned[body.input[index].name] = layout._replace(axis=layout.axis - (layout.axis > axis))
    results = _follow_body(site, states, scanned, first_state=0)
    collected, new_axes = results[len(states) :], []
    axes = site.attribute("scan_output_axes", [0] * len(collected))
    for tensor, axis in zip(collected, axes, strict=True):
        layout = tensor.layout
        new_axes.append(axis % (len(tensor.shape) + 1) + (layout.added if layout else 0))
        moved = layout and layout._replace(axis=layout.axis + (layout.axis >= new_axes[-1]))
        site.layouts.append(moved)
    if new_axes != list(axes):
        site.attributes["scan_output_axes"] = new_axes


def _follow_body(
    site: Site, states: range, others: Mapping[str, Layout], first_state: int
) -> list[Tensor]:
    """Follows the body again until every state that comes to hold rows holds them from the start.

    `states` are the node's inputs that are carried, and `first_state` is the first one's place
    among the body's outputs. Gives the body's outputs from there on.
    """
    scope, body = site.scope, site.attribute("body")
    names = [body.input[index].name for index in states]
    layouts = [site.operands[index].layout for index in states]
    restore = scope.checkpoint()
    while True:
        inputs = {**others, **{n: each for n, each in zip(names, layouts, strict=True) if each}}
        with site.editor.subgraph() as nodes:
            outputs = scope.follow(body, inputs)
            found = [
                layout or scope.demands.pop(name, None) or output.layout
                for name, layout, output in zip(names, layouts, outputs[first_state:], strict=False)
            ]
            if found == layouts:
                if any(output.layout for output in outputs[:first_state]):
                    raise BlockedError(_OWN_WAY)
                collected = [output.layout for output in outputs[first_state + len(names) :]]
                outputs = _fitted(site, outputs, [*[None] * first_state, *layouts, *collected])
                break
        layouts = found
        restore()
    for index, layout in zip(states, layouts, strict=True):
        if layout:
            (site.operands[index],) = _fitted(site, [site.operands[index]], [layout])
    site.attributes["body"], site.layouts = _rebuilt(site, body, nodes, inputs, outputs), layouts
    return outputs[first_state:]


def _collect(site: Site, collected: Sequence[Tensor]) -> None:
    """What each iteration gives is stacked on a first axis, which moves the rows up by one."""
    first = len(site.layouts)
    site.layouts += [t.layout and t.layout._replace(axis=t.layout.axis + 1) for t in collected]
    if not any(tensor.layout == STACKED for tensor in collected):
        return
    count = max(site.operands, default=-1) + 1
    inputs = [site.operands[i].name if i in site.operands else "" for i in range(count)]
    site.editor.nodes.append(edited(site.node, inputs, site.attributes))
    for index, (name, layout) in enumerate(zip(site.node.output, site.layouts, strict=False)):
        shape = site.result_shape(index) if name else ()
        if name and index >= first and layout and layout.added:
            order = [1, 0, *range(2, len(shape) + 1)]
            name, layout = site.editor.add("Transpose", name, perm=order), STACKED
        site.results.append(Tensor(name, shape, layout))


def _fitted(
    site: Site, tensors: Sequence[Tensor], layouts: Sequence[Layout | None]
) -> list[Tensor]:
    fitted = []
    for tensor, layout in zip(tensors, layouts, strict=True):
        if layout:
            padded = (1,) * layout.added + tensor.shape
            if padded[layout.axis : layout.axis + 1] != (layout.extent(site.frozen),):
                raise BlockedError(
                    "gives tensors whose batch axis changes from one pass to another"
                )
            tensor = site.scope.as_rows(tensor, layout)
        if tensor.step != 0:
            raise BlockedError("gives a row's place in the batch")
        fitted.append(tensor)
    return fitted


def _rebuilt(
    site: Site,
    graph: GraphProto,
    nodes: Sequence[NodeProto],
    inputs: Mapping[str, Layout],
    outputs: Sequence[Tensor],
) -> GraphProto:
    copy = GraphProto()
    copy.CopyFrom(graph)
    set_nodes(copy, nodes)
    for value in copy.input:
        if value.name in inputs:
            _declare(value, len(site.source.shape(value.name) or ()) + inputs[value.name].added)
    given = {name for node in nodes for name in node.output}
    for value, tensor in zip(copy.output, outputs, strict=True):
        value.name = tensor.name
        if tensor.name not in given:  # a subgraph's output must come from one of its own nodes
            value.name = site.editor.name("output")
            copy.node.add(op_type="Identity", input=[tensor.name], output=[value.name])
        given.discard(tensor.name)
        if tensor.layout:
            _declare(value, len(site.mover.shape(tensor)))
    return copy


def _declare(value: ValueInfoProto, rank: int) -> None:
    if value.type.HasField("tensor_type"):
        shape = value.type.tensor_type.shape
        del shape.dim[:]
        for _ in range(rank):
            shape.dim.add()
