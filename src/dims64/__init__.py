"""TensorRT's tensor shapes, and engine builds that are checked before they start."""

from dims64.dims import Dims64, ffi, get_include, lib
from dims64.errors import (
    BuildError,
    Dims64Error,
    Dims64Warning,
    FileError,
    FormatError,
    MissingDependencyError,
    ModelError,
    ProfileError,
    ShapeError,
    ShapeOverflowError,
    ShapeTypeError,
    UsageError,
)

TYPE_CHECKING = False  # `typing` alone takes longer to load than the extension does
if TYPE_CHECKING:
    from dims64.array import DimsArray
    from dims64.layout import nbytes
    from dims64.messages import Dimension, OnnxTensor, Tensor
    from dims64.model.analysis import Analysis, analyze
    from dims64.symbolic import ShapeFact, ShapeInfo, StreamInfo, TDim

_LOADED_ON_FIRST_USE = {
    "array": ("DimsArray",),
    "layout": ("nbytes",),
    "messages": ("Dimension", "OnnxTensor", "Tensor"),
    "model.analysis": ("Analysis", "analyze"),
    "symbolic": ("ShapeFact", "ShapeInfo", "StreamInfo", "TDim"),
}


def __getattr__(name: str) -> object:
    from importlib import import_module

    for module, names in _LOADED_ON_FIRST_USE.items():
        if name in names:
            value = globals()[name] = getattr(import_module(f"dims64.{module}"), name)
            return value
    raise AttributeError(f"module 'dims64' has no attribute {name!r}")
