"""A damaged graph gets an answer or a clear error."""

import random
from collections import Counter
from copy import deepcopy

import numpy as np
import onnx
import pytest
from analysis.random_graphs import RandomGraph
from analysis.sweeping import FULL, analyze_proto, parse
from onnx import helper
from support import models

from dims64 import Dims64Error, ModelError, analyze
from dims64.analysis.walk import RULES
from dims64.model.file import read_model

NUMBERS = (0, 1, -1, 2, 3, -7, 2**31, 10**12, 2**63 - 1, -(2**63))
ATTRIBUTES = sorted(
    {name for s in onnx.defs.get_all_schemas_with_history() for name in s.attributes}
)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("a = Relu(y) y = Add(a, x)", "comes from a cycle of nodes"),
        ("y = Add(x, gone)", "'gone', which no input, weight or node gives"),
        ("z = Relu(x)", "no node gives the output 'y'"),
    ],
)
def test_a_broken_graph_is_refused(nodes, message):
    with pytest.raises(ModelError, match=message):
        analyze_proto(parse(f"g (float[N] x) => (float[] y) {{ {nodes} }}"))


@pytest.mark.parametrize(
    ("node", "reason", "verdict"),
    [
        ("Transpose<perm=[0, 0]>(x)", "no order for the axes", False),
        ('Concat<axis="last">(x, x)', "'axis' has the wrong type", None),
        ("Softmax<axis=2>(x)", "axis 2 of a tensor of rank 2", False),
        ("Cast(x)", "lacks the attribute 'to'", None),
        ("MatMul(x)", "lacks input 1", None),
    ],
)
def test_a_malformed_node_is_named(node, reason, verdict):
    analysis = analyze_proto(parse(f"g (float[N, 3] x) => (float[] y) {{ y = {node} }}"))
    assert reason in analysis.unseen[0].reason
    assert analysis.accepts({"x": (3, 3)}) is verdict


def test_a_bug_in_a_rule_is_not_blamed_on_the_model(monkeypatch, rule_errors):
    monkeypatch.setitem(RULES, "Relu", (lambda node: node.shape() + 1, ""))
    analysis = analyze_proto(parse("g (float[N] x) => (float[] y) { y = Relu(x) }"))
    assert "dims64's rule for it failed with TypeError" in analysis.unseen[0].reason
    assert analysis.accepts({"x": (3,)}) is None
    assert set(map(type, rule_errors)) == {TypeError}
    rule_errors.clear()  # left there, they would fail this test


@pytest.mark.network
def test_the_order_of_nodes_does_not_matter():
    model = read_model(models.minilm()).proto
    ordered, shuffled = analyze_proto(model), deepcopy(model)
    del shuffled.graph.node[:]
    shuffled.graph.node.extend(random.Random(0).sample(model.graph.node[:], len(model.graph.node)))
    analysis = analyze_proto(shuffled)
    assert (analysis.outputs, analysis.conditions) == (ordered.outputs, ordered.conditions)


def damage(rng, model):
    nodes = model.graph.node
    place = rng.randrange(len(nodes))
    node = nodes[place]
    earlier = [name for other in nodes[max(place - 8, 0) : place + 1] for name in other.output]
    numbers = rng.choices(NUMBERS, k=rng.randint(1, 4))
    match rng.randrange(8):
        case 0 | 1:
            node.domain, _, node.op_type = rng.choice(sorted(RULES)).rpartition("::")
            node.input.extend(rng.choices(earlier[:-1] or [""], k=rng.randint(0, 3)))
        case 2 if node.input:
            node.input[rng.randrange(len(node.input))] = rng.choice(["", *earlier])
        case 3 if node.input:
            constant = np.array(numbers, rng.choice((np.int64, np.int64, np.float32)))
            name = f"damaged{len(model.graph.initializer)}"
            model.graph.initializer.append(onnx.numpy_helper.from_array(constant, name))
            node.input[rng.randrange(len(node.input))] = name
        case 4:
            name = rng.choice([a.name for a in node.attribute] or ATTRIBUTES)
            value = rng.choice((numbers, numbers[0], numbers[0], "text", float("nan")))
            node.attribute.append(helper.make_attribute(name, value))
        case 5:
            del rng.choice((node.attribute, node.input, node.output))[-1:]
        case 6:
            dims = rng.choice(model.graph.input).type.tensor_type.shape.dim
            rng.choice([*dims, dims.add()] if rng.random() < 0.3 else dims).dim_value = numbers[0]
        case _:
            model.opset_import[0].version = rng.randint(0, 30)


def outcome(run):
    try:
        analysis = run()
        shapes = {
            name: [2 if dim is None or dim.symbols else dim for dim in fact]
            for name, fact in analysis.inputs.items()
            if fact.rank is not None
        }
        analysis.output_shapes(shapes)
    except Dims64Error:
        return "refused"
    return "complete" if analysis.is_complete else "partial"


@pytest.mark.slow
@pytest.mark.network
@pytest.mark.damaged_nodes
def test_damaged_graphs():
    rng, tally = random.Random(0), Counter()
    real = [read_model(path).proto for path in (models.minilm(), models.paddle("recogniser"))]
    small = [RandomGraph(seed, 6).model() for seed in range(200 if FULL else 15)]
    for trial in range(10_000 if FULL else 1200):
        model = deepcopy(rng.choice(small if trial % 30 else real))
        for _ in range(rng.randint(1, 4)):
            damage(rng, model)
        tally[outcome(lambda model=model: analyze_proto(model))] += 1
    print(f"\ndamaged graphs: {dict(tally)}")
    assert min(tally[kind] for kind in ("refused", "complete", "partial")) > tally.total() / 20


@pytest.mark.slow
@pytest.mark.damaged_nodes
def test_damaged_bytes(tmp_path):
    rng, tally, path = random.Random(0), Counter(), tmp_path / "model.onnx"
    files = [RandomGraph(seed, 4).model().SerializeToString() for seed in range(10)]
    for _ in range(60_000 if FULL else 1500):
        data = bytearray(rng.choice(files))
        for _ in range(rng.randint(1, 2)):
            data[rng.randrange(len(data))] = rng.randrange(256)
        path.write_bytes(data)
        tally[outcome(lambda: analyze(path))] += 1
    assert min(tally[kind] for kind in ("refused", "complete", "partial")) > tally.total() / 50
