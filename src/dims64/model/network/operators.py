"""Says which operator each layer is.

A layer that behaves as an ONNX operator does, or as one of the parser's `TRT_` operators, becomes
that. Any other keeps its interface's name and its settings, for the rules in `rules/layers/`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from dims64.model.network.layers import Layer
from dims64.model.network.tensors import dtype_of, shape_of


class Operation(NamedTuple):
    operator: str
    inputs: list[Any]
    attributes: dict[str, Any]


_RENAMED = {
    "ATTENTION_OUTPUT": "Identity",
    "CONCATENATION": "Concat",
    "CONDITIONAL_INPUT": "Identity",
    "CUMULATIVE": "CumSum",
    "SELECT": "Where",
    "SHAPE": "Shape",
    "UNSQUEEZE": "Unsqueeze",
}
"""Those whose inputs and settings are the operator's as they stand."""

_ELEMENTWISE = {
    "SUM": "Add", "SUB": "Sub", "PROD": "Mul", "DIV": "Div", "FLOOR_DIV": "TRT_FloorDiv",
    "POW": "Pow", "MIN": "Min", "MAX": "Max", "AND": "And", "OR": "Or", "XOR": "Xor",
    "EQUAL": "Equal", "GREATER": "Greater", "LESS": "Less",
}  # fmt: skip
_UNARY = {
    "ABS": "Abs", "CEIL": "Ceil", "FLOOR": "Floor", "LOG": "Log", "NEG": "Neg", "NOT": "Not",
    "RECIP": "Reciprocal", "ROUND": "Round", "SIGN": "Sign", "SQRT": "Sqrt",
}  # fmt: skip
"""Those whose values the analysis follows."""
_REDUCTIONS = {"SUM": "ReduceSum", "PROD": "ReduceProd", "MIN": "ReduceMin", "MAX": "ReduceMax"}

_LENIENT = {
    "EINSUM": "Einsum",
    "GRID_SAMPLE": "GridSample",
    "MOE": "TRT_MoE",
    "RAGGED_SOFTMAX": "TRT_RaggedSoftmax",
    "ROTARY_EMBEDDING": "RotaryEmbedding",
}
"""Those that are the operator, except that TensorRT does not check all that it requires."""

_Translation = Callable[[Layer], Operation]
_TRANSLATIONS: dict[str, _Translation] = {}


def operation_of(layer: Layer) -> Operation:
    if translate := _TRANSLATIONS.get(layer.kind):
        return translate(layer)
    return Operation(_RENAMED.get(layer.kind, layer.interface), layer.inputs, layer.settings)


def _translates(*kinds: str) -> Callable[[_Translation], _Translation]:
    def register(function: _Translation) -> _Translation:
        _TRANSLATIONS.update(dict.fromkeys(kinds, function))
        return function

    return register


def _adapted(layer: Layer, operator: str, **attributes: Any) -> Operation:
    """For a layer whose own rule applies that of an operator, and amends what it finds."""
    return Operation(layer.interface, layer.inputs, {"operator": operator, **attributes})


def _axes_in(mask: int) -> list[int]:
    return [axis for axis in range(mask.bit_length()) if mask >> axis & 1]


@_translates("ELEMENTWISE")
def _elementwise(layer: Layer) -> Operation:
    operator = _ELEMENTWISE.get(layer.settings["op"], layer.settings["op"])
    if operator in ("Min", "Max", "Mul"):
        return _adapted(layer, operator)
    return Operation(operator, layer.inputs, {})


@_translates("UNARY")
def _unary(layer: Layer) -> Operation:
    return Operation(_UNARY.get(layer.settings["op"], layer.interface), layer.inputs, {})


@_translates("ACTIVATION")
def _activation(layer: Layer) -> Operation:
    is_relu = layer.settings["type"] == "RELU"
    return Operation("Relu" if is_relu else layer.interface, layer.inputs, {})


@_translates("CAST", "IDENTITY")
def _cast(layer: Layer) -> Operation:
    """In a weakly typed network, an identity layer casts too."""
    to = dtype_of(layer.outputs[0])
    if to is None or to == dtype_of(layer.inputs[0]):
        return Operation("Identity", layer.inputs, {})
    return Operation("Cast", layer.inputs, {"to": to.onnx_code})


@_translates("REDUCE")
def _reduce(layer: Layer) -> Operation:
    settings = layer.settings
    attributes = {
        "axes": _axes_in(settings["axes"]),
        "keepdims": settings["keep_dims"],
        "noop_with_empty_axes": 1,
    }
    return Operation(_REDUCTIONS.get(settings["op"], "ReduceMean"), layer.inputs, attributes)


