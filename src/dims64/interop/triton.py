"""Triton's `config.pbtxt`, for its TensorRT backend."""

from collections.abc import Iterator, Mapping

from google.protobuf.text_encoding import CEscape

from dims64.core.text import listing
from dims64.core.warning import warn
from dims64.interop.source import Source, refuse
from dims64.layout import FORMATS
from dims64.profile.buffers import Buffer
from dims64.profile.checked import Checked
from dims64.profile.ranges import Range

_TYPES = {
    "bool": "TYPE_BOOL",
    "uint8": "TYPE_UINT8",
    "int8": "TYPE_INT8",
    "int32": "TYPE_INT32",
    "int64": "TYPE_INT64",
    "float16": "TYPE_FP16",
    "bfloat16": "TYPE_BF16",
    "float32": "TYPE_FP32",
}
_UNVECTORIZED = {each.name for each in FORMATS if each.channel_multiple == 1} - {"LINEAR"}


def triton_config(checked: Checked, *, batching: bool = True) -> str:
    obstacle = next(_obstacles_to_batching(checked), None) if batching else "it was turned off"
    batched = obstacle is None
    refuse(fault for buffer in checked.buffers for fault in _faults(buffer, batched))
    lines = ['platform: "tensorrt_plan"']
    if batched:
        lines.append(f"max_batch_size: {_max_batch_size(checked)}")
    else:
        lines += [f"# No batching: {obstacle}.", "max_batch_size: 0"]
    pinned = _pinned_axes(checked)
    for role, buffers in (("input", checked.inputs), ("output", checked.outputs)):
        for buffer in buffers:
            fields = _fields(buffer, pinned, batched)
            lines += [f"{role} {{", *(f"  {field}" for field in fields), "}"]
    if len(checked.profiles) > 1:  # or Triton would load only the first
        numbers = ", ".join(f'"{number}"' for number in range(len(checked.profiles)))
        lines += ["instance_group {", "  kind: KIND_GPU", f"  profile: [{numbers}]", "}"]
    return "\n".join(lines)


def warn_of_rtx(source: Source) -> None:
    """Triton's backend links TensorRT proper, whose runtime refuses TensorRT-RTX's engines."""
    built_by = getattr(getattr(source, "manifest", source), "tensorrt", "")
    if built_by.startswith("TensorRT-RTX"):
        warn(
            f"{built_by} built this engine, but Triton's backend loads only those of TensorRT; "
            "build it again with --backend tensorrt, in the server's version"
        )


def _obstacles_to_batching(checked: Checked) -> Iterator[str]:
    """Triton joins requests along axis 0 of every input, and cuts every output along its own."""
    if not checked.inputs:
        yield "the model has no inputs"
    for buffer in checked.buffers:
        name, leader = repr(buffer.name), checked.inputs[0]
        if buffer.is_shape_tensor:
            yield f"{name} is a shape tensor"
        elif not buffer.shape.rank or (first := buffer.shape[0]) is None:
            yield f"{name} has no known axis 0"
        elif not first.symbols:
            yield f"axis 0 of {name} is fixed"
        elif first != leader.shape[0]:
            yield f"axis 0 of {name} is not axis 0 of {leader.name!r}"
        elif any(each is not None and each.symbols & first.symbols for each in [*buffer.shape][1:]):
            yield f"another axis of {name} depends on axis 0"
    if not any(profile.inputs[checked.inputs[0].name].max[0] for profile in checked.profiles):
        yield "axis 0 is always empty"


def _max_batch_size(checked: Checked) -> int:
    batch = str(checked.inputs[0].variables[0])
    largest = max(profile.axes[batch].max for profile in checked.profiles)
    safe = min(_reach(checked, profile.axes, batch) for profile in checked.profiles)
    if safe < largest:
        warn(
            f"Triton may join requests into a batch of up to {largest}, but for some shapes no "
            f"profile takes {safe + 1}; lower max_batch_size to {safe}, or turn batching off"
        )
    return largest


def _reach(checked: Checked, axes: Mapping[str, Range], batch: str) -> int:
    """How far one profile's batches can grow, through the profiles that take all its shapes."""
    wider = [
        profile.axes[batch]
        for profile in checked.profiles
        if all(
            profile.axes[name].min <= sizes.min and sizes.max <= profile.axes[name].max
            for name, sizes in axes.items()
            if name != batch
        )
    ]
    reach = axes[batch].max
    for sizes in sorted(wider):
        if sizes.min <= reach + 1:
            reach = max(reach, sizes.max)
    return reach


def _pinned_axes(checked: Checked) -> dict[str, Range]:
    """The dynamic axes that have the same single size in every profile."""
    return {
        name: sizes
        for name, sizes in checked.profiles[0].axes.items()
        if sizes.min == sizes.max and all(each.axes[name] == sizes for each in checked.profiles)
    }


def _fields(buffer: Buffer, pinned: Mapping[str, Range], batched: bool) -> Iterator[str]:
    yield f'name: "{CEscape(buffer.name.encode(), as_utf8=False)}"'
    if buffer.dtype is None:
        yield "# The type is unknown. Triton reads it from the engine."
    else:
        yield f"data_type: {_TYPES[buffer.dtype.name]}"
    if (shape := buffer.shape_at(pinned, "max")) is None:
        yield "# The rank is unknown. Triton reads dims from the engine."
    elif dims := [extent or -1 for extent in shape[batched:]]:  # Triton refuses a 0
        yield f"dims: {dims}"
    else:
        yield from ("dims: [1]", "reshape { shape: [] }")
    if buffer.is_shape_tensor:
        yield "is_shape_tensor: true"
    if buffer.format != "LINEAR":
        yield "is_non_linear_format_io: true"


def _faults(buffer: Buffer, batched: bool) -> Iterator[str]:
    name, rank = repr(buffer.name), buffer.shape.rank
    if buffer.dtype is not None and buffer.dtype.name not in _TYPES:
        yield f"{name} is {buffer.dtype}, but Triton's TensorRT backend takes {listing(_TYPES)}"
    if rank is None:
        return
    if rank == 0:
        yield f"{name} is a scalar, which Triton cannot load; give it the shape [1] in the model"
    if buffer.is_shape_tensor and rank > 1:
        yield f"{name} is a shape tensor of rank {rank}, but Triton takes only rank 1; flatten it"
    if buffer.format in _UNVECTORIZED:
        yield (
            f"{name} is in {buffer.format}, but Triton's TensorRT backend rejects a format with no "
            "vectorized axis; leave it LINEAR"
        )
    elif buffer.format != "LINEAR" and rank - batched != 3:
        yield (
            f"Triton takes the format {buffer.format} only with 3 axes beside a batch, but {name} "
            f"has {rank - batched}; leave it LINEAR"
        )
