"""What a walk over the graph collects, besides shapes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from math import inf
from typing import Any, NamedTuple, Protocol

from dims64.analysis.tensor import TensorFact
from dims64.symbolic import Condition, TDim
from dims64.symbolic.arithmetic import Extent, common_factor, operands_of, plain
from dims64.symbolic.condition import TESTS, Relation
from dims64.symbolic.prover.algebra import Algebra, balanced, simpler
from dims64.symbolic.prover.implication import MAX_COMPARED, without_implied


@dataclass(frozen=True)
class Unseen:
    """A node that the analysis cannot see through."""

    node: str
    operator: str
    reason: str

    def __str__(self) -> str:
        return f"{self.node} ({self.operator}): {self.reason}"


@dataclass(frozen=True)
class DataDependent:
    """A symbol whose value is known only after a run."""

    node: str
    operator: str
    bound: TDim | None
    """The most that it can be, in terms of the inputs' symbols."""

    def __str__(self) -> str:
        return "known only after a run" + ("" if self.bound is None else f"; at most {self.bound}")


class Choice(NamedTuple):
    """Which branch to follow at a node whose output's rank depends on the sizes."""

    test_holds: bool
    otherwise: str = ""
    """The error that the other branch leads to."""


class Origin(Protocol):
    """The node that imposes a condition."""

    operator: str

    @property
    def name(self) -> str: ...
    def explain(self) -> str: ...


