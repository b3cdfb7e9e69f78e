"""The JSON form of checked profiles. Reading trusts nothing, since files get edited."""

from collections.abc import Sequence
from dataclasses import dataclass
from reprlib import repr as brief
from typing import Any, NoReturn, TypeVar

from dims64.core.dims import MAX_RANK
from dims64.core.element_types import element_type
from dims64.core.text import listing
from dims64.errors import FormatError
from dims64.layout import check_format, tensor_format
from dims64.profile.buffers import Buffer, declared_input
from dims64.profile.checked import Checked
from dims64.profile.profile import Profile
from dims64.profile.ranges import Range
from dims64.profile.resolve import Resolution, ResolvedProfile
from dims64.signature.spec import Declared
from dims64.symbolic import Condition, ShapeFact, TDim
from dims64.symbolic.sizes.words import is_symbol

_Value = TypeVar("_Value")
_KINDS = {bool: "true or false", dict: "a table", int: "an integer", list: "a list", str: "text"}


@dataclass(frozen=True)
class Fields:
    """A JSON object, whose getters name the field that is missing or of the wrong kind."""

    raw: dict[str, Any]
    place: str = ""

    def one(self, key: str, kind: type[_Value]) -> _Value:
        return self._of_kind(key, self.raw.get(key), kind)

    def optional(self, key: str, kind: type[_Value]) -> _Value | None:
        return None if self.raw.get(key) is None else self.one(key, kind)

    def many(self, key: str, kind: type[_Value]) -> tuple[_Value, ...]:
        items = enumerate(self.one(key, list))
        return tuple(self._of_kind(f"{key}[{index}]", item, kind) for index, item in items)

    def table(self, key: str) -> "Fields":
        return Fields(self.one(key, dict), f"{self.place}{key}.")

    def tables(self, key: str) -> list["Fields"]:
        items = enumerate(self.many(key, dict))
        return [Fields(item, f"{self.place}{key}[{index}].") for index, item in items]

    def refuse(self, key: str, fault: str) -> NoReturn:
        raise FormatError(f"{self.place}{key} {fault}; restore the file, or build the engine again")

    def _of_kind(self, key: str, value: Any, kind: type[_Value]) -> _Value:
        if type(value) is not kind:
            found = "missing" if value is None else brief(value)
            self.refuse(key, f"is {found}, but must be {_KINDS[kind]}")
        return value


def checked_json(checked: Checked) -> dict[str, Any]:
    return {
        "inputs": [buffer.to_json() for buffer in checked.inputs],
        "outputs": [buffer.to_json() for buffer in checked.outputs],
        "profiles": [_profile_json(profile) for profile in checked.profiles],
        "conditions": [condition.to_json() for condition in checked.conditions],
        "conditions_complete": checked.conditions_complete,
        "warnings": list(checked.warnings),
    }


def _profile_json(profile: ResolvedProfile) -> dict[str, Any]:
    return {
        "name": profile.name,
        "axes": {name: given._asdict() for name, given in profile.axes.items()},
        "inputs": {
            name: {end: list(shape) for end, shape in shapes._asdict().items()}
            for name, shapes in profile.inputs.items()
        },
    }


def read_checked(fields: Fields) -> Checked:
    inputs = tuple(map(_read_buffer, fields.tables("inputs")))
    outputs = tuple(map(_read_buffer, fields.tables("outputs")))
    declared = tuple(map(_declared, inputs, fields.tables("inputs")))
    profiles = tuple(_read_profile(each, declared) for each in fields.tables("profiles"))
    if not profiles:
        fields.refuse("profiles", "is empty")
    conditions = tuple(
        Condition.from_json({key: each.one(key, str) for key in Condition.__dataclass_fields__})
        for each in fields.tables("conditions")
    )
    used = set[str]().union(*(c.symbols for c in conditions), *(b.shape.symbols for b in outputs))
    if strangers := sorted(used - profiles[0].axes.keys()):
        fields.refuse("inputs", f"have no axis {listing(strangers)}, which a formula uses")
    complete = fields.one("conditions_complete", bool)
    warnings = fields.many("warnings", str)
    return Checked(inputs, outputs, profiles, conditions, complete, warnings)


def _read_buffer(fields: Fields) -> Buffer:
    extents, type_name = fields.optional("shape", list), fields.optional("dtype", str)
    if len(extents or ()) > MAX_RANK or any(isinstance(e, int) and e < 0 for e in extents or ()):
        fields.refuse("shape", f"is {brief(extents)}, which is no shape")
    shape = ShapeFact(extents and [TDim.parse(e) if isinstance(e, str) else e for e in extents])
    dtype = None if type_name is None else element_type(type_name)
    format = tensor_format(fields.one("format", str))
    if dtype is not None and shape.rank is not None:
        check_format(format, dtype, shape.rank, repr(fields.one("name", str)))
    is_shape_tensor = fields.one("is_shape_tensor", bool)
    return Buffer(fields.one("name", str), dtype, shape, format.name, is_shape_tensor)


def _declared(buffer: Buffer, fields: Fields) -> Declared:
    if buffer.dtype is None or buffer.shape.rank is None:
        fields.refuse("shape", "or its dtype is missing")
    for index, extent in enumerate(buffer.shape):
        if extent is None or (extent.symbols and not is_symbol(extent)):
            fields.refuse(f"shape[{index}]", "must be a number or an axis's name")
    declared = declared_input(buffer)
    if declared.is_shape_tensor != buffer.is_shape_tensor:
        fields.refuse("is_shape_tensor", "does not go with its type and shape")
    return declared


def _read_profile(fields: Fields, inputs: Sequence[Declared]) -> ResolvedProfile:
    axes = fields.table("axes")
    ranges = {name: [axes.table(name).one(end, int) for end in Range._fields] for name in axes.raw}
    resolution = Resolution(Profile(ranges, name=fields.optional("name", str)), inputs)
    if resolution.faults:
        fields.refuse("axes", f"do not fit the inputs ({resolution.faults[0].splitlines()[0]})")
    profile = resolution.resolved()
    if _profile_json(profile)["inputs"] != fields.one("inputs", dict):
        fields.refuse("inputs", "disagree with its axes")
    return profile
