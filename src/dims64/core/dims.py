"""The extension, ready for use: `Dims64`, and the raw C layer under it."""

from dims64._native import ffi, lib

if lib._add_python_types():
    raise ImportError("the dims64 extension could not set up its types; reinstall dims64")

from dims64._native import Dims64

__all__ = ["DYNAMIC", "INT64_MAX", "MAX_RANK", "Dims64", "ffi", "get_include", "lib"]

MAX_RANK: int = lib.DIMS64_MAX_DIMS
DYNAMIC = -1
INT64_MAX = 2**63 - 1


def get_include() -> str:
    """The folder that holds `dims64.h`, for a compiler's `-I`."""
    from pathlib import Path  # slow to load, next to the rest of `import dims64`

    return str(Path(__file__).parents[1] / "include")
