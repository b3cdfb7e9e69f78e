"""A network's `ILayer`s, and the settings of each type of layer that bear on shapes."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from dims64.core.dims import MAX_RANK
from dims64.model.network.tensors import UNREADABLE, dtype_of, extents_of, member_name, name_of
from dims64.model.skipper import KEPT_BYTES

_WINDOW = "stride_nd pre_padding post_padding padding_mode"
_KERNEL = f"kernel_size_nd dilation_nd num_groups num_output_maps kernel:1 {_WINDOW}"

INTERFACES: dict[str, tuple[str, str]] = {
    "ACTIVATION": ("IActivationLayer", "type"),
    "ASSERTION": ("IAssertionLayer", "message"),
    "ATTENTION_INPUT": ("IAttentionInputLayer", "attention"),
    "ATTENTION_OUTPUT": ("IAttentionOutputLayer", ""),
    "CAST": ("ICastLayer", ""),
    "CONCATENATION": ("IConcatenationLayer", "axis"),
    "CONDITION": ("IConditionLayer", "conditional"),
    "CONDITIONAL_INPUT": ("IIfConditionalInputLayer", ""),
    "CONDITIONAL_OUTPUT": ("IIfConditionalOutputLayer", "conditional"),
    "CONSTANT": ("IConstantLayer", "shape weights"),
    "CONVOLUTION": ("IConvolutionLayer", _KERNEL),
    "CUMULATIVE": ("ICumulativeLayer", "exclusive reverse"),
    "DECONVOLUTION": ("IDeconvolutionLayer", _KERNEL),
    "DEQUANTIZE": ("IDequantizeLayer", ""),
    "DIST_COLLECTIVE": ("IDistCollectiveLayer", ""),
    "DYNAMIC_QUANTIZE": ("IDynamicQuantizeLayer", "axis block_size block_shape"),
    "EINSUM": ("IEinsumLayer", "equation"),
    "ELEMENTWISE": ("IElementWiseLayer", "op"),
    "FILL": ("IFillLayer", "operation shape:0 alpha:1 beta:2"),
    "GATHER": ("IGatherLayer", "axis mode num_elementwise_dims"),
    "GRID_SAMPLE": ("IGridSampleLayer", ""),
    "IDENTITY": ("IIdentityLayer", ""),
    "ITERATOR": ("IIteratorLayer", "axis loop"),
    "KV_CACHE_UPDATE": ("IKVCacheUpdateLayer", "update_form"),
    "LOOP_OUTPUT": ("ILoopOutputLayer", "axis kind loop"),
    "LRN": ("ILRNLayer", ""),
    "MATRIX_MULTIPLY": ("IMatrixMultiplyLayer", "op0 op1"),
    "MOE": ("IMoELayer", ""),
    "NMS": ("INMSLayer", ""),
    "NON_ZERO": ("INonZeroLayer", ""),
    "NORMALIZATION": ("INormalizationLayer", "axes num_groups is_v2"),
    "ONE_HOT": ("IOneHotLayer", "axis"),
    "PADDING": ("IPaddingLayer", "pre_padding_nd post_padding_nd"),
    "PARAMETRIC_RELU": ("IParametricReLULayer", ""),
    "PLUGIN": ("IPluginLayer", ""),
    "PLUGIN_V2": ("IPluginV2Layer", ""),
    "PLUGIN_V3": ("IPluginV3Layer", ""),
    "POOLING": ("IPoolingLayer", f"window_size_nd {_WINDOW}"),
    "QUANTIZE": ("IQuantizeLayer", ""),
    "RAGGED_SOFTMAX": ("IRaggedSoftMaxLayer", ""),
    "RECURRENCE": ("IRecurrenceLayer", ""),
    "REDUCE": ("IReduceLayer", "op axes keep_dims"),
    "RESIZE": ("IResizeLayer", "scales:1 shape:1"),
    "REVERSE_SEQUENCE": ("IReverseSequenceLayer", "batch_axis sequence_axis"),
    "ROTARY_EMBEDDING": ("IRotaryEmbeddingLayer", "rotary_embedding_dim"),
    "SCALE": ("IScaleLayer", "mode channel_axis scale shift power"),
    "SCATTER": ("IScatterLayer", "axis mode"),
    "SELECT": ("ISelectLayer", ""),
    "SHAPE": ("IShapeLayer", ""),
    "SHUFFLE": (
        "IShuffleLayer",
        "first_transpose reshape_dims:1 second_transpose zero_is_placeholder",
    ),
    "SLICE": ("ISliceLayer", "mode start:1 shape:2 stride:3 axes:5"),
    "SOFTMAX": ("ISoftMaxLayer", ""),
    "SQUEEZE": ("ISqueezeLayer", ""),
    "TOPK": ("ITopKLayer", "axes k:1"),
    "TRIP_LIMIT": ("ITripLimitLayer", "kind loop"),
    "UNARY": ("IUnaryLayer", "op"),
    "UNSQUEEZE": ("IUnsqueezeLayer", ""),
}
"""For each `LayerType`: its interface, and the attributes to read.

