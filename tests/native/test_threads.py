import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event

import numpy as np
import pytest

from dims64 import Dims64, DimsArray, ShapeError
from dims64.core.cell import DimsCell
from dims64.layout.bulk import byte_sizes


@pytest.fixture(autouse=True)
def frequent_switches():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


def in_threads(work, count=4):
    with ThreadPoolExecutor(count) as pool:
        list(pool.map(work, range(count)))


def test_threads_share_a_value(by_ctypes):
    shared = Dims64((1000, 2000))

    def work(thread):
        for size in range(2000):
            own = Dims64((thread, size, *shared))
            assert own[2:] == shared == Dims64.from_native(shared.to_cffi())
            assert by_ctypes.count_elements(own) == thread * size * shared.volume()

    in_threads(work)


def test_no_append_is_lost():
    array = DimsArray()

    def work(thread):
        for size in range(2000):
            array.append((thread, size))
            if size % 100 == 0:
                assert array.is_shape().all()

    in_threads(work)
    assert sorted(array) == [(thread, size) for thread in range(4) for size in range(2000)]


def test_a_cell_never_holds_half_a_value():
    values = [(thread,) * (thread + 5) for thread in range(4)]
    cell = DimsCell(values[0])

    def work(thread):
        for _ in range(5000):
            cell.value = values[thread]
            assert cell.value in values

    in_threads(work)


def test_loops_survive_a_writer():
    array, done = DimsArray(np.full((20_000, 2), 3)), Event()
    ranks = np.asarray(array)["nbDims"]

    def scribble():
        while not done.is_set():
            ranks[-2000:] = 2**30
            ranks[-2000:] = 2

    with ThreadPoolExecutor(1) as pool:
        pool.submit(scribble)
        try:
            for _ in range(50):
                assert set(array.find_profiles([((0, 0), (9, 9))])[-2000:]) <= {0, -1}
                for loop in (DimsArray.volumes, lambda rows: byte_sizes(rows, "int8")):
                    with suppress(ShapeError):
                        assert (loop(array) == 9).all()
                with suppress(ShapeError):
                    assert DimsArray(array)[-1] == (3, 3)
        finally:
            done.set()
