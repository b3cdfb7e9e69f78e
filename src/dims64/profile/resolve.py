"""Holds a profile against the declared inputs, and gives every input its range."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass

from dims64.core.text import choices, listing
from dims64.errors import ProfileError
from dims64.profile.inputs import input_ranges, matching_inputs
from dims64.profile.profile import Profile, symbols_of
from dims64.profile.ranges import Range, ShapeRange, disorder
from dims64.signature.limits import MAX_EXTENT, volume_fault
from dims64.signature.signature import Place, Signature
from dims64.signature.spec import TensorSpec


@dataclass(frozen=True)
class ResolvedProfile:
    """A profile that leaves nothing out. `check` and `build` make these from a `Profile`."""

    name: str | None
    axes: Mapping[str, Range]
    """Every dynamic axis and shape-tensor value, by the name that `--dim` gives it."""
    inputs: Mapping[str, ShapeRange]
    """Every input, the fixed ones too. For a shape tensor these are its values."""


def dim_flag(name: str, sizes: object) -> str:
    """`--dim NAME=SIZES`, ready to paste into a shell."""
    return f"--dim{'=' if name.startswith('-') else ' '}{shlex.quote(f'{name}={sizes}')}"


class Resolution:
    """Works out one profile's ranges, and collects all its faults rather than the first."""

    def __init__(self, profile: Profile, signature: Signature) -> None:
        self.faults: list[str] = []
        self.axes: dict[str, Range] = {}
        """The ranges that are sound, which is all of them if there are no faults."""
        self._profile = profile
        self._signature, self._places = signature, signature.places
        self._inputs = signature.inputs.values()
        self._claims: dict[str, tuple[Range, str]] = {}
        self._mentioned: set[int | str] = set()
        self._read_axes()
        self._read_inputs()
        self._check_ranges()
        self._report_missing()

    def resolved(self) -> ResolvedProfile:
        ranges = {spec.name: self._shape_range(spec) for spec in self._inputs}
        return ResolvedProfile(self._profile.name, self.axes, ranges)

    def _read_axes(self) -> None:
        in_shapes = set[str]().union(*map(symbols_of, self._profile.inputs.values()))
        for key, given in self._profile.axes.items():
            if places := self._places.get(key):  # the usual case, which needs no table of spellings
                self._claim(places[0], given, f"the range for {key!r}")
            elif key in self._signature.spellings:
                self._claim(self._signature.spellings[key], given, f"the range for {key!r}")
            elif key not in in_shapes:
                self.faults.append(self._unknown_axis(key))

    def _unknown_axis(self, key: str) -> str:
        for spec in self._inputs:
            if spec.name == key:
                names = [name for name in spec.variables if isinstance(name, str)]
                return f"{key!r} is an input of shape {spec.shape_text()}, not an axis; " + (
                    f"give ranges for {listing(names)}" if names else "it needs no range"
                )
        if not self._places:
            return f"there is no axis {key!r}: no input has a dynamic axis, so drop this range"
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
                    f"{place} is fixed at {variable}, but its range is {given}; "
                    f"use {variable}, or export the model with this axis dynamic"
                )
            return
        first, first_source = self._claims.setdefault(variable, (given, source))
        if given != first:
            self.faults.append(
                f"{variable!r} is {first} in {first_source}, but {given} in {source}; "
                "axes of one name are always equal, so give them one range"
            )

    def _check_ranges(self) -> None:
        for name, places in self._places.items():
            if name in self._claims:
                given, _ = self._claims[name]
                if fault := _range_fault(places[0], given):
                    self.faults.append(fault)
                else:
                    self.axes[name] = given
        for spec in self._inputs:
            if not spec.is_shape_tensor and all(
                isinstance(name, int) or name in self.axes for name in spec.variables
            ):
                largest = self._shape_range(spec).max
                if fault := volume_fault(f"input {spec.name!r}", largest):
                    self.faults.append(fault)

    def _report_missing(self) -> None:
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
        flags = " ".join(dim_flag(name, "MIN:OPT:MAX") for name in missing)
        self.faults.append(f"no range for {listing(missing)}\n{''.join(notes)}  fill in: {flags}")

    def _shape_range(self, spec: TensorSpec) -> ShapeRange:
        return ShapeRange.of_axes(
            self.axes[name] if isinstance(name, str) else Range(name, name, name)
            for name in spec.variables
        )


def _range_fault(place: Place, given: Range) -> str | None:
    if not given.is_ordered:
        return disorder(str(place), given)
    if place.owner.is_shape_tensor:
        fits = str(place.owner.dtype) == "int64" or -(2**31) <= given.min <= given.max < 2**31
        return None if fits else f"{place} has the range {given}, which does not fit its int32"
    if given.min < 0:
        return f"{place} has min {given.min}; a range holds real sizes, so it must be at least 0"
    if given.max > MAX_EXTENT:
        return f"{place} has max {given.max}, but TensorRT allows at most {MAX_EXTENT}"
    return None
