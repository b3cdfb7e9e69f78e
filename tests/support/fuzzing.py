"""Seeded damage to valid inputs. `DIMS64_FUZZ=full pytest -k fuzz` tries a million of each."""

import os
import random

FULL = os.environ.get("DIMS64_FUZZ") == "full"


def rounds(quick):
    return 1_000_000 if FULL else quick


def damaged(samples, count, seed=0):
    """Yields `count` copies of the samples, each with a few bytes changed, dropped or repeated."""
    rng = random.Random(seed)
    for _ in range(count):
        data = bytearray(rng.choice(samples))
        for _ in range(rng.choice((1, 1, 2, 5))):
            at = rng.randrange(len(data) + 1)
            span = slice(at, at + rng.choice((1, 1, 2, 9)))
            match rng.randrange(9):
                case 0:
                    del data[span]
                case 1:
                    data[at:at] = data[span]
                case 2:
                    del data[at:]
                case 3:
                    data[at : at + 1] = rng.choice((b"\0", b"\x7f", b"\x80", b"\xff" * 9 + b"\x01"))
                case _:
                    data[at : at + 1] = rng.randbytes(1)
        yield bytes(data)
