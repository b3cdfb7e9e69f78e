"""A profile file to fill in, with what the graph accepts for each axis."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from dims64.checking.inputs import input_faults
from dims64.checking.inspection import Inspection, inspect
from dims64.checking.kv_cache import KvCache, model_formulas
from dims64.core.files import StrPath
from dims64.core.layer_names import folded_by_layer
from dims64.errors import ProfileError
from dims64.profile.file.reading import BLANK
from dims64.profile.file.writing import axis_value, comments, ends, key, quoted, version_line
from dims64.profile.ranges import Range
from dims64.signature.signature import Signature
from dims64.symbolic import TDim
from dims64.symbolic.condition import substituted
from dims64.symbolic.prover.implication import without_implied
from dims64.symbolic.sizes import AxisSizes
from dims64.symbolic.sizes.accepted import may_fail
from dims64.symbolic.sizes.words import state_briefly

_MOST_PLACES, _MOST_CONDITIONS = 3, 8
_INSTRUCTIONS = (
    f'Put a number in place of each "{BLANK}". min and max are the smallest and largest size that',
    "the engine will take, and opt is the one that it is tuned for. NAME = 8 gives one size only.",
    "For another profile, repeat everything from [[profile]] on, with another name.",
)


def profile_template(model: StrPath) -> str:
    """The text of a profile file that has every dynamic axis, with its sizes left blank.

    A decoder with a KV cache gets a prefill and a decode profile.

    Args:
        model: An ONNX file.

    Returns:
        TOML, with a "?" for each number that only the user knows.

    Raises:
        ProfileError: TensorRT cannot take an input, or the model runs at no size.
        FileError, FormatError, ModelError: As `analyze` does.
    """
    inspection = inspect(model)
    inputs, accepted = inspection.inputs, inspection.accepted
    shapeless = [each for each in inputs if each.shape is None and each.dtype is not None]
    if faults := [f for each in inputs if each not in shapeless for f in input_faults(each)]:
        raise ProfileError(*faults)
    if never := [condition for condition in accepted.rules if not condition.symbols]:
        raise ProfileError(f"the model cannot run at any size\n  {never[0].explanation}")
    signature = Signature(inputs)
    formulas, cache = model_formulas(inspection.analysis, signature, accepted)
    values = {
        name: axis_value(formulas[name]) if name in formulas else _blank(axis, least=bool(cache))
        for name, axis in accepted.axes.items()
    }
    profiles = {"default": values} if cache is None else _decoder(values, cache, inspection)
    needs_2 = bool(formulas) or any(_step(axis) > 1 for axis in accepted.axes.values())
    heading = _heading(Path(model).name, inspection, formulas, cache)
    lines = [*comments(heading), version_line(needs_2)]
    for number, (title, own) in enumerate(profiles.items()):
        lines += ["", "[[profile]]", f"name = {quoted(title)}"]
        lines += ["", "[profile.axes]"] if own else []
        for name, value in own.items():
            notes = [] if number else ["", *comments(_notes(name, signature, inspection))]
            lines += [*notes, f"{key(name)} = {value}"]
        lines += ["", "[profile.inputs]"] if shapeless else []
        for declared in shapeless:
            blank = ends(dict.fromkeys(Range._fields, f"[{quoted(BLANK)}]"))
            lines += ["", "# It declares no shape: list a size for each of its axes."]
            lines.append(f"{key(declared.name)} = {blank}")
    return "\n".join(lines) + "\n"


def _heading(
    file: str, inspection: Inspection, formulas: Mapping[str, TDim], cache: KvCache | None
) -> Iterator[str]:
    yield f"Optimization profiles for {file}, for `dims64 check --profiles`."
    if inspection.accepted.axes or any(each.shape is None for each in inspection.inputs):
        yield from _INSTRUCTIONS
    else:
        yield "Every input has a fixed shape, so there is nothing to fill in."
    if cache is not None:
        yield from (
            "",
            "The model has a KV cache: prefill reads a prompt, and decode adds one token.",
        )
    rules = [substituted(each, formulas) for each in inspection.accepted.rules]
    box = {name: (a.domain[0], a.domain[-1]) for name, a in inspection.accepted.axes.items()}
    if rules := without_implied(may_fail(rules, box), box):
        yield from ("", "At min, at opt and at max alike:")
        yield from (
            f"  {each}"
            for each in _first_few(list(dict.fromkeys(map(state_briefly, rules))), _MOST_CONDITIONS)
        )
    if inspection.doubts:
        yield from ("", "Part of the graph could not be analysed, so other sizes may fail too:")
        yield from (f"  {doubt}" for doubt in inspection.doubts)


def _decoder(
    values: dict[str, str], cache: KvCache, inspection: Inspection
) -> dict[str, dict[str, str]]:
    past, sequence = (inspection.accepted.axes[name].sizes for name in (cache.past, cache.sequence))
    others = {
        name: axis.sizes.least for name, axis in inspection.accepted.axes.items() if axis.sizes
    }
    empty = others | {cache.past: 0}
    empty |= {name: formula.evaluate(empty) for name, formula in cache.formulas.items()}
    can_be_empty = inspection.analysis.broken_at(empty) is None
    return {
        "prefill": values | {cache.past: str(0 if can_be_empty else past.least)},
        "decode": values | {cache.sequence: str(sequence.least)},
    }


def _step(axis: AxisSizes) -> int:
    """That of its sizes, if they are all evenly spaced."""
    return axis.sizes.period if len(axis.sizes.parts) == 1 else 1


def _blank(axis: AxisSizes, *, least: bool) -> str:
    if len(axis.sizes) == 1:
        return str(axis.sizes.least)
    parts: dict[str, object] = dict.fromkeys(Range._fields, quoted(BLANK))
    if least and axis.sizes and axis.sizes.least > 0:
        parts["min"] = axis.sizes.least
    return ends(parts | ({"step": _step(axis)} if _step(axis) > 1 else {}))


def _notes(name: str, signature: Signature, inspection: Inspection) -> Iterator[str]:
    is_value = signature.places[name][0].owner.is_shape_tensor
    part = "value" if is_value else "axis"
    places = [(f"{part} {each.position} of", each.owner.name) for each in signature.places[name]]
    listed = [" ".join(place) for place in folded_by_layer(places, 1)]
    yield ", ".join(_first_few(listed, _MOST_PLACES)) + (", a shape tensor" if is_value else "")
    axis = inspection.accepted.axes[name]
    words = inspection.accepted.sentence(name, inspection.analysis.is_complete)
    words = words.replace("any size", "any value") if is_value else words
    is_plain = axis.causes or words.startswith("any")
    yield f"the graph accepts: {words}" if is_plain else words
    yield from (f"  {cause.explanation}" for cause in axis.causes[-1:])


def _first_few(items: list[str], most: int) -> list[str]:
    extra = len(items) - most
    return items if extra <= 1 else [*items[:most], f"and {extra} more"]
