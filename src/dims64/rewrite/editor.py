"""Collects the nodes of a rewritten graph, and computes sizes in it."""

from collections import ChainMap
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from itertools import groupby
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from dims64.analysis.tensor import Shape, numbers
from dims64.model.graphs import all_graphs, opset_of
from dims64.rewrite.findings import BlockedError
from dims64.rewrite.graphs import names_given, set_nodes, unused_name
from dims64.symbolic.arithmetic import Extent, factors_of, plain
from dims64.symbolic.tdim import TDim, fold

_FIRST_OPSET = {"Expand": 8, "Mod": 10, "Range": 11, "Min": 12, "Max": 12}  # for integers


class Editor:
    """The model stays as it is until `apply`, so a rewrite that fails leaves no trace."""

    def __init__(self, model: ModelProto) -> None:
        self.opset = opset_of(model)
        self.nodes: list[NodeProto] = []
        self.initializers: list[TensorProto] = []
        self.values: dict[str, Any] = {}
        """Those of the constants that were added."""
        self.memo: ChainMap[Hashable, Any] = ChainMap()
        """What has been computed where the next node can see it."""
        self._model = model
        self._constants: dict[Hashable, str] = {}
        graphs = list(all_graphs(model.graph))
        self._names = {name for graph in graphs for name in names_given(graph)}
        self._names.update(node.name for graph in graphs for node in graph.node)

    def apply(self) -> None:
        graph = self._model.graph
        set_nodes(graph, self.nodes)
        added = {each.name: each for each in self.initializers}.values()
        graph.initializer.extend(added)
        if self._model.ir_version < 4:  # until then, every weight had to be an input too
            graph.input.extend(
                helper.make_tensor_value_info(each.name, each.data_type, each.dims)
                for each in added
            )

    @contextmanager
    def subgraph(self) -> Iterator[list[NodeProto]]:
        outer = self.nodes, self.memo
        self.nodes, self.memo = [], self.memo.new_child()
        try:
            yield self.nodes
        finally:
            self.nodes, self.memo = outer

    def name(self, hint: str) -> str:
        return unused_name(f"dims64/{hint}", self._names)

    def constant(self, values: Any, dtype: Any = None) -> str:
        array = np.asarray(values, dtype or getattr(values, "dtype", np.int64))
        key = array.dtype, array.shape, array.tobytes()
        if key not in self._constants:
            self._constants[key] = self.name("constant")
            self.values[self._constants[key]] = array
            self.initializers.append(numpy_helper.from_array(array, self._constants[key]))
        return self._constants[key]

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        """Adds a node unless the same one is there, and gives its output."""
        if self.opset < _FIRST_OPSET.get(operator, 0):
            raise BlockedError(
                f"would need {operator}, which came with opset {_FIRST_OPSET[operator]}; "
                "convert the model with onnx.version_converter first"
            )
        key = operator, inputs, repr(attributes)
        if key not in self.memo:
            name = self.memo[key] = self.name(operator)
            self.nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return str(self.memo[key])

    def offer(self, tensor: str, shape: Shape | None) -> None:
        """Notes a tensor from whose shape its dynamic extents can be read."""
        for axis, extent in enumerate(shape or ()):
            if not isinstance(extent, int):
                self.memo.setdefault(extent, (tensor, axis))

    def vector(self, extents: Sequence[Extent]) -> str:
        """An int64 tensor that holds these sizes at run time."""
        if numbers(tuple(extents)) is not None:
            return self.constant(extents)
        parts: list[str] = []
        for is_fixed, run in groupby(extents, lambda extent: isinstance(extent, int)):
            group = list(run)
            parts += [self.constant(group)] if is_fixed else map(self._size, group)
        return parts[0] if len(parts) == 1 else self.add("Concat", *parts, axis=0)

    def scalar(self, extent: Extent) -> str:
        if isinstance(extent, int):
            return self.constant(extent)
        return self.add("Gather", self._size(extent), self.constant(0))

    def arange(self, stop: Extent, step: Extent = 1) -> str:
        """0, step, and so on, `stop` numbers in all."""
        return self.add("Range", *map(self.scalar, (0, plain(stop * step), step)))

    def target(self, before: Shape, after: Shape, never_empty: Extent = 0) -> list[Extent]:
        """Reshape's second input, as constants where 0 and -1 can stand for the dynamic extents.

        -1 is ambiguous beside an empty axis, so only the extent `never_empty` is copied beside it.
        """
        if any(n == 0 and before[axis : axis + 1] != (0,) for axis, n in enumerate(after)):
            raise BlockedError("reshapes an empty tensor")
        short = [
            0 if not isinstance(extent, int) and before[axis : axis + 1] == (extent,) else extent
            for axis, extent in enumerate(after)
        ]
        unknown = [axis for axis, extent in enumerate(short) if not isinstance(extent, int)]
        copied = {after[axis] for axis, extent in enumerate(short) if extent == 0}
        if len(unknown) == 1 and copied <= {never_empty} - {0}:
            short[unknown[0]] = -1
        elif unread := [axis for axis in unknown if not self._can_compute(short[axis])]:
            short[unread[0]] = -1
        return short

    def _can_compute(self, extent: Extent) -> bool:
        return extent in self.memo or all(TDim.symbol(s) in self.memo for s in TDim(extent).symbols)

    def _size(self, extent: Extent) -> str:
        """A tensor of one element. Reading a size from a shape is preferred to its formula."""
        if isinstance(extent, int):
            return self.constant([extent])
        if extent in self.memo:
            tensor, axis = self.memo[extent]
            if self.opset >= 15:
                return self.add("Shape", tensor, start=axis, end=axis + 1)
            return self.add("Gather", self.add("Shape", tensor), self.constant([axis]))
        factors = [each for each in factors_of(extent) if each != 1]
        if len(factors) > 1:
            return _joined(self, "Mul", [self._size(each) for each in factors])
        return fold(extent, _Formula(self))


class _Formula:
    """A `Folder` that adds the nodes which compute a formula."""

    def __init__(self, editor: Editor) -> None:
        self._editor = editor

    def symbol(self, name: str) -> str:
        if TDim.symbol(name) not in self._editor.memo:
            raise BlockedError("has a size that is known only after a run")
        return self._editor.vector([TDim.symbol(name)])

    def sum(self, products: Sequence[tuple[int, Sequence[str]]], offset: int) -> str:
        editor, terms = self._editor, []
        for coefficient, factors in products:
            scale = [editor.constant([coefficient])] if coefficient != 1 else []
            terms.append(_joined(editor, "Mul", [*factors, *scale]))
        if offset or not terms:
            terms.append(editor.constant([offset]))
        return _joined(editor, "Add", terms)

    def function(self, name: str, operands: Sequence[str]) -> str:
        editor = self._editor
        if name == "floordiv":  # Div rounds toward zero, so the remainder goes first
            exact = editor.add("Sub", operands[0], editor.add("Mod", *operands))
            return editor.add("Div", exact, operands[1])
        if name == "float32":
            rounded = editor.add("Cast", operands[0], to=TensorProto.FLOAT)
            return editor.add("Cast", rounded, to=TensorProto.INT64)
        return _joined(editor, "Min" if name == "min" else "Max", operands)


def _joined(editor: Editor, operator: str, operands: Sequence[str]) -> str:
    return reduce(lambda left, right: editor.add(operator, left, right), operands)
