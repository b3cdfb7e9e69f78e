"""Compares a rewritten model with its original, row by row, without asking where the rows lie."""

import numpy as np
import onnxruntime
from onnx.helper import tensor_dtype_to_np_dtype

from dims64.model.file import read_model

BATCHES = (1, 3, 5)


def session(path):
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(path, options)


def random_array(rng, spec, shape):
    dtype = tensor_dtype_to_np_dtype(spec.dtype.onnx_code)
    if "mask" in spec.name:
        return (np.arange(shape[-1]) < rng.integers(1, shape[-1] + 1, (*shape[:-1], 1))).astype(
            dtype
        )
    values = rng.standard_normal(shape) if dtype.kind == "f" else rng.integers(0, 2, shape)
    return np.asarray(values, dtype)


def assert_same_rows(original, rewritten, frozen, batch="batch", **sizes):
    """Gives each output's batch axis, or None for one that has no rows."""
    rng, specs = np.random.default_rng(7), read_model(rewritten).inputs
    sizes[batch] = frozen
    axes = {spec.name: spec.shape.index(batch) for spec in specs if batch in spec.shape}

    def draw():
        return {s.name: random_array(rng, s, [sizes.get(n, n) for n in s.axes]) for s in specs}

    shared, old, new = draw(), session(original), session(rewritten)
    runs = [shared | {name: draw()[name] for name in axes} for _ in range(max(BATCHES))]
    results = [old.run(None, feeds) for feeds in runs]
    order = rng.permutation(len(runs) * frozen)
    fits = [set(places(each.shape, frozen)) for each in results[0]]
    for count in BATCHES:
        picked = order[:count]
        feeds = shared | {
            name: joined([run[name] for run in runs], axis, 1, frozen, picked)
            for name, axis in axes.items()
        }
        for index, actual in enumerate(new.run(None, feeds)):
            arrays = [np.atleast_1d(result[index]) for result in results]
            for place in list(fits[index]):
                expected = [joined(arrays, *place, frozen, picked)] if place else arrays
                if not all(is_close(np.atleast_1d(actual), each) for each in expected):
                    fits[index].remove(place)
    assert all(fits), f"wrong rows in the outputs {[i for i, f in enumerate(fits) if not f]}"
    return [min((place[0] for place in each if place), default=None) for each in fits]


def keeps_rows_apart(path, frozen):
    """Whether rows give the same results in another place and company."""
    model, rng = session(path), np.random.default_rng(7)
    shapes = {each.name: each.shape for each in model.get_inputs()}
    rows = {n: rng.standard_normal((2 * frozen, *s[1:]), np.float32) for n, s in shapes.items()}

    def run(picked):
        return np.atleast_1d(model.run(None, {n: each[picked] for n, each in rows.items()})[0])

    runs = [run(np.arange(frozen) + start) for start in (0, frozen)]
    picked = [2 * frozen - 1, *range(frozen - 1)]
    actual = run(picked)
    layouts = filter(None, places(actual.shape, frozen))
    return any(is_close(actual, joined(runs, *place, frozen, picked)) for place in layouts)


def places(shape, frozen):
    """Each axis and outer factor with which an output could hold rows."""
    yield None
    for axis, extent in enumerate(shape or (1,)):
        yield from ((axis, n) for n in range(1, extent + 1) if extent % (n * frozen) == 0)


def joined(arrays, axis, outer, frozen, picked):
    before, after = arrays[0].shape[:axis], arrays[0].shape[axis + 1 :]
    inner = arrays[0].shape[axis] // (outer * frozen)
    split = [array.reshape(*before, outer, frozen, inner, *after) for array in arrays]
    rows = np.concatenate(split, axis + 1).take(picked, axis + 1)
    return rows.reshape(*before, outer * len(picked) * inner, *after)


def is_close(actual, expected):
    if actual.shape != expected.shape:
        return False
    share = 2e-2 if expected.dtype == np.float16 else 2e-4
    actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=1e-2)
    return np.allclose(actual, expected, 0, share * scale, equal_nan=True)
