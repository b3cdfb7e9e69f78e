"""Networks from TensorRT's parser, against the builder and against the analysis of their files.

`DIMS64_SWEEP=full pytest -s tests/network` runs these at full size.
"""

import random
import warnings
from collections import Counter

import numpy as np
import pytest
from analysis.random_graphs import RandomGraph
from analysis.sweeping import FULL
from analysis.test_operator_cases import prepared
from network.comparing import Comparison
from onnx.backend.test.loader import load_model_tests
from support import models
from support.derived_models import CLASSIC_CNNS, classic_cnn, piper_decoder
from support.oracles import Builder

from dims64.model.file import read_model
from dims64.model.redeclare import with_inputs

pytestmark = pytest.mark.slow


def parsed(model):
    """None unless TensorRT's parser takes the model."""
    builder = Builder(model.SerializeToString())
    return Comparison(builder, model) if builder.parsed else None


def require_agreement(comparisons):
    verdicts, excused, faults, count = Counter(), Counter(), [], 0
    for label, comparison in comparisons:
        count += 1
        verdicts += comparison.verdicts
        excused += comparison.excused
        faults += ((label, fault) for fault in comparison.faults[:1])
    print(f"\n{count} networks, {verdicts.total()} sizes: {dict(verdicts)}, {dict(excused)}")
    assert faults == []
    assert verdicts[True]
    assert excused.total() <= verdicts.total() / 100
    assert verdicts[None] <= verdicts.total() / 20
    return verdicts


def compare_random_graph(seed):
    graph = RandomGraph(seed, steps=1 + seed % 7)
    if not graph.outputs or not (comparison := parsed(graph.model())):
        return None
    # TensorRT refuses some graphs at every size, for a reason that is not a shape.
    if not comparison.builder.accepts(graph.input_shapes(graph.witness)):
        return None
    for trial in range(12):
        sizes = {
            name: graph.rng.randint(0 if trial > 9 else 1, 12)
            if trial and graph.rng.random() < 0.6
            else size
            for name, size in graph.witness.items()
        }
        comparison.at(graph.input_shapes(sizes))
    return comparison


def test_random_graphs():
    found = ((seed, compare_random_graph(seed)) for seed in range(3000 if FULL else 100))
    verdicts = require_agreement(pair for pair in found if pair[1])
    assert verdicts[False] > verdicts.total() / 10


def compare_operator_case(case):
    """With each extent made an axis of its own: at the case's sizes, then with one changed."""
    graph = case.model.graph
    if not all(value.type.HasField("tensor_type") for value in (*graph.input, *graph.output)):
        return None
    model, shapes, _ = prepared(case)
    fixed = parsed(model)
    # The parser makes an input of the network out of one Loop's condition.
    if not fixed or fixed.analysis.inputs.keys() - shapes or not fixed.builder.accepts(shapes):
        return None
    fixed.at(shapes)
    for value in model.graph.input:
        for dim in value.type.tensor_type.shape.dim if value.name in shapes else ():
            dim.ClearField("dim_value")
    dynamic = parsed(model)
    if not dynamic or not dynamic.builder.accepts(shapes):
        return fixed
    dynamic.verdicts, dynamic.faults = fixed.verdicts, fixed.faults + dynamic.faults
    dynamic.at(shapes)
    rng = random.Random(case.name)
    places = [(name, axis) for name, shape in shapes.items() for axis in range(len(shape))]
    for name, axis in rng.sample(places, min(len(places), 6)):
        changed = list(shapes[name])
        changed[axis] = rng.choice((1, changed[axis] + 1, 2 * changed[axis]))
        dynamic.at(shapes | {name: tuple(changed)})
    return dynamic


def operator_cases():
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        cases = load_model_tests(kind="node")
    # TensorRT-RTX crashes on some of the Attention cases.
    return [case for case in cases if "attention" not in case.name and "_expanded" not in case.name]


def test_operator_cases():
    cases = operator_cases()[:: 1 if FULL else 4]
    found = ((case.name, compare_operator_case(case)) for case in cases)
    require_agreement(pair for pair in found if pair[1])


def sweep(path, shapes):
    """Every input gets each shape."""
    model = read_model(path)
    data = with_inputs(model, model.inputs) or path.read_bytes()
    comparison = Comparison(Builder(data), model.proto)
    for shape in shapes:
        comparison.at(dict.fromkeys(comparison.analysis.inputs, shape))
    require_agreement([(path.name, comparison)])
    assert comparison.analysis.is_complete
    return comparison


def images(most):
    rng = random.Random(0)
    count = 60 if FULL else 6
    return [(rng.randint(1, 2), 3, *(rng.randint(1, most) for _ in "HW")) for _ in range(count)]


@pytest.mark.network
def test_minilm():
    comparison = sweep(models.minilm(), [(1, 1), (2, 512), (1, 513), (0, 4), (3, 0)])
    network, file = comparison.analysis, comparison.of_file
    assert network.outputs == file.outputs
    assert [(str(c), c.node) for c in network.conditions] == [
        ("sequence_length <= 512", "/embeddings/Add_1")
    ]


@pytest.mark.network
@pytest.mark.parametrize("part", ["detector", "recogniser", "classifier"])
def test_paddle(part):
    sweep(models.paddle(part), [(1, 3, 64, 64), (1, 3, 48, 192), *images(100)])


@pytest.mark.network
def test_piper_decoder(tmp_path):
    comparison = sweep(piper_decoder(tmp_path), [(1, 192, 1), (2, 192, 7), (1, 192, 0)])
    assert comparison.analysis.outputs == comparison.of_file.outputs


@pytest.mark.parametrize("name", CLASSIC_CNNS if FULL else ["squeezenet", "shufflenet"])
def test_classic_cnn(tmp_path, name):
    sweep(classic_cnn(tmp_path, name), [(1, 3, 224, 224), (2, 3, 224, 224), *images(260)])
