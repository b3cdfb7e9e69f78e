"""The entries of `Profile.inputs`: which inputs they mean, and the ranges that they give."""

import re
from collections.abc import Mapping

from dims64.profile.derived import formula_range
from dims64.profile.profile import Profile, symbols_of
from dims64.profile.ranges import Range, ShapeRange
from dims64.signature.signature import Signature
from dims64.signature.spec import TensorSpec
from dims64.symbolic import TDim


def matching_inputs(key: str, profile: Profile, signature: Signature) -> list[TensorSpec]:
    """The inputs that a key of `profile.inputs` means. As in trtexec, it may hold one `*`."""
    if key in signature.inputs:
        return [signature.inputs[key]]
    if key.count("*") != 1:
        return []
    pattern = re.compile(".*".join(map(re.escape, key.split("*"))), re.S)
    return [
        spec
        for name, spec in signature.inputs.items()
        if pattern.fullmatch(name) and name not in profile.inputs
    ]


def input_ranges(
    name: str, given: ShapeRange | tuple[TDim, ...], axes: Mapping[str, Range]
) -> list[Range]:
    """The range of each axis of an entry in `Profile.inputs`."""
    if isinstance(given, ShapeRange):
        return given.axes(name)
    ranges = [formula_range(extent, axes) for extent in given]
    # Only a step that the user gave is kept, so that `2*S` takes the same sizes as its shapes do.
    has_step = any(axes[name].step > 1 for name in symbols_of(given))
    return ranges if has_step else [Range(*each) for each in ranges]
