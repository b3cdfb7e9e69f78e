"""`Manifest.plan`, against asking the analysis for the same output shapes; and a server's start."""

import subprocess
import sys
import tempfile
import warnings
from itertools import cycle, product
from pathlib import Path

from huggingface_hub import hf_hub_download
from timing import best_seconds, duration

import dims64

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.long_graphs import save_cache_model

START = """import sys, time
start = time.process_time()
import dims64
{}
print(time.process_time() - start, len(sys.modules))"""


def refused(manifest, shapes):
    try:
        manifest.plan(shapes)
    except dims64.RequestError as error:
        return error


def compare(label, manifest, analysis, requests, target, call="manifest.plan("):
    """More requests than the cache holds are all new, since they come round in order."""
    names = {"manifest": manifest, "analysis": analysis, "requests": cycle(requests)}
    names["refused"] = refused
    calls = [f"{call}next(requests))", "analysis.output_shapes(next(requests))"]
    ours, peer = best_seconds(calls, names)
    print(
        f"{label:<28} {duration(ours):>9}  analysis {duration(peer):>9}  {peer / ours:5.1f}x"
        f"  (target {duration(target)}: {'met' if ours < target else 'MISSED'})"
    )


def fresh_process(code):
    command = [sys.executable, "-c", START.format(code)]
    runs = [subprocess.check_output(command, text=True).split() for _ in range(9)]
    return min((float(seconds), int(modules)) for seconds, modules in runs)


warnings.simplefilter("ignore")
with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    model = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    ranges = {"batch_size": (1, 8, 32), "sequence_length": (1, 128, 512)}
    manifest, analysis = dims64.build(model, ranges, folder / "e").manifest, dims64.analyze(model)
    inputs = list(analysis.inputs)
    seen = dict.fromkeys(inputs, (8, 128))
    new = [dict.fromkeys(inputs, shape) for shape in product(range(1, 33), range(1, 513))]
    compare("a shape seen before", manifest, analysis, [seen], 2e-6)
    compare("the same, as lists", manifest, analysis, [{n: [8, 128] for n in inputs}], 2e-6)
    compare("a new shape", manifest, analysis, new, 20e-6)
    compare("padding a shape seen before", manifest, analysis, [seen], 2e-6, "manifest.pad(")
    compare("padding a new shape", manifest, analysis, new, 20e-6, "manifest.pad(")
    large = [dict.fromkeys(inputs, (size, 8)) for size in range(33, 9000)]
    compare("a refusal", manifest, analysis, large, 20e-6, "refused(manifest, ")

    decoder = save_cache_model(folder, inputs=250)
    cached = dims64.build(decoder, {"batch": (1, 2, 8), "past": (1, 64, 1200), "seq": 1}).manifest
    caches = [each.name for each in cached.checked.inputs[1:]]
    new = [
        {"x": (batch, 2, 1, 4), **dict.fromkeys(caches, (batch, 2, past, 4))}
        for batch, past in product(range(1, 9), range(1, 1201))
    ]
    compare("a new shape of 250 inputs", cached, dims64.analyze(decoder), new, 100e-6)

    ours, modules = fresh_process(
        f"dims64.Manifest.load({name!r} + '/e', verify=False).plan({seen})"
    )
    peer, _ = fresh_process(f"dims64.analyze({model!r}).output_shapes({seen})")
    print(
        f"{'import, load and plan':<28} {duration(ours):>9}  analysis {duration(peer):>9}"
        f"  {peer / ours:5.1f}x  (target 30 ms), {modules} modules"
    )
