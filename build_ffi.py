"""Describes `dims64._native`, the CFFI extension. Needs a C compiler and nothing from NVIDIA."""

import os
import re
import sys
from pathlib import Path

from cffi import FFI

# setuptools runs this from the project's root, and wants paths relative to it.
HEADER = Path("include/dims64.h")
NATIVE = Path("src/native")

MSVC_FLAGS = ["/std:c11", "/utf-8"]  # Visual Studio 2022; setuptools adds /O2 and /W3
GCC_FLAGS = [
    *("-std=c11", "-O3", "-fvisibility=hidden", "-Wall", "-Wextra"),
    # Opt-in, so that a newer compiler's new warning cannot break a user's install.
    *(["-Werror"] if os.environ.get("DIMS64_WERROR") else []),
]


def declarations(header: str) -> str:
    """A header's structs, constants and functions, cut out for cffi, which has no preprocessor."""
    header = header.partition("/* C++ only */")[0]
    constants = re.findall(r"^#define DIMS64_\w+ \d+$", header, re.M)
    types = re.findall(r"^typedef (?:struct|enum) \w+ \{.*?^\} \w+;", header, re.M | re.S)
    helpers = re.findall(r"^DIMS64_INLINE ([^{]+?) \{", header, re.M)
    loops = re.findall(r"^\w+ _bulk_\w+\([^;]+", header, re.M)
    return "\n".join([*constants, *types, *(f"{function};" for function in helpers + loops)])


builder = FFI()
for path in (HEADER, NATIVE / "bulk.h"):
    builder.cdef(declarations(path.read_text(encoding="utf-8")))
builder.cdef("int _add_python_types(void);")
builder.set_source(
    "dims64._native",
    '#include "bulk.h"\nint _add_python_types(void);',
    sources=sorted(map(str, NATIVE.glob("*.c"))),
    depends=[str(HEADER), *sorted(map(str, NATIVE.glob("*.h")))],
    include_dirs=[str(HEADER.parent), str(NATIVE)],
    # The limited API has no way to extend tuple in C, and doubles the cost of construction.
    py_limited_api=False,
    define_macros=[("_CFFI_NO_LIMITED_API", None)],
    extra_compile_args=MSVC_FLAGS if sys.platform == "win32" else GCC_FLAGS,
)
