"""A node as its row rule sees it, and the choice of the axis that carries the rows through it."""

from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

from onnx import GraphProto, NodeProto

from dims64.analysis.tensor import Shape, shape_text
from dims64.core.dims import MAX_RANK
from dims64.rewrite.batch.layout import STACKED, Layout, Step, Tensor
from dims64.rewrite.batch.moves import Mover
from dims64.rewrite.editor import Editor
from dims64.rewrite.findings import BlockedError
from dims64.rewrite.graphs import attribute
from dims64.rewrite.source import Source
from dims64.symbolic.arithmetic import Extent

Labels: TypeAlias = Sequence[Hashable]
"""A label for each axis, as in an einsum. None marks an axis that the operator works along.

The operator must treat the positions on a labelled axis separately and alike. An operand that
broadcasts may have more labels than axes; they are matched from the last.
"""

MIXES = "works along the batch axis, which mixes its rows"
ALL = range(1 << 30)
_NEW_AXIS = "new axis"
_ONLY_COPY = ("Concat", "Expand", "Tile", "Unsqueeze")
_BY_POSITION = ("Gather", "GatherElements", "ScatterElements", "Slice", "Split")
_REPEAT_COST, _TILE_COST = 2, 8


class Rule(NamedTuple):
    apply: Callable[["Site"], None]
    takes_offsets: bool


RULES: dict[str, Rule] = {}


def rule(operators: str, *, takes_offsets: bool = False) -> Callable[[Any], Any]:
    """Registers a row rule. Only one that `takes_offsets` is shown operands that have a step."""

    def register(function: Callable[[Site], None]) -> Callable[[Site], None]:
        RULES.update(dict.fromkeys(operators.split(), Rule(function, takes_offsets)))
        return function

    return register


class Scope(Protocol):
    """What a rule may ask of the tracker."""

    source: Source
    editor: Editor
    mover: Mover
    demands: dict[str, Layout]

    def tensor(self, name: str) -> Tensor: ...
    def as_rows(self, tensor: Tensor, layout: Layout, broadcasts: bool = False) -> Tensor: ...
    def follow(self, graph: GraphProto, inputs: Mapping[str, Layout]) -> list[Tensor]: ...
    def checkpoint(self) -> Callable[[], None]: ...
    def dynamic_shape(self, name: str) -> Shape | None: ...


class Carrier(NamedTuple):
    """The labelled axis on which the rows pass through a node."""

    label: Hashable
    outer: Extent = 1
    inner: Extent = 1

    @property
    def is_stacked(self) -> bool:
        """Whether the operands have gained a first axis, so that the node's axes move up by one."""
        return self.label == _NEW_AXIS


def free_except(rank: int, axes: Container[int] = ()) -> list[int | None]:
    return [None if axis in axes else axis for axis in range(rank)]


def only(rank: int, axis: int = 0) -> list[str | None]:
    return ["batch" if each == axis else None for each in range(rank)]


