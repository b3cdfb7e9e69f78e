"""Ranges against what the graph can run."""

import warnings

import onnx
import pytest
from support import models
from support.graphs import CACHED, CHUNKED, SQUARE, parse_graph, save_graph, save_unet
from support.oracles import Runtime

from dims64 import Dims64Warning, ProfileError, build, check


def refusal(model, ranges):
    with pytest.raises(ProfileError) as caught:
        check(model, ranges)
    return str(caught.value)


@pytest.mark.network
def test_minilm_takes_at_most_512():
    assert refusal(models.minilm(), {"batch_size": 1, "sequence_length": (1, 128, 1024)}) == (
        "sequence_length can be at most 512, but its max is 1024\n"
        "  /embeddings/Add_1 adds [batch_size, sequence_length, 384] to "
        "[1, min(sequence_length, 512), 384]\n"
        "  try: --dim sequence_length=1:128:512"
    )


def test_gaps_in_a_range_are_a_warning_with_the_rule(tmp_path):
    words = "H must be a multiple of 32: only 16 of the 481 sizes from 32 to 512 run"
    with pytest.warns(Dims64Warning, match=words):
        engine = build(save_unet(tmp_path), {"H": (32, 256, 512), "W": 64})
    assert engine.checked.outputs[0].shape_at(engine.checked.profiles[0].axes, "max")[2] == 512


@pytest.mark.parametrize(
    ("heights", "nearest", "mended"),
    [
        ((33, 256, 512), "33 that work are 32 and 64", "32:256:512"),
        ((32, 256, 500), "500 that work are 480 and 512", "32:256:512"),
        ((32, 250, 512), "250 that work are 224 and 256", "32:256:512"),
    ],
)
def test_an_end_in_a_gap_is_refused_with_the_nearest_sizes(tmp_path, heights, nearest, mended):
    message = refusal(save_unet(tmp_path), {"H": heights, "W": 64})
    assert message.startswith("H must be a multiple of 32")
    assert nearest in message
    assert message.endswith(f"try: --dim H={mended}")


def test_a_reshape_must_divide(tmp_path):
    message = refusal(save_graph(tmp_path, CHUNKED), {"T": (32, 64, 321)})
    assert "T must be a multiple of 32, but its max is 321" in message


def test_a_window_must_fit(tmp_path):
    weights = f"float[1, 1, 7, 7] w = {{{', '.join(['1'] * 49)}}}"
    body = "a = Conv<strides = [2, 2]>(x, w) y = Conv(a, w)"
    model = save_graph(tmp_path, f"g (float[1, 1, H, H] x) => (float[] y) <{weights}> {{ {body} }}")
    message = refusal(model, {"H": (17, 32, 64)})
    assert "H must be at least 19, but its min is 17" in message
    assert "window of 7" in message


def test_a_rule_between_axes(tmp_path):
    model = save_graph(tmp_path, CACHED)
    ranges = {"past": (0, 8, 64), "sequence": (1, 1, 4)}
    message = refusal(model, ranges | {"total": (1, 9, 64)})
    assert "total must equal past + sequence, but at max" in message
    assert message.endswith("try: --dim total=past+sequence")
    with pytest.warns(Dims64Warning, match="some shapes inside the ranges do not run"):
        check(model, ranges | {"total": (1, 9, 68)})


def test_sizes_that_run_only_with_some_data_are_a_warning(tmp_path):
    text = """g (bool[S] mask, float[34] table) => (float[] y) <int64 axis = {0}, int64 one = {1}> {
        ones = Cast<to = 7>(mask) count = CumSum(ones, axis) places = Add(count, one)
        y = Gather(table, places) }"""
    model = save_graph(tmp_path, text)
    assert check(model, {"S": (1, 8, 32)}).warnings == ()
    with pytest.warns(Dims64Warning, match="to be sure to run, S must be at most 32, but at max"):
        check(model, {"S": (1, 8, 34)})


def test_sizes_without_a_formula_are_tried_one_by_one(tmp_path):
    model = save_graph(tmp_path, SQUARE)
    runtime = Runtime(model.read_bytes())
    assert runtime.output_shapes({"x": (196,)})
    assert not runtime.output_shapes({"x": (200,)})
    assert "cannot run at T=200 (its max)" in refusal(model, {"T": (4, 16, 200)})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert check(model, {"T": (4, 16, 196)}).profiles


def test_force_turns_the_refusal_into_a_warning(tmp_path):
    with pytest.warns(Dims64Warning) as caught:
        assert build(save_graph(tmp_path, CHUNKED), {"T": (32, 64, 321)}, force=True).data.nbytes
    assert "its max is 321" in str(caught[0].message)
    assert {each.filename for each in caught} == {__file__}


def test_a_range_up_to_2_to_the_31_is_counted_without_walking_it(tmp_path):
    with pytest.warns(Dims64Warning, match="only 67,108,863 of the 2,147,483,585 sizes"):
        check(save_graph(tmp_path, CHUNKED), {"T": (32, 64, 2**31 - 32)})


def test_an_output_past_the_volume_limit(tmp_path):
    text = "g (float[N, 1] x) => (float[] y) { t = Transpose(x) y = MatMul(x, t) }"
    message = refusal(save_graph(tmp_path, text), {"N": (1, 1, 2_000_000)})
    assert "output 'y' has 4,000,000,000,000 elements" in message


def test_a_float_input_that_decides_shapes_is_refused(tmp_path):
    text = "g (float[1, 1, 4, 4] x, float[4] s) => (float[] y) { y = Resize(x, , s) }"
    assert "'s'" in refusal(save_graph(tmp_path, text), None)


def test_an_unknown_operator_is_named_and_never_blocks(tmp_path):
    model = parse_graph("g (float[N] x) => (float[] y) { y = acme.Mystery(x) }")
    onnx.save(model, tmp_path / "model.onnx")
    with pytest.warns(Dims64Warning, match="acme::Mystery"):
        checked = check(tmp_path / "model.onnx", {"N": (1, 2, 3)})
    assert not checked.conditions_complete
    assert checked.outputs[0].nbytes_at(checked.profiles[0].axes, "max") is None


def test_an_output_that_depends_on_data_has_no_size(tmp_path):
    model = save_graph(tmp_path, "g (float[4, 5] x) => (int64[] y) { y = NonZero(x) }")
    checked = check(model, tensorrt="11")
    assert checked.outputs[0].shape_at({}, "max") == (2, None)
