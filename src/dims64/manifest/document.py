"""The JSON form of checked profiles. Reading trusts nothing, since files get edited."""

from collections.abc import Callable
from functools import cache
from reprlib import repr as brief
from typing import Any, NamedTuple, NoReturn, TypeVar

from dims64.core.dims import MAX_RANK
from dims64.core.element_types import element_type
from dims64.core.text import listing
from dims64.errors import FormatError
from dims64.layout import check_format, tensor_format
from dims64.profile.buffers import Buffer
from dims64.profile.checked import Checked, InnerTensor, RefusedSizes
from dims64.profile.ranges import Range, stepped
from dims64.profile.resolved import ResolvedProfile, range_fault, resolved_profile
from dims64.signature.index_bound import IndexBound
from dims64.signature.signature import Signature
from dims64.signature.spec import can_be_shape_tensor
from dims64.symbolic import Condition, ShapeFact, TDim
from dims64.symbolic.tdim import is_symbol

_Value = TypeVar("_Value")
_OPTIONAL_LISTS = ("index_bounds", "unused_inputs", "largest_tensors", "fixed_axes")
_KINDS = {bool: "true or false", dict: "a table", int: "an integer", list: "a list", str: "text"}


class Fields(NamedTuple):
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
        "assumptions": [assumption.to_json() for assumption in checked.assumptions],
        "assumptions_recorded": checked.assumptions_recorded,
        "refused_sizes": [refused._asdict() for refused in checked.refused_sizes],
        "warnings": list(checked.warnings),
        **findings_json(checked),
    }


def findings_json(checked: Checked) -> dict[str, Any]:
    return {
        "index_bounds": [bound.to_json() for bound in checked.index_bounds],
        "unused_inputs": list(checked.unused_inputs),
        "largest_tensors": [each and each.to_json() for each in checked.largest_tensors],
        "fixed_axes": list(checked.fixed_axes),
    }


def _profile_json(profile: ResolvedProfile) -> dict[str, Any]:
    return {
        "name": profile.name,
        "axes": {name: given.to_json() for name, given in profile.axes.items()},
        "derived": {name: str(formula) for name, formula in profile.derived.items()},
        "inputs": {
            name: {end: list(shape) for end, shape in shapes._asdict().items()}
            for name, shapes in profile.inputs.items()
        },
    }


def upgraded(document: dict[str, Any]) -> dict[str, Any]:
    """A version 1 manifest in the present format. It recorded no assumptions."""
    return {"assumptions": [], "assumptions_recorded": False, "refused_sizes": []} | document


def read_checked(fields: Fields) -> Checked:
    fields = Fields({key: [] for key in _OPTIONAL_LISTS} | fields.raw)
    conditions, assumptions = (
        tuple(map(_read_condition, fields.tables(key))) for key in ("conditions", "assumptions")
    )
    parse = cache(TDim.parse)  # a KV cache's many tensors share a few formulas
    inputs = tuple(_read_input(each, parse) for each in fields.tables("inputs"))
    outputs = tuple(_read_buffer(each, parse, assumptions) for each in fields.tables("outputs"))
    signature = Signature(inputs)
    profiles = tuple(_read_profile(each, signature) for each in fields.tables("profiles"))
    if not profiles:
        fields.refuse("profiles", "is empty")
    formulas: tuple[Condition | ShapeFact, ...] = (
        *conditions,
        *assumptions,
        *(each.shape for each in outputs),
    )
    used = set[str]().union(*(each.symbols for each in formulas))
    bounds = tuple(_read_bound(each, signature) for each in fields.tables("index_bounds"))
    used.update(*(each.low.symbols | each.end.symbols for each in bounds))
    if strangers := sorted(used - profiles[0].axes.keys()):
        fields.refuse("inputs", f"have no axis {listing(strangers)}, which a formula uses")
    complete = fields.one("conditions_complete", bool)
    warnings = fields.many("warnings", str)
    refused = tuple(map(_read_refused, fields.tables("refused_sizes")))
    if any(each.sizes.keys() != signature.places.keys() for each in refused):
        fields.refuse("refused_sizes", "do not name the inputs' axes")
    return Checked(
        inputs,
        outputs,
        profiles,
        conditions,
        complete,
        warnings,
        assumptions,
        refused,
        assumptions_recorded=fields.optional("assumptions_recorded", bool) is not False,
        index_bounds=bounds,
        unused_inputs=fields.many("unused_inputs", str),
        largest_tensors=_read_largest(fields, len(profiles)),
        fixed_axes=fields.many("fixed_axes", str),
    )


