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
