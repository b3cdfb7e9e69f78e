"""Renaming, pinning and freeing axes other than the batch."""

import numpy as np
import pytest
from rewrite.rows import is_close, session
from support.graphs import RELU, parse_graph

import dims64
from dims64 import ReshapeError, UsageError

# Each is frozen at HEIGHT and WIDTH, and is its own reference when filled in with other sizes.
TRACED = {
    "tokens and back": """(float[1,2,HEIGHT,WIDTH] x) => (float[] y)
        <int64[3] a={1,2,AREA}, int64[4] b={1,2,HEIGHT,WIDTH}> {
        t = Reshape(x,a) s = Softmax(t) y = Reshape(s,b) }""",
    "groups of channels": """(float[1,6,HEIGHT,WIDTH] x) => (float[] y)
        <int64[3] a={1,2,-1}, int64[4] b={1,6,HEIGHT,WIDTH}> {
        t = Reshape(x,a) s = Softmax(t) y = Reshape(s,b) }""",
    "resized to an earlier map": """(float[1,1,HEIGHT,WIDTH] x) => (float[] y)
        <int64[4] s={1,1,HEIGHT,WIDTH}> {
        p = MaxPool<kernel_shape=[2,2],strides=[2,2]>(x) r = Resize(p,,,s) y = Add(x,r) }""",
    "adaptive pooling": """(float[1,2,HEIGHT,WIDTH] x) => (float[] y) {
        y = AveragePool<kernel_shape=[HEIGHT,WIDTH]>(x) }""",
    "positions and ones": """(float[1,1,HEIGHT,WIDTH] x) => (float[] y)
        <int64 zero={0}, int64 n={WIDTH}, int64 one={1}, int64[4] s={1,1,HEIGHT,WIDTH}> {
        r = Range(zero,n,one) f = Cast<to=1>(r) a = Add(x,f) c = ConstantOfShape(s)
        y = Concat<axis=1>(a,c) }""",
    "reversed": """(float[1,1,HEIGHT,WIDTH] x) => (float[] y)
        <int64[1] end={-BEYOND}, int64[1] back={-1}, int64[1] axis={3}> {
        y = Slice(x,back,end,axis,back) }""",
    "every position gathered": """(float[1,1,HEIGHT,WIDTH] x) => (float[] y)
        <int64 zero={0}, int64 n={WIDTH}, int64 one={1}> {
        r = Range(zero,n,one) y = Gather<axis=3>(x,r) }""",
    "slice to the end": """(float[1,1,HEIGHT,WIDTH] x) => (float[] y)
        <int64[1] a={1}, int64[1] b={WIDTH}, int64[1] axis={3}> { y = Slice(x,a,b,axis) }""",
}
BOTH = {"x[2]": "height", "x[3]": "width"}


def filled(text, height, width):
    sizes = {"HEIGHT": height, "WIDTH": width, "AREA": height * width, "BEYOND": width + 1}
    for word, size in sizes.items():
        text = text.replace(word, str(size))
    return f"g {text}"


@pytest.mark.parametrize("text", TRACED.values(), ids=TRACED)
def test_a_freed_model_is_the_one_that_an_export_at_another_size_gives(reshaped, text):
    _, output = reshaped(filled(text, 8, 8), axes=BOTH)
    reference = session(parse_graph(filled(text, 6, 10)).SerializeToString())
    shape = reference.get_inputs()[0].shape
    feeds = {"x": np.random.default_rng(0).standard_normal(shape, np.float32)}
    assert is_close(session(output).run(None, feeds)[0], reference.run(None, feeds)[0])


TIED = {
    "position table": "c = Constant<value=float[4]{1,2,4,8}>() y = Add(x,c)",
    "weights": "c = Constant<value=float[4,1]{1,2,4,8}>() y = MatMul(x,c)",
    "windows": "s = Constant<value_ints=[1,2,2]>() y = Reshape(x,s)",
    "last or fourth": "i = Constant<value_int=3>() y = Gather<axis=1>(x,i)",
    "sort": "k = Constant<value_ints=[4]>() y, at = TopK(x,k)",
    "repeated": "m = ReduceMax(x) r = Constant<value_ints=[1,4]>() y = Tile(m,r)",
    "variance": "s = ReduceSum(x) c = Cast<to=1>(s) n = Constant<value_float=3.0>() y = Div(c,n)",
    "steps": """n = Constant<value_int=4>() y = Loop(n,"") <body = b (int64 i, bool c)
        => (bool d, float[1] o) { d = Identity(c) o = Gather<axis=1>(x,i) }>""",
    "causal mask": """z = Constant<value_int=0>() o = Constant<value_int=1>() n = Size(x)
        keys = Range(z,n,o) queries = Constant<value=int64[2,1]{2,3}>()
        m = LessOrEqual(keys,queries) y = Where(m,x,x)""",
    "pool into as many bins": """a = Constant<value_ints=[0]>() u = Unsqueeze(x,a)
        y = AveragePool<kernel_shape=[1]>(u)""",
    "mean or not": "s = ReduceSum(x) n = Constant<value_float=4.0>() y = Div(s,n)",
}


