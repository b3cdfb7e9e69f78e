"""Indices, lengths and offsets that come from sizes or constants, against ONNX Runtime."""

import random
from collections import Counter

import pytest
from analysis.sweeping import FULL, analyze_proto, compare_with_runtime, parse
from support.oracles import Runtime

NUMBERS = """int64 zero = {0}, int64 one = {1}, int64 two = {2}, int64 six = {6}, int64 back = {-1},
    float nought = {0}, float unit = {1}, float half = {0.5}, float four = {4},
    int64[1] first = {0}, int64[1] second = {1}, int64[1] far = {1000}, int64[2] pads = {1, 1}"""
SIZES = (1, 2, 3, 4, 5, 6, 7, 9, 12, 300)


def lookup(nodes):
    """Reads a table at the indices `i`, which the nodes make from `r`, the range up to H."""
    return parse(
        f"""g (float[H] x, float[T] table, bool[1] flag, int64[1] ids) => (float[] y) <{NUMBERS}>
        {{ n = Size(x) r = Range(zero, n, one) {nodes} y = Gather(table, i) }}"""
    )


def shapes(height, rows=4):
    return {"x": (height,), "table": (rows,), "flag": (1,), "ids": (1,)}


@pytest.mark.parametrize(
    "nodes",
    [
        "c = Less(r, zero) k = Add(r, n) i = Where(c, k, r)",
        "i = Abs(r)",
        "k = Neg(r) i = Abs(k)",
        "i = Relu(r)",
        "i = Mod(r, n)",
        "i = Concat<axis=0>(r, r)",
        "i = Mul(r, back)",
        "i = Div(r, back)",
        "f = Cast<to=1>(r) i = Cast<to=7>(f)",
        "f = Cast<to=1>(r) h = Mul(f, half) g = Ceil(h) i = Cast<to=7>(g)",
        "m = Cast<to=1>(n) f = Range(nought, m, unit) i = Cast<to=7>(f)",
        "s = Shape(x) k = Expand(one, s) i = CumSum<exclusive=1>(k, zero)",
    ],
)
def test_the_limit_is_found(nodes):
    analysis = compare_with_runtime(lookup(nodes), H=SIZES, T=(1, 4))
    assert analysis.accepts(shapes(12)) is False


def loop(state, start):
    return f"""i = Loop(two, "", {start}) <body = b (int64 t, bool go, int64[] s)
        => (bool on, int64[] next) {{ on = Identity(go) next = {state} }}>"""


@pytest.mark.parametrize(
    "nodes",
    [
        "i = Mod(r, six)",
        "i = Pow(r, two)",
        "i = Slice(r, second, far)",
        "i = Pad(r, pads)",
        "i = ReduceSum(r)",
        "i = ArgMax(r)",
        "i = NonZero(r)",
        "i = Unique(r)",
        "v, i = TopK(r, second)",
        "i = BitwiseOr(r, one)",
        "i = Where(flag, r, zero)",
        "i = Concat<axis=0>(ids, r)",
        "k = Pow(r, two) i = Gather(k, back)",
        "k = Pow(r, two) m = Cast<to=7>(flag) i = Mul(k, m)",
        "h = Cast<to=10>(r) i = Cast<to=7>(h)",
        "q = Less(zero, r) w = Cast<to=7>(q) i = CumSum(w, zero)",
        "q = SplitToSequence(r, n) i = ConcatFromSequence<axis=0>(q)",
        """i = If(flag) <then_branch = t () => (int64[] a) { a = Identity(r) },
            else_branch = e () => (int64[] b) { b = Neg(r) }>""",
        loop("Add(s, one)", "r"),
        """i = Scan<num_scan_inputs=1, body = b (int64 e) => (int64 o) { o = Identity(e) }>(r)""",
    ],
)
def test_lost_bounds_are_a_doubt(nodes):
    model = lookup(nodes)
    analysis, runtime = analyze_proto(model), Runtime(model.SerializeToString())
    assert not analysis.is_complete
    assert runtime.output_shapes(shapes(300)) is None
    for height in SIZES:
        runs = runtime.output_shapes(shapes(height)) is not None
        assert analysis.accepts(shapes(height)) in (None, runs), height


