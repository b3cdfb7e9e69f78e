"""Reads and writes the options of ONNX Runtime's two TensorRT providers."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import partial

from dims64.core.text import listing
from dims64.core.warning import warn
from dims64.errors import ProfileError, UsageError
from dims64.interop.source import formatted, list_faults, ranged_inputs, refuse
from dims64.profile.checked import Checked
from dims64.profile.profile import Profile, ToolSpelling, spelled
from dims64.profile.ranges import Range, ShapeRange
from dims64.profile.resolved import ResolvedProfile
from dims64.profile.spelling import EXTENTS, Shape, integers, shown, unquoted

TENSORRT_OPTIONS = tuple(f"trt_profile_{end}_shapes" for end in Range._fields)
RTX_OPTIONS = tuple(f"nv_profile_{end}_shapes" for end in Range._fields)


def tensorrt_provider_options(checked: Checked) -> str:
    options = _options(checked, TENSORRT_OPTIONS)
    if options and len(checked.profiles) > 1:
        warn(
            "ONNX Runtime's TensorRT provider reads several profiles, but has no option to choose "
            "one for a run; put the widest first"
        )
    return json.dumps(options, indent=2)


def rtx_provider_options(checked: Checked) -> str:
    options = _options(checked, RTX_OPTIONS)
    if options and len(checked.profiles) > 1:
        options["nv_multi_profile_enable"] = "1"
    return json.dumps(options, indent=2)


def _options(checked: Checked, keys: Sequence[str]) -> dict[str, str]:
    format_faults = (
        f"ONNX Runtime has no option for the format {buffer.format} of {buffer.name!r}; "
        "leave it LINEAR"
        for buffer in formatted(checked.buffers)
    )
    refuse([*list_faults(checked, "ONNX Runtime", ",:"), *format_faults])
    return _shape_options(keys, checked.profiles, ranged_inputs(checked))


def _shape_flags(
    keys: Sequence[str], profiles: Sequence[ResolvedProfile], names: Sequence[str]
) -> list[str]:
    return [f"--{key}={text}" for key, text in _shape_options(keys, profiles, names).items()]


def _shape_options(
    keys: Sequence[str], profiles: Sequence[ResolvedProfile], names: Sequence[str]
) -> dict[str, str]:
    return {
        key: ",".join(
            f"{name}:{'x'.join(map(str, profile.inputs[name][end]))}"
            for profile in profiles
            for name in names
        )
        for end, key in enumerate(keys)
        if names
    }


def provider_profiles(options: Mapping[str, str]) -> list[Profile]:
    """Takes one provider's three options. The n-th use of a name belongs to profile n."""
    keys = RTX_OPTIONS if options.keys() & RTX_OPTIONS else TENSORRT_OPTIONS
    if missing := [key for key in keys if key not in options]:
        raise ProfileError(
            f"ONNX Runtime needs min, opt and max, and has no defaults; add {listing(missing)}"
        )
    ends = [_shapes(key, options[key]) for key in keys]
    names = ends[0] | ends[1] | ends[2]
    count = max(len(shapes) for end in ends for shapes in end.values())
    if faults := [
        f"{key} gives {listing(short)} too few shapes for {count} profile{'s' * (count > 1)}; "
        "name each input once for each profile, in all three options"
        for key, end in zip(keys, ends, strict=True)
        if (short := [name for name in names if len(end.get(name, ())) < count])
    ]:
        raise ProfileError(*faults)
    profiles = [
        Profile(inputs={name: ShapeRange(*(end[name][number] for end in ends)) for name in names})
        for number in range(count)
    ]
    return spelled(profiles, ToolSpelling(partial(_shape_flags, keys)))


def _shapes(key: str, text: str) -> dict[str, list[Shape]]:
    shapes: dict[str, list[Shape]] = {}
    # A name keeps its spaces, as it does there: after `a:1, b:1` there is no range for `b`.
    for entry in unquoted(text).rstrip().removesuffix(",").split(","):
        name, _, shape = entry.partition(":")
        if ":" in shape:
            raise UsageError(
                f"cannot read {shown(entry)} in {key}: ONNX Runtime ends a name at its first "
                "colon; put commas between inputs, and rename one that has a colon"
            )
        if not name or not re.fullmatch(EXTENTS, shape):
            raise UsageError(
                f"cannot read {shown(entry)} in {key}; write NAME:1x3x224x224, "
                "with commas between inputs"
            )
        shapes.setdefault(name, []).append(integers(shape))
    return shapes
