"""Drops each rule between axes that the other conditions imply, so that few are left to read."""

from collections.abc import Iterable, Sequence

from dims64.symbolic import Condition, TDim
from dims64.symbolic.arithmetic import Extent, plain
from dims64.symbolic.prover.algebra import Algebra
from dims64.symbolic.tdim import terms_of
from dims64.symbolic.terms import is_total

_MAX_RULES = 32  # each is tried against all the others

_Way = tuple[bool, Extent, Extent]
"""One way to meet a condition: `left == right` if the flag is set, or else `left <= right`."""


def pruned(conditions: Sequence[Condition], extents: Iterable[str]) -> list[Condition]:
    """Accepts the same sizes. `extents` are the symbols that are never negative."""
    rules = [condition for condition in conditions if len(condition.symbols) > 1]
    if not 0 < len(rules) <= _MAX_RULES:
        return list(conditions)
    context = Algebra()
    for name in extents:
        context.learn_at_most(0, TDim.symbol(name))
    _suppose(context, [condition for condition in conditions if len(condition.symbols) == 1])
    dropped: set[Condition] = set()
    for rule in sorted(rules, key=lambda each: -len(str(each))):
        with context.supposing():
            others = [other for other in rules if other is not rule and other not in dropped]
            choices = _suppose(context, others)
            if _is_met(context, rule) or any(_is_met_each_way(context, rule, c) for c in choices):
                dropped.add(rule)
    return [condition for condition in conditions if condition not in dropped]


def _suppose(context: Algebra, conditions: Iterable[Condition]) -> list[list[_Way]]:
    """Learns those that can be met in only one way, and gives the ways of the rest."""
    choices = []
    for condition in conditions:
        # One that may have no value leans on an earlier one, which must not be dropped for it.
        if all(
            is_total(terms_of(dim)) for dim in (condition.left, condition.right, condition.guard)
        ):
            first, *others = ways = _ways(condition)
            if others:
                choices.append(ways)
            else:
                _learn(context, first)
    return choices


def _ways(condition: Condition) -> list[_Way]:
    left, right = plain(condition.left), plain(condition.right)
    ways: list[_Way] = [(condition.relation != "<=", left, right)]
    if condition.relation == "broadcasts":
        ways += [(True, 1, left), (True, 1, right)]
    elif condition.relation == "divides":
        ways = [(True, right, plain(right // left * left)) if left else (True, 0, 1)]
    return ways if condition.guard == 1 else [*ways, (True, 0, plain(condition.guard))]


def _learn(context: Algebra, way: _Way) -> None:
    is_equality, left, right = way
    (context.learn_equal if is_equality else context.learn_at_most)(left, right)


def _is_met(context: Algebra, condition: Condition) -> bool:
    if condition.relation == "divides" and condition.left.symbols:
        return False  # its quotient may have no value
    return any(
        (context.prove_equal if is_equality else context.prove_at_most)(
            context.simplify(left), context.simplify(right)
        )
        for is_equality, left, right in _ways(condition)
    )


def _is_met_each_way(context: Algebra, condition: Condition, ways: list[_Way]) -> bool:
    for way in ways:
        with context.supposing():
            _learn(context, way)
            if not _is_met(context, condition):
                return False
    return True
