"""Axes that follow from other axes: by a user's formula, by their names, or by the graph."""

from bisect import bisect_left
from collections.abc import Container, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from math import gcd

from dims64.errors import Dims64Error, ProfileError
from dims64.profile.ranges import Range, box_of, sizes_at, stepped
from dims64.symbolic import Condition, TDim
from dims64.symbolic.arithmetic import linear_parts
from dims64.symbolic.prover.implication import within
from dims64.symbolic.sizes import solve_axis
from dims64.symbolic.tdim import is_symbol


def formula_in_name(name: str, known: Container[str]) -> TDim | None:
    """What an axis named `past + seq` or `32*h` follows from, if those are all `known`."""
    if name.isidentifier():
        return None
    try:
        formula = TDim.parse(name)
    except Dims64Error:  # then it is a name like any other
        return None
    usable = all(each in known and each != name for each in formula.symbols)
    return formula if formula.symbols and usable else None


def expanded(formulas: Mapping[str, TDim]) -> dict[str, TDim]:
    """The same formulas, with none using another's axis. A cycle is a `ProfileError`."""
    graph = {name: sorted(formula.symbols & formulas.keys()) for name, formula in formulas.items()}
    try:
        order = list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        cycle = " -> ".join(map(repr, reversed(error.args[1])))
        raise ProfileError(
            f"the formulas of axes form a cycle, {cycle}; give one of them a range"
        ) from None
    done: dict[str, TDim] = {}
    for name in order:
        done[name] = formulas[name].substitute(done)
    return done


def formula_range(formula: TDim, axes: Mapping[str, Range]) -> Range:
    """A range that holds all its values, with a step if it is linear in one axis."""
    used = {name: axes[name] for name in formula.symbols}
    opt = formula.evaluate(sizes_at(used, "opt"))
    context = within(box_of(used), used)
    low, high = (formula.evaluate(sizes_at(used, end)) for end in ("min", "max"))
    # Bounds may be loose, so the ends' own values are preferred wherever they are the extremes.
    least, greatest = context.bounds(formula)
    low = low if context.prove_at_most(low, formula) else _least(formula, used, int(least), low)
    if not context.prove_at_most(formula, high):
        high = -_least(-formula, used, -int(greatest), -high)
    coefficients, _ = linear_parts(formula) or ({}, 0)
    steps = [
        by * used[name].step for name, by in coefficients.items() if len(used[name].sizes[:2]) > 1
    ]
    return stepped(low, opt, high, gcd(*steps) or 1)


def _least(formula: TDim, axes: Mapping[str, Range], bound: int, reached: int) -> int:
    """The least value of a formula of one axis, which lies from `bound` to `reached`.

    With more axes it is just `bound`.
    """
    if len(axes) > 1:
        return bound
    ((name, given),) = axes.items()

    def is_reached(value: int) -> bool:
        return bool(solve_axis([Condition("<=", formula, value)], name, given.sizes).sizes)

    return bound + bisect_left(range(bound, reached), True, key=is_reached)


def without_helpers(
    formulas: Mapping[str, TDim], axes: Container[str]
) -> tuple[dict[str, TDim], list[str]]:
    """The formulas over `axes` alone, which a request can be held to, and the names of the rest.

    With `H = 32*n` and `W = 64*n`, where n is no axis, H keeps just its range and W follows from H.
    """
    helpers: dict[str, TDim] = {}
    pending = dict(formulas)
    for name, formula in formulas.items():
        coefficients, offset = linear_parts(formula) or ({}, 0)
        for helper, coefficient in coefficients.items() if len(coefficients) == 1 else ():
            if helper not in axes and helper not in helpers:
                helpers[helper] = (TDim.symbol(name) - offset) // coefficient
                del pending[name]
                for other, own in pending.items():  # a whole multiple needs no division
                    by = (linear_parts(own) or ({}, 0))[0].get(helper, 0)
                    if by % coefficient == 0:
                        pending[other] = own + by // coefficient * (TDim.symbol(name) - formula)
    rest = {name: formula.substitute(helpers) for name, formula in pending.items()}
    kept = {name: f for name, f in rest.items() if all(each in axes for each in f.symbols)}
    return kept, [name for name in rest if name not in kept]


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


def solved_for(condition: Condition, name: str) -> TDim | None:
    """The formula for `name` that makes both sides equal, if it has no coefficient there."""
    difference = condition.left - condition.right
    candidates = TDim.symbol(name) - difference, TDim.symbol(name) + difference
    return next((each for each in candidates if name not in each.symbols), None)


def natural_formulas(condition: Condition) -> dict[str, TDim]:
    """Each axis that stands alone on one side, with the other side: `total` and `past + seq`."""
    sides = [(condition.right, condition.left), (condition.left, condition.right)]
    if condition.relation not in ("==", "broadcasts"):
        return {}
    return {
        min(alone.symbols): other
        for alone, other in sides
        if is_symbol(alone) and other.symbols and not alone.symbols & other.symbols
    }


def with_one_of(formulas: dict[str, TDim], options: Mapping[str, TDim]) -> dict[str, TDim]:
    """Adds the first option whose axis has no formula yet, and would not follow from itself."""
    for name, option in options.items():
        if name not in formulas and name not in (new := option.substitute(formulas)).symbols:
            return {n: each.substitute({name: new}) for n, each in formulas.items()} | {name: new}
    return formulas
