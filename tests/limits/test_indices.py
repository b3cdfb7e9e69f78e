"""Inputs that index a table, and inputs that nothing reads."""

import pickle

import numpy as np
import onnxruntime as ort
import pytest
from support.command import dims64 as command
from support.graphs import save_graph

import dims64
from dims64 import Dims64Warning, Manifest, ShapeError
from dims64.cuda.feeds import read_feeds

TABLE = f"float[8, 1] table = {{{', '.join('1' * 8)}}}, int64 two = {{2}}, int64[1] last = {{-1}}"


def model_with(folder, body, inputs=""):
    text = f"g (int64[1, S] position_ids{inputs}) => (float[] y) <{TABLE}> {{ {body} }}"
    return save_graph(folder, text)


def runs(model, value):
    options = ort.SessionOptions()
    options.log_severity_level = 4
    try:
        ort.InferenceSession(model, options).run(None, {"position_ids": np.full((1, 1), value)})
    except Exception:  # its errors share no base class
        return False
    return True


@pytest.mark.parametrize(
    "body",
    [
        "y = Gather(table, position_ids)",
        "y = Gather<axis = 1>(table, position_ids)",
        "c = Cast<to = 6>(position_ids) r = Reshape(c, last) y = Gather(table, r)",
        "p = Add(two, position_ids) y = Gather(table, p)",
        "p = Sub(position_ids, two) y = Gather(table, p)",
        "p = Add(position_ids, two) a = Gather(table, p) b = Gather(table, position_ids) "
        "y = Add(a, b)",
        "u = Unsqueeze(position_ids, last) y = GatherND(table, u)",
        "s = Shape(position_ids) e = Expand(position_ids, s) y = Gather(table, e)",
        "z = Sub(two, two) p = Gather(position_ids, z) y = Gather(table, p)",
        "p = Add(position_ids, two) c = Concat<axis = 1>(p, p) y = Gather(table, c)",
        "t = Transpose(position_ids) y = GatherElements(table, t)",
    ],
)
def test_the_bound_is_onnx_runtimes(tmp_path, body):
    model = model_with(tmp_path, body)
    (bound,) = dims64.inspect(model).index_bounds
    assert list(bound.at({})) == [value for value in range(-12, 12) if runs(model, value)]


@pytest.mark.parametrize(
    "body",
    [
        "p = Min(position_ids, two) y = Gather(table, p)",
        "p = Sub(two, position_ids) y = Gather(table, p)",
        "p = Gather<axis = 1>(position_ids, last) y = Gather(table, p)",
        "unread = Gather(table, position_ids) y = Cast<to = 1>(position_ids)",
    ],
)
def test_no_bound_is_guessed(tmp_path, body):
    assert dims64.inspect(model_with(tmp_path, body)).index_bounds == ()


def test_a_table_that_comes_in_gives_a_formula(tmp_path):
    model = model_with(tmp_path, "y = Gather(rows, position_ids)", ", float[R] rows")
    (bound,) = dims64.inspect(model).index_bounds
    assert bound.at({"R": 5}) == range(-5, 5)


def test_an_unpickled_inspection_has_them_too(tmp_path):
    inspection = dims64.inspect(model_with(tmp_path, "y = Gather(table, position_ids)"))
    assert pickle.loads(pickle.dumps(inspection)).index_bounds == inspection.index_bounds != ()


def test_positions_past_the_table_are_a_warning(tmp_path):
    model = model_with(tmp_path, "y = Gather(table, position_ids)")
    assert dims64.check(model, {"S": (1, 4, 8)}).warnings == ()
    with pytest.warns(Dims64Warning, match="position_ids must be below 8"):
        dims64.check(model, {"S": (1, 4, 9)})


def test_positions_count_the_cache_too(tmp_path):
    body = "e = Gather(table, position_ids) y = Concat<axis = 1>(past, e)"
    model = model_with(tmp_path, body, ", float[1, P, 1] past")
    assert dims64.check(model, {"S": (1, 1, 4), "P": (0, 2, 4)}).warnings == ()
    with pytest.warns(Dims64Warning, match="position_ids must be below 8"):
        dims64.check(model, {"S": (1, 1, 4), "P": (0, 2, 5)})


@pytest.mark.slow
def test_every_command_states_them_and_run_enforces_the_bound(tmp_path):
    model = model_with(tmp_path, "y = Gather(table, position_ids)", ", float[1] spare")
    engine, ranges = tmp_path / "e", "--dim=S=1:2:4"
    commands = ["build", model, ranges, "-o", engine], ["check", model, ranges], ["inspect", model]
    for words in (*commands, ["inspect", engine]):
        assert "position_ids must be below 8" in command(*words).out
        document = command(*words, "--json").json
        assert (document["index_bounds"][0]["end"], document["unused_inputs"]) == (8, ["spare"])
    spare = {"spare": np.zeros(1, np.float32)}
    read_feeds(Manifest.load(engine), spare | {"position_ids": np.array([[-8, 7]])})
    for wrong in (8, -9):
        with pytest.raises(ShapeError, match=rf"position_ids .* {wrong} at \[0, 1\]"):
            dims64.cuda.run(engine, spare | {"position_ids": np.array([[0, wrong]])})


def test_an_input_that_only_a_skipped_branch_reads_is_used(tmp_path):
    text = """g (float[1] x, float[1] z) => (float[] y) <bool c = {1}> {
        y = If<then_branch = t () => (float[] p) { p = Relu(x) },
               else_branch = e () => (float[] q) { q = Relu(z) }>(c) }"""
    assert dims64.inspect(save_graph(tmp_path, text)).unused_inputs == ()


def test_a_network_keeps_the_bound_through_a_shuffle():
    network = dims64.create_network()
    flat = network.add_shuffle(dims64.add_input(network, "ids", "int32", ["batch", 4]))
    flat.reshape_dims = (-1,)
    table = dims64.add_constant(network, np.zeros((8, 2), np.float32))
    network.mark_output(network.add_gather(table, flat.get_output(0), 0).get_output(0))
    (bound,) = dims64.inspect(network).index_bounds
    assert (bound.input, bound.end) == ("ids", 8)
