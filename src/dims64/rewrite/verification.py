"""Runs the original and the rewritten model in ONNX Runtime, and compares their outputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from dims64.errors import ReshapeError, UsageError
from dims64.rewrite.batch.baked import rows_of
from dims64.rewrite.batch.driver import Batched
from dims64.rewrite.samples import INTEGER_LIMITS, made_up, varied
from dims64.rewrite.source import Array
from dims64.signature.spec import Declared
from dims64.symbolic import TDim

Feeds: TypeAlias = dict[str, Array]

_TOLERANCE, _COARSE_TOLERANCE = 1e-3, 3e-2
"""As a share of an output's largest value. A kernel may sum in another order at another batch."""
_MASK_GAP = 1e3
"""Values this many times above all others are a mask's, such as -1e9, and set no tolerance."""


class Verification(NamedTuple):
    is_verified: bool
    summary: str


@dataclass(frozen=True)
class Comparison:
    """What to compare, and on which inputs."""

    original: Path
    rewritten: bytes
    weights_folder: Path
    shapes: Mapping[Declared, tuple[int, ...]]
    """Each input of the original, with a shape that both models take."""
    sizes: Mapping[str, int]
    """Those of the rewritten model's dynamic axes that give these shapes."""
    given: Mapping[str, Array]
    batched: Batched | None
    is_random: bool
    rounds_coarsely: bool


class _CannotRunError(Exception):
    """ONNX Runtime's errors have no common class."""


def verify(comparison: Comparison) -> Verification:
    """Raises `ReshapeError` if the models differ."""
    if find_spec("onnxruntime") is None:
        return _unverified("ONNX Runtime is not installed; pip install 'dims64[verify]'")
    if any(spec.dtype is None or spec.dtype.bits is None for spec in comparison.shapes):
        return _unverified("the model has inputs that are not tensors of numbers")
    batched = comparison.batched
    batches = [n for n in (3, 2, 5) if n != batched.frozen][:2] if batched else []
    hint = "" if comparison.given else "; to give it inputs, add --input NAME=FILE.npy"
    try:
        trials = _expected(comparison, batches)
    except _CannotRunError as error:
        return _unverified(f"ONNX Runtime cannot run the original: {error}{hint}")
    try:
        session = _Session(comparison.rewritten, comparison.weights_folder)
        for where, feeds, expected in trials:
            for name, actual in session.run(feeds).items():
                if fault := _difference(comparison, expected[name], actual):
                    raise ReshapeError(f"{where}, the rewritten model's {name!r} {fault}")
    except _CannotRunError as error:
        raise ReshapeError(f"ONNX Runtime cannot run the rewritten model: {error}") from error
    summary = "at the original size"
    if batches:
        summary += f", and row by row at batches {min(batches)} and {max(batches)}"
    if comparison.is_random:
        compared = f"only shapes were compared, {summary}" if batched else "it was only run"
        return _unverified(f"the model draws random numbers; {compared}")
    for name in trials[0][2]:
        if all(_is_all_nan(expected[name]) for _, _, expected in trials):
            return _unverified(f"the original's {name!r} holds only NaN{hint}")
    return Verification(True, f"verified with ONNX Runtime {summary}")


def _unverified(cause: str) -> Verification:
    return Verification(False, f"not verified: {cause}")


class _Session:
    def __init__(self, model: Path | bytes, folder: Path | None = None) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        # Fusions depend on which shapes are fixed, and would make the two models round unalike.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_mem_reuse = False  # it trusts declared shapes, which may be the fault
        if folder is not None:
            key = "session.model_external_initializers_file_folder_path"
            options.add_session_config_entry(key, str(folder.absolute()))
        try:
            self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        except Exception as error:
            raise _CannotRunError(str(error).strip()) from error

    def run(self, feeds: Feeds) -> dict[str, Any]:
        names = [each.name for each in self._session.get_outputs()]
        try:
            return dict(zip(names, self._session.run(names, feeds), strict=True))
        except Exception as error:
            raise _CannotRunError(str(error).strip()) from error


