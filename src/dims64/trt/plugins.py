"""Loads plugin libraries for a builder or a runtime."""

import ctypes
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from dims64.core.files import StrPath, file_errors
from dims64.core.text import is_unicode
from dims64.errors import FileError
from dims64.trt.log import logger_for
from dims64.trt.runtime import describe

# The libraries in each builder's or runtime's own registry, which refuses to take one twice.
_registered: WeakKeyDictionary[Any, set[int]] = WeakKeyDictionary()


def load_plugins(trt: ModuleType, owner: Any, libraries: Iterable[StrPath]) -> None:
    """`owner` is the builder or the runtime that is to find them."""
    trt.init_libnvinfer_plugins(logger_for(trt), "")
    for library in libraries:
        path = str(Path(library).absolute()) if Path(library).exists() else str(library)
        with file_errors("load the plugin library", library):
            loaded = ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
        # Older libraries register their plugins as they load; newer ones need a call.
        needs_registering = hasattr(loaded, "getCreators") or hasattr(loaded, "getPluginCreators")
        if not needs_registering or loaded._handle in _registered.setdefault(owner, set()):
            continue
        if not is_unicode(path):
            raise FileError(f"TensorRT takes only UTF-8 paths, and {path} is none; rename it")
        registry = owner.get_plugin_registry()
        if not registry.load_library(path):
            raise FileError(
                f"{describe(trt)} cannot register the plugins of {library}; another library may "
                "have plugins of the same names"
            )
        _registered[owner].add(loaded._handle)


def plugin_names(trt: ModuleType, builder: Any) -> set[str]:
    registries = trt.get_plugin_registry(), builder.get_plugin_registry()
    return {creator.name for registry in registries for creator in registry.all_creators}
