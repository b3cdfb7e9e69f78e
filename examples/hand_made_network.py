"""Builds an engine from a network made layer by layer, with named axes."""

import tensorrt_rtx as trt

import dims64

network = dims64.create_network("rtx")  # or your own builder's create_network()
image = dims64.add_input(network, "image", "float32", ["batch", 3, "side", "side"])
pool = network.add_pooling_nd(image, trt.PoolingType.MAX, dims64.Dims64.new_2d(2, 2))
pool.stride_nd = (2, 2)
pooled = pool.get_output(0)
pooled.name = "pooled"
network.mark_output(pooled)
print("pooled:", dims64.get_shape(pooled))

profile = dims64.Profile({"batch": (1, 8, 32), "side": (64, 224, 512)})
engine = dims64.build(network, profile, "pool.engine")
print(f"pool.engine: {engine.data.nbytes:,} bytes, built by {engine.manifest.tensorrt}")
