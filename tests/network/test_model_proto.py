"""`analyze`, `inspect` and `check` on a `ModelProto`."""

import pickle

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from support.graphs import CHUNKED, parse_graph, save_unet

from dims64 import analyze, check, inspect
from dims64.errors import ModelError, ProfileError
from dims64.model.source import load_model


@pytest.mark.filterwarnings("ignore")
def test_the_results_are_those_of_its_file(tmp_path):
    path = save_unet(tmp_path)
    model, ranges = onnx.load(path), {"H": (32, 64, 96), "W": 64}
    assert inspect(model).to_json() == inspect(path).to_json()
    assert check(model, ranges) == check(path, ranges)
    with pytest.raises(ProfileError):
        check(model, {"H": 33, "W": 64})
    assert load_model(model).proto == model == onnx.load(path)


def test_later_edits_do_not_reach_the_analysis():
    model = parse_graph(CHUNKED)
    analysis = analyze(model)
    model.graph.Clear()
    assert pickle.loads(pickle.dumps(analysis)).accepts({"x": (1, 64)}) is True


def test_large_weights_are_left_behind_wherever_they_are():
    model = parse_graph("""g (bool c, float[N, 1] x) => (float[] y) {
        w = Constant<value = float {0}>()
        z = If(c) <then_branch = t () => (float[] a) { a = Identity(v) },
                   else_branch = e () => (float[] b) { b = Identity(w) }>
        y = Add(x, z) }""")
    constant, branch, _ = model.graph.node
    large = numpy_helper.from_array(np.zeros(100_000, np.float32), "v")
    constant.attribute[0].t.CopyFrom(large)
    branch.attribute[0].g.initializer.append(large)
    analysis = analyze(model)
    assert str(analysis.outputs["y"]) == "[N, 100000]"
    assert len(pickle.dumps(analysis)) < 10_000


def test_external_data_is_not_looked_for_in_the_working_folder(tmp_path, monkeypatch):
    model = parse_graph(CHUNKED)
    model.graph.initializer[0].CopyFrom(numpy_helper.from_array(np.array([1, -1, 32]), "s"))
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, size_threshold=0)
    monkeypatch.chdir(tmp_path)
    assert analyze("m.onnx").accepts({"x": (1, 33)}) is False
    assert analyze(onnx.load("m.onnx", load_external_data=False)).accepts({"x": (1, 33)}) is None


def test_an_empty_one_is_refused():
    with pytest.raises(ModelError):
        analyze(onnx.ModelProto())
