"""What `inspect` says of an axis, read back from its words and held against ONNX Runtime."""

import re
from itertools import product

import pytest
from support.command import dims64
from support.graphs import save_graph
from support.oracles import Runtime

from dims64 import profile_template

# As a windowed transformer does: pads to whole windows, but reshapes by the unpadded sizes.
WINDOWS = """g (float[B, H, W] x) => (float[] y)
    <int64[2] four = {{4, 4}}, int64[4] none = {{0, 0, 0, 0}}, int64[1] z = {{0}},
     int64[4] pairs = {{0, 0, -1, 2}}> {{
    s = Shape<start = 1>(x) spare = Mod(s, four) short = Sub(four, spare) after = Mod(short, four)
    pads = Concat<axis = 0>(none, after) padded = Pad(x, pads) area = ReduceProd(s)
    target = Concat<axis = 0>(z, area) y = Reshape(padded, target) {} }}"""
# As relative-position attention does: slices the middle of a table, then shifts by Pad and Reshape.
RELATIVE = """g (float[B, T] x) => (float[] y)
    <int64[1] rows = {39}, int64[1] middle = {19}, int64[1] one = {1}, int64[1] two = {2},
     int64[1] z = {0}, int64[6] left = {0, 0, 1, 0, 0, 0}> {
    table = ConstantOfShape(rows) t = Shape<start = 1>(x) before = Sub(middle, t)
    start = Add(before, one) end = Add(middle, t) near = Slice(table, start, end)
    column = Unsqueeze(x, two) scores = Mul(column, near) padded = Pad(scores, left)
    wide = Mul(t, two) target = Concat<axis = 0>(z, wide, t) y = Reshape(padded, target) }"""
SLIDING = """g (float[B, P] past, float[B, S] new, float[B, T] mask) => (float[] y)
    <int64[1] window = {-6}, int64[1] end = {9223372036854775807}, int64[1] one = {1}> {
    all = Concat<axis = 1>(past, new) kept = Slice(all, window, end, one)
    y = Concat<axis = 0>(kept, mask) }"""


def read_sentence(text):
    """A test for a size, from the words that `describe` has for one progression."""
    step = re.search(r"a multiple of (\d+)", text)
    low = re.search(r"(?:at least|from) (\d+)", text)
    high = re.search(r"(?:at most|to) (\d+)", text)
    assert step or low or high or text == "any size", text
    return lambda n: (
        (not step or n % int(step[1]) == 0)
        and (not low or n >= int(low[1]))
        and (not high or n <= int(high[1]))
    )


def sentences(model):
    result = dims64("inspect", model)
    assert max(map(len, (result.out + profile_template(model)).splitlines())) <= 200
    shown = dict(re.findall(r"^  (\w+): (.*)", result.out, re.M))
    assert shown == {
        n: a["text"] for n, a in dims64("inspect", model, "--json").json["axes"].items()
    }
    assert all(text in profile_template(model) for text in shown.values())
    return shown


@pytest.mark.parametrize("more", ["", "split = Reshape(x, pairs)"])
def test_a_condition_that_factors_is_said_of_each_axis(tmp_path, more):
    model = save_graph(tmp_path, WINDOWS.format(more))
    said, runtime = sentences(model), Runtime(model.read_bytes())
    assert said == {"B": "any size", "H": "a multiple of 4", "W": "a multiple of 4"}
    for height, width in product(range(1, 14), repeat=2):
        told = read_sentence(said["H"])(height) and read_sentence(said["W"])(width)
        assert bool(runtime.output_shapes({"x": (2, height, width)})) is bool(told)


def test_a_piecewise_condition_becomes_a_number(tmp_path):
    model = save_graph(tmp_path, RELATIVE)
    said, runtime = sentences(model), Runtime(model.read_bytes())
    assert said == {"B": "any size", "T": "at most 20"}
    for length in range(1, 90):
        assert bool(runtime.output_shapes({"x": (2, length)})) is read_sentence(said["T"])(length)


def test_an_axis_says_what_it_depends_on(tmp_path):
    said = sentences(save_graph(tmp_path, SLIDING))
    assert (said["B"], said["T"]) == ("any size", "depends on P and S")
