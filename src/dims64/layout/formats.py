"""The one table of TensorRT's memory formats, and the types and ranks that each takes."""

from collections.abc import Sequence
from math import prod
from reprlib import repr as brief
from typing import Any, NamedTuple

from dims64.core.element_types import ElementType, element_type
from dims64.core.text import choices, listing
from dims64.errors import ShapeError, ShapeTypeError


class Format(NamedTuple):
    """A way in which a tensor lies in memory."""

    name: str
    """The member of TensorRT's `TensorFormat`."""
    code: int
    """Its value there. `1 << code` is its bit in `ITensor.allowed_formats`."""
    axes: str
    """The last axes of a shape, in logical order. Any before them stay outermost."""
    types: tuple[str, ...] | None
    """The names of the element types that it holds, or None for all."""
    channel_multiple: int = 1
    channels_last: bool = False
    """If not, padded channels are cut into vectors, and a vector is innermost."""
    row_bytes: int = 0
    """Each row is padded to a multiple of this."""
    dla_only: bool = False

    def __str__(self) -> str:
        return self.name


_HALVES = ("float16", "bfloat16")
_HALF_OR_INT8 = ("float16", "int8")

FORMATS = (
    Format("LINEAR", 0, "", None),
    Format("CHW2", 1, "CHW", _HALVES, 2),
    Format("HWC8", 2, "CHW", _HALVES, 8, channels_last=True),
    Format("CHW4", 3, "CHW", ("int8", *_HALVES), 4),
    Format("CHW16", 4, "CHW", ("float16",), 16, dla_only=True),
    Format("CHW32", 5, "CHW", ("float32", *_HALF_OR_INT8), 32),
    Format("DHWC8", 6, "CDHW", _HALVES, 8, channels_last=True),
    Format("CDHW32", 7, "CDHW", _HALF_OR_INT8, 32),
    Format("HWC", 8, "CHW", ("float32", "float16", "uint8"), channels_last=True),
    Format("DLA_LINEAR", 9, "CHW", _HALF_OR_INT8, row_bytes=64, dla_only=True),
    Format(
        "DLA_HWC4", 10, "CHW", _HALF_OR_INT8, 4, channels_last=True, row_bytes=64, dla_only=True
    ),
    Format("HWC16", 11, "CHW", (*_HALF_OR_INT8, "float8_e4m3fn"), 16, channels_last=True),
    Format("DHWC", 12, "CDHW", ("float32",), channels_last=True),
)

_BY_NAME = {format.name: format for format in FORMATS}


def tensor_format(format: Any) -> Format:
    """Looks up a name in any case, with or without C++'s `k`, or TensorRT's `TensorFormat`."""
    if isinstance(format, Format):
        return format
    name = format.name if type(format).__name__ == "TensorFormat" else format
    if not isinstance(name, str):
        raise ShapeTypeError(
            f"{brief(format)} is not a format; give a name such as 'CHW32', "
            "or TensorRT's TensorFormat"
        )
    key = name.strip().upper().replace("-", "_").removeprefix("K")
    if key not in _BY_NAME:
        raise ShapeError(f"there is no format {name!r}; {choices(key, _BY_NAME)}")
    return _BY_NAME[key]


def check_format(
    format: Any, dtype: Any, rank: int, subject: str = "the tensor", *, rtx: bool = False
) -> Format:
    """Looks up `format`, and refuses it if it cannot hold a tensor of this type and rank.

    With `rtx`, it also refuses the DLA's formats, which TensorRT-RTX cannot build.
    """
    chosen, kind = tensor_format(format), element_type(dtype)
    if fault := _fault(chosen, kind, rank, rtx):
        fitting = [other.name for other in FORMATS if not _fault(other, kind, rank, rtx)]
        raise ShapeError(
            f"{subject} is {kind} of rank {rank}, but {fault}; formats that fit: {listing(fitting)}"
        )
    return chosen


def alignments(format: Format, shape: Sequence[int], kind: ElementType) -> list[int]:
    """For each axis, the multiple that the format pads it to."""
    multiples = [1] * len(shape)
    if format.axes:
        channel = len(shape) - len(format.axes)
        multiples[channel] = format.channel_multiple
        if format.name == "DLA_HWC4":
            multiples[channel] = _image_channels(shape[channel], channel)
        if format.row_bytes:  # such a format pads a pixel's channels to exactly one multiple
            pixel = multiples[channel] if format.channels_last else 1
            multiples[-1] = format.row_bytes // kind.packed_bytes(pixel)
    return multiples


def padded_bytes(format: Format, shape: Sequence[int], kind: ElementType) -> int:
    """The size of a buffer, for a shape that `check_format` has passed."""
    if format.axes:
        pairs = zip(shape, alignments(format, shape, kind), strict=True)
        shape = [-(-extent // multiple) * multiple for extent, multiple in pairs]
    return kind.packed_bytes(prod(shape))


def _fault(format: Format, kind: ElementType, rank: int, rtx: bool) -> str | None:
    if format.types is not None and kind.name not in format.types:
        return f"{format} holds only {listing(format.types)}"
    if rank < len(format.axes):
        return f"{format} needs rank {len(format.axes)} or more, ending in {', '.join(format.axes)}"
    if rtx and format.dla_only:
        return f"{format} is for the DLA, which TensorRT-RTX does not build for"
    return None


def _image_channels(channels: int, axis: int) -> int:
    if channels not in (1, 3, 4):
        raise ShapeError(f"axis {axis} is {channels}, but DLA_HWC4 takes 1, 3 or 4 channels")
    return 1 if channels == 1 else 4
