from collections import Counter

import pytest
from analysis.random_graphs import RandomGraph
from analysis.sweeping import FULL, agree, analyze_proto
from onnx import helper
from support.oracles import Runtime

POOLS = ("AveragePool", "MaxPool")


def is_stricter_on_purpose(graph, analysis, sizes, shapes):
    """ONNX Runtime lets pass some empty tensors, windows and slopes that TensorRT does not.

    The first node that is refused must be one of those. Later conditions were simplified on the
    assumption that it runs. `shapes` are ONNX Runtime's.
    """
    failed = [condition for condition in analysis.conditions if not condition.holds(sizes)]
    for node in graph.nodes:
        parts = [node, *(each for attribute in node.attribute for each in attribute.g.node)]
        if {c.node for c in failed} & {each.name for each in parts}:
            used = [*node.output, *(name for each in parts for name in each.input)]
            is_empty = any(0 in shapes.get(name, ()) for name in used)
            return is_empty or differ(node, shapes)
    return False


def differ(node, shapes):
    if node.op_type == "PRelu":
        return shapes[node.output[0]] != shapes[node.input[0]]
    return node.op_type in POOLS and window_overhangs(node, shapes)


def window_overhangs(node, shapes):
    """Whether a window is larger than its padded input, or the last one starts past the input."""
    given = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    extents = shapes[node.input[0]][2:]
    pads = given.get("pads", [0] * 2 * len(extents))
    for axis, extent in enumerate(extents):
        stride, dilation = given["strides"][axis], given.get("dilations", [1] * 3)[axis]
        reach = (given["kernel_shape"][axis] - 1) * dilation + 1
        room = extent + pads[axis] + pads[axis + len(extents)] - reach
        last_start = -(-room // stride) * stride if given["ceil_mode"] else 0
        if room < 0 or last_start >= extent + pads[axis]:
            return True
    return False


def compare(seed, tally):
    """Gives each disagreement with ONNX Runtime."""
    graph = RandomGraph(seed, steps=1 + seed % 7)
    if not graph.outputs:
        return
    model = graph.model()
    analysis, runtime = analyze_proto(model), Runtime(model.SerializeToString())
    for trial in range(16):
        sizes = {
            name: graph.rng.randint(0 if trial > 12 else 1, 12)
            if trial and graph.rng.random() < 0.6
            else size
            for name, size in graph.witness.items()
        }
        shapes = graph.input_shapes(sizes)
        verdict = analysis.accepts(shapes)
        if verdict is False and 0 in sizes.values():
            continue  # ONNX Runtime may let an empty input pass, or crash on it
        real = runtime.output_shapes(shapes)
        if verdict is False and real:
            meant = is_stricter_on_purpose(graph, analysis, sizes, shapes | real)
            verdict = "stricter" if meant else "wrong"
        tally[verdict] += 1
        if verdict == "wrong" or (verdict is True and real is None):
            yield seed, sizes, verdict, runtime.error
        elif real:
            ours = analysis.output_shapes(shapes)
            if ours != real if verdict is True else not all(agree(ours[n], real[n]) for n in real):
                yield seed, sizes, ours, real


@pytest.mark.slow
def test_random_graphs_agree_with_onnx_runtime():
    tally = Counter()
    faults = [fault for seed in range(3000 if FULL else 120) for fault in compare(seed, tally)]
    print(f"\nverdicts: {dict(tally)}")
    assert faults == []
    assert min(tally[True], tally[False]) > tally.total() / 5
    assert tally[None] + tally["stricter"] < tally.total() / 20
