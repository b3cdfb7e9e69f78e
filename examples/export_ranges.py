"""Checks MiniLM's ranges once, and writes them for each tool. Takes the model's path."""

import sys
from pathlib import Path

import dims64

checked = dims64.check(sys.argv[1], {"batch_size": (1, 8, 32), "sequence_length": (1, 128, 512)})

for tool in ("trtexec", "polygraphy", "onnxruntime", "torch-tensorrt"):
    print(f"# {tool}\n{dims64.export(checked, tool)}\n")

Path("config.pbtxt").write_text(dims64.export(checked, "triton") + "\n")
print("wrote config.pbtxt, for Triton")
