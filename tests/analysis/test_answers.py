"""The questions that an analysis answers, and what it says where it cannot."""

import numpy as np
import onnx
import pytest
from analysis.sweeping import analyze_proto, parse
from support.graphs import save_graph

from dims64 import Dims64, ShapeError, ShapeTypeError, analyze
from dims64.model.file import read_model

ADD = "g (float[N, 4] x, float[M, 4] z) => (float[] y) { y = Add(x, z) }"


def test_a_condition_names_its_node():
    (condition,) = analyze_proto(parse(ADD.replace("y = Add", "[sum] y = Add"))).conditions
    assert (condition.node, condition.explanation) == ("sum", "sum adds [N, 4] to [M, 4]")


def test_any_shape_like_is_taken_and_the_declaration_counts():
    analysis = analyze_proto(parse(ADD))
    assert analysis.output_shapes({"x": Dims64([3, 4]), "z": np.array([1, 4])}) == {"y": (3, 4)}
    assert analysis.accepts({"x": (3, 5), "z": (3, 5)}) is False
    assert analysis.accepts({"x": (3,), "z": (3, 4)}) is False
    assert analysis.accepts({"x": (3, 4)}) is None


@pytest.mark.parametrize(
    ("shapes", "error", "message"),
    [
        ({"xx": (1, 4)}, ShapeError, "no input 'xx'"),
        ({"x": (-1, 4)}, ShapeError, "every axis a size"),
        ({"x": (1.5, 4)}, ShapeTypeError, "axis 0 of input 'x'"),
        ([(1, 4)], ShapeTypeError, "mapping"),
    ],
)
def test_a_bad_question(shapes, error, message):
    with pytest.raises(error, match=message):
        analyze_proto(parse(ADD)).accepts(shapes)


def test_nothing_is_accepted_past_an_unknown_operator():
    model = parse(
        """g (float[N] x, float[3] z) => (float[] y, float[] seen) {
            [plugin] p = local.Mystery(x) y = Relu(p) seen = Concat<axis=0>(z, z) s = MatMul(x, z)
        }"""
    )
    analysis = analyze_proto(model)
    assert [(node.node, node.operator) for node in analysis.unseen] == [
        ("plugin", "local::Mystery")
    ]
    assert [analysis.accepts({"x": (n,)}) for n in (3, 4)] == [None, False]
    assert analysis.output_shapes({"x": (3,)}) == {"y": None, "seen": (6,)}


def test_non_zero_is_known_only_after_a_run():
    analysis = analyze_proto(parse("g (float[4, 5] x) => (int64[] y) { y = NonZero(x) }"))
    (symbol,) = analysis.outputs["y"].symbols
    assert str(analysis.data_dependent[symbol]) == "known only after a run; at most 20"
    assert analysis.output_shapes({"x": (4, 5)}) == {"y": (2, None)}


def test_the_values_of_a_shape_tensor_are_symbols():
    model = parse("g (float[N] x, int64[1] k) => (float[] y) { y, i = TopK(x, k) }")
    analysis = analyze_proto(model)
    assert str(analysis.outputs["y"]) == "[k[0]]"
    assert [analysis.accepts({"x": (5,)}, {"k": [k]}) for k in (5, 6)] == [True, False]


def test_an_input_without_a_shape(tmp_path):
    model = read_model(save_graph(tmp_path, "g (float[] x) => (float[] y) { y = Transpose(x) }"))
    assert not analyze(model).is_complete
    assert analyze(model).output_shapes({"x": (2, 3)}) == {"y": (3, 2)}
    assert str(analyze(model, inputs={"x": ["N", 3, -1]}).outputs["y"]) == "[x[2], 3, N]"
    with pytest.raises(ShapeError, match="there is no input 'X'"):
        analyze(model, inputs={"X": [1]})
    with pytest.raises(ShapeTypeError, match="give a mapping"):
        analyze(model, inputs=[[1]])


def test_a_small_constant_in_another_file_is_read_if_it_is_there(tmp_path):
    model = parse("g (float[6] x) => (float[] y) { y = Reshape(x, to) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.array([2, 3]), "to"))
    path = tmp_path / "model.onnx"
    onnx.save(model, path, save_as_external_data=True, location="w.bin", size_threshold=0)
    assert analyze(path).output_shapes({"x": (6,)}) == {"y": (2, 3)}
    (tmp_path / "w.bin").unlink()
    assert analyze(path).accepts({"x": (6,)}) is None