def _read_bound(fields: Fields, signature: Signature) -> IndexBound:
    if (name := fields.one("input", str)) not in signature.inputs:
        fields.refuse("input", f"is {name!r}, which is no input")
    low, end = (
        TDim.parse(text)
        if isinstance(text := fields.raw.get(key), str)
        else TDim(fields.one(key, int))
        for key in ("low", "end")
    )
    return IndexBound(name, low, end, fields.one("explanation", str))


def _read_largest(fields: Fields, profiles: int) -> tuple[InnerTensor | None, ...]:
    items = fields.one("largest_tensors", list)
    if len(items) not in (0, profiles):
        fields.refuse("largest_tensors", "must have one entry for each profile")
    entries = Fields({f"largest_tensors[{index}]": item for index, item in enumerate(items)})
    tables = (None if item is None else entries.table(key) for key, item in entries.raw.items())
    return tuple(
        each
        and InnerTensor(
            each.one("name", str),
            each.one("node", str),
            each.many("shape", int),
            each.one("bytes", int),
        )
        for each in tables
    )


def _read_condition(fields: Fields) -> Condition:
    return Condition.from_json({key: fields.one(key, str) for key in Condition._annotations})


def _read_refused(fields: Fields) -> RefusedSizes:
    sizes = fields.table("sizes")
    return RefusedSizes(
        {name: sizes.one(name, int) for name in sizes.raw}, fields.one("explanation", str)
    )


def _read_buffer(
    fields: Fields, parse: Callable[[str], TDim], assumptions: tuple[Condition, ...] = ()
) -> Buffer:
    extents, type_name = fields.optional("shape", list), fields.optional("dtype", str)
    if len(extents or ()) > MAX_RANK or any(isinstance(e, int) and e < 0 for e in extents or ()):
        fields.refuse("shape", f"is {brief(extents)}, which is no shape")
    shape = ShapeFact(extents and [parse(e) if isinstance(e, str) else e for e in extents])
    dtype = None if type_name is None else element_type(type_name)
    format = tensor_format(fields.one("format", str))
    if dtype is not None and shape.rank is not None:
        check_format(format, dtype, shape.rank, repr(fields.one("name", str)))
    is_shape_tensor = fields.one("is_shape_tensor", bool)
    return Buffer(fields.one("name", str), dtype, shape, format.name, is_shape_tensor, assumptions)


def _read_input(fields: Fields, parse: Callable[[str], TDim]) -> Buffer:
    buffer = _read_buffer(fields, parse)
    if buffer.dtype is None or buffer.shape.rank is None:
        fields.refuse("shape", "or its dtype is missing")
    for index, extent in enumerate(buffer.shape):
        if extent is None or (extent.symbols and not is_symbol(extent)):
            fields.refuse(f"shape[{index}]", "must be a number or an axis's name")
    if buffer.is_shape_tensor and not can_be_shape_tensor(buffer):
        fields.refuse("is_shape_tensor", "does not go with its type and shape")
    return buffer


def _read_profile(fields: Fields, signature: Signature) -> ResolvedProfile:
    table = fields.table("axes")
    if table.raw.keys() != signature.places.keys():
        fields.refuse("axes", f"do not fit the inputs, which have {listing(signature.places)}")
    axes = {name: _read_range(table.table(name)) for name in signature.places}
    for name, given in axes.items():
        if fault := range_fault(signature.places[name][0], given):
            fields.refuse("axes", f"do not fit the inputs ({fault})")
    formulas = fields.table("derived") if "derived" in fields.raw else Fields({})
    derived = {name: TDim.parse(formulas.one(name, str)) for name in formulas.raw}
    free = axes.keys() - derived.keys()
    if not all(name in axes and formula.symbols <= free for name, formula in derived.items()):
        fields.refuse("derived", "names an axis that the profile lacks, or that is itself derived")
    profile = resolved_profile(fields.optional("name", str), axes, derived, signature)
    if _profile_json(profile)["inputs"] != fields.one("inputs", dict):
        fields.refuse("inputs", "disagree with its axes")
    return profile


def _read_range(fields: Fields) -> Range:
    step = fields.optional("step", int)
    low, opt, high = (fields.one(end, int) for end in Range._fields)
    return stepped(low, opt, high, 1 if step is None else step)
