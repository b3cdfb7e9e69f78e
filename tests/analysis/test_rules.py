"""Single operators, at every small size, against ONNX Runtime."""

import pytest
from analysis.sweeping import analyze_proto, compare_with_runtime, parse
from support.oracles import Builder, Runtime

WIDE = range(1, 9)

# For each: the opset, the inputs, the outputs, and the nodes.
CASES = {
    "slice by attributes": (
        9,
        "float[A, B] x",
        "y",
        "y = Slice<starts=[1], ends=[-1], axes=[1]>(x)",
    ),
    "pad by attributes": (9, "float[A, B] x", "y", 'y = Pad<pads=[0, 2, 0, 1], mode="reflect">(x)'),
    "pad that crops": (9, "float[A] x", "y", 'y = Pad<pads=[0, -2], mode="edge">(x)'),
    "steps wider than the window": (
        19,
        "float[1, 1, W] x",
        "y",
        'y = MaxPool<kernel_shape=[2], strides=[3], auto_pad="SAME_UPPER">(x)',
    ),
    "a target that comes to 0 copies": (
        18,
        "float[A, B] x",
        "y",
        """a = Shape<end=1>(x) two = Constant<value_ints=[2]>() rest = Constant<value_ints=[-1]>()
        half = Div(a, two) target = Concat<axis=0>(half, rest) y = Reshape(x, target)""",
    ),
    "a target that comes to 0 with nothing to copy": (
        18,
        "float[A] x",
        "y",
        """a = Shape(x) one = Constant<value_ints=[1]>() less = Sub(a, one)
        target = Concat<axis=0>(a, less) y = Reshape(x, target)""",
    ),
    "top k by attribute": (9, "float[A, B] x", "y", "y, i = TopK<k=3>(x)"),
    "upsample": (8, "float[1, 1, A, B] x", "y", "y = Upsample<scales=[1.0, 1.0, 2.0, 1.5]>(x)"),
    "resize in opset 10": (
        10,
        "float[1, 1, A, B] x",
        "y",
        "s = Constant<value=float[4] {1, 1, 2.5, 2}>() y = Resize(x, s)",
    ),
    "split by attribute": (11, "float[A, B] x", "y z", "y, z = Split<axis=1, split=[1, 2]>(x)"),
    "split evenly": (13, "float[A, B] x", "y z", "y, z = Split<axis=1>(x)"),
    "squeeze by attribute": (11, "float[A, B] x", "y", "y = Squeeze<axes=[1]>(x)"),
    "reduce by attribute": (11, "float[A, B] x", "y", "y = ReduceSum<axes=[-1], keepdims=0>(x)"),
    "gemm": (13, "float[A, B] x, float[C, D] w, float[E] c", "y", "y = Gemm<transA=1>(x, w, c)"),
    "layer normalisation": (17, "float[A, B] x, float[C] s", "y", "y = LayerNormalization(x, s)"),
    "instance normalisation": (
        17,
        "float[1, A, B] x, float[C] s, float[D] b",
        "y",
        "y = InstanceNormalization(x, s, b)",
    ),
    "lstm": (
        14,
        "float[A, B, C] x, float[1, 8, 3] w, float[1, 8, 2] r, float[1, D, 2] h",
        "y last",
        'y, last = LSTM<hidden_size=2>(x, w, r, "", "", h)',
    ),
    "grid sample": (16, "float[A, 1, 2, 2] x, float[B, C, 1, D] g", "y", "y = GridSample(x, g)"),
    "quantise by axis": (
        13,
        "float[A, B] x, float[3] s, uint8[3] z",
        "y",
        "q = QuantizeLinear(x, s, z) y = DequantizeLinear(q, s, z)",
    ),
    "attention with a cache": (
        23,
        "float[1, 2, S, 4] q, float[1, 1, S, 4] k, float[S, M] m, float[1, 1, P, 4] c",
        "y keys values",
        "y, keys, values = Attention(q, k, k, m, c, c)",
    ),
    "sequence": (
        13,
        "float[A, B] x, float[C, D] z",
        "y",
        "s = SequenceConstruct(x) t = SequenceInsert(s, z) y = ConcatFromSequence<axis=0>(t)",
    ),
    "scan": (
        16,
        "float[A, B] x, float[C, B] z, float[B] s",
        "y all",
        """y, all = Scan<num_scan_inputs=2, body=b (float[] sum, float[] p, float[] q)
            => (float[] next, float[] each) { next = Add(sum, p) each = Concat<axis=0>(p, q) }
        >(s, x, z)""",
    ),
    "bias gelu": (17, "float[A, B] x, float[C] b", "y", "y = com.microsoft.BiasGelu(x, b)"),
    "fused matmul": (
        17,
        "float[2, A, B] x, float[C, D] w",
        "y",
        "y = com.microsoft.FusedMatMul<transA=1, transB=1>(x, w)",
    ),
    "fused convolution": (
        17,
        "float[A, B, W] x, float[3, 2, 3] w",
        "y",
        'y = com.microsoft.FusedConv<activation="Relu">(x, w)',
    ),
    "fused gemm": (
        17,
        "float[A, B] x, float[C, D] w, float[E] b",
        "y",
        'y = com.microsoft.FusedGemm<activation="Relu", transB=1>(x, w, b)',
    ),
    **{
        f"quantized {name}": (
            17,
            "uint8[A, B, C] a, uint8[D, B, 2] b",
            "y",
            "s = Constant<value=float {1}>() z = Constant<value=uint8 {0}>() "
            f"q = com.microsoft.{node} y = Cast<to=1>(q)",
        )
        for name, node in {
            "sum": "QLinearAdd(a, s, z, b, s, z, s, z)",
            "concat": "QLinearConcat<axis=2>(s, z, a, s, z, b, s, z)",
            "global pool": "QLinearGlobalAveragePool(a, s, z, s, z)",
        }.items()
    },
    "4-bit matmul": (
        17,
        "float[A, W] x, uint8[3, 1, 8] w, float[3, 1] s",
        "y",
        "y = com.microsoft.MatMulNBits<K=4, N=3, bits=4, block_size=16>(x, w, s)",
    ),
    "skip normalisation": (
        17,
        "float[A, B, 4] x, float[1, D, 4] skip, float[E] s",
        "y sum",
        'y, "", "", sum = com.microsoft.SkipSimplifiedLayerNormalization(x, skip, s)',
    ),
    "fused embedding": (
        17,
        "int32[A, B] x, float[5, 4] words, float[3, 4] places, float[4] s",
        "y",
        'y, n = com.microsoft.EmbedLayerNormalization(x, "", words, places, "", s, s)',
    ),
    "fused rotation": (
        17,
        "float[A, B, 8] x, int64[C, D] p, float[3, 2] table",
        "y",
        "y = com.microsoft.RotaryEmbedding(x, p, table, table)",
    ),
    "fused attention": (
        17,
        "float[A, S, 4] x, float[4, 12] w, float[12] b, int32[A, W] m, float[2, A, 2, P, 2] c",
        "y present",
        "y, present = com.microsoft.Attention<num_heads=2>(x, w, b, m, c)",
    ),
    "multi-head attention": (
        17,
        "float[A, S, 4] q, float[A, K, 4] k, int32[A, W] m, float[A, 2, P, 2] c",
        "y keys values",
        'y, keys, values = com.microsoft.MultiHeadAttention<num_heads=2>(q, k, k, "", m, "", c, c)',
    ),
    "group-query attention": (
        17,
        "float[1, S, 16] q, float[1, S, 8] k, int32[1, W] m, float[1, 1, P, 8] c",
        "y keys values",
        """size = Size(m) total = Cast<to=6>(size) one = Constant<value=int32[1] {1}>()
        last = Sub(total, one)
        y, keys, values = com.microsoft.GroupQueryAttention<num_heads=2, kv_num_heads=1>(
            q, k, k, c, c, last, total)""",
    ),
}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.slow
def test_operator(name):
    opset, inputs, outputs, nodes = CASES[name]
    declared = ", ".join(f"float[] {output}" for output in outputs.split())
    compare_with_runtime(parse(f"g ({inputs}) => ({declared}) {{ {nodes} }}", opset), W=WIDE)


