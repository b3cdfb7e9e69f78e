"""Analyses a network made layer by layer, and builds an engine whose manifest has its formulas."""

import numpy as np
import tensorrt_rtx as trt

import dims64

network = dims64.create_network("rtx")  # or your own builder's create_network()
image = dims64.add_input(network, "image", "float32", ["batch", 3, "side", "side"])

kernel = np.ones((16, 3, 3, 3), np.float32)
stem = network.add_convolution_nd(image, 16, (3, 3), kernel)
stem.stride_nd, stem.padding_nd = (2, 2), (1, 1)
pool = network.add_pooling_nd(stem.get_output(0), trt.PoolingType.MAX, (2, 2))
pool.stride_nd = (2, 2)
features = pool.get_output(0)
features.name = "features"
network.mark_output(features)

print("TensorRT says:", dims64.get_shape(features))
print("dims64 says:  ", dims64.analyze(network).outputs["features"])

profile = dims64.Profile({"batch": (1, 8, 32), "side": (64, 224, 512)})
engine = dims64.build(network, profile, "features.engine")
print(f"features.engine: {engine.data.nbytes:,} bytes, built by {engine.manifest.tensorrt}")
print(
    "at [4, 3, 100, 100]:",
    engine.manifest.plan({"image": (4, 3, 100, 100)}).output_shapes["features"],
)
