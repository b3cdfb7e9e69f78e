"""Works out which axes of which inputs a call to `reshape` is about."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from operator import index
from pathlib import Path
from typing import NamedTuple

from onnx import ModelProto

from dims64.core.text import a, choices
from dims64.errors import ReshapeError, ShapeTypeError, UsageError
from dims64.model.declared import declared_inputs
from dims64.rewrite.source import analyzed, frozen_size
from dims64.signature.limits import MAX_EXTENT
from dims64.signature.signature import Signature, require_mapping
from dims64.signature.spec import NO_NAMES, Declared, is_batch_name

BATCH = "batch"
_MADE_UP_NAME = re.compile(r"unk__\d+|s\d+|.*dynamic_axes_\d+|.*DynamicDimension\.\d+")
"""What tf2onnx, PyTorch and Paddle call an axis that the user did not name."""
_KEEP_AXES = ("Cast", "Identity", "Slice", "Split")
_RECURRENT = ("GRU", "LSTM", "RNN")


class Batch(NamedTuple):
    name: str
    frozen: int | None
    """None if every input declares it dynamic, so that only the graph tells."""
    inputs: Mapping[str, int]
    """The batch axis of each input that has one."""
    optional: frozenset[str]
    """The inputs that the user said nothing of. The graph may show that they have one, or none."""
    is_declared_dynamic: bool


class InputAxis(NamedTuple):
    input: str
    position: int


@dataclass
class Plan:
    """The steps, in the order in which they are taken."""

    relabelled: dict[InputAxis, int | str] = field(default_factory=dict)
    """Dynamic axes that are renamed or pinned, which needs no change to the nodes."""
    freed: dict[InputAxis, str] = field(default_factory=dict)
    """Axes other than the batch that become dynamic."""
    frozen: dict[str, int] = field(default_factory=dict)
    """The size that each of those had."""
    batch: Batch | None = None
    pinned_again: dict[str, int] = field(default_factory=dict)
    """Axes that are made dynamic only to be given another size."""


def declare(model: ModelProto, name: str, axes: Mapping[int, int | str]) -> None:
    (value,) = (value for value in model.graph.input if value.name == name)
    for axis, extent in axes.items():
        dim = value.type.tensor_type.shape.dim[axis]
        setattr(dim, "dim_value" if isinstance(extent, int) else "dim_param", extent)


def plan(model: ModelProto, path: Path, batch: bool, axes: Mapping[str, int | str]) -> Plan:
    inputs = declared_inputs(model)
    specs = {spec.name: spec for spec in inputs}
    result, wanted = Plan(), dict[InputAxis, int | str]()
    # An axis of a shape tensor is meant here, not one of its values.
    signature = Signature(replace(spec, decides_shapes=False) for spec in inputs)
    for key, given in require_mapping(axes).items():
        value = _read_value(key, given)
        is_new_name = key in axes.values() or (batch and key == BATCH)
        if key not in signature.spellings and is_new_name and isinstance(value, int):
            result.pinned_again[key] = value
            continue
        for axis in _axes_named(signature, key):
            if wanted.setdefault(axis, value) != value:
                raise UsageError(f"{axis.input}[{axis.position}] is given twice; keep one")

    def current(axis: InputAxis) -> int | str:
        return (specs[axis.input].axes or ())[axis.position]

    for axis, value in list(wanted.items()):
        if isinstance(value, int) and isinstance(old := current(axis), int) and old != value:
            name = BATCH if axis.position == 0 else f"resized_{old}_to_{value}"
            wanted[axis], result.pinned_again[name] = name, value
    for axis, value in list(wanted.items()) if batch else ():
        if isinstance(value, int) and _is_first_axis(specs, axis):
            wanted[axis], result.pinned_again[BATCH] = BATCH, value
    # With `batch`, a name for the first input's first axis is the batch's name.
    batch_names = {v for axis, v in wanted.items() if batch and _is_first_axis(specs, axis)}
    on_batch = {axis: v for axis, v in wanted.items() if is_batch_name(v) or v in batch_names}
    # Renaming a dynamic axis is no reason to rewrite the graph.
    if batch or any(isinstance(current(axis), int) for axis in on_batch):
        result.batch = _batch(model, specs, on_batch, wanted, automatic=batch)
        for name, position in result.batch.inputs.items():
            if isinstance(current(axis := InputAxis(name, position)), str):
                result.relabelled[axis] = result.batch.name
            wanted.pop(axis, None)
        if BATCH in result.pinned_again:
            result.pinned_again[result.batch.name] = result.pinned_again.pop(BATCH)
    analysis = None
    for axis, value in wanted.items():
        if isinstance(old := current(axis), str):
            result.relabelled[axis] = value
            if isinstance(value, str):
                analysis = analysis or analyzed(model, path)
                if (size := frozen_size(analysis, old)) is not None:
                    old = size
        if isinstance(old, int) and isinstance(value, str):
            result.freed[axis] = value
            if result.frozen.setdefault(value, old) != old:
                raise UsageError(
                    f"axes of {result.frozen[value]} and of {old} cannot both be {value!r}; "
                    "give each a name of its own"
                )
    return result


def _is_first_axis(specs: Mapping[str, Declared], axis: InputAxis) -> bool:
    return axis == (next(iter(specs)), 0)


def _read_value(key: str, value: int | str) -> int | str:
    if isinstance(value, str):
        if value.strip() in NO_NAMES or re.fullmatch(r"[-+\d.:, ]+", value):
            raise UsageError(f"{key} cannot become {value!r}; give it a name, or one size")
        return value
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise ShapeTypeError(f"give {key} a name or a size, not {a(value)}")
    if not 0 <= index(value) <= MAX_EXTENT:
        raise UsageError(f"{key} cannot be pinned at {value}; give 0 to {MAX_EXTENT}, or a name")
    return index(value)


def _axes_named(signature: Signature, key: str) -> list[InputAxis]:
    if key not in signature.spellings:
        slots = [s.slot(i) for s in signature.inputs.values() for i in range(len(s.variables))]
        known = dict.fromkeys((*signature.places, *slots))
        raise UsageError(f"there is no axis {key!r}; {choices(str(key), known)}")
    places = signature.places.get(key) or [signature.spellings[key]]
    return [InputAxis(place.owner.name, place.position) for place in places]


def _batch(
    model: ModelProto,
    specs: Mapping[str, Declared],
    named: Mapping[InputAxis, int | str],
    wanted: Mapping[InputAxis, int | str],
    automatic: bool,
) -> Batch:
    inputs = {axis.input: axis.position for axis in named}
    if len(inputs) < len(named) or len(set(named.values())) > 1:
        raise UsageError("a model has one batch; give it one name, and one axis of each input")
    optional = {
        name: spec
        for name, spec in specs.items()
        if automatic and spec.shape and name not in inputs
        if len(spec.shape) > 1 or not spec.is_shape_tensor
    }
    likely = {name: _likely_axis(model, spec) for name, spec in optional.items()}
    likely = {name: axis for name, axis in likely.items() if InputAxis(name, axis) not in wanted}
    if not (candidates := inputs or likely):
        raise ReshapeError("no input has an axis that could be the batch")

    def extent(name: str, axis: int) -> int | str | None:
        return (specs[name].shape or ())[axis]

    # The leader is named like a batch; or else it is the first input that is more than a vector.
    leader = min(
        candidates,
        key=lambda name: (
            not is_batch_name(extent(name, candidates[name])),
            len(specs[name].shape or ()) == 1,
        ),
    )
    lead = extent(leader, candidates[leader])
    frozen = lead if isinstance(lead, int) else None
    for name, axis in likely.items():
        own = extent(name, axis)
        is_nameless = own is None or (isinstance(own, str) and _MADE_UP_NAME.fullmatch(own))
        if own == (frozen or 1) or own == lead or is_batch_name(own) or is_nameless:
            inputs[name] = axis
    extents = [extent(name, axis) for name, axis in inputs.items()]
    if len(fixed := Counter(each for each in extents if isinstance(each, int))) > 1 or 0 in fixed:
        raise UsageError(f"the batch axes have the sizes {sorted(fixed)}; they need one, above 0")
    name = str(next(iter(named.values()), lead if isinstance(lead, str) else BATCH))
    for spec in specs.values():
        for axis, own in enumerate(spec.shape or ()):
            if own == name and inputs.setdefault(spec.name, axis) != axis:
                raise ReshapeError(
                    f"{spec.name!r} has two axes named {name!r}; "
                    f"rename one with --axis '{spec.slot(axis)}=NAME' first"
                )
    is_dynamic = any(not isinstance(each, int) for each in extents)
    return Batch(name, next(iter(fixed), None), inputs, frozenset(optional), is_dynamic)


def _likely_axis(model: ModelProto, spec: Declared) -> int:
    """The first axis, unless another is named as the batch, or the input is a recurrent state."""
    shape = spec.shape or ()
    for axis, name in enumerate(shape):
        if isinstance(name, str) and BATCH in name.lower():
            return axis
    reached = {spec.name}
    for node in model.graph.node if len(shape) == 3 else ():
        if node.op_type in _KEEP_AXES and node.input[0] in reached:
            reached.update(node.output)
        elif node.op_type in _RECURRENT and not reached.isdisjoint(
            (node.input[0], *node.input[5:7])
        ):
            return int(not any(each.name == "layout" and each.i for each in node.attribute))
    return 0
