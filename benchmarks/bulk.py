"""A million shapes in a DimsArray, against vectorised NumPy on the same structs."""

import numpy as np
from timing import best_seconds, report

from dims64 import DimsArray

COUNT = 1_000_000


def numpy_volumes(structs):
    """Unlike ours, this notices neither a dynamic extent nor an overflow."""
    return np.prod(structs["d"], axis=1, where=np.arange(8) < structs["nbDims"][:, None])


def numpy_volumes_filled(structs):
    return np.where(np.arange(8) < structs["nbDims"][:, None], structs["d"], 1).prod(axis=1)


def main():
    random = np.random.default_rng(0)
    for label, ranks in (("rank 4", 4), ("ragged", random.integers(0, 9, COUNT))):
        array = DimsArray(random.integers(1, 100, (COUNT, 8)))
        structs = np.asarray(array)
        structs["nbDims"] = ranks
        assert np.array_equal(array.volumes(), numpy_volumes(structs))
        ours, masked, filled, reading = best_seconds(
            [
                "array.volumes()",
                "numpy_volumes(structs)",
                "numpy_volumes_filled(structs)",
                "words.max()",  # one pass with vector instructions, and no output
            ],
            {**globals(), "array": array, "structs": structs, "words": structs.view(np.int64)},
        )
        report(f"volumes, {label}: NumPy", ours, min(masked, filled), 10)
        report(f"volumes, {label}: reading", ours, reading, 0.5)


if __name__ == "__main__":
    main()
