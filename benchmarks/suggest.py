"""Times `dims64 suggest` on a million requests, as a whole process, beside a peer.

The peer is the script that one would write instead: load the log with NumPy or `json`, and cut
each axis at its quantiles. It checks nothing against the model and minimises nothing.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import fastest

ROWS = 1_000_000
COUNT = 4
ROUNDS = 2
TARGET_SECONDS, TARGET_MEGABYTES = 3, 300

PEER = """
import json, sys
import numpy as np

path, count = sys.argv[1], int(sys.argv[2])
if path.endswith(".npy"):
    sizes = np.load(path)
elif path.endswith(".csv"):
    names = open(path).readline().strip().removesuffix(",id").split(",")
    sizes = np.loadtxt(path, int, delimiter=",", skiprows=1, usecols=range(len(names)), ndmin=2)
else:
    with open(path) as file:
        rows = ([v for k, v in json.loads(line).items() if k != "id"] for line in file)
        sizes = np.array([row[0] if isinstance(row[0], list) else row for row in rows])
parts = np.array_split(sizes[np.argsort(sizes.sum(axis=1))], count)
print(sum(np.abs(part - np.median(part, axis=0)).sum() for part in parts) / len(sizes))
"""

GRAPHS = {
    "audio": "g (float[1, samples] x) => (float[] y) { y = Relu(x) }",
    "image": "g (float[batch, 3, height, width] x) => (float[] y) { y = Relu(x) }",
    "decoder": """g (float[past] cache, float[sequence] x, float[total] mask) => (float[] y) {
        joined = Concat<axis = 0>(cache, x)
        axes = Constant<value = int64[1] {0}>()
        first = Unsqueeze(joined, axes)
        second = Unsqueeze(mask, axes)
        y = Concat<axis = 0>(first, second)
    }""",
    "text": """g (int64[batch, sequence] input_ids, int64[batch, sequence] attention_mask,
        int64[batch, sequence] token_type_ids) => (int64[] y) {
        y = Sum(input_ids, attention_mask, token_type_ids)
    }""",
}


def write_cases(folder):
    import numpy as np
    import onnx

    random = np.random.default_rng(0)
    lengths = np.clip(random.lognormal(4, 0.9, ROWS), 1, 512).astype(np.int64)
    past, sequence = random.integers(0, 8192, ROWS), random.integers(1, 2048, ROWS)
    logs = {
        "text": {"batch": 2 ** random.integers(0, 6, ROWS), "sequence": lengths},
        "audio": {"samples": random.permutation(np.cumsum(random.integers(1, 9, ROWS)))},
        "image": {
            "batch": random.integers(1, 33, ROWS),
            "height": random.integers(32, 2048, ROWS),
            "width": random.integers(32, 2048, ROWS),
        },
        "decoder": {"past": past, "sequence": sequence, "total": past + sequence},
    }
    for name, columns in logs.items():
        header = '<ir_version: 10, opset_import: ["" : 18]>\n'
        onnx.save(onnx.parser.parse_model(header + GRAPHS[name]), folder / f"{name}.onnx")
        table = np.column_stack(list(columns.values()))
        np.save(folder / f"{name}.npy", table)
        rows = table.tolist()
        lines = (",".join(map(str, row)) + "\n" for row in [list(columns), *rows])
        (folder / f"{name}.csv").write_text("".join(lines))
        record = "{" + ", ".join(f'"{axis}": %d' for axis in columns) + "}\n"
        (folder / f"{name}.jsonl").write_text("".join(record % tuple(row) for row in rows))
        if name == "text":
            record = '{{"input_ids": {0}, "attention_mask": {0}, "token_type_ids": {0}}}\n'
            (folder / "text.by-input.jsonl").write_text("".join(map(record.format, rows)))
            # With an id, no two lines are alike, so the JSON reader must parse every one.
            ids = random.integers(2**63, size=ROWS)
            named = [(*row, f"{n:016x}") for row, n in zip(rows, ids.tolist(), strict=True)]
            record = '{"batch": %d, "sequence": %d, "id": "%s"}\n'
            (folder / "text.with-ids.jsonl").write_text("".join(record % row for row in named))
            lines = (",".join(map(str, row)) + "\n" for row in [(*columns, "id"), *named])
            (folder / "text.with-ids.csv").write_text("".join(lines))


def measure(*arguments):
    """Wall seconds, CPU seconds, peak megabytes and the output of one Python process."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    seconds = time.perf_counter() - start
    return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, output


def compare(log):
    model, output = log.with_name(log.name.split(".")[0] + ".onnx"), log.with_name("out.toml")
    ours = ["-m", "dims64", "suggest", model, log, f"--count={COUNT}", "--json"]
    ours += ["-o", output, "--overwrite"]
    runs = [(measure(*ours), measure("-c", PEER, log, COUNT)) for _ in range(ROUNDS)]
    (seconds, cpu, megabytes, text), peer = fastest(runs)
    result = json.loads(text)
    met = seconds < TARGET_SECONDS and megabytes < TARGET_MEGABYTES
    print(
        f"{log.name:<20} {result['distinct_shapes']:>9,} distinct  "
        f"dims64 {seconds:.2f} s (CPU {cpu:.2f}) {megabytes:3.0f} MB cost {result['cost']:<9.1f} "
        f"peer {peer[0]:.2f} s {peer[2]:3.0f} MB cost {float(peer[3]):<9.1f} "
        f"{peer[0] / seconds:.2f}x  {'met' if met else 'MISSED'}",
        flush=True,
    )


if __name__ == "__main__":
    if sys.argv[1:]:
        write_cases(Path(sys.argv[1]))
        sys.exit()
    with tempfile.TemporaryDirectory() as temporary:
        # In a process of its own, since a child's peak memory starts from its parent's.
        subprocess.run([sys.executable, __file__, temporary], check=True)
        print(f"{ROWS:,} rows, {COUNT} profiles; target {TARGET_SECONDS} s, {TARGET_MEGABYTES} MB")
        for path in sorted(Path(temporary).iterdir()):
            if path.suffix != ".onnx":
                compare(path)
