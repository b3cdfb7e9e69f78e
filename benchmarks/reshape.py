"""`dims64 reshape` without verification: its time beside onnxslim's, and its peak memory."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from huggingface_hub import hf_hub_download
from large_models import DIMS64, measure, write_large_model
from timing import fastest, report

ONNXSLIM = Path(sys.executable).with_name("onnxslim")
INPUTS = ("input_ids", "attention_mask", "token_type_ids")
ROUNDS = 3


def cpu_seconds(*command):
    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = used()
    subprocess.run(command, capture_output=True, check=True)
    return used() - before


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    minilm = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    frozen, output = folder / "frozen.onnx", folder / "output.onnx"
    cpu_seconds(ONNXSLIM, minilm, frozen, "--input-shapes", *(f"{n}:1,128" for n in INPUTS))
    for label, model in (("MiniLM, frozen", frozen), ("MiniLM, as published", minilm)):
        ours = DIMS64, "reshape", model, "--batch", "--no-verify", "-o", output
        rounds = [(cpu_seconds(*ours), cpu_seconds(ONNXSLIM, model, output)) for _ in range(ROUNDS)]
        report(label, *fastest(rounds), target=1)

    write_large_model(folder / "large.onnx", batch=1)
    (folder / "elsewhere").mkdir()
    for label, place in (("weights shared", folder), ("weights copied", folder / "elsewhere")):
        words = folder / "large.onnx", "--batch", "--no-verify", "-o", place / "dynamic.onnx"
        peak = measure(f"large: {label}", DIMS64, "reshape", *words) * 2**20 / 1e6
        print(f"that is {peak:.0f} MB (target: under 200 MB)")
