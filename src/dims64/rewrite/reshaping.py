"""`reshape`, and what it returns."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto

from dims64.analysis.result import tensor_facts
from dims64.core.array_files import read_array
from dims64.core.files import StrPath, require_apart, require_writable
from dims64.core.text import choices
from dims64.core.warning import warn
from dims64.errors import UsageError
from dims64.model.declared import declared_inputs, declared_outputs
from dims64.model.file import OnnxModel, read_model
from dims64.model.graphs import all_nodes
from dims64.model.weights import require_weights, stored_tensors, weight_files
from dims64.rewrite import verification
from dims64.rewrite.annotations import annotate
from dims64.rewrite.samples import sample_sizes
from dims64.rewrite.source import Array, is_random
from dims64.rewrite.steps import Rewritten, pinned, rewritten
from dims64.rewrite.storage import for_runtime, read_whole, write_model
from dims64.signature.signature import Signature, require_mapping
from dims64.signature.spec import Declared


@dataclass(frozen=True)
class Reshaped:
    """What `reshape` wrote."""

    path: Path
    inputs: tuple[Declared, ...]
    outputs: tuple[Declared, ...]
    changes: Mapping[str, tuple[str, ...]]
    """For each kind of edit, the nodes that had it."""
    verified: bool
    """Whether ONNX Runtime found the same values in both models."""
    verification: str
    """What was compared, or why nothing was."""
    weight_files: tuple[Path, ...]
    """Those that were copied beside the result. In one folder, both models share theirs."""


def reshape(
    model: StrPath,
    output: StrPath,
    *,
    batch: bool = False,
    axes: Mapping[str, int | str] | None = None,
    inputs: Mapping[str, Any] | None = None,
    verify: bool = True,
) -> Reshaped:
    """Writes a copy of a model in which frozen sizes are dynamic, or axes are renamed or pinned.

    Args:
        model: An ONNX file.
        output: The file to write.
        batch: Makes axis 0 of the inputs the dynamic axis `batch`, or leaves it its own name. The
            result computes for each row what the original computes for that row.
        axes: Maps an axis, by its name or as `INPUT[i]`, to a name or to a size. A name makes it
            dynamic, and a size pins it. A name that holds "batch", or is N, B or bs, marks the
            batch axis.
        inputs: Arrays or `.npy` files to verify with, at a size that the original takes. Inputs
            that are left out are made up.
        verify: Whether to compare both models in ONNX Runtime before writing. If that is not
            installed, or cannot run the original, there is a `Dims64Warning` instead.

    Returns:
        The new inputs and outputs, what changed, and what was verified.

    Raises:
        ReshapeError: Rows mix, a size cannot be traced, or the models differ. Nothing is written.
        UsageError: Nothing is asked, an axis or input is unknown, or `output` is a file to read.
        FileError, FormatError, ModelError: A file cannot be read or written.
    """
    if not batch and not axes:
        raise UsageError("nothing to change; give --batch or --axis (batch= or axes= in Python)")
    original, target = read_model(model), Path(output)
    require_weights(original)
    inputs = require_mapping({} if inputs is None else inputs)
    files = [each for each in inputs.values() if isinstance(each, str | os.PathLike)]
    require_apart([output], [model, *weight_files(original), *files])
    require_writable(output)
    given = {name: _read_input(original, name, each) for name, each in inputs.items()}

    result = rewritten(read_whole(original.path), original.path, batch, axes or {})
    proto, stale = result.model, Signature(original.inputs).places.keys()
    annotate(proto, result.analysis, stale)
    outcome = verification.Verification(False, "not verified, as asked")
    if verify:
        outcome = verification.verify(_comparison(original, result, given))
        if not outcome.is_verified:
            warn(outcome.summary)
        elif result.plan.freed:
            names = " and ".join(result.plan.frozen)
            summary = f"{outcome.summary}; for {names}, only the original size was compared"
            outcome = outcome._replace(summary=summary)
    if sizes := result.plan.pinned_again:
        annotate(proto, pinned(proto, original.path, sizes), {*stale, *sizes})
    copies = write_model(proto, original.path, target)
    changes: dict[str, tuple[str, ...]] = {}
    for kind, node in result.changes:
        changes[kind] = (*changes.get(kind, ()), node)
    interface = declared_inputs(proto), declared_outputs(proto)
    return Reshaped(target, *interface, changes, *outcome, tuple(copies))


def _read_input(model: OnnxModel, name: str, given: Any) -> Array:
    specs = {spec.name: spec for spec in model.inputs}
    if name not in specs:
        raise UsageError(f"there is no input {name!r}; {choices(str(name), specs)}")
    array = read_array(given) if isinstance(given, str | os.PathLike) else np.asarray(given)
    if (dtype := specs[name].dtype) is None:
        return array
    if not np.can_cast(array.dtype, dtype.numpy_dtype(), "same_kind"):
        raise UsageError(f"input {name!r} is {dtype}, but its array is {array.dtype}; convert it")
    return array.astype(dtype.numpy_dtype())


def _comparison(
    original: OnnxModel, result: Rewritten, given: Mapping[str, Array]
) -> verification.Comparison:
    fixed = dict(result.plan.frozen)
    if result.plan.batch and result.batched:
        fixed[result.plan.batch.name] = result.batched.frozen
    renamed = {spec.name: spec for spec in declared_inputs(result.model)}
    known = _sizes_of(given, renamed, fixed)
    sizes = sample_sizes(result.batched.analysis if result.batched else result.analysis, known)
    shapes = {
        spec: given[spec.name].shape
        if spec.name in given
        else tuple(sizes[n] if isinstance(n, str) else n for n in renamed[spec.name].axes or ())
        for spec in original.inputs
    }
    facts, _ = tensor_facts(result.analysis)
    return verification.Comparison(
        original.path,
        *for_runtime(result.model, original.path),
        shapes,
        sizes,
        given,
        result.batched,
        is_random=any(is_random(node, facts) for node in all_nodes(result.model.graph)),
        rounds_coarsely=_rounds_coarsely(result.model),
    )


def _sizes_of(
    given: Mapping[str, Array], specs: Mapping[str, Declared], fixed: Mapping[str, int]
) -> dict[str, int]:
    sizes = dict(fixed)
    for name, array in given.items():
        if (axes := specs[name].axes) is None:
            continue
        pairs = zip(axes, array.shape, strict=False)
        taken = [sizes.setdefault(axis, n) if isinstance(axis, str) else axis for axis, n in pairs]
        if len(axes) != array.ndim or tuple(taken) != array.shape:
            shape = ", ".join(str(sizes.get(n, n) if isinstance(n, str) else n) for n in axes)
            raise UsageError(
                f"the array for {name!r} is {list(array.shape)}, but the original takes [{shape}]"
            )
    return sizes


def _rounds_coarsely(model: ModelProto) -> bool:
    """Whether a last-bit difference may grow, through 16-bit floats or quantization."""
    halves = (TensorProto.FLOAT16, TensorProto.BFLOAT16)
    types = [value.type.tensor_type.elem_type for value in model.graph.value_info]
    types += (tensor.data_type for tensor in stored_tensors(model))
    quantizes = any("Quantize" in node.op_type for node in all_nodes(model.graph))
    return quantizes or any(each in halves for each in types)
