"""trtexec's flags."""

from collections.abc import Iterator

from dims64.core.warning import warn
from dims64.profile.checked import Checked
from dims64.profile.export.shell import command_line
from dims64.profile.export.source import formatted, list_faults, ranged_inputs, refuse
from dims64.profile.ranges import Range
from dims64.profile.spelling import unquoted


def trtexec_flags(checked: Checked) -> str:
    refuse(list_faults(checked, "trtexec", ",'"))
    if formatted(checked.buffers):
        warn(
            "the formats are spelt for TensorRT 11; for 10, put each tensor's type first, "
            "as in fp16:chw32"
        )
    return command_line([*_range_flags(checked), *_format_flags(checked)])


def _range_flags(checked: Checked) -> Iterator[str]:
    if not (names := ranged_inputs(checked)):
        return  # trtexec refuses any shape for a static model
    for number, profile in enumerate(checked.profiles):
        if len(checked.profiles) > 1:
            yield f"--profile={number}"
        for end in Range._fields:
            entries = (_entry(name, getattr(profile.inputs[name], end)) for name in names)
            yield f"--{end}Shapes={','.join(entries)}"


def _entry(name: str, shape: tuple[int, ...]) -> str:
    # trtexec drops these quotes. They keep `dims64 check` from trimming the name.
    spelt = name if name == unquoted(name).strip() else f"'{name}'"
    return f"{spelt}:{'x'.join(map(str, shape))}"


def _format_flags(checked: Checked) -> Iterator[str]:
    for role, buffers in (("input", checked.inputs), ("output", checked.outputs)):
        if formatted(buffers):  # these go by position, so every tensor is listed
            formats = ("chw" if each.format == "LINEAR" else each.format for each in buffers)
            yield f"--{role}IOFormats={','.join(formats).lower()}"
