"""Builder settings, as far as the installed TensorRT has them."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

from dims64.core.extents import read_integer
from dims64.core.files import StrPath, file_errors
from dims64.core.text import choices
from dims64.errors import FileError, UsageError
from dims64.trt.runtime import describe, is_rtx

_OPTIMIZATION_LEVELS = range(6)


def set_workspace(trt: ModuleType, config: Any, size: int) -> None:
    if (size := read_integer(size, "the workspace, as a number of bytes,")) < 0:
        raise UsageError(f"the workspace is {size}; give a number of bytes")
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, size)


def set_optimization_level(config: Any, level: int) -> None:
    if (level := read_integer(level, "the optimization level")) not in _OPTIMIZATION_LEVELS:
        raise UsageError(f"the optimization level is {level!r}; give 0 to 5")
    config.builder_optimization_level = level


def set_targets(trt: ModuleType, config: Any, targets: Iterable[str | int]) -> None:
    """Takes `SM89`, `sm_89`, `8.9` or `89`, and `current`."""
    if not is_rtx(trt):
        raise UsageError(f"{describe(trt)} builds for the GPU it runs on; drop the targets")
    known = {
        key: value for key, value in trt.ComputeCapability.__members__.items() if key != "NONE"
    }
    chosen = {}
    for target in targets:
        name = re.sub(r"^(SM)?(?=\d)", "SM", re.sub(r"[\s._]", "", str(target).upper()))
        if name not in known:
            listed = choices("", known)  # the nearest name is another GPU, so it would not help
            raise UsageError(f"{describe(trt)} cannot target {target!r}; {listed}")
        chosen[name] = known[name]
    config.num_compute_capabilities = len(chosen)
    for index, (name, capability) in enumerate(chosen.items()):
        if not config.set_compute_capability(capability, index):
            raise UsageError(f"{describe(trt)} cannot target {name} with others; name it alone")


def targets_of(trt: ModuleType, config: Any) -> tuple[str, ...]:
    """Empty for the default: every GPU that TensorRT-RTX runs on, or TensorRT's own GPU."""
    count = config.num_compute_capabilities if is_rtx(trt) else 0
    return tuple(config.get_compute_capability(index).name for index in range(count))


def load_timing_cache(config: Any, path: StrPath) -> None:
    with file_errors("read", path):
        stored = Path(path).read_bytes() if Path(path).exists() else b""
    cache = config.create_timing_cache(stored)
    if cache is None or not config.set_timing_cache(cache, ignore_mismatch=False):
        raise FileError(f"{path} is no timing cache of this GPU and TensorRT; name another file")


def as_list(given: Any) -> list[Any]:
    """An option that takes several values also takes one alone."""
    return [given] if isinstance(given, str | int | os.PathLike) else list(given)
