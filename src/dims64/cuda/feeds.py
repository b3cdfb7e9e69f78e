"""Checks a request's arrays against an engine's manifest. It needs no GPU."""

from collections.abc import Mapping
from reprlib import repr as brief
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dims64.core.text import choices, listing
from dims64.errors import ShapeError, ShapeTypeError
from dims64.manifest import Manifest, Plan
from dims64.profile.buffers import Buffer
from dims64.signature.index_bound import IndexBound

Arrays: TypeAlias = dict[str, NDArray[Any]]


def read_feeds(manifest: Manifest, inputs: Mapping[str, Any]) -> tuple[Arrays, Plan]:
    """Raises `ShapeError` with every name, type, axis and index that the engine would refuse."""
    if not isinstance(inputs, Mapping):
        raise ShapeTypeError(f"give the inputs as {{name: array}}, not {brief(inputs)}")
    buffers = {each.name: each for each in manifest.checked.inputs}
    arrays = {name: _as_array(inputs[name], buffers[name]) for name in inputs if name in buffers}
    faults = [
        f"there is no input {name!r}; {choices(str(name), buffers)}"
        for name in inputs
        if name not in buffers
    ]
    if missing := [name for name in buffers if name not in arrays]:
        faults.append(f"the request lacks {listing(missing)}; give an array for every input")
    faults += (
        f"input {name!r} is {array.dtype}, but the engine takes {kind}; cast it with astype"
        for name, array in arrays.items()
        if (kind := buffers[name].dtype) and array.dtype.newbyteorder("=") != kind.numpy_dtype()
    )
    if faults:
        raise ShapeError("\n".join(faults))
    shapes = {name: array.shape for name, array in arrays.items()}
    values = {name: each for name, each in arrays.items() if buffers[name].is_shape_tensor}
    plan = manifest.plan(shapes, values)
    for bound in manifest.checked.index_bounds:
        if fault := _index_fault(arrays[bound.input], bound, plan):
            faults.append(fault)
    if faults:
        raise ShapeError("\n".join(faults))
    return arrays, plan


def _index_fault(array: NDArray[Any], bound: IndexBound, plan: Plan) -> str | None:
    allowed = bound.at(plan.axes)
    least, most = (int(array.min()), int(array.max())) if array.size else (0, 0)
    if not array.size or (least in allowed and most in allowed):
        return None
    must, wrong = (
        (f"below {allowed.stop}", most)
        if most >= allowed.stop
        else (f"at least {allowed.start}", least)
    )
    place = [int(index) for index in np.argwhere(array == wrong)[0]]
    return f"{bound.input} must be {must}, but holds {wrong} at {place}\n  {bound.explanation}"


def largest_shape(manifest: Manifest, buffer: Buffer) -> tuple[int, ...]:
    """Its largest shape in any profile. An extent that only a run can tell counts as 1."""
    bounds = (buffer.shape_bound(profile.axes) or () for profile in manifest.checked.profiles)
    shapes = [tuple(1 if size is None else size for size in shape) for shape in bounds]
    return max(shapes, key=lambda shape: buffer.nbytes_of(shape) or 0)


def _as_array(given: Any, buffer: Buffer) -> NDArray[Any]:
    array = np.asarray(given)
    # A .npy file cannot name types such as bfloat16, and keeps them as plain bytes.
    if buffer.dtype and array.dtype == np.dtype((np.void, buffer.dtype.numpy_dtype().itemsize)):
        return array.view(buffer.dtype.numpy_dtype())
    return array
