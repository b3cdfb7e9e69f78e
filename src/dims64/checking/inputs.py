"""A model's inputs, made fit for TensorRT or refused."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from dims64.core import shell
from dims64.core.dims import MAX_RANK
from dims64.profile.inputs import input_ranges, matching_inputs
from dims64.profile.profile import Profile
from dims64.profile.ranges import Range
from dims64.signature.limits import MAX_EXTENT, NARROWED_TYPES
from dims64.signature.signature import Signature
from dims64.signature.spec import Axis, Declared


def with_given_shapes(
    inputs: Sequence[Declared], profiles: Sequence[Profile]
) -> tuple[Declared, ...]:
    """Gives an input that declares no shape the one that its ranges imply."""
    given: dict[str, list[list[Range]]] = {}
    signature = Signature(inputs)
    for profile in profiles:
        for key, shapes in profile.inputs.items():
            for declared in matching_inputs(key, profile, signature):
                if declared.axes is None:
                    ranges = input_ranges(declared.name, shapes, profile.axes)
                    given.setdefault(declared.name, []).append(ranges)
    return tuple(
        replace(declared, shape=_implied_shape(given[declared.name]))
        if declared.name in given
        else declared
        for declared in inputs
    )


def _implied_shape(per_profile: list[list[Range]]) -> tuple[Axis, ...]:
    # A profile of another rank is reported later, against this shape.
    alike = [ranges for ranges in per_profile if len(ranges) == len(per_profile[0])]
    sizes = [{size for given in axis for size in given} for axis in zip(*alike, strict=True)]
    return tuple(min(axis) if len(axis) == 1 and min(axis) >= 0 else None for axis in sizes)


def input_faults(declared: Declared) -> Iterator[str]:
    """What keeps TensorRT from taking this input, whatever its range."""
    subject = f"input {declared.name!r}"
    if declared.dtype is None:
        yield f"{subject} is not a tensor of a known type; TensorRT takes only tensors"
        return
    if declared.dtype.tensorrt_name is None and declared.dtype.name not in NARROWED_TYPES:
        yield f"{subject} has type {declared.dtype}, which TensorRT lacks; export it as another"
    if declared.shape is None:
        name = declared.name
        flags = " ".join(shell.quoted(f"--{end}Shapes={name}:AxB") for end in Range._fields)
        yield (
            f"{subject} declares no shape, and TensorRT would take it for a scalar\n"
            f"  give one: {shell.quoted(f'--shapes={name}:AxB')}, or {flags}"
        )
        return
    if len(declared.shape) > MAX_RANK:
        yield (
            f"{subject} has rank {len(declared.shape)}, but TensorRT allows at most {MAX_RANK}; "
            "merge some axes before exporting"
        )
    for index, axis in enumerate(declared.shape):
        if isinstance(axis, int) and axis > MAX_EXTENT:
            yield (
                f"axis {index} of {subject} is {axis}, but TensorRT allows at most {MAX_EXTENT}: "
                "its network would no longer match the file; split the axis in two"
            )


def input_warnings(declared: Declared) -> Iterator[str]:
    for index, axis in enumerate(declared.shape or ()):
        if axis == 0:
            yield (
                f"axis {index} of input {declared.name!r} is fixed at 0, so the input is always "
                "empty; if it was meant to be dynamic, export it with a name"
            )
