"""`Manifest.plan` on MiniLM, against asking the analysis for the same output shapes."""

from itertools import cycle, product

from huggingface_hub import hf_hub_download
from timing import best_seconds, duration

import dims64

INPUTS = ("input_ids", "attention_mask", "token_type_ids")

model = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
manifest = dims64.build(
    model, {"batch_size": (1, 8, 32), "sequence_length": (1, 128, 512)}
).manifest
# Four times what the cache holds, so that in this order none is ever found there.
requests = [dict.fromkeys(INPUTS, shape) for shape in product(range(1, 33), range(1, 513))]
names = {
    "manifest": manifest,
    "analysis": dims64.analyze(model),
    "seen": dict.fromkeys(INPUTS, (8, 128)),
    "listed": {name: [8, 128] for name in INPUTS},
    "new": cycle(requests),
}
CASES = [
    ("a shape seen before", "manifest.plan(seen)", 2e-6),
    ("the same, as lists", "manifest.plan(listed)", 2e-6),
    ("a new shape", "manifest.plan(next(new))", 20e-6),
]
for label, statement, target in CASES:
    ours, peer = best_seconds([statement, "analysis.output_shapes(seen)"], names)
    verdict = "met" if ours < target else "MISSED"
    print(
        f"{label:<22} {duration(ours):>9}  analysis {duration(peer):>9}  {peer / ours:5.1f}x"
        f"  (target {duration(target)}: {verdict})"
    )
