"""Public models, frozen by onnxslim as model hubs ship them."""

import numpy as np
import onnx
import onnxslim
import pytest
from onnx import numpy_helper
from rewrite.rows import assert_same_rows, is_close, session
from support import models
from support.derived_models import CLASSIC_CNNS, classic_cnn, piper_decoder
from support.oracles import Builder

import dims64

pytestmark = [pytest.mark.slow, pytest.mark.network]

SOURCES = {
    "minilm": (lambda _: models.minilm(), (12,)),
    "detector": (lambda _: models.paddle("detector"), (3, 64, 96)),
    "recogniser": (lambda _: models.paddle("recogniser"), (3, 48, 64)),
    "classifier": (lambda _: models.paddle("classifier"), (3, 48, 64)),
    "piper's decoder": (piper_decoder, (192, 5)),
}


def frozen_copy(source, folder, shape):
    extents = ",".join(map(str, shape))
    shapes = [f"{name}:{extents}" for name in dims64.analyze(source).inputs]
    onnx.save(onnxslim.slim(onnx.load(source), input_shapes=shapes), folder / "frozen.onnx")
    return folder / "frozen.onnx"


def assert_repaired(original, frozen):
    output = original.with_name("dynamic.onnx")
    result = dims64.reshape(original, output, batch=True, verify=False)
    assert set(assert_same_rows(original, output, frozen)) == {0}
    assert len(onnx.load(output).graph.node) <= 1.5 * len(onnx.load(original).graph.node)
    shapes = {spec.name: (4, *spec.shape[1:]) for spec in result.inputs}
    assert Builder(output.read_bytes()).accepts(shapes)


@pytest.mark.parametrize("frozen", [1, 2])
@pytest.mark.parametrize("name", SOURCES)
def test_the_batch_of_a_slimmed_model(tmp_path, name, frozen):
    source, shape = SOURCES[name]
    assert_repaired(frozen_copy(source(tmp_path), tmp_path, (frozen, *shape)), frozen)


@pytest.mark.parametrize("name", CLASSIC_CNNS)
def test_the_batch_of_a_classic_cnn(tmp_path, name):
    """Their weights are filled with one number, so each filling is replaced with noise."""
    path, rng = classic_cnn(tmp_path, name), np.random.default_rng(0)
    model = onnx.load(path)
    graph = model.graph
    stored = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
    variances = {node.input[4] for node in graph.node if node.op_type == "BatchNormalization"}
    for node in [node for node in graph.node if node.op_type == "ConstantOfShape"]:
        shape, weight = stored[node.input[0]], node.output[0]
        noise = rng.standard_normal(shape, np.float32) * np.float32(np.prod(shape[1:]) ** -0.5)
        graph.initializer.append(
            numpy_helper.from_array(abs(noise) + 1 if weight in variances else noise, weight)
        )
        graph.node.remove(node)
    model.ir_version = max(model.ir_version, 4)
    onnx.save(model, path)
    assert_repaired(frozen_copy(path, tmp_path, (1, 3, 224, 224)), 1)


@pytest.mark.parametrize(
    ("name", "axes", "other"),
    [
        ("detector", {"x[2]": "height", "x[3]": "width"}, (2, 3, 96, 32)),
        ("recogniser", {"x[3]": "width"}, (2, 3, 48, 160)),
        ("piper's decoder", {"latent[2]": "length"}, (2, 192, 9)),
    ],
)
def test_other_axes_give_what_the_model_gave_before_it_was_frozen(tmp_path, name, axes, other):
    source, shape = SOURCES[name][0](tmp_path), SOURCES[name][1]
    frozen, output = frozen_copy(source, tmp_path, (1, *shape)), tmp_path / "dynamic.onnx"
    (spec,) = dims64.reshape(frozen, output, batch=True, axes=axes).inputs
    feeds = {spec.name: np.random.default_rng(0).standard_normal(other, np.float32)}
    assert is_close(session(output).run(None, feeds)[0], session(source).run(None, feeds)[0])


def test_a_length_that_a_position_table_was_cut_to_is_refused(tmp_path):
    frozen = frozen_copy(models.minilm(), tmp_path, (1, 12))
    axes = {f"{name}[1]": "length" for name in dims64.analyze(frozen).inputs}
    with pytest.raises(dims64.ReshapeError) as caught:
        dims64.reshape(frozen, tmp_path / "dynamic.onnx", axes=axes)
    assert len(caught.value.nodes) == 1


@pytest.mark.parametrize("source", [models.piper, models.kokoro])
def test_speech_whose_length_depends_on_each_row_is_refused(tmp_path, source):
    with pytest.raises(dims64.ReshapeError) as caught:
        dims64.reshape(source(), tmp_path / "dynamic.onnx", batch=True, verify=False)
    assert caught.value.nodes