def test_a_local_function_with_an_attribute_that_calls_another():
    model = parse(
        """g (float[A, B] x, float[C, D] z) => (float[] y) { y = local.Outer<along=1>(x, z) }
        <domain: "local", opset_import: ["": 18, "local": 1]>
        Outer <along> (a, b) => (c) { c = local.Inner<along: int = @along>(a, b) }
        <domain: "local", opset_import: ["": 18]>
        Inner <along> (a, b) => (c) { c = Concat<axis: int = @along>(a, b) }"""
    )
    assert str(compare_with_runtime(model).outputs["y"]) == "[A, B + D]"


def test_a_branch_imposes_its_conditions_only_where_it_is_taken():
    model = parse(
        """g (float[A] x, float[B] z) => (float[] y) <int64 two = {2}> {
            size = Size(x) long = Greater(size, two)
            y = If(long) <then_branch = t () => (float[] a) { a = Add(x, z) },
                          else_branch = e () => (float[] b) { b = Concat<axis=0>(x, z) }>
        }"""
    )
    compare_with_runtime(model)


def test_a_state_that_grows_in_a_loop_has_no_formula():
    model = parse(
        """g (float[A, B] x) => (float[] y) <int64 three = {3}> {
            y = Loop(three, "", x) <body = b (int64 i, bool go, float[] s) => (bool on, float[] t) {
                on = Identity(go) t = Concat<axis=0>(s, x)
            }>
        }"""
    )
    assert analyze_proto(model).output_shapes({"x": (2, 5)}) == {"y": (None, 5)}


def pooling(height, options):
    graph = f"g (float[1, 1, {height}, 1] x) => (float[] y) {{ y = MaxPool<{options}>(x) }}"
    return parse(graph, 19)


@pytest.mark.parametrize(
    ("options", "height", "sizes"),
    [
        ("kernel_shape=[2, 1], strides=[2, 1]", 1, (1, 0)),
        ("kernel_shape=[1, 1], strides=[2, 1], ceil_mode=1", 2, (1, 2)),
    ],
)
def test_runtimes_differ_on_a_pooling_window_that_does_not_fit(options, height, sizes):
    data, shapes = pooling(height, options).SerializeToString(), {"x": (1, 1, height, 1)}
    builder = Builder(data)
    assert builder.accepts(shapes)
    assert (Runtime(data).output_shapes(shapes)["y"][2], builder.output_shapes()["y"][2]) == sizes
    assert analyze_proto(pooling("H", options)).accepts(shapes) is False


def test_tensorrt_refuses_a_slope_that_is_larger_than_its_input():
    model = parse("g (float[1, 2] x, float[3, 2] slope) => (float[] y) { y = PRelu(x, slope) }")
    data, shapes = model.SerializeToString(), {"x": (1, 2), "slope": (3, 2)}
    assert Runtime(data).output_shapes(shapes)
    assert not Builder(data).parsed
    assert analyze_proto(model).accepts(shapes) is False
