"""`analyze`, and the questions that its result answers."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeAlias

from dims64.analysis.findings import DataDependent, Unseen
from dims64.analysis.passes import walk_until_settled
from dims64.analysis.request import Request, Shapes, Values, read_request, require_input_names
from dims64.analysis.tensor import TensorFact
from dims64.core.files import StrPath
from dims64.core.text import choices
from dims64.errors import ShapeError
from dims64.model.file import OnnxModel, read_model
from dims64.signature.named_shape import read_named_shape
from dims64.signature.spec import Declared
from dims64.symbolic import Condition, ShapeFact, TDim
from dims64.symbolic.arithmetic import Extent
from dims64.symbolic.condition import first_broken

OutputShapes: TypeAlias = dict[str, tuple[int | None, ...] | None]


def analyze(model: StrPath | OnnxModel, *, inputs: Mapping[str, Any] | None = None) -> "Analysis":
    """Works out every tensor's shape, and the conditions on the inputs' sizes, from the graph.

    `inputs` gives shapes in place of the declared ones: `{"x": ["N", 3, "H", "W"]}`.
    """
    model = model if isinstance(model, OnnxModel) else read_model(model)
    declared = {tensor.name: tensor for tensor in model.inputs}
    if inputs is not None:
        require_input_names(inputs, declared)
        for name, shape in inputs.items():
            declared[name] = replace(declared[name], shape=read_named_shape(shape, repr(name)))
    return Analysis(model, declared)


class Analysis:
    """What `analyze` found. A formula is right at every size that meets the conditions."""

    conditions: tuple[Condition, ...]
    """In graph order, on the inputs' symbols alone. A size that fails one is refused."""
    undecided: tuple[Condition, ...]
    """Conditions that data has a say in. They never refuse a size, but may leave it unknown."""
    unseen: tuple[Unseen, ...]
    """The nodes that the analysis could not see through."""
    data_dependent: Mapping[str, DataDependent]
    """The symbols that are known only after a run."""
    inputs: Mapping[str, ShapeFact]
    outputs: Mapping[str, ShapeFact]

    def __init__(
        self, model: OnnxModel, declared: Mapping[str, Declared], request: Request | None = None
    ) -> None:
        self._model, self._declared = model, declared
        self._findings, inputs, self._tensors = walk_until_settled(model, declared, request)
        findings = self._findings
        self.conditions = findings.final_conditions()
        self.undecided = tuple(findings.undecided)
        self.unseen = tuple(findings.unseen)
        self.data_dependent = findings.data_dependent
        self.inputs = {name: ShapeFact(tensor.shape) for name, tensor in inputs.items()}
        self.outputs = {value.name: self.shape(value.name) for value in model.proto.graph.output}

    @property
    def is_complete(self) -> bool:
        """Whether every size that meets the conditions is known to run."""
        ranked = all(fact.rank is not None for fact in self.inputs.values())
        return ranked and not self.unseen and not self.undecided

    @property
    def tensor_names(self) -> Iterable[str]:
        """Those of the main graph: inputs, weights, then the nodes' outputs in order."""
        return self._tensors.keys()

    def shape(self, name: str) -> ShapeFact:
        if name not in self._tensors:
            raise ShapeError(f"there is no tensor {name!r}; {choices(name, self._tensors)}")
        return self._fact(self._tensors[name])

    def upper_bound(self, extent: TDim) -> TDim | None:
        """The most that an extent with data-dependent symbols can be, in the inputs' symbols."""
        bound = self._findings.ceiling(extent)
        return TDim(bound) if bound is not None and self._findings.is_of_inputs(bound) else None

    def accepts(self, shapes: Shapes, values: Values | None = None) -> bool | None:
        """Whether the graph runs at these input shapes, or None if that cannot be told.

        `values` gives shape tensors' values. An input may be left out if the others settle it.
        """
        request = read_request(self._declared, self._weights, shapes, values or {})
        return False if request is None else self._settled(request)[0]

    def output_shapes(self, shapes: Shapes, values: Values | None = None) -> OutputShapes:
        """None stands for an extent or a shape that is not known, as at a size that is refused."""
        request = read_request(self._declared, self._weights, shapes, values or {})
        if request is not None:
            verdict, analysis, symbols = self._settled(request)
            if verdict is not False:
                return analysis._evaluated(symbols)
        return dict.fromkeys(self.outputs)

    def broken_at(self, sizes: Mapping[str, int]) -> Condition | None:
        """The first condition that fails when the symbols have these sizes, if one is found.

        It may be one that has no formula, and so is not among `conditions`.
        """
        verdict, analysis, symbols = self._settled(Request(dict(sizes), {}, {}))
        return analysis._first_broken(symbols) if verdict is False else None

    def _first_broken(self, symbols: Mapping[str, int]) -> Condition | None:
        given = symbols.keys()
        decided = (condition for condition in self.conditions if condition.symbols <= given)
        return first_broken(decided, symbols)

    def _settled(self, request: Request) -> tuple[bool | None, "Analysis", Mapping[str, int]]:
        """The verdict, the analysis that gave it, and the sizes of that one's symbols."""
        verdict = self._verdict(request.symbols)
        if verdict is None:
            # With numbers for symbols, branches and roundings that had no formula are plain.
            concrete = Analysis(self._model, self._declared, request)
            return concrete._verdict({}), concrete, {}
        return verdict, self, request.symbols

    def _verdict(self, symbols: Mapping[str, int]) -> bool | None:
        settled = not self.unseen and all(fact.rank is not None for fact in self.inputs.values())
        given = symbols.keys()
        assumed = (c for c in self._findings.assumptions if c.symbols and c.symbols <= given)
        if not all(condition.holds(symbols) for condition in assumed):
            return None
        if self._first_broken(symbols):
            return False
        settled = settled and all(condition.symbols <= given for condition in self.conditions)
        doubts = (c.symbols <= given and c.holds(symbols) for c in self.undecided)
        return True if settled and all(doubts) else None

    def _evaluated(self, symbols: Mapping[str, int]) -> OutputShapes:
        def number(dim: TDim | None) -> int | None:
            if dim is not None and not dim.symbols <= symbols.keys():
                return dim.substitute(symbols).as_int()
            return None if dim is None else dim.evaluate(symbols)

        return {
            name: None if fact.rank is None else tuple(map(number, fact))
            for name, fact in self.outputs.items()
        }

    @cached_property
    def _weights(self) -> set[str]:
        """Those that the file lists among its inputs."""
        return {value.name for value in self._model.proto.graph.input} - self._declared.keys()

    def _fact(self, tensor: TensorFact) -> ShapeFact:
        return ShapeFact(None if tensor.shape is None else map(self._shown, tensor.shape))

    def _shown(self, extent: Extent) -> Any:
        findings = self._findings
        try:
            dim = TDim(findings.simplify(extent))
        except (ShapeError, OverflowError):  # conditions that contradict each other
            return None
        named = all(s in findings.input_symbols or s in self.data_dependent for s in dim.symbols)
        return dim if named and (dim.as_int() or 0) >= 0 else None

    def __repr__(self) -> str:
        sides = (
            ", ".join(f"{name}: {fact}" for name, fact in side.items())
            for side in (self.inputs, self.outputs)
        )
        return f"<Analysis {' -> '.join(sides)}; {len(self.conditions)} conditions>"
