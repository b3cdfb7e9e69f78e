"""Wrong ranks, float32's limits, and nodes on which runtimes differ."""

from itertools import product

import pytest
from analysis.sweeping import analyze_proto, compare_with_runtime, parse
from support.graphs import save_graph
from support.oracles import Builder, Runtime

from dims64 import Dims64Error, check


def graph(inputs, nodes, constants="int64 zero = {0}"):
    return parse(f"g ({inputs}) => (float[] y) <{constants}> {{ {nodes} }}", 19)


def runs(model, shapes):
    try:
        return Runtime(model.SerializeToString()).output_shapes(shapes)
    except Exception:  # it refuses the graph itself; its errors share no base class
        return None


@pytest.mark.parametrize(
    ("node", "reason"),
    [
        ("Concat<axis=0>(v, x)", "[1] and [N, 1] differ in rank"),
        ("InstanceNormalization(x, v, v)", "input 0 is [N, 1], but must have rank 3 or more"),
        ("MaxPool<kernel_shape=[1]>(x)", "a window of [1] over [N, 1]"),
        ("Flatten<axis=3>(x)", "axis 3 of a tensor of rank 2"),
        ("Gemm(x, v)", "must have rank 2"),
    ],
)
def test_a_wrong_rank_is_refused(node, reason):
    model, shapes = graph("float[N, 1] x, float[1] v", f"y = {node}"), {"x": (2, 1), "v": (1,)}
    analysis = analyze_proto(model)
    assert not runs(model, shapes)
    assert analysis.accepts(shapes) is False
    assert reason in analysis.conditions[0].explanation


def test_check_names_a_wrong_rank(tmp_path):
    text = "g (float[N] x, float[1, 1] v) => (float[] y) { y = Concat<axis=0>(x, v) }"
    with pytest.raises(Dims64Error, match=r"\[N\] and \[1, 1\] differ in rank"):
        check(save_graph(tmp_path, text), {"N": 4})


def test_a_rank_that_a_runtime_may_take_is_not_refused():
    model = graph("float[N] x, bool[1, 2] keep", "y = Compress(x, keep)")
    shapes = {"x": (2,), "keep": (1, 2)}
    assert runs(model, shapes)
    assert analyze_proto(model).accepts(shapes) is None


@pytest.mark.parametrize("axes", ["0, -2", "1, 1", "1, 0"])
def test_a_reduction_may_name_an_axis_twice(axes):
    nodes = "y = ReduceSum<keepdims=0>(x, axes)"
    compare_with_runtime(graph("float[A, B] x", nodes, f"int64[2] axes = {{{axes}}}"))


@pytest.mark.parametrize(
    ("nodes", "size"),
    [
        ("d = Div(f, hop) g = Ceil(d)", 17_600_001),
        ("g = Identity(f)", 2**24 + 1),
        ("g = Mul(f, three)", 5_592_407),
        ("d = Div(f, three) k = Add(d, large) l = Sub(k, large) g = Ceil(l)", 4),
    ],
)
def test_float32_rounds_large_sizes(nodes, size):
    model = graph(
        "bool[H] x",
        f"""s = Shape(x) f = Cast<to=1>(s) {nodes} i = Cast<to=7>(g)
        empty = Concat<axis=0>(i, none) y = ConstantOfShape(empty)""",
        "float hop = {160}, float three = {3}, float large = {10000000}, int64[1] none = {0}",
    )
    analysis = analyze_proto(model)
    assert analysis.is_complete
    for shapes in ({"x": (n,)} for n in (5, size - 1, size)):
        assert analysis.output_shapes(shapes) == runs(model, shapes)
    assert analysis.outputs["y"][0].evaluate({"H": size}) != runs(model, {"x": (size,)})["y"][0]


@pytest.mark.parametrize("pool", ["MaxPool", "AveragePool"])
def test_runtimes_differ_on_a_dilated_pool_with_same_padding(pool):
    options = 'kernel_shape=[3, 1], auto_pad="SAME_UPPER", dilations=[2, 1]'
    model, shapes = graph("float[1, 1, 8, 5] x", f"y = {pool}<{options}>(x)"), {"x": (1, 1, 8, 5)}
    assert runs(model, shapes) == {"y": (1, 1, 6, 5)}
    assert not Builder(model.SerializeToString()).parsed
    assert analyze_proto(model).accepts(shapes) is None


