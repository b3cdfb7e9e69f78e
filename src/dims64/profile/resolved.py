"""`ResolvedProfile`: a range for every axis of a model."""

from collections.abc import Mapping

from dims64.core.record import Record
from dims64.profile.ranges import Range, ShapeRange, disorder
from dims64.signature.limits import MAX_EXTENT
from dims64.signature.signature import Place, Signature
from dims64.signature.spec import TensorSpec
from dims64.symbolic import TDim


class ResolvedProfile(Record):
    """A profile that leaves nothing out. `check` and `build` make these from a `Profile`."""

    name: str | None
    axes: Mapping[str, Range]
    """Every dynamic axis and shape-tensor value, by the name that `--dim` gives it."""
    inputs: Mapping[str, ShapeRange]
    """Every input, the fixed ones too. For a shape tensor these are its values."""
    derived: Mapping[str, TDim] = {}
    """The formula of each axis that follows from others. No formula uses a derived axis."""


def resolved_profile(
    name: str | None, axes: Mapping[str, Range], derived: Mapping[str, TDim], signature: Signature
) -> ResolvedProfile:
    inputs = {name: shape_range(spec, axes) for name, spec in signature.inputs.items()}
    return ResolvedProfile(name, axes, inputs, derived)


def shape_range(spec: TensorSpec, axes: Mapping[str, Range]) -> ShapeRange:
    return ShapeRange.of_axes(
        axes[each] if isinstance(each, str) else Range(each, each, each) for each in spec.variables
    )


def order_fault(place: object, given: Range) -> str | None:
    """What keeps min, opt, max and step from making a range. `place` names it."""
    if not given.is_ordered:
        return disorder(str(place), given)
    if given.step < 1:
        return f"{place} has the step {given.step}; it must be at least 1"
    for end, size in (("opt", given.opt), ("max", given.max)):
        if spare := (size - given.min) % given.step:
            return (
                f"{place} goes from {given.min} in steps of {given.step}, which miss its {end}, "
                f"{size}; make that {size - spare} or {size - spare + given.step}"
            )
    return None


def range_fault(place: Place, given: Range) -> str | None:
    """What keeps this from being the range of an axis, whatever the graph."""
    if fault := order_fault(place, given):
        return fault
    if place.owner.is_shape_tensor:
        fits = str(place.owner.dtype) == "int64" or -(2**31) <= given.min <= given.max < 2**31
        return None if fits else f"{place} has the range {given}, which does not fit its int32"
    if given.min < 0:
        return f"{place} has min {given.min}; a range holds real sizes, so it must be at least 0"
    if given.max > MAX_EXTENT:
        return f"{place} has max {given.max}, but TensorRT allows at most {MAX_EXTENT}"
    return None
