"""Holds a profile against the declared inputs, and gives every input its range."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from dims64.core.text import choices, listing
from dims64.errors import ProfileError
from dims64.profile.inputs import input_ranges, matching_inputs, symbols_of
from dims64.profile.profile import Profile
from dims64.profile.ranges import Range, ShapeRange, disorder
from dims64.signature.limits import MAX_EXTENT, volume_fault
from dims64.signature.spec import Declared


@dataclass(frozen=True)
class ResolvedProfile:
    """A profile that leaves nothing out."""

    name: str | None
    axes: Mapping[str, Range]
    """Every dynamic axis and shape-tensor value, by the name that `--dim` gives it."""
    inputs: Mapping[str, ShapeRange]
    """Every input, the fixed ones too. For a shape tensor these are its values."""


@dataclass(frozen=True)
class _Slot:
    """One axis of one input, or one value of a shape tensor."""

    owner: Declared
    index: int

    @property
    def variable(self) -> int | str:
        return self.owner.variables[self.index]

    def __str__(self) -> str:
        return self.owner.place(self.index)


def dim_flag(name: str, sizes: object) -> str:
    """`--dim NAME=SIZES`, ready to paste into a shell."""
    return f"--dim{'=' if name.startswith('-') else ' '}{shlex.quote(f'{name}={sizes}')}"


class Resolution:
    """Works out one profile's ranges, and collects all its faults rather than the first."""

    def __init__(self, profile: Profile, inputs: Sequence[Declared]) -> None:
        self.faults: list[str] = []
        self.axes: dict[str, Range] = {}
        """The ranges that are sound, which is all of them if there are no faults."""
        self._profile = profile
        self._inputs = inputs
        self._claims: dict[str, tuple[Range, str]] = {}
        self._mentioned: set[int | str] = set()
        self._slots: dict[str, list[_Slot]] = {}
        for slot in self._all_slots():
            if isinstance(slot.variable, str):
                self._slots.setdefault(slot.variable, []).append(slot)
        self._read_axes()
        self._read_inputs()
        self._check_ranges()
        self._report_missing()

    def resolved(self) -> ResolvedProfile:
        ranges = {declared.name: self._shape_range(declared) for declared in self._inputs}
        return ResolvedProfile(self._profile.name, self.axes, ranges)

    def _all_slots(self) -> Iterator[_Slot]:
        for declared in self._inputs:
            yield from (_Slot(declared, index) for index in range(len(declared.variables)))

    def _read_axes(self) -> None:
        spellings = {}
        for slot in self._all_slots():
            count = len(slot.owner.variables)
            spellings[slot.owner.slot(slot.index)] = slot
            spellings[slot.owner.slot(slot.index - count)] = slot
            if slot.owner.is_shape_tensor and count == 1:
                spellings[slot.owner.name] = slot
        spellings |= {name: slots[0] for name, slots in self._slots.items()}
        in_shapes = set[str]().union(*map(symbols_of, self._profile.inputs.values()))
        for key, given in self._profile.axes.items():
            if key in spellings:
                self._claim(spellings[key], given, f"the range for {key!r}")
            elif key not in in_shapes:
                self.faults.append(self._unknown_axis(key))

    def _unknown_axis(self, key: str) -> str:
        for declared in self._inputs:
            if declared.name == key:
                names = [name for name in declared.variables if isinstance(name, str)]
                return f"{key!r} is an input of shape {declared.shape_text()}, not an axis; " + (
                    f"give ranges for {listing(names)}" if names else "it needs no range"
                )
        if not self._slots:
            return f"there is no axis {key!r}: no input has a dynamic axis, so drop this range"
        return f"there is no axis {key!r}; {choices(key, self._slots)}"

    def _read_inputs(self) -> None:
        for key, given in self._profile.inputs.items():
            matches = matching_inputs(key, self._profile, self._inputs)
            if not matches:
                names = (declared.name for declared in self._inputs)
                self.faults.append(f"there is no input {key!r}; {choices(key, names)}")
            for declared in matches:
                self._mentioned.update(declared.variables)
                try:
                    self._read_input(declared, input_ranges(key, given, self._profile.axes))
                except ProfileError as error:
                    self.faults += error.faults

    def _read_input(self, declared: Declared, ranges: list[Range]) -> None:
        subject, count = f"input {declared.name!r}", len(declared.variables)
        if len(ranges) != count:
            raise ProfileError(
                f"{subject} is a shape tensor of {count} value(s), but its min, opt and max have "
                f"{len(ranges)} each; give its values, not its shape"
                if declared.is_shape_tensor
                else f"{subject} has rank {count}, {declared.shape_text()}, but its range has rank "
                f"{len(ranges)}; give a size for every axis"
            )
        for index, given in enumerate(ranges):
            self._claim(_Slot(declared, index), given, subject)

    def _claim(self, slot: _Slot, given: Range, source: str) -> None:
        variable = slot.variable
        self._mentioned.add(variable)
        if isinstance(variable, int):
            if set(given) != {variable}:
                self.faults.append(
                    f"{slot} is fixed at {variable}, but its range is {given}; "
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
        for name, slots in self._slots.items():
            if name in self._claims:
                given, _ = self._claims[name]
                if fault := _range_fault(slots[0], given):
                    self.faults.append(fault)
                else:
                    self.axes[name] = given
        for declared in self._inputs:
            if not declared.is_shape_tensor and all(
                isinstance(name, int) or name in self.axes for name in declared.variables
            ):
                largest = self._shape_range(declared).max
                if fault := volume_fault(f"input {declared.name!r}", largest):
                    self.faults.append(fault)

    def _report_missing(self) -> None:
        missing = [name for name in self._slots if name not in self._mentioned]
        if not missing:
            return
        owners = {self._slots[name][0].owner: None for name in missing}
        notes = [
            f"  input {owner.name!r} decides shapes, so TensorRT needs the range of its values\n"
            if owner.is_shape_tensor
            else f"  input {owner.name!r} is {owner.shape_text()}\n"
            for owner in owners
        ]
        flags = " ".join(dim_flag(name, "MIN:OPT:MAX") for name in missing)
        self.faults.append(f"no range for {listing(missing)}\n{''.join(notes)}  fill in: {flags}")

    def _shape_range(self, declared: Declared) -> ShapeRange:
        return ShapeRange.of_axes(
            self.axes[name] if isinstance(name, str) else Range(name, name, name)
            for name in declared.variables
        )


def _range_fault(slot: _Slot, given: Range) -> str | None:
    if not given.is_ordered:
        return disorder(str(slot), given)
    if slot.owner.is_shape_tensor:
        fits = str(slot.owner.dtype) == "int64" or -(2**31) <= given.min <= given.max < 2**31
        return None if fits else f"{slot} has the range {given}, which does not fit its int32"
    if given.min < 0:
        return f"{slot} has min {given.min}; a range holds real sizes, so it must be at least 0"
    if given.max > MAX_EXTENT:
        return f"{slot} has max {given.max}, but TensorRT allows at most {MAX_EXTENT}"
    return None
