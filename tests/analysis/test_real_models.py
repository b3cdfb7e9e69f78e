"""Sweeps of real models against ONNX Runtime and TensorRT's builder."""

import random
from collections import Counter

import pytest
from analysis.sweeping import FULL, agree, first_refusal
from support import models
from support.derived_models import CLASSIC_CNNS, classic_cnn, piper_decoder
from support.oracles import Builder, Runtime

from dims64 import TDim, analyze
from dims64.model.file import read_model
from dims64.model.redeclare import with_inputs

pytestmark = [pytest.mark.slow, pytest.mark.network]


def sweep(path, edges, draw, quick=0):
    """Every input gets each shape: `edges`, then some from `draw`. A size must run in both."""
    rng = random.Random(0)
    model = read_model(path)
    analysis, data = analyze(model), with_inputs(model, model.inputs) or path.read_bytes()
    runtime, builder = Runtime(data), Builder(data)
    assert analysis.is_complete
    tally = Counter()
    for shape in [*edges, *(draw(rng) for _ in range(10 * quick + 20 if FULL else quick))]:
        shapes = dict.fromkeys(analysis.inputs, shape)
        real, builds = runtime.output_shapes(shapes), builder.accepts(shapes)
        tally[real is not None, builds] += 1
        if real and builds and not analysis.accepts(shapes):
            # See test_runtimes_differ_on_a_pooling_window_that_does_not_fit.
            assert "Pool" in first_refusal(analysis, shapes).operator
            tally["pooled differently"] += 1
            continue
        assert analysis.accepts(shapes) is (real is not None and builds), (shape, runtime.error)
        if real and builds:
            assert analysis.output_shapes(shapes) == real
    print(f"\n{path.name}, by (runs, builds): {dict(tally)}")
    assert tally[True, True]
    return analysis


def images(most_height, most_width):
    return lambda r: (r.randint(1, 2), 3, r.randint(1, most_height), r.randint(1, most_width))


def test_minilm():
    edges = [(1, 1), (1, 512), (1, 513)]
    analysis = sweep(models.minilm(), edges, lambda r: (r.randint(1, 2), r.randint(1, 700)), 2)
    assert [(str(c), c.node) for c in analysis.conditions] == [
        ("sequence_length <= 512", "/embeddings/Add_1")
    ]
    assert str(analysis.outputs["last_hidden_state"]) == "[batch_size, sequence_length, 384]"


def test_paddle_detector():
    heights = range(1, 131) if FULL else (1, 4, 5, 28, 29, 32, 33, 61, 64, 65)
    sweep(models.paddle("detector"), [(1, 3, h, 32) for h in heights], images(130, 130), 8)


def test_paddle_recogniser():
    heights = range(1, 131) if FULL else (32, 33, 80, 81)
    edges = [(1, 3, h, 32) for h in heights] + [(1, 3, 48, w) for w in range(1, 7)]
    sweep(models.paddle("recogniser"), edges, images(100, 100), 8)


def test_paddle_classifier():
    heights = range(1, 131) if FULL else (32, 33)
    edges = [(1, 3, h, 32) for h in heights] + [(1, 3, 48, w) for w in (1, 2, 3, 192)]
    sweep(models.paddle("classifier"), edges, images(70, 70), 8)


def test_piper_decoder(tmp_path):
    path = piper_decoder(tmp_path)
    analysis = sweep(path, [(1, 192, 1)], lambda r: (r.randint(1, 2), 192, r.randint(1, 12)), 2)
    assert analysis.outputs["audio"][-1] == TDim.parse("256*S")


@pytest.mark.parametrize("name", CLASSIC_CNNS)
def test_classic_cnn(tmp_path, name):
    path = classic_cnn(tmp_path, name)
    analysis = analyze(path)
    assert analysis.is_complete
    assert analysis.accepts(dict.fromkeys(analysis.inputs, (1, 3, 224, 224)))
    if FULL or name in ("inception_v1", "shufflenet", "squeezenet"):  # the rest are large to run
        verdicts = [
            analysis.accepts(dict.fromkeys(analysis.inputs, (1, 3, h, 224))) for h in range(300)
        ]
        turns = [h for h in range(2, 300) if verdicts[h] != verdicts[h - 1]][: 8 if FULL else 2]
        edges = [(1, 3, h - before, 224) for h in turns for before in (0, 1)]
        sweep(path, [(1, 3, 224, 224), (2, 3, 224, 224), *edges], images(260, 260))


def test_kokoro_takes_512_tokens():
    analysis = analyze(models.kokoro())
    assert not analysis.unseen

    def shapes(tokens):
        return {"input_ids": (1, tokens), "style": (1, 256), "speed": (1,)}

    assert analysis.accepts(shapes(513)) is False
    assert analysis.accepts(shapes(512)) is None  # the audio's length depends on data
    assert analysis.output_shapes(shapes(512)) == {"waveform": (1, None)}
    if FULL:
        runtime = Runtime(models.kokoro().read_bytes())
        for tokens in (3, 512, 513):
            real = runtime.output_shapes(shapes(tokens), {"speed": 20, "style": 0})
            assert (real is None) == (tokens > 512)
            assert not real or agree((1, None), real["waveform"])


def test_piper_is_seen_through_and_its_length_is_left_to_the_run():
    analysis = analyze(models.piper())
    shapes = {"input": (1, 9), "input_lengths": (1,), "scales": (3,)}
    assert not analysis.unseen
    assert analysis.output_shapes(shapes) == {"output": (1, 1, 1, None)}
    assert analysis.outputs["output"][-1].symbols <= analysis.data_dependent.keys()
