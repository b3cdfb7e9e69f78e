"""A model's inputs, made fit for TensorRT or refused."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from dims64.core.dims import MAX_RANK
from dims64.errors import Dims64Error
from dims64.profile.profile import Profile
from dims64.profile.ranges import Range, ShapeRange
from dims64.signature.limits import MAX_EXTENT, NARROWED_TYPES
from dims64.signature.spec import Axis, Declared
from dims64.symbolic import TDim


def matching_inputs(key: str, profile: Profile, inputs: Sequence[Declared]) -> list[Declared]:
    """The inputs that a key of `profile.inputs` means. As in trtexec, it may hold one `*`."""
    if exact := [declared for declared in inputs if declared.name == key]:
        return exact
    if key.count("*") != 1:
        return []
    pattern = re.compile(".*".join(map(re.escape, key.split("*"))), re.S)
    return [
        declared
        for declared in inputs
        if pattern.fullmatch(declared.name) and declared.name not in profile.inputs
    ]


def input_ranges(
    name: str, given: ShapeRange | tuple[TDim, ...], axes: Mapping[str, Range]
) -> list[Range]:
    """The range of each axis of an entry in `Profile.inputs`."""
    if isinstance(given, ShapeRange):
        return given.axes(name)
    return [expression_range(extent, axes) for extent in given]


def expression_range(extent: TDim, axes: Mapping[str, Range]) -> Range:
    low, high = extent.bounds({name: (axes[name].min, axes[name].max) for name in extent.symbols})
    return Range(
        int(low), extent.evaluate({name: axes[name].opt for name in extent.symbols}), int(high)
    )


def with_given_shapes(
    inputs: Sequence[Declared], profiles: Sequence[Profile]
) -> tuple[Declared, ...]:
    """Gives an input that declares no shape the one that its ranges imply."""
    given: dict[str, list[list[Range]]] = {}
    for profile in profiles:
        for key, shapes in profile.inputs.items():
            for declared in matching_inputs(key, profile, inputs):
                if declared.shape is None:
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
        flags = " ".join(shlex.quote(f"--{end}Shapes={name}:AxB") for end in Range._fields)
        yield (
            f"{subject} declares no shape, and TensorRT would take it for a scalar\n"
            f"  give one: {shlex.quote(f'--shapes={name}:AxB')}, or {flags}"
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
    if declared.decides_shapes and declared.value_count and "float" in str(declared.dtype):
        yield (
            f"the values of input {declared.name!r} decide shapes, which TensorRT allows only for "
            f"int32 and int64, not {declared.dtype}; if the build fails, make it a constant"
        )
    for index, axis in enumerate(declared.shape or ()):
        if axis == 0:
            yield (
                f"axis {index} of input {declared.name!r} is fixed at 0, so the input is always "
                "empty; if it was meant to be dynamic, export it with a name"
            )


def with_derived_axes(profile: Profile, inputs: Sequence[Declared]) -> Profile:
    """Gives a range to each axis that `add_input` named after an expression, such as `2*S`."""
    names = {name for declared in inputs for name in declared.variables if isinstance(name, str)}
    derived, used = {}, set[str]()
    for name in names - profile.axes.keys():
        with suppress(Dims64Error):  # then it is a name like any other
            extent = TDim.parse(name)
            if extent.symbols and extent.symbols <= profile.axes.keys():
                derived[name] = expression_range(extent, profile.axes)
                used |= extent.symbols
    for given in profile.inputs.values():
        names |= symbols_of(given)
    kept = {key: given for key, given in profile.axes.items() if key in names or key not in used}
    return Profile(kept | derived, inputs=profile.inputs, name=profile.name)


def symbols_of(given: ShapeRange | tuple[TDim, ...]) -> set[str]:
    extents = () if isinstance(given, ShapeRange) else given
    return {name for extent in extents for name in extent.symbols}
