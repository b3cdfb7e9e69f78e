"""Padded memory: TensorRT's formats and XLA's layouts."""

from dims64.layout.formats import FORMATS, Format, check_format, tensor_format
from dims64.layout.layout import Layout, nbytes

__all__ = ["FORMATS", "Format", "Layout", "check_format", "nbytes", "tensor_format"]
