"""Repeats an action, and measures what it leaves behind."""

import copy
import ctypes
import gc
import sys
from itertools import cycle

import numpy as np

from dims64 import Dims64, Dims64Error, DimsArray
from dims64.core.cell import DimsCell

LIBC = None if sys.platform == "win32" else ctypes.CDLL(None)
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
FAILURES_IN_TURN = cycle(FAILURES)


def fails(action):
    try:
        action()
    except (Dims64Error, IndexError, TypeError):
        return True
    return False


def create_convert_and_fail():
    dims = Dims64([BIG, 3])
    converted = Dims64.from_bytes(bytes(dims))[::-1].to_tuple()
    return converted == (3, dims.d[0]) and fails(next(FAILURES_IN_TURN))


SLOWER = {
    "compare": lambda: Dims64((BIG, ODD)) == (BIG, 5),
    "protocol": lambda: (
        repr(SHAPE),
        str(SENTINEL),
        hash(SHAPE),
        SHAPE * 2,
        SHAPE.volume(),
        *SHAPE,
    ),
    "copy": lambda: (copy.copy(SHAPE), copy.copy(SENTINEL), np.array(SHAPE)),
    "convert": lambda: Dims64.from_native(SHAPE.to_cffi()) == SHAPE.to_ctypes().to_dims64(),
    "parameter": lambda: Dims64.from_native(SHAPE._as_parameter_),
    "cell": lambda: DimsCell.adopt(DimsCell(SHAPE).pointer(), bool).value,
    "array": lambda: DimsArray([SHAPE, [BIG], (ODD,)]).volumes().all(),
    "array-failure": lambda: fails(lambda: DimsArray([SHAPE, [BIG, None]])),
}
LEAKY = {
    "references": lambda: [ctypes.pythonapi.Py_IncRef(ctypes.py_object(SHAPE))],
    "objects": lambda: [ctypes.pythonapi.Py_IncRef(ctypes.py_object(Dims64([1])))],
    "native": lambda: [LIBC.malloc(1)],
}
ACTIONS = {"cycle": create_convert_and_fail, **SLOWER, **LEAKY}


class MallocInfo(ctypes.Structure):
    _fields_ = tuple(
        (name, ctypes.c_size_t)
        for name in (
            *("arena", "ordblks", "smblks", "hblks", "hblkhd"),
            *("usmblks", "fsmblks", "uordblks", "fordblks", "keepcost"),
        )
    )


def malloc_bytes():
    """Not resident memory, which grows even while a process sleeps, as Linux fills huge pages."""
    info = ctypes.CFUNCTYPE(MallocInfo)(("mallinfo2", LIBC))()
    return info.uordblks + info.hblkhd


def usage():
    gc.collect()
    sys._clear_type_cache()  # it holds on to as many as 4,096 names that C code has looked up
    references = [sys.getrefcount(value) for value in WATCHED]
    return references, sys.getallocatedblocks(), malloc_bytes()


def leaked(name, count):
    """The kinds that grew. The margins are for caches: 1,000 objects, or 1,000 smallest mallocs."""
    action = ACTIONS[name]
    assert all(action() for _ in range(1000))  # imports and caches
    references, blocks, native = usage()
    assert all(action() for _ in range(count))
    references_after, blocks_after, native_after = usage()
    grew = {
        "references": references_after != references,
        "objects": blocks_after - blocks >= 1000,
        "native": native_after - native >= 1000 * 32,
    }
    return [kind for kind in grew if grew[kind]]
