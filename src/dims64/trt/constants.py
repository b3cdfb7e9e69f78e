"""Constant layers whose weights cannot be freed before the build has read them."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from onnx import TensorProto

from dims64.errors import BuildError, ShapeTypeError
from dims64.messages import OnnxTensor
from dims64.trt.runtime import describe, tensorrt_dtype, tensorrt_for

# TensorRT keeps only a pointer to weights, and reads them during the build.
_WEIGHTS: WeakKeyDictionary[Any, list[Any]] = WeakKeyDictionary()


def add_constant(network: Any, value: Any, name: str | None = None) -> Any:
    """Adds a constant layer to a network. The data lives as long as the network does.

    Args:
        network: An `INetworkDefinition`.
        value: An `OnnxTensor`, a `TensorProto` or a NumPy array. An array is borrowed rather than
            copied, so leave it unchanged until the build ends.
        name: For the layer and its output. The default is the tensor's own.

    Returns:
        The layer's output, an `ITensor`.

    Raises:
        ShapeError: TensorRT lacks the element type, or the rank is over 8.
        FormatError: The data disagrees with the tensor's type and dims.
        BuildError: TensorRT refused the layer.
        ShapeTypeError: An argument has the wrong type.
    """
    trt = tensorrt_for(network, "INetworkDefinition")
    tensor = _as_tensor(value)
    dtype = tensorrt_dtype(trt, tensor.dtype)
    tensor.check()
    dims = tensor.to_dims64()
    raw = tensor.raw_data or OnnxTensor.from_numpy(tensor.to_numpy()).raw_data
    data = np.frombuffer(raw, np.uint8)
    if data.ctypes.data % tensor.dtype.packed_bytes(1):  # a view into a message may be unaligned
        data = data.copy()
    weights = trt.Weights(dtype, data.ctypes.data if data.size else 0, dims.volume())
    layer = network.add_constant(dims, weights)
    if layer is None:
        raise BuildError(
            f"{describe(trt)} refused a constant of {tensor.dtype} {list(dims)}; its log says why"
        )
    _WEIGHTS.setdefault(network, []).append(data)
    output = layer.get_output(0)
    if name := name or tensor.name:
        layer.name = output.name = name
    return output


def _as_tensor(value: Any) -> OnnxTensor:
    if isinstance(value, OnnxTensor):
        return value
    if isinstance(value, TensorProto):
        return OnnxTensor.from_proto(value)
    if isinstance(value, np.ndarray | np.generic):
        return OnnxTensor.from_numpy(value)
    raise ShapeTypeError(
        f"a constant is an OnnxTensor, a TensorProto or a NumPy array, not a "
        f"{type(value).__name__}; write np.array(value, dtype) to give it an element type"
    )
