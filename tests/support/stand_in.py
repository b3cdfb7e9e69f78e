"""Puts real pycuda on the stand-in driver of tests/cuda/stand_in, if DIMS64_STAND_IN is set.

The stand-in stays loaded, and TensorRT's runtime cannot use it, so it gets a test run of its own.
"""

import ctypes
import os
import re
from importlib.util import find_spec
from pathlib import Path

from support.compilers import EXAMPLES, compile_file, compile_text

IS_USED = bool(os.environ.get("DIMS64_STAND_IN"))

_SOURCES = Path(__file__).parents[1] / "cuda" / "stand_in"
_NOT_SUPPORTED = 801


class Meters(ctypes.Structure):
    _fields_ = tuple(
        (name, ctypes.c_size_t)
        for name in (
            *("device_bytes", "pinned_bytes", "device_limit", "pinned_limit"),
            *("handles", "misuses"),
        )
    )

    @property
    def in_use(self):
        return self.device_bytes, self.pinned_bytes, self.handles


def load(folder):
    """Compiles and loads the driver, so that pycuda finds it by its name. Gives its `Meters`."""
    pycuda = find_spec("pycuda")
    assert pycuda, "the stand-in needs pycuda; .ci/python310 installs it"
    extension = next(Path(pycuda.origin).parent.glob("_driver*.so")).read_bytes()
    # pycuda links every function that it could call, so each must at least exist.
    rest = "".join(
        f"__attribute__((weak)) int {name.decode()}(void) {{ return {_NOT_SUPPORTED}; }}\n"
        for name in set(re.findall(rb"(?<=\0)cu[A-Z]\w+(?=\0)", extension))
    )
    others = compile_text(rest, folder / "rest.c", folder / "rest.o", "-c", "-fPIC")
    flags = ["-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", others]
    library = compile_file(_SOURCES / "driver.cpp", folder / "libcuda.so.1", *flags)
    return Meters.in_dll(ctypes.CDLL(str(library)), "stand_in_meters")


def compile_kernels(folder):
    flags = ["-shared", "-fPIC", f"-I{EXAMPLES}"]
    return compile_file(_SOURCES / "kernels.cpp", folder / "kernels.so", *flags)