@pytest.mark.parametrize(
    "nodes",
    [
        "i = Identity(ids)",
        "k = Abs(ids) f = Cast<to=1>(k) i = Cast<to=7>(f)",
        "i = Concat<axis=0>(first, ids)",
        loop("Add(s, ids)", "first"),
        "k = Pow(r, two) i = Clip(k, zero, two)",
        "k = Pow(r, two) i = Mod(k, two)",
        # T5's buckets: the logarithm is taken only of what the test leaves to it.
        """f = Cast<to=1>(r) q = Div(f, four) l = Log(q) k = Cast<to=7>(l) m = Min(k, two)
        small = Less(r, two) i = Where(small, r, m)""",
    ],
)
def test_data_is_trusted_and_bounded_indices_fit(nodes):
    model = lookup(nodes)
    assert Runtime(model.SerializeToString()).output_shapes(shapes(300))
    assert analyze_proto(model).accepts(shapes(300)) is True


def random_indices(rng):
    names, nodes = ["r"], []
    for step in range(rng.randint(1, 5)):
        a, b = names[-1], rng.choice([*names, "n", "zero", "one", "two", "six", "back"])
        a, b = (a, b) if rng.random() < 0.7 else (b, a)
        name, real = f"t{step}", rng.choice(("nought", "unit", "half", "four"))
        scale, divisor = rng.choice(("half", "four")), rng.choice(("two", "six", "back", "n"))
        test = rng.choice(("Less", "LessOrEqual", "Greater", "GreaterOrEqual"))
        forms = [
            f"{name} = {rng.choice(('Add', 'Sub', 'Mul', 'Min', 'Max'))}({a}, {b})",
            f"{name} = {rng.choice(('Div', 'Mod'))}({a}, {divisor})",
            f"{name} = {rng.choice(('Abs', 'Neg', 'Sign'))}({a})",
            f"""c{step} = {test}({a}, {b})
            {name} = Where(c{step}, {rng.choice(names)}, {rng.choice([*names, "zero"])})""",
            f"""f{step} = Cast<to=1>({a})
            g{step} = {rng.choice(("Add", "Sub", "Max"))}(f{step}, {real})
            h{step} = {rng.choice(("Mul", "Div"))}(g{step}, {scale})
            k{step} = {rng.choice(("Floor", "Ceil", "Round", "Relu", "Abs", "Neg"))}(h{step})
            {name} = Cast<to=7>(k{step})""",
        ]
        nodes.append(rng.choice(forms))
        names.append(name)
    return f"{' '.join(nodes)} i = Identity({names[-1]})"


@pytest.mark.slow
def test_random_arithmetic_on_a_range():
    rng, tally = random.Random(0), Counter()
    for _ in range(3000 if FULL else 150):
        model = lookup(nodes := random_indices(rng))
        analysis, runtime = analyze_proto(model), Runtime(model.SerializeToString())
        for height, rows in ((1, 1), (3, 2), (5, 4), (9, 7), (300, 4), (300, 299), (300, 600)):
            verdict = analysis.accepts(shapes(height, rows))
            runs = runtime.output_shapes(shapes(height, rows)) is not None
            assert verdict in (None, runs), (nodes, height, rows)
            tally[verdict] += 1
    print(f"\nindices: {dict(tally)}")
    assert tally[None] < tally.total() / 5


@pytest.mark.parametrize(
    ("inputs", "constants", "node", "limit"),
    [
        (
            "float[1, S, 8] x, float[4, 2] c",
            "int64[1] offset = {2}",
            "com.microsoft.RotaryEmbedding(x, offset, c, c)",
            "S <= 2",
        ),
        (
            "float[S, 1, 1] x, float[1, 1, 1] w",
            "int32[1] lengths = {3}",
            'RNN<hidden_size=1>(x, w, w, "", lengths)',
            "3 <= S",
        ),
        ("float[S, 2] x", "int64[2] lengths = {1, 3}", "ReverseSequence(x, lengths)", "3 <= S"),
        (
            "float[S, 1, 4, 4] x, float[1, 4] regions",
            "int64[1] images = {2}",
            "RoiAlign(x, regions, images)",
            "3 <= S",
        ),
        (
            "float[1, 8, S] x",
            "int64 step = {2}, int64 frame = {4}",
            'STFT<onesided=0>(x, step, "", frame)',
            "S <= 2",
        ),
    ],
)
def test_a_constant_bounds_an_axis(inputs, constants, node, limit):
    model = parse(f"g ({inputs}) => (float[] y) <{constants}> {{ y = {node} }}")
    assert limit in map(str, compare_with_runtime(model).conditions)
