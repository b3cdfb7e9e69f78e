"""Loads a built engine, which takes a GPU."""

from collections.abc import Iterable
from types import ModuleType
from typing import Any

from dims64.core.files import StrPath
from dims64.core.warning import warn
from dims64.errors import GpuError
from dims64.trt.log import logger_for, recording
from dims64.trt.plugins import load_plugins
from dims64.trt.runtime import backend_of, describe, load_tensorrt


def load_engine(
    data: bytes, built_by: str, plugins: Iterable[StrPath]
) -> tuple[ModuleType, Any, Any]:
    """The TensorRT module, the engine and an execution context, which keeps the engine alive."""
    trt = load_tensorrt(backend_of(built_by))
    with recording() as log:
        try:
            runtime = trt.Runtime(logger_for(trt))
        except TypeError as error:  # how pybind11 reports a null from the factory
            raise GpuError(f"{describe(trt)} cannot start its runtime: {log.cause()}") from error
        load_plugins(trt, runtime, plugins)
        engine = runtime.deserialize_cuda_engine(data)
        context = None if engine is None else engine.create_execution_context()
    if context is None:
        other = f"\n  {built_by} built it; install that version, or build it again"
        raise GpuError(
            f"{describe(trt)} cannot load the engine\n  {log.cause()}"
            f"{other if built_by != describe(trt) else ''}"
        )
    for warning in dict.fromkeys(log.warnings):
        warn(warning)
    return trt, engine, context
