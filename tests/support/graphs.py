"""Small ONNX models, written in ONNX's own text syntax."""

import onnx


def parse_graph(text, opset=18):
    """`text` is a graph: `g (float[N, 3] x) => (float[] y) { y = Relu(x) }`."""
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}]>\n{text}')


def save_graph(folder, text, opset=18, name="model.onnx"):
    onnx.save(parse_graph(text, opset), folder / name)
    return folder / name