class Site:
    """A rule edits `operands`, `attributes` and `operator`, and sets `layouts` for the outputs."""

    def __init__(self, node: NodeProto, scope: Scope, wanted: Layout | None = None) -> None:
        self.node, self.scope = node, scope
        self.source, self.editor, self.mover = scope.source, scope.editor, scope.mover
        self.frozen = scope.mover.frozen
        self.wanted = wanted
        """For a node of shared operands: the layout in which a later node needs its output."""
        self.operands = {i: scope.tensor(name) for i, name in enumerate(node.input) if name}
        self.attributes: dict[str, Any] = {}
        self.operator = node.op_type
        self.layouts: list[Layout | None] = []
        self.step: Step = 0
        self.results: list[Tensor] = []
        """Set by a rule that has added its own nodes in place of this one."""
        self.change = ""

    def shape(self, index: int = 0) -> Shape:
        return self.operands[index].shape

    def rank(self, index: int = 0) -> int:
        return len(self.operands[index].shape)

    def result_shape(self, index: int = 0) -> Shape:
        return self.scope.tensor(self.node.output[index]).shape

    def has_rows(self, index: int) -> bool:
        return index in self.operands and self.operands[index].layout is not None

    def attribute(self, name: str, default: Any = None) -> Any:
        return attribute(self.node, name, default)

    def axis(self, default: int, rank: int | None = None) -> int:
        return int(self.attribute("axis", default)) % max(self.rank() if rank is None else rank, 1)

    def axes(self, index: int, rank: int) -> list[int] | None:
        axes = self.source.integers(self.node, index, "axes")
        return None if axes is None else [axis % rank for axis in axes]

    def set_input(self, index: int, name: str) -> None:
        self.operands[index] = Tensor(name, ())

    def set_integers(self, index: int, name: str, values: Sequence[int], since: int) -> None:
        """Sets what is an input from opset `since`, and an attribute before."""
        if self.editor.opset >= since:
            self.set_input(index, self.editor.constant(values))
        else:
            self.attributes[name] = list(values)

    def become(self, operator: str, *inputs: str) -> None:
        self.operator = operator
        self.operands = {index: Tensor(name, ()) for index, name in enumerate(inputs)}
        self.attributes = dict.fromkeys(each.name for each in self.node.attribute)

    def require_shared(self, indices: Iterable[int]) -> None:
        for index in filter(self.has_rows, indices):
            raise BlockedError(
                f"takes {self.node.input[index]!r} once for the whole batch, "
                "but each row has its own"
            )

    def align(
        self,
        operands: Mapping[int, Labels],
        outputs: Sequence[Labels],
        *,
        broadcasts: Container[int] = (),
        stacks: bool = False,
        stacks_shared: bool = True,
    ) -> Carrier:
        """Brings the rows of all operands onto one labelled axis, by the fewest nodes.

        Args:
            operands: The labels of each input that may hold rows.
            outputs: The labels of each output.
            broadcasts: The inputs on which an extent of 1 stands for any.
            stacks: Whether the operator takes a further first axis, if there is no other.
            stacks_shared: Whether shared operands that do not broadcast then need that axis too.
        """
        self.require_shared(self.operands.keys() - operands.keys())
        operands = {i: labels for i, labels in operands.items() if i in self.operands}
        best: tuple[float, Carrier, dict[int, Layout]] | None = None
        for penalty, carrier in self._carriers(operands, outputs, stacks):
            exempt = ALL if carrier.is_stacked and not stacks_shared else broadcasts
            plan = self._plan(carrier, operands, exempt)
            if plan and (best is None or plan[0] + penalty < best[0]):
                best = plan[0] + penalty, carrier, plan[1]
                if not best[0]:
                    break
        if best is None:
            raise BlockedError(self._why_not(operands))
        _, carrier, layouts = best
        for index, layout in layouts.items():
            # Without rows among the operands, there would be nothing to broadcast against.
            may_narrow = index in broadcasts and not self.wanted
            self._require_same_meaning(index, layout, operands[index])
            tensor = self.scope.as_rows(self.operands[index], layout, may_narrow)
            if tensor.name != self.operands[index].name and not self.change:
                moved = self.has_rows(index)
                self.change = "batch axis moved" if moved else "constant fitted to the batch"
            self.operands[index] = tensor
        if carrier.is_stacked:
            self.layouts = [STACKED] * len(outputs)
        else:
            self.layouts = [Layout(each.index(carrier.label), *carrier[1:]) for each in outputs]
        return carrier

    def _require_same_meaning(self, index: int, layout: Layout, labels: Labels) -> None:
        """Where the original takes any batch and mixes its rows, parting them would change it."""
        old = self.operands[index].layout
        if not old or old == layout or old.added or self.operator in _ONLY_COPY:
            return
        # Positions on an axis that holds more than the batch count from the start of a row.
        works_along = labels[old.axis - self.rank(index)] is None
        if old.is_whole_axis or (works_along and self.operator not in _BY_POSITION):
            self.require_frozen(index, old.axis)

    def require_frozen(self, index: int, axis: int) -> None:
        """For a rule that keeps within a row what the node does along this axis."""
        name = self.node.input[index]
        shape, layout = self.scope.dynamic_shape(name), self.scope.tensor(name).layout
        if shape and layout and shape[axis] == layout.extent(self.mover.batch):
            raise BlockedError(f"{MIXES}; if it is meant for one row, pin the batch at 1 first")

    def _carriers(
        self, operands: Mapping[int, Labels], outputs: Sequence[Labels], stacks: bool
    ) -> Iterator[tuple[float, Carrier]]:
        """Each with a small penalty, which prefers an axis that rows are on, then an empty one."""
        extents = dict(zip(outputs[0], self.result_shape(self._first_output()), strict=True))
        present = [Carrier(outputs[0][w.axis], w.outer, w.inner) for w in [self.wanted] if w]
        for index, labels in operands.items():
            if (layout := self.operands[index].layout) and not layout.added:
                label = labels[len(labels) - self.rank(index) + layout.axis]
                present.append(Carrier(label, layout.outer, layout.inner))
        others = [Carrier(label, 1, n) for label, n in extents.items()] if self.frozen == 1 else []
        for is_other, carriers in enumerate((present, others)):
            for carrier in carriers:
                label, outer, inner = carrier
                is_free = label is not None and all(label in each for each in outputs)
                if is_free and extents[label] == outer * self.frozen * inner:
                    # Away from the first axis, the rows are likely to be in a later node's way.
                    yield (
                        is_other * (0.1 if inner == 1 and label == outputs[0][0] else 0.3),
                        carrier,
                    )
        if stacks and self.frozen == 1 and max(map(len, (*outputs, *operands.values()))) < MAX_RANK:
            yield 0.2, Carrier(_NEW_AXIS)

    def _first_output(self) -> int:
        return next(index for index, name in enumerate(self.node.output) if name)

    def _plan(
        self, carrier: Carrier, operands: Mapping[int, Labels], broadcasts: Container[int]
    ) -> tuple[int, dict[int, Layout]] | None:
        """The cost, and the layout that each operand must be brought into."""
        cost, layouts = 0, {}
        for index, labels in operands.items():
            tensor = self.operands[index]
            labels = (_NEW_AXIS, *labels) if carrier.is_stacked else labels
            if carrier.label not in labels:
                if tensor.layout:
                    return None
                continue
            axis = labels.index(carrier.label) - len(labels) + len(tensor.shape)
            extent = tensor.shape[axis] if axis >= 0 else 1
            if not tensor.layout and extent == 1 and index in broadcasts:
                continue
            layout = layouts[index] = Layout(max(axis, 0), *carrier[1:], added=max(-axis, 0))
            if extent != layout.extent(self.frozen):
                return None
            if tensor.layout:
                if self.frozen != 1 and tensor.layout != layout:
                    return None
                cost += self.mover.cost(tensor, layout)
            else:
                cost += _REPEAT_COST if layout.is_whole_axis else _TILE_COST
        return cost, layouts

    def _why_not(self, operands: Mapping[int, Labels]) -> str:
        rows = [(self.operands[i], labels) for i, labels in operands.items() if self.has_rows(i)]
        shapes = " and ".join(shape_text(tensor.shape) for tensor, _ in rows)
        if self.frozen == 1:
            return f"has no axis of {shapes} that could hold a batch"
        for tensor, labels in rows:
            if tensor.layout and labels[tensor.layout.axis - len(tensor.shape)] is None:
                return MIXES
        return f"pairs each row of the batch with other rows, in {shapes}"
