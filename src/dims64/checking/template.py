"""A profile file to fill in, with what the graph accepts for each axis."""

from collections.abc import Iterator
from pathlib import Path

from dims64.checking.inputs import input_faults
from dims64.checking.inspection import Inspection, inspect
from dims64.core.files import StrPath
from dims64.errors import ProfileError
from dims64.profile.file.reading import BLANK, VERSION
from dims64.profile.file.writing import comments, ends, key, quoted
from dims64.profile.ranges import Range
from dims64.symbolic.sizes import AxisSizes
from dims64.symbolic.sizes.words import state

_MOST_LISTED = 8
_INSTRUCTIONS = (
    f'Put a number in place of each "{BLANK}". min and max are the smallest and largest size that',
    "the engine will take, and opt is the one that it is tuned for. NAME = 8 gives one size only.",
    "For another profile, repeat everything from [[profile]] on, with another name.",
)


def profile_template(model: StrPath) -> str:
    """The text of a profile file that has every dynamic axis, with its sizes left blank."""
    inspection = inspect(model)
    inputs, accepted = inspection.inputs, inspection.accepted
    shapeless = [each for each in inputs if each.shape is None and each.dtype is not None]
    if faults := [f for each in inputs if each not in shapeless for f in input_faults(each)]:
        raise ProfileError(*faults)
    if never := [rule for rule in accepted.rules if not rule.symbols]:
        raise ProfileError(f"the model cannot run at any size\n  {never[0].explanation}")

    heading = [f"Optimization profiles for {Path(model).name}, for `dims64 check --profiles`."]
    if accepted.axes or shapeless:
        heading += _INSTRUCTIONS
    else:
        heading.append("Every input has a fixed shape, so there is nothing to fill in.")
    if accepted.rules:
        heading += ["", "At min, at opt and at max alike:"]
        heading += (f"  {rule}" for rule in _shortened(list(map(state, accepted.rules))))
    if inspection.doubts:
        heading += ["", "Part of the graph could not be analysed, so other sizes may fail too:"]
        heading += (f"  {doubt}" for doubt in inspection.doubts)

    lines = [*comments(heading), f"version = {VERSION}", "", "[[profile]]", 'name = "default"']
    if accepted.axes:
        lines += ["", "[profile.axes]"]
    for name, axis in accepted.axes.items():
        lines += ["", *_axis_lines(name, axis, inspection)]
    if shapeless:
        lines += ["", "[profile.inputs]"]
    for declared in shapeless:
        blank = ends(dict.fromkeys(Range._fields, f"[{quoted(BLANK)}]"))
        lines += ["", "# It declares no shape: list a size for each of its axes."]
        lines.append(f"{key(declared.name)} = {blank}")
    return "\n".join(lines) + "\n"


def _axis_lines(name: str, axis: AxisSizes, inspection: Inspection) -> Iterator[str]:
    places = [
        f"{'value' if declared.is_shape_tensor else 'axis'} {index} of {declared.name}"
        for declared in inspection.inputs
        for index, variable in enumerate(declared.variables)
        if variable == name
    ]
    is_value = axis.domain.start < 0
    notes = [", ".join(_shortened(places)) + (", a shape tensor" if is_value else "")]
    words = str(axis).replace("size", "value") if is_value else str(axis)
    notes.append(
        f"the graph accepts: {words}" if axis.causes or not inspection.doubts else "no limit found"
    )
    notes += (f"  {cause.explanation}" for cause in axis.causes[-1:])
    yield from comments(notes)
    blank = ends(dict.fromkeys(Range._fields, quoted(BLANK)))
    yield f"{key(name)} = {axis.sizes.least if len(axis.sizes) == 1 else blank}"


def _shortened(items: list[str]) -> list[str]:
    extra = len(items) - _MOST_LISTED
    return items if extra <= 1 else [*items[:_MOST_LISTED], f"and {extra} more"]
