"""What a server does on each request: checks its shapes, picks the profile and sizes the buffers.

Usage: python examples/serve_requests.py model.onnx, with MiniLM as the model
"""

import sys

import dims64

short = {"batch_size": (1, 1, 4), "sequence_length": (1, 16, 64)}
long = {"batch_size": (1, 8, 32), "sequence_length": (1, 128, 512)}
dims64.build(sys.argv[1], [short, long], "minilm.engine")

manifest = dims64.Manifest.load("minilm.engine")  # needs neither TensorRT nor a GPU
for shape in [(1, 12), (16, 200), (64, 600)]:
    try:
        plan = manifest.plan({"input_ids": shape, "attention_mask": shape, "token_type_ids": shape})
    except dims64.ShapeError as error:
        print(f"{shape}: {error}")
    else:
        size = plan.nbytes["last_hidden_state"]
        print(f"{shape}: profile {plan.profile}, {plan.output_shapes}, {size:,} bytes")
