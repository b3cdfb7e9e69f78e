"""Small ONNX models, written in ONNX's own text syntax."""

import onnx


def parse_graph(text, opset=18):
    """`text` is a graph: `g (float[N, 3] x) => (float[] y) { y = Relu(x) }`."""
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}]>\n{text}')


def save_graph(folder, text, opset=18, name="model.onnx"):
    onnx.save(parse_graph(text, opset), folder / name)
    return folder / name


def save_unet(folder):
    """Five stride-2 stages, each joined again by a Concat on the way up."""
    body = ["d0 = Identity(x)"]
    body += [f"d{i + 1} = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(d{i}, w)" for i in range(5)]
    body += ["u5 = Identity(d5)"]
    for i in reversed(range(5)):
        body += [
            f"r{i} = Resize(u{i + 1}, , twice)",
            f"c{i} = Concat<axis = 1>(r{i}, d{i})",
            f"u{i} = Conv(c{i}, join)",
        ]
    weights = (
        "float[1, 1, 3, 3] w = {1, 1, 1, 1, 1, 1, 1, 1, 1}, float[1, 2, 1, 1] join = {1, 1}, "
        "float[4] twice = {1, 1, 2, 2}"
    )
    text = f"g (float[1, 1, H, W] x) => (float[] u0) <{weights}> {{ {' '.join(body)} }}"
    return save_graph(folder, text)


RELU = "g (float[N, 4] x) => (float[N, 4] y) { y = Relu(x) }"
# T must be a square, which no formula says.
SQUARE = """g (float[T] x) => (float[] y) <float half = {0.5}> {
    s = Shape(x) f = Cast<to = 1>(s) root = Pow(f, half) side = Cast<to = 7>(root)
    square = Concat<axis = 0>(side, side) y = Reshape(x, square) }"""
CHUNKED = "g (float[1, T] x) => (float[] y) <int64[3] s = {1, -1, 32}> { y = Reshape(x, s) }"
SLICED = "g (float[9] x, int64[1] k) => (float[] y) <int64[1] z = {0}> { y = Slice(x, z, k) }"
CACHED = """g (float[2, past] old, float[2, sequence] new, float[2, total] mask) => (float[] y) {
    keys = Concat<axis = 1>(old, new)
    y = Concat<axis = 0>(keys, mask)
}"""


PATCHES = """g (float[H, W] x, float[17] places) => (float[] y)
    <int64[1] flat = {-1}, int64[2] axes = {0, 1}, float[1] first = {0}> {
    image = Unsqueeze(x, axes) patches = MaxPool<kernel_shape = [8, 8], strides = [8, 8]>(image)
    row = Reshape(patches, flat) tokens = Concat<axis = 0>(first, row) y = Add(tokens, places) }"""
LIMITED = """g (float[P] old, float[S] new, float[32] table) => (float[] y) <int64[1] z = {0}> {
    a = Concat<axis = 0>(old, new) n = Shape(a) part = Slice(table, z, n) y = Add(a, part) }"""
ATTENDS = """g (float[1, Q, 4] x, float[1, P, 4] past, float[1, 1, T] mask) => (float[] y) {
    keys = Concat<axis = 1>(past, x) across = Transpose<perm = [0, 2, 1]>(keys)
    scores = MatMul(x, across) masked = Add(scores, mask) y = MatMul(masked, keys) }"""


def save_decoder(folder, layers=2, positions=128, total="total"):
    """A KV cache for each layer, a mask over all positions, and a table that limits them."""
    pasts = "".join(f', float[batch, past, 4] "past.{i}.key"' for i in range(layers))
    presents = "".join(f', float[] "present.{i}.key"' for i in range(layers))
    body = " ".join(
        f'"present.{i}.key" = Concat<axis = 1>("past.{i}.key", x)' for i in range(layers)
    )
    table = ", ".join(["0"] * positions)
    text = f"""g (float[batch, seq, 4] x, float[batch, "{total}", 1] mask{pasts})
        => (float[] y{presents}) <float[{positions}] table = {{{table}}},
        int64 z = {{0}}, int64 o = {{1}}> {{
        {body} joined = Concat<axis = 2>("present.0.key", mask)
        s = Shape(joined) n = Gather(s, o) at = Range(z, n, o) y = Gather(table, at) }}"""
    return save_graph(folder, text)
