"""Chooses the inputs that have a batch, and its axis in each."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from onnx import ModelProto

from dims64.errors import ReshapeError, UsageError
from dims64.signature.spec import Declared, is_batch_name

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


def choose_batch(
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
