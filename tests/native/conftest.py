import ctypes
import re

import cffi
import pytest
from support.compilers import EXAMPLES, compile_file

from dims64.core.foreign import get_cdef


@pytest.fixture(scope="session")
def library_path(tmp_path_factory):
    output = tmp_path_factory.mktemp("native") / "libshapes.so"
    return compile_file(EXAMPLES / "shapes.c", output, "-shared", "-fPIC")


@pytest.fixture(scope="session")
def prototypes():
    return "\n".join(re.findall(r"^\w.*\);$", (EXAMPLES / "shapes.h").read_text(), re.M))


@pytest.fixture(scope="session")
def user_ffi(prototypes):
    ffi = cffi.FFI()
    ffi.cdef(get_cdef() + prototypes)
    return ffi


@pytest.fixture
def by_cffi(user_ffi, library_path):
    return user_ffi.dlopen(str(library_path))


@pytest.fixture
def by_ctypes(library_path):
    library = ctypes.CDLL(str(library_path))
    library.count_elements.restype = ctypes.c_int64
    library.add_batch.restype = ctypes.c_bool
    return library
