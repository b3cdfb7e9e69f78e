"""`analyze` against onnx-shape-inference on real models, and its growth with a graph's size.

Each timing has a process of its own, so no cache is warm. Loading counts and imports do not.
"""

import logging
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import duration, fastest, report

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

ROUNDS = 3
NODE_COUNTS = (1_000, 10_000, 100_000)
MOST_GROWTH = 1.5  # in time per node, from the smallest graph to the largest


def ours():
    from dims64 import analyze

    return analyze


def peer():
    import onnx_ir
    from onnx_shape_inference import infer_symbolic_shapes

    logging.disable(logging.WARNING)
    return lambda path: infer_symbolic_shapes(onnx_ir.load(path))


def time_once(tool, path):
    run = {"ours": ours, "peer": peer}[tool]()
    run(Path(path).with_name("tiny.onnx"))  # whatever is imported on first use
    start = time.process_time()
    run(path)
    print(time.process_time() - start)


def best_times(*jobs):
    """Each job's fastest run. They take turns, so a busy machine slows them alike."""
    rounds = [
        [float(subprocess.check_output([sys.executable, __file__, *job])) for job in jobs]
        for _ in range(ROUNDS)
    ]
    return fastest(rounds)


def compare_with_peer(folder):
    from support import derived_models, models

    from dims64.model.file import read_model
    from dims64.model.redeclare import with_inputs

    paths = {"MiniLM": models.minilm(), "Kokoro": models.kokoro(), "Piper": models.piper()}
    for part in ("detector", "recogniser", "classifier"):
        paths[f"PaddleOCR {part}"] = models.paddle(part)
    paths["Piper's decoder"] = derived_models.piper_decoder(folder)
    paths |= {
        name: derived_models.classic_cnn(folder, name) for name in derived_models.CLASSIC_CNNS
    }
    for label, original in paths.items():
        model, path = read_model(original), folder / "model.onnx"
        # The peer raises an error on an axis that is called "?", so both get it without.
        path.write_bytes(with_inputs(model, model.inputs) or original.read_bytes())
        report(label, *best_times(("ours", path), ("peer", path)), 5)


def measure_growth(folder):
    import onnx
    from support.long_graphs import LONG_GRAPHS

    for label, make in LONG_GRAPHS.items():
        jobs = [("ours", folder / f"{count}.onnx") for count in NODE_COUNTS]
        for count, (_, path) in zip(NODE_COUNTS, jobs, strict=True):
            onnx.save(make(count), path)
        each = [total / count for total, count in zip(best_times(*jobs), NODE_COUNTS, strict=True)]
        verdict = "met" if each[-1] <= MOST_GROWTH * each[0] else "MISSED"
        times = ", ".join(f"{duration(t)} at {n:,}" for t, n in zip(each, NODE_COUNTS, strict=True))
        print(f"{label:<28} a node takes {times}  (linear: {verdict})")


def main():
    from support.graphs import save_graph

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        save_graph(folder, "g (float[N] x) => (float[] y) { y = Relu(x) }", name="tiny.onnx")
        compare_with_peer(folder)
        measure_growth(folder)


if __name__ == "__main__":
    if sys.argv[1:]:
        time_once(*sys.argv[1:])
    else:
        main()