def test_a_dilated_convolution_with_same_padding_follows_tensorrt():
    nodes = 'y = Conv<auto_pad="SAME_UPPER", dilations=[2, 1]>(x, w)'
    model = graph("float[1, 1, 8, 5] x", nodes, "float[1, 1, 3, 1] w = {1, 1, 1}")
    shapes = {"x": (1, 1, 8, 5)}
    assert not runs(model, shapes)
    assert analyze_proto(model).accepts(shapes) is True
    real = Builder(model.SerializeToString()).output_shapes()
    assert analyze_proto(model).output_shapes(shapes) == real


@pytest.mark.parametrize(
    ("flag", "turns", "verdict"), [("Less(i, zero)", 1, None), ("Identity(go)", 3, True)]
)
def test_a_loop_without_a_condition_whose_body_may_stop(flag, turns, verdict):
    nodes = f"""y = Loop(three, "") <body = b (int64 i, bool go) => (bool on, float[] row) {{
        on = {flag} row = Identity(x) }}>"""
    model = graph("float[H] x", nodes, "int64 zero = {0}, int64 three = {3}")
    analysis, shapes = analyze_proto(model), {"x": (2,)}
    assert runs(model, shapes) == {"y": (turns, 2)}
    assert analysis.accepts(shapes) is verdict
    assert analysis.output_shapes(shapes) == {"y": (verdict and turns, 2)}


@pytest.mark.parametrize(("stride", "dilation"), [(1, 1), (2, 1), (1, 2), (2, 3)])
@pytest.mark.parametrize("extra", [0, 1, 2])
def test_output_padding_must_be_below_the_stride(stride, dilation, extra):
    options = f"strides=[{stride}], dilations=[{dilation}], output_padding=[{extra}]"
    model = graph(
        "float[1, 1, L] x", f"y = ConvTranspose<{options}>(x, w)", "float[1,1,2] w = {1,1}"
    )
    shapes = {"x": (1, 1, 3)}
    assert analyze_proto(model).output_shapes(shapes) == (runs(model, shapes) or {"y": None})


@pytest.mark.parametrize("step", ["Mul(i, k)", "Add(far, i)", "Sub(i, least)"])
@pytest.mark.parametrize("size", [3, 40_000, 65_539])
def test_int32_arithmetic_on_sizes_overflows(step, size):
    nodes = f"""s = Shape(x) i = Cast<to=6>(s) m = {step} q = Div(m, k) l = Cast<to=7>(q)
        y = ConstantOfShape(l)"""
    constants = "int32[1] k = {65536}, int32[1] far = {2147480000}, int32[1] least = {-2147480000}"
    model, shapes = graph("float[A] x", nodes, constants), {"x": (size,)}
    analysis, real = analyze_proto(model), runs(model, shapes)
    assert analysis.accepts(shapes) is bool(real)
    assert analysis.output_shapes(shapes) == (real or {"y": None})


@pytest.mark.parametrize("operator", ["Max", "Mean", "Min", "Sum"])
@pytest.mark.parametrize("opset", [7, 8])
def test_variadic_operators_broadcast_only_from_opset_8(operator, opset):
    text = f"g (float[A] a, float[B] b) => (float[] y) {{ y = {operator}(a, b) }}"
    compare_with_runtime(parse(text, opset))


def both_take(model, shapes):
    builder = Builder(model.SerializeToString())
    return bool(runs(model, shapes) and builder.parsed and builder.accepts(shapes))


@pytest.mark.slow
def test_concat_with_an_empty_tensor_is_as_in_both_runtimes():
    model = graph("float[A, B] a, float[C, D] b", "y = Concat<axis=0>(a, b)")
    analysis = analyze_proto(model)
    for sizes in product((0, 1, 2), repeat=4):
        shapes = {"a": sizes[:2], "b": sizes[2:]}
        assert analysis.accepts(shapes) is both_take(model, shapes), shapes


@pytest.mark.slow
def test_gather_nd_with_batch_axes_is_as_in_both_runtimes():
    model = graph("float[A, B, C] x", "y = GatherND<batch_dims=1>(x, i)", "int64[2,1] i = {0,1}")
    analysis = analyze_proto(model)
    for shape in product((1, 2, 4), (0, 1, 2), (0, 3)):
        assert analysis.accepts({"x": shape}) is both_take(model, {"x": shape}), shape
