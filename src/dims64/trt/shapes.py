"""Shapes into and out of TensorRT's networks, tensors and optimization profiles.

The public `get_shape`, `set_shape`, `get_profile_shape` and `set_profile_shape` are C functions.
They call the functions of the same names here to convert an argument, and on the Python route.
"""

from typing import Any, NoReturn

from dims64 import _native
from dims64.core.dims import DYNAMIC, Dims64
from dims64.core.extents import read_shape
from dims64.core.text import a
from dims64.errors import ProfileError, ShapeError, ShapeTypeError
from dims64.profile.ranges import ShapeRange
from dims64.signature.limits import require_extents_fit
from dims64.signature.named_shape import read_named_shape
from dims64.trt.route import route
from dims64.trt.runtime import tensorrt_dtype, tensorrt_for

_MAX_NAME_BYTES = 4095


def add_input(network: Any, name: str, dtype: Any, shape: Any) -> Any:
    """Adds an input to a network.

    Args:
        network: An `INetworkDefinition`.
        name: The input's name.
        dtype: An element type, in any form that `element_type` takes.
        shape: Its axes. A dynamic one is -1 or a name, as in `["batch", 3, 224, 224]`.

    Returns:
        The new `ITensor`.

    Raises:
        ShapeError: The name is taken, or TensorRT cannot take the name, type or shape.
        ShapeTypeError: An argument has the wrong type.
    """
    trt = tensorrt_for(network, "INetworkDefinition")
    is_native = route(network) == "native"
    _require_name(name)
    dims, axis_names = _read_input_shape(name, shape)
    kind = tensorrt_dtype(trt, dtype)
    if any(network.get_input(index).name == name for index in range(network.num_inputs)):
        raise ShapeError(f"the network already has an input {name!r}; choose another name")
    if is_native:
        added = _native.add_network_input(network, name, int(kind), dims)
    else:
        added = network.add_input(name, kind, dims) is not None
    if not added:
        raise ShapeError(
            f"TensorRT refused the input {name!r} of shape {dims}, as it does one with too many "
            "elements; the builder's logger has its reason"
        )
    tensor = network.get_input(network.num_inputs - 1)
    route(tensor)  # the type is best verified on a tensor that is sure to be alive
    _name_axes(tensor, len(dims), axis_names)
    return tensor


def get_shape(tensor: Any) -> Dims64:
    tensorrt_for(tensor, "ITensor")
    if route(tensor) == "native":
        return _native.get_shape(tensor)
    try:
        return Dims64(tensor.shape)
    except (RuntimeError, ShapeError) as error:
        raise ShapeError(
            f"tensor {tensor.name!r} has no shape: it is invalid or its rank is unknown, and "
            "TensorRT's Python bindings do not say which; see the builder's logger"
        ) from error


def set_shape(tensor: Any, shape: Any) -> None:
    tensorrt_for(tensor, "ITensor")
    is_native = route(tensor) == "native"
    dims, axis_names = _read_input_shape(tensor.name, shape)
    if is_native:
        _native.set_shape(tensor, dims)
    else:
        tensor.shape = dims
        if get_shape(tensor) != dims:
            refuse_shape(tensor, dims)
    _name_axes(tensor, len(dims), axis_names)


def get_profile_shape(profile: Any, name: str) -> tuple[Dims64, Dims64, Dims64]:
    tensorrt_for(profile, "IOptimizationProfile")
    _require_name(name)
    if route(profile) == "native":
        return _native.get_profile_shape(profile, name)
    low, opt, high = profile.get_shape(name) or refuse_missing_range(name)
    return Dims64(low), Dims64(opt), Dims64(high)


def set_profile_shape(profile: Any, name: str, min: Any, opt: Any, max: Any) -> None:
    tensorrt_for(profile, "IOptimizationProfile")
    _require_name(name)
    shapes = [
        read_shape(shape, f"the {end} of input {name!r}", dynamic=False)
        for end, shape in zip(ShapeRange._fields, (min, opt, max), strict=True)
    ]
    ShapeRange(*shapes).require_ordered(name)
    require_extents_fit(shapes[-1], f"the max of input {name!r}")
    if route(profile) == "native":
        _native.set_profile_shape(profile, name, *shapes)
    else:
        try:
            profile.set_shape(name, *shapes)
        except RuntimeError:
            refuse_range(name)


def refuse_shape(tensor: Any, dims: Dims64) -> NoReturn:
    if not tensor.is_network_input:
        raise ShapeError(
            f"tensor {tensor.name!r} is not a network input, so its shape follows from its layer; "
            "set an input's shape, or add a shuffle layer"
        )
    raise ShapeError(f"TensorRT refused the shape {dims} for {tensor.name!r}; see its logger")


def refuse_missing_range(name: str) -> NoReturn:
    raise ProfileError(f"the profile has no range for {name!r}; set one with set_profile_shape")


def refuse_range(name: str) -> NoReturn:
    raise ProfileError(f"TensorRT refused the range for {name!r}; see the builder's logger")


def _read_input_shape(name: str, shape: Any) -> tuple[Dims64, dict[int, str]]:
    subject = f"input {name!r}"
    axes = read_named_shape(shape, subject)
    dims = Dims64([axis if isinstance(axis, int) else DYNAMIC for axis in axes])
    require_extents_fit(dims, subject)
    return dims, {index: axis for index, axis in enumerate(axes) if isinstance(axis, str)}


def _name_axes(tensor: Any, rank: int, names: dict[int, str]) -> None:
    for axis in range(rank if names else 0):
        tensor.set_dimension_name(axis, names.get(axis))


def _require_name(name: Any) -> None:
    if not isinstance(name, str):
        raise ShapeTypeError(f"an input's name must be a str, not {a(name)}")
    encoded = name.encode(errors="ignore")
    if not 0 < len(encoded) <= _MAX_NAME_BYTES or "\0" in name or encoded.decode() != name:
        raise ShapeError(
            f"{name[:80]!r} cannot name an input: use 1 to {_MAX_NAME_BYTES} bytes of UTF-8, no NUL"
        )
