"""Time and peak memory of whole processes, on Kokoro and on a model with 2.5 GiB of weights.

It needs GNU time, since a child of this process would count this one's peak as its own.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, save

DIMS64 = Path(sys.executable).with_name("dims64")
POLYGRAPHY = Path(sys.executable).with_name("polygraphy")
LOAD = [sys.executable, "-c", "import onnx, sys; onnx.load(sys.argv[1])"]
LAYERS, WIDTH, NODES_A_LAYER = 40, 4096, 200  # ten times MiniLM's nodes, and 28 times its bytes


def measure(label, *command):
    start = time.perf_counter()
    done = subprocess.run(
        ["/usr/bin/time", "--format=%M", *command],
        env=os.environ | {"POLYGRAPHY_USE_TENSORRT_RTX": "1"},
        capture_output=True,
        check=True,
    )
    peak = int(done.stderr.split()[-1]) / 1024
    print(f"{label:<32} {time.perf_counter() - start:6.2f} s {peak:7.0f} MiB")
    return peak


def write_large_model(path, batch="N"):
    rng, nodes, weights, last = np.random.default_rng(0), [], [], "x"
    with path.with_name("weights.bin").open("wb") as file:
        for layer in range(LAYERS):
            weight = TensorProto(name=f"w{layer}", data_type=TensorProto.FLOAT, dims=[WIDTH] * 2)
            weight.data_location = TensorProto.EXTERNAL
            place = {"location": "weights.bin", "offset": file.tell(), "length": 4 * WIDTH**2}
            for key, value in place.items():
                weight.external_data.add(key=key, value=str(value))
            rng.random((WIDTH, WIDTH), np.float32).tofile(file)
            weights.append(weight)
            for step in range(NODES_A_LAYER):
                operator, inputs = ("Identity", [last]) if step else ("MatMul", [last, weight.name])
                last = f"t{layer}_{step}"
                nodes.append(helper.make_node(operator, inputs, [last]))
    x, y = (
        helper.make_tensor_value_info(n, TensorProto.FLOAT, [batch, WIDTH]) for n in ("x", last)
    )
    graph = helper.make_graph(nodes, "large", [x], [y], weights)
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)]), path)


if __name__ == "__main__":
    kokoro = hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx")
    share = measure("Kokoro: dims64 inspect", DIMS64, "inspect", kokoro)
    share /= measure("Kokoro: onnx.load", *LOAD, kokoro)
    print(f"inspect takes {share:.0%} of onnx.load's memory (target: 25% or less)")

    with tempfile.TemporaryDirectory() as folder:
        model, engine = Path(folder, "large.onnx"), Path(folder, "large.engine")
        write_large_model(model)
        measure("large: dims64 check", DIMS64, "check", model, "--dim=N=1:8:32")
        measure("large: onnx.load", *LOAD, model)
        ends = (("min", 1), ("opt", 8), ("max", 32))
        shapes = [word for end, n in ends for word in (f"--trt-{end}-shapes", f"x:[{n},{WIDTH}]")]
        convert = ["convert", model, "--convert-to", "trt", "-o", engine, *shapes]
        for _ in range(3):
            engine.unlink(missing_ok=True)  # or each would pay for freeing the other's file
            measure("large: polygraphy convert", POLYGRAPHY, *convert)
            engine.unlink()
            measure("large: dims64 build", DIMS64, "build", model, "--dim=N=1:8:32", "-o", engine)
        measure("large: dims64 inspect the engine", DIMS64, "inspect", engine)
