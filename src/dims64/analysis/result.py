"""`analyze`, and the questions that its result answers."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeAlias

from dims64.analysis.findings import DataDependent, Unseen
from dims64.analysis.passes import walk_until_settled
from dims64.analysis.tensor import TensorFact
from dims64.core.element_types import ElementType
from dims64.core.text import choices
from dims64.errors import ShapeError
from dims64.model.file import OnnxModel
from dims64.model.source import ModelSource, load_model
from dims64.signature.named_shape import read_named_shape
from dims64.signature.signature import Request, Shapes, Signature, Values, require_mapping
from dims64.signature.spec import Declared
from dims64.signature.verdict import Requirements, Verdict
from dims64.symbolic import Condition, ShapeFact, TDim
from dims64.symbolic.arithmetic import Extent
from dims64.symbolic.intervals import Interval

OutputShapes: TypeAlias = dict[str, tuple[int | None, ...] | None]


def analyze(model: ModelSource, *, inputs: Mapping[str, Any] | None = None) -> "Analysis":
    """Works out every tensor's shape and type, and the conditions on the inputs' sizes.

    Args:
        model: An ONNX file, a `ModelProto` or an `INetworkDefinition`. Its weights are not needed.
        inputs: Shapes in place of the declared ones: `{"x": ["N", 3, "H", "W"]}`.

    Returns:
        The `Analysis`, which names any node that it could not see through.

    Raises:
        FileError, FormatError: The file cannot be read as a model.
        ModelError: The graph has a cycle, or uses a tensor that nothing gives.
        ShapeError: `inputs` names no input, or holds no shape.
    """
    model = load_model(model)
    specs = {spec.name: spec for spec in model.inputs}
    signature = Signature(model.inputs)
    for name, shape in require_mapping({} if inputs is None else inputs).items():
        signature.input(name)
        specs[name] = replace(specs[name], shape=read_named_shape(shape, repr(name)))
    return Analysis(model, specs)


class Analysis:
    """What `analyze` found. A formula is right where the assumptions and conditions hold."""

    conditions: tuple[Condition, ...]
    """In graph order, on the inputs' symbols alone. A size that fails one is refused."""
    assumptions: tuple[Condition, ...]
    """What the formulas and conditions rest on, such as float32 holding a size exactly."""
    undecided: tuple[Condition, ...]
    """Conditions that data has a say in. They never refuse a size, but may leave it unknown."""
    unseen: tuple[Unseen, ...]
    """The nodes that the analysis could not see through."""
    data_dependent: Mapping[str, DataDependent]
    """The symbols that are known only after a run."""
    inputs: Mapping[str, ShapeFact]
    outputs: Mapping[str, ShapeFact]

    def __init__(
        self,
        model: OnnxModel,
        declared: Mapping[str, Declared],
        request: Request | None = None,
        rounds_floats: bool = False,
        within: Mapping[str, Interval] | None = None,
        keeps_nodes: bool = False,
    ) -> None:
        self._model, self._declared, self._within = model, declared, within
        self._signature = Signature(declared.values())
        findings, inputs, self._tensors = walk_until_settled(
            model, self._signature, request or Request({}), rounds_floats, within or {}, keeps_nodes
        )
        self._findings = findings
        # Nodes refer to the findings. Without that cycle, they are freed at once, and far faster.
        self._nodes, findings.nodes = findings.nodes, []
        self.conditions = findings.final_conditions()
        self.assumptions = tuple(
            each for each in findings.assumptions if set() < each.symbols <= findings.input_symbols
        )
        self.undecided = tuple(findings.undecided)
        self.unseen = tuple(findings.unseen)
        self.data_dependent = findings.data_dependent
        self.inputs = {name: ShapeFact(tensor.shape) for name, tensor in inputs.items()}
        self.outputs = {value.name: self.shape(value.name) for value in model.proto.graph.output}
        seen_through = not self.unseen and all(t.shape is not None for t in inputs.values())
        self._requirements = Requirements(
            self.conditions, self.assumptions, seen_through, self.undecided
        )

    def __getstate__(self) -> dict[str, Any]:
        return {"_model": self._model, "_declared": self._declared}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Walks the graph again, so that a pickle does not depend on the walk's own classes."""
        Analysis.__init__(self, state["_model"], state["_declared"])

    @property
    def is_complete(self) -> bool:
        """Whether every size that meets the conditions is known to run."""
        return self._requirements.complete and not self.undecided

    @property
    def tensor_names(self) -> Iterable[str]:
        """Those of the main graph: inputs, weights, then the nodes' outputs in order."""
        return self._tensors.keys()

    def shape(self, name: str) -> ShapeFact:
        """The shape of one of `tensor_names`. Any other name is a `ShapeError`."""
        return self._fact(self._tensor(name))

    def dtype(self, name: str) -> ElementType | None:
        """The element type of one of `tensor_names`. Any other name is a `ShapeError`.

        It is None only past an operator that has no rule, if the file does not declare it.
        """
        return self._tensor(name).dtype

    def upper_bound(self, extent: TDim) -> TDim | None:
        """The most that an extent with data-dependent symbols can be, in the inputs' symbols."""
        bound = self._findings.ceiling(extent)
        return TDim(bound) if bound is not None and self._findings.is_of_inputs(bound) else None

    def accepts(self, shapes: Shapes, values: Values | None = None) -> bool | None:
        """Whether the graph runs at these input shapes.

        Args:
            shapes: Each input's shape. One may be left out if the others settle its axes.
            values: Each shape tensor's values.

        Returns:
            True, False, or None if that cannot be told.

        Raises:
            ShapeError, ShapeTypeError: A name is no input's, or a shape is not integers.
        """
        request = self._bind(shapes, values)
        return False if request.faults else self._settled(request)[0].runs

    def output_shapes(self, shapes: Shapes, values: Values | None = None) -> OutputShapes:
        """Each output's shape at these input shapes. Arguments and errors are those of `accepts`.

        Returns:
            None stands for an extent or a shape that is not known, as at a size that is refused.
        """
        request = self._bind(shapes, values)
        if not request.faults:
            verdict, analysis, sizes = self._settled(request)
            if verdict.runs is not False and verdict.formulas_hold:
                return analysis._evaluated(sizes)
        return dict.fromkeys(self.outputs)

    def broken_at(self, sizes: Mapping[str, int]) -> Condition | None:
        """The first condition that fails when the symbols have these sizes, if one is found.

        It may be one that has no formula, and so is not among `conditions`.
        """
        return self._settled(Request(dict(sizes)))[0].broken

    def _tensor(self, name: str) -> TensorFact:
        if name not in self._tensors:
            raise ShapeError(f"there is no tensor {name!r}; {choices(name, self._tensors)}")
        return self._tensors[name]

    def _bind(self, shapes: Shapes, values: Values | None) -> Request:
        given = [require_mapping(shapes), {} if values is None else require_mapping(values)]
        if self._weights:
            given = [{n: each[n] for n in each if n not in self._weights} for each in given]
        return self._signature.bind(*given)

    def _settled(self, request: Request) -> tuple[Verdict, "Analysis", Mapping[str, int]]:
        """The verdict, the analysis that gave it, and the sizes of that one's symbols."""
        verdict = self._requirements.judge(request.sizes)
        if verdict.runs is not None:
            return verdict, self, request.sizes
        # With numbers for symbols, branches and roundings that had no formula are plain.
        concrete = Analysis(self._model, self._declared, request)
        return concrete._requirements.judge({}), concrete, {}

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


def tensor_facts(analysis: Analysis) -> tuple[dict[str, TensorFact], Callable[[Extent], Extent]]:
    """All that is known of each tensor, in subgraphs too, and the simplifier for its extents."""
    findings = analysis._findings
    inner = {name: fact for name, fact in findings.subgraph_tensors.items() if fact is not None}
    return inner | analysis._tensors, findings.simplify
