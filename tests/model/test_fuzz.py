"""Damaged ONNX files get an answer or one of our errors."""

import warnings
from contextlib import suppress

import pytest
from google.protobuf.message import DecodeError
from support.fuzzing import FULL, damaged, rounds
from support.graphs import CACHED, CHUNKED, SLICED, parse_graph, save_unet

import dims64
from dims64.messages.framing import FramingError
from dims64.model import skipper
from dims64.model.schema import ModelProto

BRANCHED = """g (bool c, float[N] x) => (float[] y) { y = If<
    then_branch = a () => (float[] t) { t = Constant<value = float[4] {1, 2, 3, 4}>() },
    else_branch = b () => (float[] e) { e = Relu(x) }>(c) }"""


@pytest.fixture
def samples(tmp_path):
    texts = (CACHED, CHUNKED, SLICED, BRANCHED)
    return [save_unet(tmp_path).read_bytes(), *(parse_graph(t).SerializeToString() for t in texts)]


def outline(model):
    graph = model.graph
    return graph.input, [n.op_type for n in graph.node], [t.dims for t in graph.initializer]


def test_fuzz_the_weight_skipper(samples, monkeypatch):
    monkeypatch.setattr(skipper, "KEPT_BYTES", 10)  # so that small samples have weights to drop
    compared = 0
    for data in damaged(samples, rounds(5000)):
        with suppress(FramingError):
            stripped = skipper.without_weights(data)
            try:
                whole = ModelProto.FromString(data)
            except DecodeError:
                continue
            assert outline(ModelProto.FromString(stripped)) == outline(whole), data
            compared += 1
    assert compared > 500


@pytest.mark.damaged_nodes
@pytest.mark.slow
def test_fuzz_inspect_and_check(samples, tmp_path):
    path, answered = tmp_path / "damaged.onnx", 0
    for data in damaged(samples, 100_000 if FULL else 1500, seed=1):
        path.write_bytes(data)
        with suppress(dims64.Dims64Error), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            axes = dims64.inspect(path).to_json()["axes"]
            answered += 1
            dims64.check(path, dict.fromkeys(axes, (1, 32, 64)))
    assert answered > 100