@_translates("SHUFFLE")
def _shuffle(layer: Layer) -> Operation:
    attributes = {key.replace("_transpose", "_perm"): own for key, own in layer.settings.items()}
    return Operation("TRT_Shuffle", layer.inputs, attributes)


@_translates("MATRIX_MULTIPLY")
def _matrix_multiply(layer: Layer) -> Operation:
    attributes = {f"op_{side}": layer.settings[f"op{side}"].lower() for side in (0, 1)}
    return Operation("TRT_MatMul", layer.inputs, attributes)


@_translates(*_LENIENT)
def _lenient(layer: Layer) -> Operation:
    return _adapted(layer, _LENIENT[layer.kind], **layer.settings)


@_translates("GATHER")
def _gather(layer: Layer) -> Operation:
    axis, shared = layer.settings["axis"], layer.settings["num_elementwise_dims"]
    if layer.settings["mode"] == "ND":
        return _adapted(layer, "GatherND", batch_dims=shared)
    if layer.settings["mode"] == "ELEMENT":
        return _adapted(layer, "GatherElements", axis=axis)
    if shared:
        return _adapted(layer, "TRT_Gather", axis=axis, nbElementWiseDims=shared)
    return _adapted(layer, "Gather", axis=axis)


@_translates("SCATTER")
def _scatter(layer: Layer) -> Operation:
    operator = "ScatterND" if layer.settings["mode"] == "ND" else "ScatterElements"
    return _adapted(layer, operator, axis=layer.settings["axis"])


@_translates("REVERSE_SEQUENCE")
def _reverse_sequence(layer: Layer) -> Operation:
    batch, time = layer.settings["batch_axis"], layer.settings["sequence_axis"]
    return _adapted(layer, "ReverseSequence", batch_axis=batch, time_axis=time)


@_translates("ONE_HOT")
def _one_hot(layer: Layer) -> Operation:
    indices, values, depth = layer.inputs
    return Operation("OneHot", [indices, depth, values], layer.settings)


@_translates("TOPK")
def _top_k(layer: Layer) -> Operation:
    axis = {"axis": layer.settings["axes"].bit_length() - 1}
    return Operation(layer.interface, layer.inputs, layer.settings | axis)


@_translates("FILL")
def _fill(layer: Layer) -> Operation:
    """The bindings may give `alpha` and `beta` as floats even if the output holds integers."""
    is_integer = "int" in str(dtype_of(layer.outputs[0]))
    attributes = layer.settings | {"is_integer": is_integer}
    for name in attributes.keys() & {"alpha", "beta"}:
        attributes[name] = [int(attributes[name]) if is_integer else float(attributes[name])]
    return Operation(layer.interface, layer.inputs, attributes)


@_translates("SQUEEZE")
def _squeeze(layer: Layer) -> Operation:
    """Without axes, it removes those that TensorRT knows to be 1 when the layer is added."""
    shape = () if layer.has(1) else shape_of(layer.inputs[0]) or ()
    ones = [axis for axis, extent in enumerate(shape) if extent == 1]
    return Operation(layer.interface, layer.inputs, {"axes": ones})


@_translates("ATTENTION_INPUT")
def _attention(layer: Layer) -> Operation:
    """An `IAttention` is two layers. The first has every input, and the second passes it on."""
    attention = layer.settings["attention"]
    forms = {
        name: form.name.lower()
        for name, own in (("query_form", "query_form"), ("kv_form", "key_value_form"))
        if (form := getattr(attention, own, None)) is not None
    }
    return _adapted(layer, "TRT_Attention", **forms)


@_translates("KV_CACHE_UPDATE")
def _cache_update(layer: Layer) -> Operation:
    form = layer.settings.get("update_form", "").lower()
    inputs = layer.inputs if form == "packed_nhd" else layer.inputs[:3]
    return Operation("TRT_KVCacheUpdate", inputs, {"update_form": form})


@_translates("PLUGIN", "PLUGIN_V2", "PLUGIN_V3", "DIST_COLLECTIVE")
def _opaque(layer: Layer) -> Operation:
    """The bindings do not tell what these do, only the shapes that TensorRT has found."""
    attributes = {
        f"shape_{index}": [-1 if extent is None else extent for extent in shape]
        for index, tensor in enumerate(layer.outputs)
        if (shape := shape_of(tensor)) is not None
    }
    return Operation(layer.interface, layer.inputs, attributes)