`shape:2` is read only if the layer has no input 2, which takes its place.
"""

_SHAPE_TENSOR_TYPES = ("bool", "float32", "int32", "int64")


@dataclass(slots=True, eq=False)
class Layer:
    raw: Any
    """The `ILayer` itself."""
    kind: str
    """The name of its `LayerType`."""
    interface: str
    name: str
    inputs: list[Any]
    """None stands for an optional input that is not set."""
    outputs: list[Any]
    settings: dict[str, Any]
    """Those that are set, and that this version of TensorRT has. An enum is its member's name."""

    def has(self, index: int) -> bool:
        return index < len(self.inputs) and self.inputs[index] is not None


def bindings_of(given: Any) -> Any:
    """The module of TensorRT or TensorRT-RTX that an object comes from."""
    return sys.modules[type(given).__module__.partition(".")[0]]


@contextmanager
def as_interface(layer: Layer) -> Iterator[Any]:
    """The bindings give every layer as a bare `ILayer`, and have no other way to cast one."""
    raw, given_class = layer.raw, type(layer.raw)
    raw.__class__ = getattr(bindings_of(raw), layer.interface, given_class)
    try:
        yield raw
    finally:  # the caller may hold this very object
        raw.__class__ = given_class


def read_layers(network: Any) -> list[Layer]:
    bindings = bindings_of(network)
    return [_read(bindings, network.get_layer(index)) for index in range(network.num_layers)]


def _read(bindings: Any, raw: Any) -> Layer:
    # Some interfaces give `type` another meaning.
    kind = member_name(bindings.ILayer.type.fget(raw))
    interface, attributes = INTERFACES.get(kind, (f"layer of type {kind}", ""))
    inputs = [raw.get_input(index) for index in range(raw.num_inputs)]
    outputs = [raw.get_output(index) for index in range(raw.num_outputs)]
    layer = Layer(raw, kind, interface, name_of(raw), inputs, outputs, {})
    if attributes:
        with as_interface(layer):
            _read_settings(raw, layer, attributes.split())
    if kind == "ATTENTION_INPUT":  # the user names the `IAttention`, and not its two layers
        layer.name = name_of(layer.settings["attention"]) or layer.name
    return layer


def _read_settings(raw: Any, layer: Layer, attributes: Sequence[str]) -> None:
    for attribute in attributes:
        name, _, replaced_by = attribute.partition(":")
        if replaced_by and layer.has(int(replaced_by)):
            continue
        try:
            value = _small_data(raw, layer) if name == "weights" else _plain(getattr(raw, name))
        except (AttributeError, *UNREADABLE):
            continue
        if value is not None and (name, value) != ("scales", []):
            layer.settings[name] = value


def _plain(value: Any) -> Any:
    kind = type(value).__name__
    if kind == "Permutation":
        return [value[axis] for axis in range(MAX_RANK)]  # it has no length of its own
    if kind.startswith("Dims"):
        return extents_of(value)
    if kind in ("ndarray", "Weights"):  # both are views, and only their length matters
        return int(value.size)
    return member_name(value) if "__members__" in vars(type(value)) else value


def _small_data(raw: Any, constant: Layer) -> bytes | None:
    """A constant's bytes, if a shape may be computed from them."""
    if str(dtype_of(constant.outputs[0])) not in _SHAPE_TENSOR_TYPES:
        return None
    view = raw.weights
    return bytes(view.tobytes()) if view.nbytes <= KEPT_BYTES else None
