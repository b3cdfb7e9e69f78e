"""Whole processes: `dims64 build` against `polygraphy convert` on MiniLM, and `import dims64`."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from huggingface_hub import hf_hub_download
from timing import duration, fastest, report

BIN = Path(sys.executable).parent
INPUTS = ("input_ids", "attention_mask", "token_type_ids")


def timed(commands, rounds):
    def seconds(command):
        start = time.perf_counter()
        environment = os.environ | {"POLYGRAPHY_USE_TENSORRT_RTX": "1"}
        subprocess.run(command, env=environment, check=True, capture_output=True)
        return time.perf_counter() - start

    return [[seconds(command) for command in commands] for _ in range(rounds)]


model = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
with tempfile.TemporaryDirectory() as folder:
    engine = Path(folder, "model.engine")
    ours = [BIN / "dims64", "build", model, "-o", engine]
    ours += ["--dim", "batch_size=1:8:32", "--dim", "sequence_length=1:128:512"]
    peer = [BIN / "polygraphy", "convert", model, "--convert-to", "trt", "-o", engine]
    for end, shape in (("min", "[1,1]"), ("opt", "[8,128]"), ("max", "[32,512]")):
        peer += [f"--trt-{end}-shapes", *(f"{name}:{shape}" for name in INPUTS)]
    runs = timed([ours, peer], 30)
    report("build MiniLM", *fastest(runs), 1)
    print(
        f"in the median round, dims64 takes {median(a / b for a, b in runs):.2f}x the peer's time"
    )

starts = [[sys.executable, "-c", code] for code in ("import dims64", "pass")]
imported, bare = fastest(timed(starts, 30))
print(f"import dims64 takes {duration(imported - bare)} on top of the interpreter (target 20 ms)")
