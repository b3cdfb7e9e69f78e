"""Python source for Torch-TensorRT's `Input` objects."""

from collections.abc import Iterator, Mapping

from dims64.core.text import listing
from dims64.interop.source import formatted, numbers_of, refuse
from dims64.interop.torch_export import varying_axes
from dims64.profile.buffers import Buffer
from dims64.profile.checked import Checked
from dims64.profile.ranges import ShapeRange

_TYPES = (
    "bool",
    "uint8",
    "int8",
    "int32",
    "int64",
    "float8_e4m3fn",
    "float16",
    "bfloat16",
    "float32",
)


def torch_inputs(checked: Checked) -> str:
    refuse(_faults(checked))
    axes = varying_axes(checked)
    lines = ["import torch", "import torch_tensorrt", "", "inputs = ["]
    for buffer in checked.inputs:
        arguments = [*_shape_arguments(checked, buffer), *_other_arguments(buffer, axes)]
        lines += ["    torch_tensorrt.Input(", *(f"        {each}" for each in arguments), "    ),"]
    return "\n".join([*lines, "]"])


def _shape_arguments(checked: Checked, buffer: Buffer) -> Iterator[str]:
    ranges = [profile.inputs[buffer.name] for profile in checked.profiles]
    if not _is_ranged(checked, buffer):
        yield f"shape={ranges[0].opt},"
    elif len(ranges) == 1:
        yield from (f"{key}={shape}," for key, shape in _ends(ranges[0]).items())
    else:
        yield from ("profiles=[", *(f"    {_ends(each)}," for each in ranges), "],")


def _other_arguments(buffer: Buffer, axes: Mapping[str, str]) -> Iterator[str]:
    yield f"dtype=torch.{buffer.dtype},"
    yield f"name={buffer.name!r},"
    if buffer.is_shape_tensor:
        yield "is_shape_tensor=True,"
    elif shared := {
        index: axes[name]
        for index, name in enumerate(buffer.variables)
        if isinstance(name, str) and name in axes
    }:
        yield f"shared_dims={shared},"
    if buffer.format != "LINEAR":
        yield f"format=torch_tensorrt.memory_format.{buffer.format.lower()},"


def _is_ranged(checked: Checked, buffer: Buffer) -> bool:
    shapes = {shape for profile in checked.profiles for shape in profile.inputs[buffer.name]}
    return len(shapes) > 1 or buffer.is_shape_tensor


def _ends(given: ShapeRange) -> dict[str, tuple[int, ...]]:
    return {f"{end}_shape": shape for end, shape in given._asdict().items()}


def _faults(checked: Checked) -> Iterator[str]:
    for buffer in checked.inputs:
        subject = f"input {buffer.name!r}"
        if str(buffer.dtype) not in _TYPES:
            yield f"{subject} is {buffer.dtype}, but Torch-TensorRT takes {listing(_TYPES)}"
        lowest = min(numbers_of(checked, buffer.name), default=1)
        if len(checked.profiles) > 1 and _is_ranged(checked, buffer) and lowest < 1:
            yield (
                f"{subject} has a min of {lowest}, but with several profiles Torch-TensorRT needs "
                "at least 1; raise the min, or export one profile"
            )
    for buffer in formatted(checked.outputs):
        yield (
            f"Torch-TensorRT has no setting for the format {buffer.format} of output "
            f"{buffer.name!r}; leave it LINEAR"
        )
