"""A model's inputs, made fit for TensorRT or refused."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from dims64.errors import Dims64Error
from dims64.profile.profile import Profile
from dims64.profile.ranges import Range, ShapeRange
from dims64.signature.spec import Declared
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
