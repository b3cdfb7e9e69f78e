"""Decides whether a call goes straight into TensorRT, or through its Python bindings."""

import os
import platform
from functools import cache
from typing import Literal, TypeAlias

from dims64 import _native
from dims64.errors import ShapeError, UsageError
from dims64.trt.runtime import is_rtx, tensorrt_for, version

Route: TypeAlias = Literal["native", "python"]

# Add a version only once tests/trt passes on it: a wrong slot in a virtual table is a crash.
_VERIFIED_RTX = ((1, 4), (1, 5), (1, 6), (1, 7))
_VERIFIED_PLATFORM = ("Linux", "x86_64")
_CXX_ABI = b"system_libstdcpp_gxx_abi_1xxx_use_cxx11_abi_1"
_TYPES = ("INetworkDefinition", "ITensor", "IOptimizationProfile")  # as `Kind` in tensorrt_calls.c

_routes: dict[type, Route] = {}
_forced: bool | None = None


def force_python_route(forced: bool = True) -> None:
    """Sends every call through TensorRT's Python bindings, as `DIMS64_ROUTE=python` does.

    Args:
        forced: False allows direct calls again.
    """
    global _forced
    _forced = forced
    _routes.clear()
    _native.forget_tensorrt_types()


def route(instance: object) -> Route:
    """Tells how calls on a TensorRT object are made.

    Args:
        instance: An `INetworkDefinition`, `ITensor` or `IOptimizationProfile`.

    Returns:
        "native" for direct calls into TensorRT's C++, or "python" for its bindings.

    Raises:
        ShapeTypeError: It is none of those types.
        ShapeError: TensorRT has freed it. Only the native route can tell.
    """
    kind = type(instance)
    if kind not in _routes and (verified := _verify(instance)) is not None:
        _routes[kind] = "native" if verified else "python"
    if kind not in _routes or (_routes[kind] == "native" and not _native.is_alive(instance)):
        raise ShapeError(
            f"this {kind.__name__} no longer exists in TensorRT, or never did; keep a reference "
            "to a network for as long as you use its layers' tensors"
        )
    return _routes[kind]


@cache
def _forced_by_environment() -> bool:
    setting = os.environ.get("DIMS64_ROUTE", "").strip().lower()
    if setting not in ("", "python"):
        raise UsageError(f"DIMS64_ROUTE is {setting!r}; set it to 'python', or unset it")
    return bool(setting)


def _verify(instance: object) -> bool | None:
    trt = tensorrt_for(instance, *_TYPES)
    name = type(instance).__name__
    mangled = f"N8nvinfer1{len(name)}{name}E".encode()
    return (
        not (_forced_by_environment() if _forced is None else _forced)
        and (platform.system(), platform.machine()) == _VERIFIED_PLATFORM
        and is_rtx(trt)
        and version(trt) in _VERIFIED_RTX
        and hasattr(instance, "_pybind11_conduit_v1_")
        and _native.verify_tensorrt_type(_TYPES.index(name), instance, mangled, _CXX_ABI)
    )
