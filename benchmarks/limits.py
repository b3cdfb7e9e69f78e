"""What TensorRT's limits, index bounds and the largest tensor add to `check` on MiniLM.

The peer is the same call with that part left out. With the path of another checkout's `src`, it is
that checkout instead, and the whole command is timed too.
"""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path

from timing import duration

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

ROUNDS, CALLS = 11, 30
MOST_RATIO = 1.2
RANGES = {"batch_size": (1, 8, 32), "sequence_length": (1, 128, 512)}


def time_calls(model, leave_out):
    """Prints the CPU time of the fastest call, and the mean, which has garbage collection too."""
    import dims64

    if leave_out == "True":
        from dims64.checking import check as checking

        class Nothing:
            def __init__(self, analysis, *_):
                self.analysis = self.with_limits = analysis

            index_bounds = unused_inputs = largest_tensors = fixed_axes = ()

            def messages(self, _):
                return [], []

        checking.EngineCheck = Nothing
    dims64.check(model, RANGES)  # the first call imports modules
    times = []
    for _ in range(CALLS):
        start = time.process_time()
        dims64.check(model, RANGES)
        times.append(time.process_time() - start)
    print(min(times), sum(times) / CALLS)


def run(words, source):
    """What the process prints, and its CPU time."""
    environment = os.environ | ({"PYTHONPATH": source} if source else {})
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    output = subprocess.check_output([sys.executable, *words], env=environment)
    return output, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def compare(labels, measure):
    """`measure` gives a time for each label. The best round counts."""
    rounds = [(measure(is_peer=False), measure(is_peer=True)) for _ in range(ROUNDS)]
    for index, label in enumerate(labels):
        report(label, *(min(each[index] for each in side) for side in zip(*rounds, strict=True)))


def report(label, ours, peer):
    verdict = "met" if ours <= MOST_RATIO * peer else "MISSED"
    print(
        f"{label:<14} with limits {duration(ours):>9}  without {duration(peer):>9}"
        f"  {ours / peer:5.2f}x  (at most {MOST_RATIO}x: {verdict})"
    )


def main(other=None):
    from support.models import minilm

    def call(is_peer):
        words = __file__, "--time", minilm(), str(is_peer and not other)
        return list(map(float, run(words, is_peer and other)[0].split()))

    def command(is_peer):
        flags = (f"--dim={name}={':'.join(map(str, ends))}" for name, ends in RANGES.items())
        return run(["-m", "dims64", "check", minilm(), *flags], is_peer and other)[1:]

    compare(["check(), best", "check(), mean"], call)
    if other:
        compare(["dims64 check"], command)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--time"]:
        time_calls(*sys.argv[2:])
    else:
        main(*sys.argv[1:])
