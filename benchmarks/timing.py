"""Times two statements side by side, and reports their ratio against a target."""

import timeit


def best_seconds(statements, names, rounds=15):
    """Each statement's fastest run. They take turns, so a busy machine slows them alike."""
    timers = [timeit.Timer(statement, globals=names) for statement in statements]
    loops = [max(1, timer.autorange()[0] // 10) for timer in timers]
    runs = [
        [timer.timeit(count) / count for timer, count in zip(timers, loops, strict=True)]
        for _ in range(rounds)
    ]
    return fastest(runs)


def fastest(rounds):
    """Each contender's least time, from rounds that have one time for each."""
    return [min(times) for times in zip(*rounds, strict=True)]


def duration(seconds):
    for unit, scale in (("s", 1), ("ms", 1e3), ("µs", 1e6)):
        if seconds * scale >= 1:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def report(label, ours, peer, target):
    """`target` is how many times faster than the peer we mean to be."""
    verdict = "met" if peer / ours >= target else "MISSED"
    print(
        f"{label:<28} dims64 {duration(ours):>9}  peer {duration(peer):>9}"
        f"  {peer / ours:7.2f}x  (target {target}x: {verdict})"
    )
