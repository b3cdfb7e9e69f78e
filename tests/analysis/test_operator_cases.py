"""onnx's own operator cases, without their declared output shapes."""

import warnings
from collections import Counter
from copy import deepcopy

import numpy as np
import onnx
import pytest
from analysis.sweeping import agree, analyze_proto
from onnx.backend.test.loader import load_model_tests

from dims64.model.declared import declared_outputs

# The last window starts in the padding, which ONNX drops and TensorRT keeps.
RUNTIMES_DIFFER = {
    "test_averagepool_2d_ceil_last_window_starts_on_pad",
    "test_maxpool_2d_ceil_output_size_reduce_by_one",
}


def as_array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def prepared(case):
    """The model with its small integer inputs made constant, and the shapes in and out."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    graph = model.graph
    inputs, outputs = ([as_array(value) for value in side] for side in case.data_sets[0])
    shapes = {}
    for declared, value in zip(graph.input, inputs, strict=False):
        if value.dtype.kind in "iu" and value.size <= 64:
            graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), declared.name))
        else:
            shapes[declared.name] = value.shape
    for declared in graph.output:
        declared.type.tensor_type.ClearField("shape")
    real = {o.name: np.shape(value) for o, value in zip(graph.output, outputs, strict=True)}
    return model, shapes, real


def inferred_by_onnx(model):
    outputs = declared_outputs(onnx.shape_inference.infer_shapes(model))
    return {output.name: output.shape for output in outputs}


@pytest.fixture(scope="module")
def all_cases():
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        return load_model_tests(kind="node")


@pytest.mark.slow
def test_element_types_are_those_of_onnx(all_cases):
    """On every tensor, the inner ones of the expanded functions too, with no type declared."""
    wrong, unknown, counted = [], Counter(), 0
    for case in all_cases:
        graph = onnx.shape_inference.infer_shapes(case.model).graph
        types = {v.name: v.type.tensor_type.elem_type for v in (*graph.value_info, *graph.output)}
        model = deepcopy(case.model)
        del model.graph.value_info[:]
        for output in model.graph.output:
            output.ClearField("type")
        analysis = analyze_proto(model)
        for node in graph.node:
            for name in filter(types.get, node.output):
                counted += 1
                if (ours := analysis.dtype(name)) is None:
                    unknown[node.op_type] += 1
                elif ours.onnx_code != types[name]:
                    wrong.append((case.name, node.op_type, name, ours.name, types[name]))
    print(f"\n{counted} tensors; no type for {unknown.total()}: {unknown}")
    assert wrong == []
    assert unknown.total() < counted / 200


@pytest.mark.slow
def test_none_is_wrong_and_95_percent_are_resolved(all_cases):
    cases = [case for case in all_cases if "_expanded" not in case.name]
    wrong, refused, unresolved, counted, resolved_by_onnx = [], set(), Counter(), 0, 0
    for case in cases:
        graph = case.model.graph
        if not all(value.type.HasField("tensor_type") for value in (*graph.input, *graph.output)):
            analyze_proto(case.model)
            continue
        model, shapes, real = prepared(case)
        analysis = analyze_proto(model)
        counted += 1
        resolved_by_onnx += inferred_by_onnx(model) == real
        if analysis.accepts(shapes) is False:
            refused.add(case.name)
        ours = analysis.output_shapes(shapes)
        if not all(agree(ours[name], real[name]) for name in real):
            wrong.append((case.name, ours, real))
        elif ours != real:
            unresolved[graph.node[-1].op_type] += 1
    resolved = counted - unresolved.total()
    print(f"\n{resolved} of {counted} resolved ({resolved_by_onnx} by onnx); not: {unresolved}")
    assert wrong == []
    assert refused == RUNTIMES_DIFFER
    assert resolved >= resolved_by_onnx
    # The cases come with onnx, whose last release for Python 3.10 has another set.
    assert resolved >= (0.94 if onnx.__version__.startswith("1.23.") else 0.95) * counted
