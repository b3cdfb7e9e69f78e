"""Says what is wrong with a layer that TensorRT refuses whatever the sizes.

TensorRT gives its own cause only once, to a logger, and often as the text of a C++ assertion.
Extents that do not fit each other are left to the operator rules, which have their formulas.
"""

from collections.abc import Container, Iterator, Sequence
from math import prod
from typing import Any, NamedTuple

from dims64.model.network.layers import Layer, as_interface
from dims64.model.network.tensors import dtype_of, shape_of

_OF_ONE_RANK = ("ELEMENTWISE", "MATRIX_MULTIPLY", "NORMALIZATION", "PARAMETRIC_RELU", "SELECT")
_OF_ONE_TYPE = {
    **dict.fromkeys(("CONCATENATION", "ELEMENTWISE", "MATRIX_MULTIPLY"), slice(None)),
    **dict.fromkeys(("CONVOLUTION", "DECONVOLUTION", "PARAMETRIC_RELU"), slice(None)),
    "SELECT": slice(1, None),
}
"""The inputs that must share a type."""
_ON_FLOATS = ("CONVOLUTION", "DECONVOLUTION", "MATRIX_MULTIPLY", "POOLING", "SOFTMAX")
_LOGICAL = ("AND", "NOT", "OR", "XOR")
_INDEX_TYPES = ("int32", "int64")
# TensorRT gives shapes for these layers though they are wrong, and only its builder objects.
_CHECKED_AT_BUILD = ("CONDITION", "RECURRENCE", "RESIZE")
_CHECKED_AT_BUILD_IF_NEEDED = ("NORMALIZATION", "TRIP_LIMIT")


class Invalid(NamedTuple):
    layer: Layer
    cause: str | None


def first_invalid(
    layers: Sequence[Layer], needed: Container[Layer], is_strongly_typed: bool
) -> Invalid | None:
    """`layers` are in order, so that those which only read an invalid one come after it."""
    for layer in layers:
        lacks_shape = None in map(shape_of, layer.outputs)
        is_checked = layer.kind in _CHECKED_AT_BUILD_IF_NEEDED and layer in needed
        if lacks_shape or is_checked or layer.kind in _CHECKED_AT_BUILD:
            cause = next(_mistakes(layer, lacks_shape and is_strongly_typed), None)
            if cause or lacks_shape:
                return Invalid(layer, cause)
    return None


def _mistakes(layer: Layer, checks_types: bool) -> Iterator[str]:
    yield from _missing_inputs(layer)
    given = layer.inputs[: 1 if layer.kind == "RECURRENCE" else None]
    shapes = [shape_of(tensor) for tensor in given if tensor is not None]
    if None not in shapes:
        yield from _wrong_ranks(layer, [shape for shape in shapes if shape is not None])
    with as_interface(layer) as raw:
        found = [*_wrong_weights(layer, raw, checks_types), *_wrong_settings(layer, raw)]
    yield from found
    if checks_types:
        yield from _wrong_types(layer)


def _missing_inputs(layer: Layer) -> Iterator[str]:
    if layer.kind == "RECURRENCE" and not layer.has(1):
        yield "it has no value for the next iteration; give that with set_input(1, tensor)"
    if layer.kind == "LOOP_OUTPUT" and layer.settings["kind"] != "LAST_VALUE" and not layer.has(1):
        yield "it joins the iterations, but has no length; give that with set_input(1, tensor)"


