"""`check` as the number of dynamic axes grows, against the analysis alone, in CPU time."""

import sys
import tempfile
import time
import warnings
from pathlib import Path

import dims64

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.long_graphs import save_many_symbols


def cpu_seconds(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


warnings.simplefilter("ignore")
with tempfile.TemporaryDirectory() as folder:
    for symbols in (200, 2000, 20_000):
        model = save_many_symbols(Path(folder), symbols)
        ranges = {f"{letter}{i}": (2, 4, 8) for i in range(symbols // 2) for letter in "AB"}
        ours = min(cpu_seconds(dims64.check, model, ranges) for _ in range(2))
        peer = cpu_seconds(dims64.analyze, model)
        print(
            f"{symbols:>6,} symbols: {ours:6.2f} s, {ours / symbols * 1e6:4.0f} µs a symbol, "
            f"{ours / peer:.1f}x the analysis"
        )
