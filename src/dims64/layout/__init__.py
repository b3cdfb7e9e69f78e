"""Padded memory: TensorRT's formats and XLA's layouts."""

from typing import TYPE_CHECKING

from dims64.layout.formats import FORMATS, Format, check_format, tensor_format

if TYPE_CHECKING:
    from dims64.layout.layout import Layout, nbytes

__all__ = ["FORMATS", "Format", "Layout", "check_format", "nbytes", "tensor_format"]


def __getattr__(name: str) -> object:
    if name in ("Layout", "nbytes"):  # these load protobuf, which a server can do without
        from dims64.layout import layout

        return getattr(layout, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