def _wrong_ranks(layer: Layer, shapes: Sequence[Sequence[int | None]]) -> Iterator[str]:
    ranks = [len(shape) for shape in shapes]
    if layer.kind == "MATRIX_MULTIPLY":  # a vector stands for a matrix, which has one more axis
        ranks = [rank + (layer.settings[f"op{i}"] == "VECTOR") for i, rank in enumerate(ranks)]
    if layer.kind in _OF_ONE_RANK and len(set(ranks)) > 1:
        *most, last = map(_shape_text, shapes)
        yield (
            f"its inputs {', '.join(most)} and {last} differ in rank\n"
            "  TensorRT broadcasts only at equal ranks; add leading axes of 1 to the shorter shape"
        )
    if layer.kind in ("CONDITION", "TRIP_LIMIT") and any(ranks):
        yield f"it is given {_shape_text(shapes[0])}, but needs a scalar; reshape that to ()"
    scales = layer.settings.get("scales") if layer.kind == "RESIZE" else None
    if scales and len(scales) != ranks[0]:
        yield f"it has {len(scales)} scales for {_shape_text(shapes[0])}; give one for each axis"


def _wrong_weights(layer: Layer, raw: Any, checks_types: bool) -> Iterator[str]:
    """Weights of a type that NumPy lacks come as a `Weights`, and are passed over."""
    settings = layer.settings
    if layer.kind == "CONSTANT" and hasattr(raw.weights, "ndim"):
        count, wanted = raw.weights.size, prod(settings["shape"])
        if count != wanted:
            yield f"it has {count} weights, but its shape {settings['shape']} holds {wanted}"
    if layer.kind not in ("CONVOLUTION", "DECONVOLUTION"):
        return
    maps, groups = settings["num_output_maps"], settings["num_groups"]
    if maps % groups:
        yield f"its {maps} output maps cannot be split into {groups} groups"
    if settings.get("kernel", 0) % (per_channel := maps * prod(settings["kernel_size_nd"])):
        yield (
            f"it has {settings['kernel']} kernel weights, but {maps} output maps with a window of "
            f"{settings['kernel_size_nd']} need {per_channel} for each input channel of a group"
        )
    if raw.bias.size not in (0, maps):
        yield f"it has {raw.bias.size} bias weights for {maps} output maps"
    own = str(dtype_of(layer.inputs[0]))
    for part, weights in (("kernel", raw.kernel), ("bias", raw.bias)):
        if checks_types and weights.size and hasattr(weights, "ndim") and weights.dtype.name != own:
            yield f"its input is {own}, but its {part} is {weights.dtype.name}; convert one of them"


def _wrong_settings(layer: Layer, raw: Any) -> Iterator[str]:
    if layer.kind == "SLICE" and min(sizes := layer.settings.get("shape") or [0]) < 0:
        yield (
            f"its shape {sizes} has a negative extent\n"
            "  to follow a dynamic axis, give the shape as a tensor with set_input(2, tensor)"
        )
    shape = shape_of(layer.inputs[0]) if layer.kind == "SOFTMAX" else None
    if shape is not None and raw.axes not in [1 << axis for axis in range(len(shape))]:
        yield (
            f"its axes, {raw.axes}, are not one axis of {_shape_text(shape)}\n"
            f"  that setting is a bit mask, so the last axis is 1 << {len(shape) - 1}"
        )


def _wrong_types(layer: Layer) -> Iterator[str]:
    types = [str(dtype_of(tensor)) for tensor in layer.inputs if tensor is not None]
    operation, cast = layer.settings.get("op"), "; cast it with add_cast"
    if layer.kind in ("GATHER", "SCATTER") and types[1] not in _INDEX_TYPES:
        yield f"its indices are {types[1]}, but must be int32 or int64; cast them with add_cast"
    if (layer.kind == "SELECT" or operation in _LOGICAL) and types[0] != "bool":
        yield f"its first input is {types[0]}, but must be bool{cast}"
    if layer.kind in _ON_FLOATS and types[0] in ("bool", *_INDEX_TYPES):
        yield f"its first input is {types[0]}, but must be a float{cast}"
    shared = list(dict.fromkeys(types[_OF_ONE_TYPE.get(layer.kind, slice(0))]))
    if len(shared) > 1 and operation != "POW":
        yield f"its inputs are {' and '.join(shared)}, but must have one type; use add_cast"


def _shape_text(shape: Sequence[int | None]) -> str:
    return f"[{', '.join('?' if extent is None else str(extent) for extent in shape)}]"
