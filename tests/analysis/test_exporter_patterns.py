"""What PyTorch's two exporters and tf2onnx write, cut down from public architectures."""

from analysis.sweeping import analyze_proto, compare_with_runtime, parse

NUMBERS = """int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, int64[1] six = {6},
    int64 unit = {1}, int64[1] end = {9223372036854775807}, int64[1] rest = {-1}"""


def graph(inputs, nodes, constants=""):
    return parse(f"g ({inputs}) => (float[] y) <{NUMBERS}{constants}> {{ {nodes} }}")


def rules(analysis):
    return [str(condition) for condition in analysis.conditions if len(condition.symbols) > 1]


def test_a_mask_for_a_cache_makes_one_rule():
    layer = """keys{0} = Concat<axis=0>(cache, {1}) turned{0} = Transpose(keys{0})
        scores{0} = MatMul({1}, turned{0}) masked{0} = Add(scores{0}, mask)
        {2} = MatMul(masked{0}, keys{0}) """
    model = graph(
        "float[sequence, 4] x, float[past, 4] cache, float[length] mask",
        layer.format(1, "x", "h") + layer.format(2, "h", "y"),
    )
    analysis = compare_with_runtime(model, length=range(9), past=range(4))
    assert rules(analysis) == ["length == past + sequence, unless length is 1"]


def test_caches_with_names_of_their_own_must_be_equal():
    model = graph(
        "float[S] x, float[P] k, float[Q] v",
        "a = Concat<axis=0>(k, x) b = Concat<axis=0>(v, x) y = MatMul(a, b)",
    )
    assert rules(compare_with_runtime(model)) == ["P == Q"]


def test_sizes_that_are_computed_before_their_limit_is_known():
    """torch.export puts all its size arithmetic first; GPT-2 then slices a causal mask with it."""
    model = graph(
        "float[B, S] x, float[P] cache, float[6] table",
        """s = Shape<start=1>(x) b = Shape<end=1>(x) p = Shape(cache) total = Add(p, s)
        last = Min(total, six) first = Min(p, six)
        from = Squeeze(p) to = Squeeze(total) row = Range(from, to, unit)
        whole = Shape(x) places = Expand(row, whole) embedded = Gather(table, places)
        target = Concat<axis=0>(rest, s) flat = Reshape(embedded, target)
        other = Concat<axis=0>(b, rest) again = Reshape(flat, other)
        causal = Slice(table, first, last) y = Add(again, causal)""",
    )
    analysis = compare_with_runtime(model)
    assert rules(analysis) == ["P + S <= 6"]
    assert str(analysis.outputs["y"]) == "[B, S]"


def test_squeeze_of_a_dynamic_axis_needs_the_rank_that_later_nodes_take():
    """TorchScript writes a recogniser's `squeeze(2)` as a branch on the height."""
    model = graph(
        "float[N, 2, H, W] x",
        """h = Shape<start=2, end=3>(x) flat = Equal(h, one)
        row = If(flat) <then_branch = t () => (float[] a) { a = Squeeze(x, two) },
                        else_branch = e () => (float[] b) { b = Identity(x) }>
        y = Transpose<perm=[2, 0, 1]>(row)""",
    )
    analysis = compare_with_runtime(model)
    assert str(analysis.outputs["y"]) == "[W, N, 2]"
    assert "Transpose" in analysis.conditions[0].explanation


def test_squeeze_without_axes_fails_at_a_batch_of_one():
    model = graph("float[N, 3, 1] x", "s = Squeeze(x) y = Transpose<perm=[1, 0]>(s)")
    assert compare_with_runtime(model).accepts({"x": (1, 3, 1)}) is False


def test_a_rank_that_may_vary_is_answered_size_by_size():
    analysis = analyze_proto(graph("float[N, 3] x", "y = Squeeze(x)"))
    assert analysis.outputs["y"].rank is None
    assert [analysis.output_shapes({"x": (n, 3)})["y"] for n in (1, 2)] == [(3,), (2, 3)]


def test_padding_to_an_even_size_and_merging_patches():
    """As in Swin."""
    model = graph(
        "float[H] x",
        """pooled = Slice(x, zero, end, zero, two) h = Shape(pooled) odd = Mod(h, two)
        pads = Concat<axis=0>(zero, odd) even = Pad(pooled, pads)
        a = Slice(even, zero, end, zero, two) b = Slice(even, one, end, zero, two) y = Add(a, b)""",
    )
    analysis = compare_with_runtime(model, H=range(20))
    assert (str(analysis.outputs["y"]), analysis.conditions) == ("[ceil(H/4)]", ())


def test_slices_read_plainly():
    shapes = [
        str(compare_with_runtime(graph("float[T] x", nodes), T=range(5)).outputs["y"])
        for nodes in ("y = Slice(x, one, end)", "back = Neg(two) y = Slice(x, back, end)")
    ]
    assert shapes == ["[max(T, 1) - 1]", "[min(T, 2)]"]


def test_one_mask_selects_equally_many_each_time():
    """A detector keeps its boxes and its scores by one threshold."""
    model = graph(
        "float[N] scores, float[N] areas",
        """keep = Greater(scores, areas) n = Shape(areas) same = Expand(keep, n)
        i = NonZero(keep) j = NonZero(same) a = Gather(scores, i) b = Gather(areas, j)
        y = Mul(a, b)""",
    )
    analysis = analyze_proto(model)
    assert analysis.accepts({"scores": (5,)}) is True
    assert str(analysis.upper_bound(analysis.outputs["y"][1])) == "N"


def while_loop(limit):
    """tf2onnx writes a Keras RNN so: a counter among the states, and a test of it."""
    return graph(
        "float[T, B] x",
        f"""shape = Shape<end=1>(x) steps = Squeeze(shape) limit = {limit} go = Less(start, limit)
        count, rows = Loop(steps, go, start) <body = b (int64 i, bool c, int64 t)
            => (bool on, int64 next, float[] row) {{
                next = Add(t, unit) on = Less(next, limit) row = Gather(x, t)
            }}>
        y = Concat<axis=1>(rows, x)""",
        ", int64 start = {0}",
    )


def test_a_while_loop_that_counts_takes_every_turn():
    analysis = analyze_proto(while_loop("Identity(steps)"))
    assert str(analysis.outputs["y"]) == "[T, 2*B]"
    assert analysis.accepts({"x": (7, 2)}) is True


def test_a_while_loop_that_stops_early_is_not_taken_for_one():
    assert analyze_proto(while_loop("Sub(steps, unit)")).accepts({"x": (7, 2)}) is None


def test_positions_counted_along_padding_may_or_may_not_fit():
    """RoBERTa's limit depends on how many of the tokens are padding."""
    model = graph(
        "int64[S] ids, float[6] table",
        """pad = Equal(ids, one) real = Not(pad) mask = Cast<to=7>(real) sums = CumSum(mask, start)
        counted = Mul(sums, mask) places = Add(counted, one) y = Gather(table, places)""",
        ", int64 start = {0}",
    )
    analysis = analyze_proto(model)
    assert [analysis.accepts({"ids": (n,)}) for n in (4, 5)] == [True, None]
