"""Finds TensorRT or TensorRT-RTX, and converts element types for it."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

from dims64.checking.tensorrt.target import BACKENDS, installed_module
from dims64.core.element_types import ELEMENT_TYPES, element_type
from dims64.core.text import a, choices, listing
from dims64.errors import MissingDependencyError, ShapeError, ShapeTypeError, UsageError

_FIRST_WITH_DIMS64 = 10


def load_tensorrt(backend: str | None = None) -> ModuleType:
    """Imports a backend: by default one that is already imported, or else the first installed."""
    if backend is not None and backend not in BACKENDS:
        raise UsageError(f"there is no backend {backend!r}; {choices(backend, BACKENDS)}")
    if (installed := installed_module(backend)) is None:
        if other := next(filter(installed_module, BACKENDS), None):
            raise MissingDependencyError(
                f"the backend {backend} is not installed, only {other}; use that, or install the "
                f"extra dims64[{backend}]"
            )
        wanted = [backend] if backend else BACKENDS
        extras = " or ".join(f"dims64[{name}]" for name in wanted)
        raise MissingDependencyError(
            f"TensorRT is not installed; install the extra {extras} (rtx builds with no GPU)"
        )
    try:
        return _supported(import_module(installed))
    except (ImportError, OSError) as error:
        raise MissingDependencyError(f"cannot use {installed}: {error}") from error


def tensorrt_for(instance: object, *type_names: str) -> ModuleType:
    """The TensorRT module that `instance` comes from. Refuses any type but those named."""
    kind = type(instance)
    package = kind.__module__.partition(".")[0]
    if not package.startswith("tensorrt") or (type_names and kind.__name__ not in type_names):
        expected = " or ".join(type_names) or "object"
        raise ShapeTypeError(f"expected TensorRT's {expected}, but got {a(instance)}")
    return _supported(sys.modules[package])


def is_rtx(trt: ModuleType) -> bool:
    return trt.__name__.startswith(BACKENDS["rtx"])


def version(trt: ModuleType) -> tuple[int, int]:
    major, minor = trt.__version__.split(".")[:2]
    return int(major), int(minor)


def describe(trt: ModuleType) -> str:
    return f"{'TensorRT-RTX' if is_rtx(trt) else 'TensorRT'} {trt.__version__}"


def backend_of(description: str) -> str:
    """The backend's name, from a text that `describe` returned."""
    return "rtx" if description.startswith("TensorRT-RTX") else "tensorrt"


def tensorrt_dtype(trt: ModuleType, dtype: Any) -> Any:
    """This TensorRT's `DataType` for anything that names an element type."""
    kind = element_type(dtype)
    members = trt.DataType.__members__
    if kind.tensorrt_name not in members:
        usable = listing(other.name for other in ELEMENT_TYPES if other.tensorrt_name in members)
        raise ShapeError(f"{describe(trt)} has no type {kind}; cast to one of {usable}")
    return members[kind.tensorrt_name]


def _supported(trt: ModuleType) -> ModuleType:
    if not is_rtx(trt) and version(trt)[0] < _FIRST_WITH_DIMS64:
        raise MissingDependencyError(
            f"{describe(trt)} has 32-bit shapes; install TensorRT {_FIRST_WITH_DIMS64} or later"
        )
    return trt