class Findings(Algebra):
    def __init__(
        self, choices: Sequence[Choice], given: Sequence[Condition], rounds_floats: bool = False
    ) -> None:
        super().__init__()
        self._choices = iter(choices)
        self.has_open_fork = False
        self.keeps_nodes = False
        """Whether the walk fills `nodes`, which slows it by a tenth or more."""
        self.nodes: list[Any] = []
        """Each `Node` that was visited, after those of its subgraphs. A loop's may repeat."""
        self.rank_errors: list[str] = []
        """What is wrong with each node that is given a tensor of the wrong rank."""
        self.non_zeros: dict[TensorFact, Extent] = {}
        """So that each use of one mask selects the same number of elements."""
        self.conditions: dict[Condition, None] = {}
        """On the inputs' symbols alone; a size that fails one is refused."""
        self.undecided: dict[Condition, None] = {}
        """Those that sizes alone may not settle; a size that fails one may still run."""
        self.assumptions: dict[Condition, None] = {}
        """At a size that fails one of these, the formulas and the conditions may be wrong."""
        self.rounds_floats = rounds_floats
        """Whether formulas spell out float32's rounding, instead of assuming it away."""
        self.unseen: dict[Unseen, None] = {}
        self.input_symbols: set[str] = set()
        self.input_extents: set[str] = set()
        """The input symbols that are not shape tensors' values, and so are never negative."""
        self.data_dependent: dict[str, DataDependent] = {}
        self.subgraph_tensors: dict[str, TensorFact | None] = {}
        """Those inside If, Loop and Scan, as the last visit found them."""
        self.guard: Extent = 1
        self._symbol_count = 0
        for condition in given:
            self.conditions[condition] = None
            self.learn_at_most(plain(condition.left), plain(condition.right))

    def new_symbol(
        self, origin: Origin, bound: Extent | None = None, *, from_data: bool = True
    ) -> TDim:
        """A new symbol, which may be any integer up to `bound`."""
        self._symbol_count += 1
        name = f"{'data' if from_data else 'unknown'}_{self._symbol_count}"
        while name in self.input_symbols:
            name += "_"
        symbol = TDim.symbol(name)
        bound = None if bound is None else self.ceiling(bound)
        if bound is not None and TDim(bound).symbols <= self.input_symbols:
            self.ceilings[name] = bound = plain(bound)
            if (high := self.bounds(bound)[1]) < inf:
                self.learn_at_most(symbol, int(high))
        else:
            bound = None
        if from_data:
            shown = None if bound is None else TDim(bound)
            self.data_dependent[name] = DataDependent(origin.name, origin.operator, shown)
        return symbol

    def data_dependent_extent(self, origin: Origin, bound: Extent | None = None) -> Extent:
        """An extent that is known only after a run."""
        if bound == 0:
            return 0
        symbol = self.new_symbol(origin, bound)
        self.learn_at_most(0, symbol)
        return symbol

    def all_conditions(self) -> list[Condition]:
        """The conditions, without guards that are never 0."""
        tidied: dict[Condition, None] = {}
        for condition in self.conditions:
            if condition.guard != 1 and self._applies(condition):
                condition = replace(condition, guard=TDim(1))
            tidied.setdefault(condition)
        return list(tidied)

    def final_conditions(self) -> tuple[Condition, ...]:
        """The same, without those that others imply."""
        tidied = self.all_conditions()
        if sum(len(each.symbols) > 1 for each in tidied) > MAX_COMPARED:
            return tuple(tidied)  # the walk has already held each against those before it
        return tuple(without_implied(tidied, dict.fromkeys(self.input_extents, (0, inf))))

    def learned_late(self) -> list[Condition]:
        """Lower bounds on sizes that, known from the start, would simplify other conditions."""
        between_axes = [each for each in self.conditions if len(each.symbols) > 1]
        if len(between_axes) < 2 or all(c.guard == 1 or not self._applies(c) for c in between_axes):
            return []
        bounds = (each for each in self.conditions if each.relation == "<=" and each.guard == 1)
        return [each for each in bounds if len(each.symbols) == 1 and not each.left.symbols]

    def _applies(self, condition: Condition) -> bool:
        return self.prove_unequal(plain(condition.guard), 0)

    def fork(self, test: Extent) -> Choice | None:
        """The branch to follow where a rank depends on `test`, if an earlier walk has chosen."""
        if self.guard != 1 or not self.is_of_inputs(test) or self.has_open_fork:
            return None
        choice = next(self._choices, None)
        self.has_open_fork = choice is None
        return choice

    def is_of_inputs(self, extent: Extent) -> bool:
        return isinstance(extent, int) or extent.symbols <= self.input_symbols

    @contextmanager
    def only_where(self, test: Extent) -> Iterator[None]:
        """Conditions imposed inside apply only where `test` is not 0."""
        outer = self.guard
        if self.prove_unequal(test, 0):
            yield
            return
        self.guard = plain(outer * self.simplify(test))
        try:
            with self.supposing():
                if self.prove_at_most(0, test):
                    self.learn_at_most(1, test)
                yield
        finally:
            self.guard = outer

    @contextmanager
    def trial(self) -> Iterator[None]:
        """No condition that is imposed inside is kept."""
        found = self.conditions, self.undecided, self.unseen, self.nodes
        self.conditions, self.undecided, self.unseen, self.nodes = {}, {}, {}, []
        try:
            with self.supposing():
                yield
        finally:
            self.conditions, self.undecided, self.unseen, self.nodes = found

    def require_at_most(self, origin: Origin, left: Extent, right: Extent) -> None:
        if self.prove_at_most(left, right):
            return
        left, right = self.simplify(left), self.simplify(right)
        if parts := operands_of("min", right):
            for part in parts:
                self.require_at_most(origin, left, part)
        elif parts := operands_of("max", left):
            for part in parts:
                self.require_at_most(origin, part, right)
        elif not self.prove_at_most(left, right):
            margin = plain(right - left)
            best = None if self.is_of_inputs(margin) else self.ceiling(margin)
            if best is not None and self.is_of_inputs(best):
                self.require_at_most(origin, 0, plain(best))  # or no data could satisfy it
            self._record(origin, "<=", left, right)
            self.learn_at_most(left, right)

    def assume_at_most(self, origin: Origin, left: Extent, right: Extent) -> None:
        """Requires what every model intends. A size that fails it is walked again, with numbers."""
        if self.is_of_inputs(plain(right * self.guard)) and not self.prove_at_most(left, right):
            source = origin.name, origin.operator, origin.explain()
            self.assumptions.setdefault(Condition("<=", left, right, self.guard, *source))
        self.require_at_most(origin, left, right)

    def assume_within(self, number: Extent, low: float, high: int, reason: str) -> None:
        """Records that the formulas hold only while a number lies from `low` to `high`."""
        least, greatest = self.bounds(number)
        if greatest > high:
            self.assumptions.setdefault(Condition("<=", number, high, explanation=reason))
        if least < low:
            self.assumptions.setdefault(Condition("<=", int(low), number, explanation=reason))

    def doubt_at_most(self, origin: Origin, left: Extent, right: Extent) -> None:
        """Records a condition that is sufficient for the node to run, but may not be necessary."""
        if not self.prove_at_most(left, right):
            self._record(origin, "<=", left, right, needed=False)

    def require_equal(self, origin: Origin, left: Extent, right: Extent) -> Extent:
        """Gives the simpler of the two."""
        if left == right:
            return left
        left, right = self.simplify(left), self.simplify(right)
        best = self._best(left, right)
        if self.prove_equal(left, right):
            return best
        sides = balanced(left, right)
        if not self._restate(origin, *sides) and not self._restate(origin, *sides[::-1]):
            self._record(origin, "==", left, right)
        self.learn_equal(best, right if best is left else left)
        return best

    def _restate(self, origin: Origin, extent: Extent, other: Extent) -> bool:
        """Requires that two extents are equal in plainer words, if there are any."""
        if operands_of("min", other) and self.prove_at_most(other, extent):
            self.require_at_most(origin, extent, other)  # n == min(n, 512) says n <= 512
            return True
        if extent not in (parts := operands_of("broadcast", other)):
            return False
        for part in parts:  # n == broadcast(m, n) says that m is n, unless it is 1
            with self.only_where(plain(part - 1)):
                self.require_equal(origin, part, extent)
        return True

    def require_multiple(self, origin: Origin, whole: Extent, divisor: Extent) -> Extent:
        """Gives the quotient."""
        self.require_at_most(origin, 1, divisor)
        if divisor == 0:
            return 0
        quotient = plain(whole // divisor)
        rebuilt = plain(quotient * divisor)
        if not self.prove_equal(rebuilt, whole):
            common = common_factor(divisor, whole)
            self._record(origin, "divides", plain(divisor // common), plain(whole // common))
            self.learn_equal(whole, rebuilt)
        return quotient

    def require_broadcast(self, origin: Origin, left: Extent, right: Extent) -> Extent:
        """Gives the extent of the result."""
        key = ("broadcast", left, right)
        if (result := self.memo.get(key)) is None:
            result = self._broadcast(origin, self.simplify(left), self.simplify(right))
            self.memo[key] = result
        return result

    def _broadcast(self, origin: Origin, left: Extent, right: Extent) -> Extent:
        for first, second in ((left, right), (right, left)):
            parts = operands_of("broadcast", second) or [second]
            if second == 1 or set(parts) <= set(operands_of("broadcast", first) or [first]):
                return first
        if self.prove_equal(left, right):
            return self._best(left, right)
        # One side is the result if it is 1 only when the other is too.
        left_wins = self.prove_unequal(left, 1) or self.prove_one_implies_one(left, right)
        right_wins = self.prove_unequal(right, 1) or self.prove_one_implies_one(right, left)
        if left_wins and right_wins:
            return self.require_equal(origin, left, right)
        self._record(origin, "broadcasts", left, right)
        return left if left_wins else right if right_wins else plain(TDim(left).broadcast(right))

    def _best(self, left: Extent, right: Extent) -> Extent:
        if self.is_of_inputs(left) != self.is_of_inputs(right):
            return left if self.is_of_inputs(left) else right
        return simpler(left, right)

    def _record(
        self, origin: Origin, relation: Relation, left: Extent, right: Extent, needed: bool = True
    ) -> None:
        fixed = isinstance(left, int) and isinstance(right, int)
        if self.guard == 0 or (fixed and TESTS[relation](int(left), int(right))):
            return
        if relation in ("==", "<=") and not fixed:
            left, right = balanced(left, right)
        bare = Condition(relation, left, right, self.guard)
        decided = needed and bare.symbols <= self.input_symbols
        table = self.conditions if decided else self.undecided
        if bare not in table:
            source = origin.name, origin.operator, origin.explain()
            table[Condition(relation, bare.left, bare.right, bare.guard, *source)] = None
