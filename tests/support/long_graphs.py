"""Graphs of any length, each hard on another part of the analysis."""

from support.graphs import parse_graph, save_graph


def _chain(block, count):
    """Repeats `block`, which takes {x} to {y}, until there are `count` nodes."""
    repeats = count // block.count("\n")
    body = "".join(block.format(i=i, x=f"t{i}", y=f"t{i + 1}", n=i + 1) for i in range(repeats))
    return parse_graph(
        f"""g (float[B, S, 64] t0, float[B, M, 64] other) => (float[] t{repeats})
        <int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[1] two = {{2}},
         int64[2] heads = {{4, 16}}, int64[3] flat = {{0, 0, -1}}> {{ {body} }}"""
    )


def attention(count):
    block = """shape{i} = Shape({x})
        outer{i} = Slice(shape{i}, zero, two)
        target{i} = Concat<axis = 0>(outer{i}, heads)
        split{i} = Reshape({x}, target{i})
        q{i} = Transpose<perm = [0, 2, 1, 3]>(split{i})
        k{i} = Transpose<perm = [0, 2, 3, 1]>(split{i})
        scores{i} = MatMul(q{i}, k{i})
        mixed{i} = MatMul(scores{i}, q{i})
        back{i} = Transpose<perm = [0, 2, 1, 3]>(mixed{i})
        {y} = Reshape(back{i}, flat)
    """
    return _chain(block, count)


def backwards(count):
    model = attention(count)
    model.graph.node.reverse()
    return model


def ever_new_conditions(count):
    block = """row{i} = Constant<value_ints = [{n}]>()
        picked{i} = Gather<axis = 1>({x}, row{i})
        head{i} = Slice(other, zero, row{i}, one)
        product{i} = Mul(head{i}, picked{i})
        {y} = Add({x}, picked{i})
    """
    return _chain(block, count)


def ever_new_rules(count):
    block = """row{i} = Constant<value_ints = [{n}]>()
        head{i} = Slice(other, zero, row{i}, one)
        product{i} = Mul(head{i}, {x})
        {y} = Relu({x})
    """
    return _chain(block, count)


def ever_new_symbols(count):
    block = """found{i} = NonZero({x})
        mean{i} = ReduceMax(found{i})
        real{i} = Cast<to = 1>(mean{i})
        {y} = Add({x}, real{i})
    """
    return _chain(block, count)


LONG_GRAPHS = {
    make.__name__.replace("_", " "): make
    for make in (attention, backwards, ever_new_conditions, ever_new_rules, ever_new_symbols)
}


def save_cache_model(folder, inputs):
    """As a decoder does, it appends one input to each of many others."""
    layers = range(inputs - 1)
    pasts = "".join(f", float[batch, 2, past, 4] past{i}" for i in layers)
    presents = ", ".join(f"float[] present{i}" for i in layers)
    body = " ".join(f"present{i} = Concat<axis = 2>(past{i}, x)" for i in layers)
    return save_graph(folder, f"g (float[batch, 2, seq, 4] x{pasts}) => ({presents}) {{ {body} }}")


def save_many_symbols(folder, symbols):
    """Half the axes have a condition of their own, and each of the others is tied to one."""
    pairs = range(symbols // 2)
    inputs = ", ".join(f"float[A{i}] a{i}, float[B{i}] b{i}" for i in pairs)
    outputs = ", ".join(f"float[] y{i}" for i in pairs)
    body = " ".join(f"""r{i} = Reshape(a{i}, pairs) y{i} = MatMul(a{i}, b{i})""" for i in pairs)
    return save_graph(
        folder, f"g ({inputs}) => ({outputs}) <int64[2] pairs = {{-1, 2}}> {{ {body} }}"
    )
