import copy
import gc
import os
import sys
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pytest

from dims64 import Dims64, Dims64Error, DimsArray
from dims64.cell import DimsCell

BIG = int("123456789012")  # not a cached int, so its references can be counted
SHAPE = Dims64((BIG, 3))
SENTINEL = Dims64.unknown_rank()
ODD = np.int64(5)
CORRUPT = b"\x09" * 72
WATCHED = (BIG, SHAPE, SENTINEL, ODD, CORRUPT, Dims64)

FAILURES = [
    lambda: Dims64((BIG, 1.5)),
    lambda: Dims64([BIG] * 9),
    lambda: Dims64((BIG, 2**64)),
    lambda: Dims64(SHAPE, SHAPE),
    lambda: Dims64((BIG, BIG)).volume(),
    lambda: Dims64.from_bytes(CORRUPT),
    lambda: Dims64.from_native(SHAPE),
    lambda: Dims64.new_3d(BIG),
    lambda: SHAPE[2],
    lambda: SHAPE + SENTINEL,
    lambda: len(SENTINEL),
]


def fails(action):
    try:
        action()
    except (Dims64Error, IndexError, TypeError):
        return True
    return False


def usage():
    gc.collect()
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    references = [sys.getrefcount(value) for value in WATCHED]
    return references, sys.getallocatedblocks(), pages * os.sysconf("SC_PAGE_SIZE")


def assert_no_leak(run, count):
    run(1000)  # imports and caches
    references, blocks, resident = usage()
    run(count)
    references_after, blocks_after, resident_after = usage()
    assert references_after == references
    assert blocks_after - blocks < 1000
    assert resident_after - resident < 2**20


def test_a_million_create_convert_and_fail_cycles():
    def run(count):
        for failure in islice(cycle(FAILURES), count):
            dims = Dims64([BIG, 3])
            assert Dims64.from_bytes(bytes(dims))[::-1].to_tuple() == (3, dims.d[0])
            assert fails(failure)

    assert_no_leak(run, 1_000_000)


@pytest.mark.parametrize(
    "action",
    [
        lambda: Dims64((BIG, ODD)) == (BIG, 5),
        lambda: (repr(SHAPE), str(SENTINEL), hash(SHAPE), SHAPE * 2, SHAPE.volume(), *SHAPE),
        lambda: (copy.copy(SHAPE), copy.copy(SENTINEL), np.array(SHAPE)),
        lambda: Dims64.from_native(SHAPE.to_cffi()) == SHAPE.to_ctypes().to_dims64(),
        lambda: Dims64.from_native(SHAPE._as_parameter_),
        lambda: DimsCell.adopt(DimsCell(SHAPE).pointer(), bool).value,
        lambda: DimsArray([SHAPE, [BIG], (ODD,)]).volumes().all(),
        lambda: fails(lambda: DimsArray([SHAPE, [BIG, None]])),
    ],
)
def test_the_slower_paths(action):
    def run(count):
        assert all(action() for _ in range(count))

    assert_no_leak(run, 20_000)
