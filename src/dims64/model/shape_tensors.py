"""Finds the tensors whose values decide other tensors' extents: TensorRT's shape tensors."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping

from dims64.model.schema import ModelProto, NodeProto

# The operands from whose values an operator computes its output's shape.
SHAPE_OPERANDS = {
    "AffineGrid": (1,),
    "BlackmanWindow": (0,),
    "CenterCropPad": (1,),
    "Col2Im": (1, 2),
    "ConstantOfShape": (0,),
    "DFT": (1,),
    "Expand": (1,),
    "HammingWindow": (0,),
    "HannWindow": (0,),
    "MaxUnpool": (2,),
    "MelWeightMatrix": (0, 1),
    "OneHot": (1,),
    "Pad": (1, 3),
    "Range": (0, 1, 2),
    "Reshape": (1,),
    "Resize": (2, 3),
    "STFT": (1, 3),
    "Slice": (1, 2, 3, 4),
    "Split": (1,),
    "Squeeze": (1,),
    "Tile": (1,),
    "TopK": (1,),
    "Unsqueeze": (1,),
    "Upsample": (1,),
}

# The operators that TensorRT evaluates on the host while it works out shapes. Past any other, an
# extent depends on data, and is known only after a run.
HOST_OPERATORS = frozenset(
    """Abs Add And Cast Ceil Clip Concat Div Equal Expand Flatten Floor Gather GatherElements
    GatherND Greater GreaterOrEqual Identity Less LessOrEqual Max Min Mod Mul Neg Not Or Pow Range
    Reciprocal ReduceMax ReduceMin ReduceProd ReduceSum Reshape Round Sign Slice Split Sqrt Squeeze
    Sub Sum Tile Transpose Unsqueeze Where Xor""".split()  # noqa: SIM905
)

_MAX_CALL_DEPTH = 32  # the analysis follows no deeper

_Functions = Mapping[tuple[str, str], list[int]]


def shape_deciding_tensors(model: ModelProto, through: Container[str] = HOST_OPERATORS) -> set[str]:
    operands: dict[tuple[str, str], list[int]] = {}
    # A function may call one that is defined after it, so repeat until nothing new is found.
    for _ in range(_MAX_CALL_DEPTH):
        found = {}
        for function in model.functions:
            deciding = _deciding(function.node, operands, through)
            found[function.domain, function.name] = [
                index for index, name in enumerate(function.input) if name in deciding
            ]
        if found == operands:
            break
        operands = found
    return _deciding(model.graph.node, operands, through)


def _deciding(
    nodes: Iterable[NodeProto], functions: _Functions, through: Container[str]
) -> set[str]:
    # Here and below, [:] copies a repeated field several times faster than iterating over it does.
    makers: defaultdict[str, list[NodeProto]] = defaultdict(list)
    pending: list[str] = []
    unvisited = list(nodes)
    while unvisited:
        node = unvisited.pop()
        operator = node.op_type
        if operator in through:
            for output in node.output[:]:
                makers[output].append(node)
        called = functions.get((node.domain, operator)) if functions else None
        if operands := SHAPE_OPERANDS.get(operator) or called:
            inputs = node.input[:]
            pending += [inputs[index] for index in operands if index < len(inputs)]
        if operator == "Loop" and len(node.output) > len(node.input) - 2:
            pending += node.input[:1]  # the trip count is the length of each scan output
        if operator in ("If", "Loop", "Scan"):
            unvisited += (inner for attribute in node.attribute for inner in attribute.g.node)
    deciding = set()
    while pending:
        if (name := pending.pop()) not in deciding:
            deciding.add(name)
            for node in makers.get(name, ()):
                pending += node.input[:]
    return deciding
