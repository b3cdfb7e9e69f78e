"""Past each stated limit the analysis gives up, and says why, instead of working on and on."""

import pytest
from analysis.sweeping import analyze_proto, parse
from support.long_graphs import LONG_GRAPHS

from dims64.analysis.tensor import MAX_FOLDED
from dims64.analysis.walk import MAX_NESTING


def reasons(model):
    return " ".join(node.reason for node in analyze_proto(model).unseen)


def calls(depth, body):
    """Function i runs `body`, in which NEXT is function i + 1. The last is a Relu."""
    bodies = [body.replace("NEXT", f"local.F{i + 1}") for i in range(depth - 1)] + ["b = Relu(a)"]
    header = '<domain: "local", opset_import: ["": 18, "local": 1]>'
    functions = "".join(f"{header} F{i} (a) => (b) {{ {own} }}" for i, own in enumerate(bodies))
    return parse("g (float[N] x) => (float[] y) { y = local.F0(x) }" + functions)


def test_nesting():
    assert reasons(calls(MAX_NESTING, "b = NEXT(a)")) == ""
    assert "nest more than 32 deep" in reasons(calls(5000, "b = NEXT(a)"))


def test_a_function_that_calls_itself():
    assert "nest more than 32 deep" in reasons(calls(2, "b = local.F0(a)"))


@pytest.mark.slow
def test_functions_that_double_at_each_level():
    assert "over 300,000 nodes" in reasons(calls(30, "c = NEXT(a) b = NEXT(c)"))


@pytest.mark.parametrize(
    "step",
    [
        "square{i} = Mul(n{i}, n{i}) n{j} = Add(square{i}, m)",
        "half{i} = Div(n{i}, m) n{j} = Add(half{i}, n{i})",
        "rest{i} = Mod(n{i}, m) less{i} = Sub(m, n{i}) n{j} = Max(less{i}, rest{i})",
        "test{i} = Less(n{i}, m) twice{i} = Add(n{i}, n{i}) n{j} = Where(test{i}, twice{i}, m)",
    ],
)
@pytest.mark.slow
def test_a_formula_that_grows_without_end(step):
    steps = " ".join(step.format(i=i, j=i + 1) for i in range(200))
    model = parse(
        f"""g (float[N] x, float[M] z) => (float[] y) {{
            n0 = Shape(x) m = Shape(z) {steps} y = ConstantOfShape(n200) }}"""
    )
    analysis = analyze_proto(model)
    assert "could not be worked out" in analysis.unseen[0].reason
    assert analysis.accepts({"x": (0,), "z": (1,)}) is not False


@pytest.mark.slow
def test_a_shape_that_grows_without_end():
    step = "pair{i} = Concat<axis=0>(t{i}, z) s{i} = Shape(pair{i}) t{j} = Tile(pair{i}, s{i}) "
    steps = "".join(step.format(i=i, j=i + 1) for i in range(50))
    model = parse(f"g (float[N] t0, float[M] z) => (float[] t50) {{ {steps} }}")
    assert "too long to follow" in reasons(model)


@pytest.mark.parametrize("length", [MAX_FOLDED, MAX_FOLDED + 1, 10**15])
def test_constant_folding(length):
    model = parse(
        f"""g (float[N] x) => (float[] y) <int64[1] n = {{{length}}}> {{
            ones = ConstantOfShape<value=int64[1] {{1}}>(n) sum = ReduceSum(ones)
            y = ConstantOfShape(sum) }}"""
    )
    extent = length if length <= MAX_FOLDED else None
    assert analyze_proto(model).output_shapes({"x": (1,)}) == {"y": (extent,)}


@pytest.mark.parametrize(
    "nodes",
    ["y = Transpose(empty)", "y = Slice(empty, one, one, one)", "y = Concat<axis=1>(empty, empty)"],
)
def test_an_empty_tensor_with_a_vast_axis_is_not_walked(nodes):
    model = parse(
        f"""g (float[N] x) => (float[] y) <int64[2] n = {{{10**15}, 0}}, int64[1] one = {{1}}> {{
            empty = ConstantOfShape(n) {nodes} }}"""
    )
    assert sorted(analyze_proto(model).output_shapes({"x": (1,)})["y"]) == [0, 10**15]


@pytest.mark.parametrize("name", LONG_GRAPHS)
@pytest.mark.slow
def test_a_long_graph_is_seen_through(name):
    analysis = analyze_proto(LONG_GRAPHS[name](3000))
    assert analysis.is_complete
    assert [str(shape) for shape in analysis.outputs.values()] == ["[B, S, 64]"]
