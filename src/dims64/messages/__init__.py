"""Shapes and tensors as other systems send them: Core ML's, XLA's and ONNX's messages."""

from typing import TYPE_CHECKING

from dims64.messages.dimension import Dimension
from dims64.messages.tensor import Tensor

if TYPE_CHECKING:
    from dims64.messages.onnx_tensor import OnnxTensor

__all__ = ["Dimension", "OnnxTensor", "Tensor"]


def __getattr__(name: str) -> object:
    if name == "OnnxTensor":  # it alone needs NumPy and onnx, which are slow to load
        from dims64.messages.onnx_tensor import OnnxTensor

        return OnnxTensor
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
