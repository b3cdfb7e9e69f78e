"""Takes Piper's decoder from a stream of [1, 192, S] frames to 256*S samples, and to an engine."""

import onnx
from huggingface_hub import hf_hub_download

import dims64

voice = onnx.load(
    hf_hub_download("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
)
frames = dims64.ShapeInfo.from_dims([1, 192, dims64.TDim.parse("S")])
print("frames:", frames, "with the stream on axis", frames.stream_info.axis)

# Only the decoder streams, and TensorRT-RTX cannot parse the rest of the voice.
nodes = [node for node in voice.graph.node if node.name.startswith("/dec/")]
used = {name for node in nodes for name in node.input}
latent, audio = nodes[0].input[0], nodes[-1].output[0]
graph = onnx.helper.make_graph(
    nodes,
    "decoder",
    [onnx.helper.make_tensor_value_info(latent, onnx.TensorProto.FLOAT, [1, 192, "S"])],
    [onnx.helper.make_tensor_value_info(audio, onnx.TensorProto.FLOAT, None)],
    [weight for weight in voice.graph.initializer if weight.name in used],
)
onnx.save(onnx.helper.make_model(graph, opset_imports=voice.opset_import), "decoder.onnx")

samples = dims64.ShapeInfo.from_dims(dims64.analyze("decoder.onnx").outputs[audio])
print("samples:", samples.stream_info.len)

profile = dims64.Profile({"S": (1, 64, 256)}, inputs={latent: frames})
manifest = dims64.build("decoder.onnx", profile, "decoder.engine").manifest
print("a chunk of 40 frames gives", manifest.plan({latent: (1, 192, 40)}).output_shapes[audio])
