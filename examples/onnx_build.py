"""Shows a range that MiniLM cannot run being refused, then builds it with two profiles.

Usage: python examples/onnx_build.py model.onnx
"""

import sys

import dims64

model = sys.argv[1]

try:
    dims64.check(model, {"batch_size": (1, 8, 32), "sequence_length": (1, 128, 1024)})
except dims64.ProfileError as error:
    print("refused:", error)

queries = dims64.Profile({"batch_size": 1, "sequence_length": (1, 16, 64)})
documents = dims64.Profile({"batch_size": (1, 8, 32), "sequence_length": (1, 128, 512)})
engine = dims64.build(model, [queries, documents], "minilm.engine")
print(f"minilm.engine: {engine.data.nbytes:,} bytes, built by {engine.manifest.tensorrt}")
