"""Holds a profile against the declared inputs, and gives every input its range."""

from collections.abc import Callable, Mapping

from dims64.core.text import choices, listing
from dims64.errors import ProfileError, ShapeError
from dims64.profile.derived import expanded, formula_in_name, formula_range, without_helpers
from dims64.profile.inputs import input_ranges, matching_inputs
from dims64.profile.profile import Profile, as_given, symbols_of
from dims64.profile.ranges import Range
from dims64.profile.resolved import (
    ResolvedProfile,
    order_fault,
    range_fault,
    resolved_profile,
    shape_range,
)
from dims64.profile.spelling import dim_flag
from dims64.signature.limits import volume_fault
from dims64.signature.signature import Place, Signature
from dims64.signature.spec import TensorSpec
from dims64.symbolic import TDim


class Resolution:
    """Works out one profile's ranges, and collects all its faults rather than the first."""

    def __init__(
        self,
        profile: Profile,
        signature: Signature,
        *,
        partial: bool = False,
        model_formulas: Callable[[], Mapping[str, TDim]] = dict,
    ) -> None:
        """With `partial`, axes may be left out, and a formula over those gets no range.

        Otherwise such an axis is a fault, which offers its formula from `model_formulas`.
        """
        self.faults: list[str] = []
        self.axes: dict[str, Range] = {}
        """The ranges that are sound, which is all of them if there are no faults."""
        self.derived: dict[str, TDim] = {}
        self.notes: list[str] = []
        self.off_step: dict[str, Range] = {}
        """The ranges whose steps miss their opt or max."""
        self.fixed_axes: dict[Place, tuple[str, Range]] = {}
        self.tied_axes: dict[Place, tuple[str, Range]] = {}
        """Axes refused for a fixed extent or a shared name: the fault, and the range asked for."""
        self.unknown_axes: dict[str, str] = {}
        """The fault for each name that was given a range, but is no axis."""
        self._profile = profile
        self._signature, self._places = signature, signature.places
        self._inputs = signature.inputs.values()
        self._claims: dict[str, tuple[Range, str]] = {}
        self._mentioned: set[int | str] = set()
        self._read_axes()
        formulas = self._read_formulas()
        self._read_inputs()
        self._read_minus_one()
        formulas |= self._formulas_in_names()
        self._report_unused(formulas)
        self._derive(formulas)
        self._check_ranges()
        if not partial:
            self._report_missing(model_formulas)

    def resolved(self) -> ResolvedProfile:
        return resolved_profile(self._profile.name, self.axes, self.derived, self._signature)

    def _place(self, key: str) -> Place | None:
        if places := self._places.get(key):  # the usual case, which needs no table of spellings
            return places[0]
        return self._signature.spellings.get(key)

    def _read_axes(self) -> None:
        for key, given in self._profile.axes.items():
            if key not in self._profile.derived and (place := self._place(key)):
                self._claim(place, given, f"the range for {key!r}")

    def _read_formulas(self) -> dict[str, TDim]:
        """The formulas that were given, over the axes' own names."""
        profile, formulas = self._profile, {}
        known = {*self._places, *profile.axes, *profile.derived}
        for key, formula in profile.derived.items():
            names = {name: self._place(name) for name in sorted(formula.symbols)}
            for name in (name for name, place in names.items() if not place and name not in known):
                self.faults.append(
                    f"the formula for {key!r} is {formula}, but {self._unknown_axis(name)}"
                )
            variables = {name: place.variable for name, place in names.items() if place}
            place = self._place(key)
            if place is not None and (
                place.variable in self._mentioned or isinstance(place.variable, int)
            ):
                self.faults.append(f"{place} has a size or a range already, so drop its formula")
                continue
            name = str(place.variable) if place else key
            formulas[name] = formula.substitute(
                {n: TDim.symbol(v) if isinstance(v, str) else v for n, v in variables.items()}
            )
            self._mentioned.add(name)
        return formulas

    def _formulas_in_names(self) -> dict[str, TDim]:
        known = {*self._places, *as_given(self._profile)}
        unmentioned = (name for name in self._places if name not in self._mentioned)
        formulas = {name: f for name in unmentioned if (f := formula_in_name(name, known))}
        self._mentioned.update(formulas)
        return formulas

    def _read_minus_one(self) -> None:
        """The first release took "-1" for a name, so its range goes to the axes that have none."""
        if "-1" in self._profile.axes and "-1" not in self._places:
            for name, (place, *_) in self._places.items():
                if name == place.owner.slot(place.position) and name not in self._mentioned:
                    self._claim(place, self._profile.axes["-1"], "the range for '-1'")
                    self._mentioned.add("-1")

    def _report_unused(self, formulas: Mapping[str, TDim]) -> None:
        """A name that is no axis may still serve in a formula or a symbolic shape."""
        used = set[str]().union(
            *map(symbols_of, self._profile.inputs.values()), *(f.symbols for f in formulas.values())
        )
        keys = [key for key in as_given(self._profile) if key != "-1" or key not in self._mentioned]
        self.unknown_axes = {
            k: self._unknown_axis(k) for k in keys if k not in used and not self._place(k)
        }
        self.faults[:0] = self.unknown_axes.values()

    def _derive(self, formulas: Mapping[str, TDim]) -> None:
        known = {**self._profile.axes, **{name: given for name, (given, _) in self._claims.items()}}
        try:
            formulas = expanded(formulas)
        except ProfileError as error:
            self.faults += error.faults
            return
        helpers = (name for name in self._profile.axes if not self._place(name))
        self.faults += filter(None, (order_fault(repr(name), known[name]) for name in helpers))
        usable = {}
        for name, places in self._places.items():
            if name in formulas and not formulas[name].symbols <= known.keys():
                if all(each in known or each in self._places for each in formulas[name].symbols):
                    usable[name] = formulas[name]  # an axis of it has no range
            elif name in formulas:
                if any(order_fault(each, known[each]) for each in formulas[name].symbols):
                    continue  # that range is reported on its own
                try:
                    self._claim(places[0], formula_range(formulas[name], known), "its formula")
                    usable[name] = formulas[name]
                except (ShapeError, OverflowError) as error:
                    self.faults.append(f"the formula for {name!r} has no value: {error}")
        self.derived, loose = without_helpers(usable, self._places)
        self.notes += (
            f"no request shows all the names in {usable[name]}, so only the range of {name!r} is "
            "kept; write its formula over the model's own axes"
            for name in loose
        )

    def _unknown_axis(self, key: str) -> str:
        for spec in self._inputs:
            if spec.name == key:
                names = [name for name in spec.variables if isinstance(name, str)]
                return f"{key!r} is an input of shape {spec.shape_text()}, not an axis; " + (
                    f"give ranges for {listing(names)}" if names else "it needs no range"
                )
        if not self._places:
            return f"there is no axis {key!r}: no input has a dynamic axis"
        return f"there is no axis {key!r}; {choices(key, self._places)}"

    def _read_inputs(self) -> None:
        for key, given in self._profile.inputs.items():
            matches = matching_inputs(key, self._profile, self._signature)
            if not matches:
                names = (spec.name for spec in self._inputs)
                self.faults.append(f"there is no input {key!r}; {choices(key, names)}")
            for spec in matches:
                self._mentioned.update(spec.variables)
                try:
                    self._read_input(spec, input_ranges(key, given, self._profile.axes))
                except ProfileError as error:
                    self.faults += error.faults

    def _read_input(self, spec: TensorSpec, ranges: list[Range]) -> None:
        subject, count = f"input {spec.name!r}", len(spec.variables)
        if len(ranges) != count:
            raise ProfileError(
                f"{subject} is a shape tensor of {count} value(s), but its min, opt and max have "
                f"{len(ranges)} each; give its values, not its shape"
                if spec.is_shape_tensor
                else f"{subject} has rank {count}, {spec.shape_text()}, but its range has rank "
                f"{len(ranges)}; give a size for every axis"
            )
        for index, given in enumerate(ranges):
            self._claim(Place(spec, index), given, subject)

    def _claim(self, place: Place, given: Range, source: str) -> None:
        variable = place.variable
        self._mentioned.add(variable)
        if isinstance(variable, int):
            if set(given) != {variable}:
                self.faults.append(
                    f"{place} is fixed at {variable}, but its range is {given}; use {variable}"
                )
                self.fixed_axes[place] = self.faults[-1], given
            return
        first, first_source = self._claims.setdefault(variable, (given, source))
        if tuple(given) != tuple(first):  # a whole input's shapes have no step to compare
            self.faults.append(
                f"{variable!r} is {first} in {first_source}, but {given} in {source}; "
                "axes of one name are always equal, so give them one range"
            )
            self.tied_axes[place] = self.faults[-1], given

    def _check_ranges(self) -> None:
        for name, places in self._places.items():
            if name in self._claims:
                given, _ = self._claims[name]
                if fault := range_fault(places[0], given):
                    formula = (
                        f"; it follows from {self.derived[name]}" if name in self.derived else ""
                    )
                    self.faults.append(fault + formula)
                    if given.is_ordered and given.step > 1 and not formula:
                        self.off_step[name] = given
                else:
                    self.axes[name] = given
        for spec in self._inputs:
            if not spec.is_shape_tensor and all(
                isinstance(name, int) or name in self.axes for name in spec.variables
            ):
                largest = shape_range(spec, self.axes).max
                if fault := volume_fault(f"input {spec.name!r}", largest):
                    self.faults.append(fault)

    def _report_missing(self, model_formulas: Callable[[], Mapping[str, TDim]]) -> None:
        missing = [name for name in self._places if name not in self._mentioned]
        if not missing:
            return
        owners = {self._places[name][0].owner: None for name in missing}
        notes = [
            f"  input {owner.name!r} decides shapes, so TensorRT needs the range of its values\n"
            if owner.is_shape_tensor
            else f"  input {owner.name!r} is {owner.shape_text()}\n"
            for owner in owners
        ]
        formulas = {} if self._profile.derived else model_formulas()  # both could form a cycle
        flags = " ".join(dim_flag(name, formulas.get(name, "MIN:OPT:MAX")) for name in missing)
        self.faults.append(f"no range for {listing(missing)}\n{''.join(notes)}  fill in: {flags}")
