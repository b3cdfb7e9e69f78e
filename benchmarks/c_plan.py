"""The C header's `plan` and `pad` on MiniLM, against `Manifest`'s, each time on a new shape."""

import subprocess
import tempfile
import time
import warnings
from itertools import product
from pathlib import Path
from random import Random

from huggingface_hub import hf_hub_download
from timing import duration, fastest, report

import dims64

ROUNDS = 15
MOST_SECONDS = 50e-9

# The volatile pointer keeps the compiler from inlining the call, or dropping any of its work.
TIMER = r"""
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include "model.h"

static int plan_one(const Dims64 *inputs, model_plan_t *plan) { return model_plan(inputs, plan); }
static int pad_one(const Dims64 *inputs, model_plan_t *plan) {
    Dims64 padded[MODEL_REQUEST_LENGTH];
    return model_pad(inputs, padded, plan);
}

int main(int argc, char **argv) {
    int (*volatile call)(const Dims64 *, model_plan_t *) = argv[1][1] == 'l' ? plan_one : pad_one;
    static Dims64 requests[1 << 14][MODEL_REQUEST_LENGTH];
    int count = 0, passes = 50;
    for (long long batch, length; scanf("%lld %lld", &batch, &length) == 2; count++)
        for (int i = 0; i < MODEL_NUM_INPUTS; i++)
            requests[count][i] = dims64_new_2d(batch, length);
    model_plan_t plan;
    const clock_t start = clock();
    for (int pass = 0; pass < passes; pass++)
        for (int i = 0; i < count; i++)
            if (call(requests[i], &plan)) return 1;
    printf("%g", (double)(clock() - start) / CLOCKS_PER_SEC / count / passes);
}
"""


def python_seconds(call, requests):
    """More requests than the cache holds are all new, since they come round in order."""
    start = time.process_time()
    for request in requests:
        call(request)
    return (time.process_time() - start) / len(requests)


warnings.simplefilter("ignore")
model = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
ranges = {"batch_size": (1, 8, 32), "sequence_length": (1, 128, 512)}
manifest = dims64.build(model, ranges).manifest
shapes = list(product(range(1, 33), range(1, 513)))
Random(0).shuffle(shapes)
requests = [{each.name: shape for each in manifest.checked.inputs} for shape in shapes]
lines = "".join(f"{batch} {length}\n" for batch, length in shapes)

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    (folder / "model.h").write_text(dims64.export(manifest, "c") + "\n")
    (folder / "timer.c").write_text(TIMER)
    include = f"-I{dims64.get_include()}"
    subprocess.run(["cc", "-O2", include, "timer.c", "-o", "timer"], cwd=folder, check=True)
    best = {}
    for call in ("plan", "pad"):
        runs = [
            (
                float(subprocess.check_output([folder / "timer", call], input=lines, text=True)),
                python_seconds(getattr(manifest, call), requests),
            )
            for _ in range(ROUNDS)
        ]
        best[call] = fastest(runs)

report("plan, in C and in Python", *best["plan"], 100)
verdict = "met" if best["plan"][0] < MOST_SECONDS else "MISSED"
print(f"{'':<28} (target {duration(MOST_SECONDS)}: {verdict})")
ours, peer = best["pad"]
print(f"{'pad (C plans too)':<28} dims64 {duration(ours):>9}  peer {duration(peer):>9}")
