"""Drops the conditions that others imply, so that few are left to read and to test."""

from collections.abc import Iterable, Mapping, Sequence
from math import inf

from dims64.symbolic import Condition, TDim
from dims64.symbolic.arithmetic import Extent, plain
from dims64.symbolic.condition import is_defined
from dims64.symbolic.intervals import ANY, Interval
from dims64.symbolic.prover.algebra import Algebra

MAX_COMPARED = 32
"""Up to this many, each condition is tried against all others. Past it, against earlier ones."""

_Way = tuple[bool, Extent, Extent]
"""One way to meet a condition: `left == right` if the flag is set, or else `left <= right`."""


def without_implied(
    conditions: Sequence[Condition], box: Mapping[str, Interval]
) -> list[Condition]:
    """Fewer conditions that accept the same sizes within `box`, in the same order.

    Only conditions between axes are dropped. Those on one axis stay, and help to prove the rest.
    """
    between = list(dict.fromkeys(each for each in conditions if len(each.symbols) > 1))
    if not between:
        return list(conditions)
    context = within(box, set[str]().union(*(each.symbols for each in between)))
    _suppose(context, [each for each in conditions if len(each.symbols) == 1])
    implied = (_implied_by_others if len(between) <= MAX_COMPARED else _implied_by_earlier)(
        context, between
    )
    return [each for each in dict.fromkeys(conditions) if each not in implied]


def unproved(conditions: Sequence[Condition], box: Mapping[str, Interval]) -> list[Condition]:
    """The conditions that may fail somewhere in `box`."""
    context = within(box, set[str]().union(*(each.symbols for each in conditions)))
    return [each for each in conditions if not (is_defined(each) and _is_met(context, each))]


def is_implied(
    condition: Condition, given: Sequence[Condition], box: Mapping[str, Interval]
) -> bool:
    """Whether it holds wherever all of `given` do. False means only that no proof was found."""
    if condition in given:
        return True
    context = within(box, condition.symbols.union(*(each.symbols for each in given)))
    choices = _suppose(context, given)
    return is_defined(condition) and (
        _is_met(context, condition) or any(_is_met_each_way(context, condition, c) for c in choices)
    )


def within(box: Mapping[str, Interval], symbols: Iterable[str]) -> Algebra:
    """A prover that knows the bounds of these symbols."""
    context = Algebra()
    for name in sorted(symbols):
        low, high = box.get(name, ANY)
        if low > -inf:
            context.learn_at_most(int(low), TDim.symbol(name))
        if high < inf:
            context.learn_at_most(TDim.symbol(name), int(high))
    return context


def _implied_by_others(context: Algebra, conditions: Sequence[Condition]) -> set[Condition]:
    implied: set[Condition] = set()
    for tried in sorted(conditions, key=lambda each: -len(str(each))):
        with context.supposing():
            others = [each for each in conditions if each is not tried and each not in implied]
            choices = _suppose(context, others)
            if _is_met(context, tried) or any(_is_met_each_way(context, tried, c) for c in choices):
                implied.add(tried)
    return implied


def _implied_by_earlier(context: Algebra, conditions: Sequence[Condition]) -> set[Condition]:
    implied: set[Condition] = set()
    # Equalities come first, since each may settle many of the rest.
    for tried in sorted(conditions, key=lambda each: each.relation != "=="):
        if _is_met(context, tried):
            implied.add(tried)
        else:
            _suppose(context, [tried])
    return implied


def _suppose(context: Algebra, conditions: Iterable[Condition]) -> list[list[_Way]]:
    """Learns those that can be met in only one way, and gives the ways of the rest."""
    choices = []
    for condition in conditions:
        # A formula that may be undefined relies on an earlier condition. Learning from it could
        # "prove" that earlier condition, which would then be dropped.
        if is_defined(condition):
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
        is_equality, left, right = way
        if is_equality and context.prove_unequal(left, right):
            continue
        with context.supposing():
            _learn(context, way)
            if not _is_met(context, condition):
                return False
    return True
