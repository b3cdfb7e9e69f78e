"""Axes that follow from other axes."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from dims64.errors import Dims64Error
from dims64.profile.profile import Profile, symbols_of
from dims64.profile.ranges import Range
from dims64.signature.spec import Declared
from dims64.symbolic import Condition, TDim


def expression_range(extent: TDim, axes: Mapping[str, Range]) -> Range:
    low, high = extent.bounds({name: (axes[name].min, axes[name].max) for name in extent.symbols})
    return Range(
        int(low), extent.evaluate({name: axes[name].opt for name in extent.symbols}), int(high)
    )


def with_derived_axes(profile: Profile, inputs: Sequence[Declared]) -> Profile:
    """Gives a range to each axis that `add_input` named after an expression, such as `2*S`."""
    names = {name for declared in inputs for name in declared.variables if isinstance(name, str)}
    derived, used = {}, set[str]()
    for name in names - profile.axes.keys():
        with suppress(Dims64Error):  # then it is a name like any other
            extent = TDim.parse(name)
            if extent.symbols and extent.symbols <= profile.axes.keys():
                derived[name] = expression_range(extent, profile.axes)
                used |= extent.symbols
    for given in profile.inputs.values():
        names |= symbols_of(given)
    kept = {key: given for key, given in profile.axes.items() if key in names or key not in used}
    return Profile(kept | derived, inputs=profile.inputs, name=profile.name)


def implied_formulas(conditions: Iterable[Condition], known: Iterable[str]) -> dict[str, TDim]:
    """The axes that the graph's equalities determine from `known` ones, in order of use."""
    equalities = [each for each in conditions if each.relation == "==" and each.guard == 1]
    known, found = set(known), dict[str, TDim]()
    for _ in equalities:
        before = len(found)
        for condition in equalities:
            if len(missing := condition.symbols - known) == 1:
                (name,) = missing
                if (formula := solved_for(condition, name)) is not None:
                    found[name] = formula
                    known.add(name)
        if len(found) == before:
            break
    return found


def solved_for(equality: Condition, name: str) -> TDim | None:
    """The formula for `name`, if it stands in the equality once, with no coefficient."""
    difference = equality.left - equality.right
    candidates = TDim.symbol(name) - difference, TDim.symbol(name) + difference
    return next((each for each in candidates if name not in each.symbols), None)
