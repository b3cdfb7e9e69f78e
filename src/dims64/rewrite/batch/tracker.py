"""Visits each node once, and applies its row rule if rows reach it."""

from collections.abc import Callable, Mapping

from onnx import GraphProto, NodeProto, helper

from dims64.analysis import Analysis
from dims64.analysis.node import node_name
from dims64.analysis.result import tensor_facts
from dims64.analysis.tensor import Ratio, Shape
from dims64.model.graphs import names_read, operator_of, subgraphs
from dims64.rewrite.batch import rules  # noqa: F401  (importing them registers them)
from dims64.rewrite.batch.baked import narrowed, one_row
from dims64.rewrite.batch.layout import Layout, Tensor
from dims64.rewrite.batch.moves import Mover
from dims64.rewrite.batch.site import RULES, Site
from dims64.rewrite.editor import Editor
from dims64.rewrite.findings import BlockedError, Change
from dims64.rewrite.graphs import edited
from dims64.rewrite.source import Source
from dims64.symbolic import TDim

_DIFFERS = "takes the constant {!r}, which differs from row to row"
_SELECTS = "gives each row a number of results of its own, which a batch cannot hold"
_WHOLE_TENSOR_SCALE = "takes one scale for the whole batch; quantize after reshaping"
_WITHOUT_RULE = {
    **dict.fromkeys(("NonZero", "NonMaxSuppression", "Unique", "Compress"), _SELECTS),
    **dict.fromkeys(
        ("DynamicQuantizeLinear", "com.microsoft::DynamicQuantizeMatMul"), _WHOLE_TENSOR_SCALE
    ),
}
_ARITHMETIC = ("Add", "Concat", "Div", "Mul", "Pow", "Sub", "Where")
_REPEATERS = ("Expand", "Tile")