def _expected(comparison: Comparison, batches: Sequence[int]) -> list[tuple[str, Feeds, Feeds]]:
    """Inputs for the rewritten model, with the outputs that the original gives for their rows."""
    session = _Session(comparison.original)
    batched = comparison.batched
    runs = -(-max(batches) // batched.frozen) if batched else 1
    for limit in INTEGER_LIMITS:
        feeds = _feeds(comparison, runs, limit)
        try:
            outputs = [session.run(each) for each in feeds]
            break
        except _CannotRunError as error:
            if len(comparison.given) == len(comparison.shapes):
                raise UsageError(
                    f"the original does not run on the given inputs: {error}"
                ) from error
            if limit == INTEGER_LIMITS[-1]:
                raise
    trials = [("at the original size", feeds[0], outputs[0])]
    for count in batches if batched else ():
        assert batched is not None
        inputs, results = dict(feeds[0]), dict(outputs[0])
        for name, axis in batched.inputs.items():
            inputs[name] = _batch_of([each[name] for each in feeds], axis, 1, batched.frozen, count)
        for name, tensor in batched.outputs.items():
            if layout := tensor.layout:
                arrays = [each[name][(None,) * layout.added] for each in outputs]
                outer = TDim(layout.outer).evaluate(comparison.sizes)
                results[name] = _batch_of(arrays, layout.axis, outer, batched.frozen, count)
        trials.append((f"at batch {count}", inputs, results))
    return trials


def _feeds(comparison: Comparison, runs: int, limit: int) -> list[Feeds]:
    """For each run of the original. Inputs that have no batch stay the same."""
    rng = np.random.default_rng(0)
    first = {
        spec.name: np.array(comparison.given[spec.name])
        if spec.name in comparison.given
        else made_up(spec, shape, limit, rng)
        for spec, shape in comparison.shapes.items()
    }
    with_rows = comparison.batched.inputs if comparison.batched else {}
    return [first] + [
        first
        | {
            spec.name: varied(first[spec.name], turn, rng)
            if spec.name in comparison.given
            else made_up(spec, shape, limit, rng)
            for spec, shape in comparison.shapes.items()
            if spec.name in with_rows
        }
        for turn in range(1, runs)
    ]


def _batch_of(arrays: Sequence[Array], axis: int, outer: int, frozen: int, count: int) -> Array:
    """Joins the last `count` rows of several runs, so that rows change both place and company."""
    rows = np.concatenate([rows_of(array, axis, outer, frozen) for array in arrays])[::-1][:count]
    shape = rows.shape[1:]
    split = rows.reshape(count, *shape[:axis], outer, shape[axis] // outer, *shape[axis + 1 :])
    joined = np.moveaxis(split, 0, axis + 1)
    return np.array(joined.reshape(*shape[:axis], count * shape[axis], *shape[axis + 1 :]))


def _difference(comparison: Comparison, expected: Any, actual: Any) -> str | None:
    if not isinstance(expected, np.ndarray):  # a sequence or a map, which holds no rows
        return None
    if comparison.is_random and comparison.batched is None:
        return None  # even its shapes may be drawn
    if (expected.shape or (1,)) != (actual.shape or (1,)):
        return f"is {list(actual.shape)}, but should be {list(expected.shape)}"
    if comparison.is_random or not expected.size:
        return None
    if expected.dtype.kind == "f":
        share = _COARSE_TOLERANCE if comparison.rounds_coarsely else _TOLERANCE
        agree = np.isclose(actual, expected, share, share * _scale(expected) + 1e-6, equal_nan=True)
    else:
        agree = actual == expected
    if agree.all():
        return None
    return (
        f"differs from the original's in {agree.size - agree.sum():,} of {agree.size:,} values; "
        "if made-up inputs could tip a choice such as TopK's, give real ones with --input"
    )


def _scale(array: Array) -> float:
    sizes = np.abs(array[np.isfinite(array)])
    largest = float(sizes.max(initial=0))
    rest = float(sizes[sizes < largest / 10].max(initial=0))
    return rest if largest > _MASK_GAP * max(rest, 1) else largest


def _is_all_nan(value: Any) -> bool:
    is_floats = isinstance(value, np.ndarray) and value.dtype.kind == "f" and value.size > 0
    return is_floats and bool(np.isnan(value).all())
