"""Real models that need a cut or an edit before they have dynamic axes that TensorRT can build."""

from pathlib import Path

import onnx
from onnx import TensorProto, helper

from support.models import piper

_LIGHT = Path(onnx.__file__).parent / "backend" / "test" / "data" / "light"
CLASSIC_CNNS = (
    "bvlc_alexnet",
    "densenet121",
    "inception_v1",
    "inception_v2",
    "resnet50",
    "shufflenet",
    "squeezenet",
    "vgg19",
    "zfnet512",
)


def piper_decoder(folder):
    """The nodes under /dec/, from "latent" [batch, 192, S] to "audio" [batch, 1, 256*S]."""
    whole = onnx.load(piper())
    nodes = [node for node in whole.graph.node if node.name.startswith("/dec/")]
    used = {name for node in nodes for name in node.input}
    weights = [tensor for tensor in whole.graph.initializer if tensor.name in used]
    nodes[0].input[0], nodes[-1].output[0] = "latent", "audio"
    graph = helper.make_graph(
        nodes,
        "decoder",
        [helper.make_tensor_value_info("latent", TensorProto.FLOAT, ["batch", 192, "S"])],
        [helper.make_tensor_value_info("audio", TensorProto.FLOAT, ["batch", 1, "samples"])],
        weights,
    )
    model = helper.make_model(graph, ir_version=whole.ir_version, opset_imports=whole.opset_import)
    onnx.save(model, folder / "piper_decoder.onnx")
    return folder / "piper_decoder.onnx"


def classic_cnn(folder, name):
    """One of the onnx package's CNNs, with its input made [N, 3, H, W]."""
    model = onnx.load(_LIGHT / f"light_{name}.onnx")
    weights = {tensor.name for tensor in model.graph.initializer}
    (image,) = (value for value in model.graph.input if value.name not in weights)
    for axis, symbol in ((0, "N"), (2, "H"), (3, "W")):
        image.type.tensor_type.shape.dim[axis].dim_param = symbol
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    onnx.save(model, folder / f"{name}.onnx")
    return folder / f"{name}.onnx"