@pytest.mark.parametrize("body", TIED.values(), ids=TIED)
def test_what_is_tied_to_the_size_or_could_be_read_two_ways_is_refused(reshaped, body):
    with pytest.raises(ReshapeError) as caught:
        reshaped(f"g (float[1,4] x) => (float[] y) {{ {body} }}", axes={"x[1]": "length"})
    assert len(caught.value.nodes) == 1


def test_coordinates_that_are_scaled_to_the_frozen_size_are_refused(reshaped):
    text = """g (float[1,4,640] x) => (float[] y) <int64[1] last={2}, float[1] width={640}> {
        m = ReduceMax(x,last) [pixels] y = Mul(m,width) }"""
    with pytest.raises(ReshapeError) as caught:
        reshaped(text, axes={"x[2]": "width"})
    assert caught.value.nodes == ("pixels",)


def test_every_table_is_listed(reshaped):
    text = """g (float[1,3] x) => (float[] y) <float[3] t={1,2,4}> {
        [one] a = Add(x,t) b = Relu(a) [two] y = Mul(b,t) }"""
    with pytest.raises(ReshapeError) as caught:
        reshaped(text, axes={"x[1]": "length"})
    assert caught.value.nodes == ("one", "two")


@pytest.mark.parametrize(
    ("options", "shape"),
    [
        ({"axes": {"N": "rows"}}, "[rows, 4]"),
        ({"axes": {"N": 8}}, "[8, 4]"),
        ({"axes": {"x[-1]": 6}}, "[N, 6]"),
        ({"batch": True}, "[N, 4]"),
        ({"batch": True, "axes": {"N": "batch"}}, "[batch, 4]"),
        ({"batch": True, "axes": {"N": "rows"}}, "[rows, 4]"),
        ({"batch": True, "axes": {"N": 8}}, "[8, 4]"),
    ],
)
def test_the_outputs_follow_the_inputs(tmp_path, reshaped, options, shape):
    original, _ = reshaped(RELU)
    result = dims64.reshape(original, tmp_path / "out.onnx", **options)
    assert [spec.shape_text() for spec in (*result.inputs, *result.outputs)] == [shape, shape]
    assert result.verified


@pytest.mark.parametrize("options", [{"axes": {"x[0]": 8}}, {"batch": True, "axes": {"batch": 8}}])
def test_a_frozen_batch_can_be_given_another_size(reshaped, options):
    text = "g (float[1,2,3] x) => (float[1,6] y) <int64[2] s={1,6}> { y = Reshape(x,s) }"
    (y,) = session(reshaped(text, **options)[1]).run(None, {"x": np.ones((8, 2, 3), np.float32)})
    assert y.shape == (8, 6)


@pytest.mark.parametrize(("value", "shape"), [(4, "[4, 6]"), ("batch", "[batch, 6]")])
def test_an_axis_that_is_frozen_inside_is_freed_first(reshaped, value, shape):
    text = "g (float[N,2,3] x) => (float[N,6] y) <int64[2] s={1,6}> { y = Reshape(x,s) }"
    assert str(dims64.analyze(reshaped(text, axes={"N": value})[1]).outputs["y"]) == shape


def test_beside_the_batch_an_n_counts_something_else(reshaped):
    text = "g (float[1,8,3] x) => (float[] y) <int64[1] a={1}> { y = ReduceMax(x,a) }"
    _, output = reshaped(text, batch=True, axes={"x[1]": "N"})
    assert str(dims64.analyze(output).inputs["x"]) == "[batch, N, 3]"


def test_lengths_that_add_up_are_freed_together(reshaped):
    text = """g (float[1,1] x, float[1,6] past, float[1,7] mask) => (float[] y) {
        c = Concat<axis=1>(past,x) y = Mul(c,mask) }"""
    _, output = reshaped(text, axes={"past[1]": "past", "mask[1]": "total"})
    feeds = {name: np.ones((1, n), "f") for name, n in {"x": 1, "past": 2, "mask": 3}.items()}
    assert session(output).run(None, feeds)[0].shape == (1, 3)


def test_a_pin_at_which_the_model_cannot_run_is_refused(reshaped):
    text = "g (float[T] x) => (float[] y) <int64[2] s={-1,4}> { [fold] y = Reshape(x,s) }"
    with pytest.raises(ReshapeError) as caught:
        reshaped(text, axes={"T": 6})
    assert caught.value.nodes == ("fold",)


@pytest.mark.parametrize(
    "axes", [{"M": 3}, {"x[2]": "h"}, {"N": -1}, {"N": "1:8:32"}, {"N": "a", "x[0]": "b"}]
)
def test_a_wrong_axis_or_value_is_wrong_usage(reshaped, axes):
    with pytest.raises(UsageError):
        reshaped(RELU, axes=axes)