class Tracker:
    def __init__(self, source: Source, batch: str, frozen: int, dynamic: Analysis | None) -> None:
        """`dynamic` has a symbol for the batch, and is given if the original takes any batch."""
        self.source, self.editor = source, Editor(source.model)
        self.mover = Mover(self.editor, TDim.symbol(batch), frozen)
        self.rows: dict[str, Tensor] = {}
        self.lost: set[str] = set()
        """Tensors past a blocking node. Nodes that read them are not blamed for it."""
        self.blockers: list[tuple[NodeProto, str]] = []
        self.changes: list[Change] = []
        self.demands: dict[str, Layout] = {}
        """Inputs of a graph or subgraph that were taken as shared, but turn out to hold rows."""
        self._dynamic = tensor_facts(dynamic)[0] if dynamic else {}

    def tensor(self, name: str) -> Tensor:
        if name in self.rows:
            return self.rows[name]
        shape = self.source.shape(name)
        if shape is None and (fact := self.source.facts.get(name)) and fact.items:
            shape = fact.items[0].shape  # a sequence goes by its first tensor
        if shape is None:
            raise BlockedError(f"has {name!r}, whose shape could not be worked out")
        return Tensor(name, shape)

    def follow(self, graph: GraphProto, inputs: Mapping[str, Layout]) -> list[Tensor]:
        """Adds the graph's nodes to the editor, and gives its outputs."""
        for value in graph.input:
            if value.name in inputs:
                self._keep(value.name, self.tensor(value.name)._replace(layout=inputs[value.name]))
            else:
                self.editor.offer(value.name, self.source.shape(value.name))
        for node in graph.node:
            self._visit(node)
        return [
            self.rows.get(value.name) or Tensor(value.name, self.source.shape(value.name) or ())
            for value in graph.output
        ]

    def checkpoint(self) -> Callable[[], None]:
        """Gives a function that forgets all that was found since, to follow a body again."""
        saved = dict(self.rows), set(self.lost), list(self.blockers), list(self.changes)

        def restore() -> None:
            self.rows, self.lost = dict(saved[0]), set(saved[1])
            self.blockers, self.changes = list(saved[2]), list(saved[3])

        return restore

    def dynamic_shape(self, name: str) -> Shape | None:
        """In the original, with a symbol for the batch. None unless that takes any batch."""
        return self._dynamic[name].shape if name in self._dynamic else None

    def _counts_rows(self, name: str) -> bool:
        """Whether the original, which takes any batch, computes these floats from its size."""
        fact = self._dynamic.get(name)
        if fact is None or name in self.rows or not str(fact.dtype).startswith(("float", "bfloat")):
            return False
        values = [*(fact.values or ()), *(fact.value_range or ())]
        parts = (part for each in values for part in (each if isinstance(each, Ratio) else [each]))
        return any(isinstance(n, TDim) and self.mover.batch.symbols <= n.symbols for n in parts)

    def as_rows(self, tensor: Tensor, layout: Layout, broadcasts: bool = False) -> Tensor:
        """The tensor with rows in this layout. If it `broadcasts`, one row may stand for all."""
        if tensor.layout:
            return self.mover.move(tensor, layout)
        if self.mover.frozen == 1:
            name = self.mover.repeat(tensor.name, tensor.shape, layout)
            return Tensor(name, tensor.shape, layout)
        key = "rows", tensor.name, layout, broadcasts
        if key not in self.editor.memo:
            self.editor.memo[key] = self._find_rows(tensor, layout, broadcasts)
        found: Tensor = self.editor.memo[key]
        return found

    def _find_rows(self, tensor: Tensor, layout: Layout, broadcasts: bool) -> Tensor:
        """A shared tensor that spans a frozen batch of several must be alike for each row."""
        node = self.source.producers.get(tensor.name)
        array = self.source.value(tensor.name)
        # A repeated weight is better repeated anew than stored a second time.
        if node is not None and (array is None or node.op_type in _REPEATERS):
            try:
                results = self._rewrite(node, layout, is_copy=True)
                return results[list(node.output).index(tensor.name)]
            except (BlockedError, RecursionError) as error:
                if array is None:
                    raise BlockedError(
                        f"takes {tensor.name!r}, which could not be shown to be alike for all rows"
                    ) from error
        if array is None:
            self.demands.setdefault(tensor.name, layout)
            raise BlockedError(f"takes {tensor.name!r}, which spans the frozen batch")
        if (found := one_row(array, layout, self.mover.frozen)) is None:
            raise BlockedError(_DIFFERS.format(tensor.name))
        row, step = narrowed(found[0], layout.axis), found[1]
        name = self.editor.constant(row)
        if not broadcasts or row.shape[layout.axis] != 1:
            name = self.mover.repeat(name, row.shape, layout)
        return Tensor(name, tensor.shape, layout, step)

    def _visit(self, node: NodeProto) -> None:
        read = names_read(node)
        is_lost = not self.lost.isdisjoint(read)
        is_shared = not is_lost and self.rows.keys().isdisjoint(read)
        noise = self._noise_layout(node) if is_shared else None
        if is_shared and not noise:
            self.editor.nodes.append(node)
            for name in node.output:
                self.editor.offer(name, self.source.shape(name))
            return
        if is_lost and operator_of(node) in RULES:
            self.lost.update(filter(None, node.output))
            return
        try:
            for name, result in zip(node.output, self._rewrite(node, noise), strict=False):
                if name:
                    self._keep(name, result)
        except BlockedError as error:
            self.blockers.append((node, str(error)))
            self._pass_blocker(node)

    def _noise_layout(self, node: NodeProto) -> Layout | None:
        """Random numbers that start with the frozen batch are drawn anew for each row."""
        if not node.op_type.startswith("Random") or node.domain:
            return None
        shape = self.source.shape(node.output[0]) or ()
        return Layout(0) if len(shape) > 1 and shape[0] == self.mover.frozen else None

    def _keep(self, name: str, tensor: Tensor) -> None:
        if tensor.layout:
            self.rows[name] = tensor
        elif tensor.name != name:  # nodes of shared tensors are not edited, so the name must stay
            self.editor.nodes.append(helper.make_node("Identity", [tensor.name], [name]))
        if self.source.shape(name) is not None:
            self.editor.offer(tensor.name, self.mover.shape(tensor))

    def _pass_blocker(self, node: NodeProto) -> None:
        """Follows the rows on where the shape stays, so that later blockers are listed too."""
        inputs = [self.rows[name] for name in node.input if name in self.rows]
        for name in filter(None, node.output):
            if like := next((t for t in inputs if t.shape == self.source.shape(name)), None):
                self.rows[name] = like._replace(name=name, step=0)
            else:
                self.lost.add(name)

    def _rewrite(
        self, node: NodeProto, wanted: Layout | None = None, is_copy: bool = False
    ) -> list[Tensor]:
        operator = operator_of(node)
        if operator not in RULES or (wanted and subgraphs(node)):
            raise BlockedError(
                _WITHOUT_RULE.get(operator, "is not known to keep the rows of a batch apart")
            )
        if why := self.source.unsupported(node):
            raise BlockedError(why)
        for name in filter(self._counts_rows, node.input if operator in _ARITHMETIC else ()):
            raise BlockedError(f"takes {name!r}, which is computed from the number of rows")
        site = Site(node, self, wanted)
        apply, takes_offsets = RULES[operator]
        apply(site)
        if not takes_offsets and (offset := [i for i, t in site.operands.items() if t.step != 0]):
            raise BlockedError(
                f"takes {node.input[offset[0]]!r}, which depends on a row's place in the batch"
            )
        results = site.results or self._emit(site, is_copy)
        if wanted and any(result.layout != wanted for result in results):
            raise BlockedError("does not give its rows where they are needed")
        if site.change:
            self.changes.append(Change(site.change, node_name(node)))
        return results

    def _emit(self, site: Site, is_copy: bool) -> list[Tensor]:
        node, operands = site.node, site.operands
        count = max(operands, default=-1) + 1
        inputs = [operands[index].name if index in operands else "" for index in range(count)]
        if is_copy or site.attributes or site.operator != node.op_type or inputs != node.input[:]:
            node = edited(node, inputs, site.attributes)
            node.op_type = site.operator
        if is_copy:  # the shared original may have other readers
            node.name = self.editor.name(site.operator)
            node.output[:] = [name and self.editor.name(name) for name in node.output]
        if not self.source.read.isdisjoint(filter(None, node.output[len(site.layouts) :])):
            raise BlockedError("has an output whose rows cannot be followed")
        self.editor.nodes.append(node)
        return [
            Tensor(name, site.result_shape(index) if name else (), layout, site.step)
            for index, (name, layout) in enumerate(zip(node.output, site.layouts, strict=False))
        ]
