"""Torch-TensorRT needs a GPU to import, so most of these tests parse our source instead."""

import ast

import pytest

import dims64
from dims64 import ProfileError
from dims64.interop.export import export


def calls(checked):
    """The keywords of each `Input(...)`; `torch.float32` and the like are given as text."""
    tree = ast.parse(export(checked, "torch-tensorrt"))
    return [
        {
            keyword.arg: (
                ast.unparse if isinstance(keyword.value, ast.Attribute) else ast.literal_eval
            )(keyword.value)
            for keyword in call.keywords
        }
        for call in tree.body[-1].value.elts
    ]


def real_inputs(checked):
    pytest.importorskip("torch_tensorrt")
    namespace = {}
    exec(export(checked, "torch-tensorrt"), namespace)
    return namespace["inputs"]


def test_every_kind_of_input(mixed):
    x, bias, gain, k = calls(dims64.check(mixed, {"N": (1, 2, 4), "k": 3}))
    assert x == {
        "min_shape": (1, 8),
        "opt_shape": (2, 8),
        "max_shape": (4, 8),
        "dtype": "torch.float32",
        "name": "x",
        "shared_dims": {0: "N"},
    }
    assert (bias["shape"], gain["shape"]) == ((8,), ())
    assert (k["opt_shape"], k["dtype"], k["is_shape_tensor"]) == ((3,), "torch.int64", True)


def test_several_profiles(model_of):
    model = model_of({"x": ["N", "S"]})
    (x,) = calls(dims64.check(model, [{"N": 1, "S": 7}, {"N": (2, 3, 4), "S": 7}]))
    assert [each["max_shape"] for each in x["profiles"]] == [(1, 7), (4, 7)]
    assert x["shared_dims"] == {0: "N"}
    with pytest.raises(ProfileError, match="'x' has a min of 0"):
        calls(dims64.check(model, [{"N": 1, "S": 7}, {"N": (0, 3, 4), "S": 7}]))


def test_axes_get_distinct_identifiers(model_of):
    names = ["past + 1", "past_1", "2*S"]
    ranges = dict.fromkeys([*names, "x[3]"], (1, 2, 3))
    (x,) = calls(dims64.check(model_of({"x": [*names, None]}), ranges))
    assert x["shared_dims"] == {0: "past_1", 1: "past_1_", 2: "axis_2_S", 3: "x_3"}


def test_an_outputs_format_is_refused(model_of):
    checked = dims64.check(model_of({"x": [1, 3, 8, 8]}), io_formats={"result0": "HWC"})
    with pytest.raises(ProfileError, match="format HWC of output 'result0'"):
        calls(checked)


def test_the_real_input_class(mixed, model_of):
    x, _, gain, k = real_inputs(dims64.check(mixed, [{"N": 1, "k": 2}, {"N": (2, 3, 4), "k": 3}]))
    assert [each["max_shape"] for each in x.profiles] == [(1, 8), (4, 8)]
    assert (gain.shape, k.is_shape_tensor, k.torch_tensor.tolist()) == ((), True, [2])
    (image,) = real_inputs(dims64.check(model_of({"x": [1, 3, 8, 8]}), io_formats={"x": "CHW32"}))
    assert image.format.name == "chw32"


def test_the_real_tracer_ties_axes_of_one_name(model_of):
    model = model_of({"input.1": ["past + 1", 4], "in:0": ["past + 1", 4]})
    inputs = real_inputs(dims64.check(model, {"past + 1": (2, 3, 8)}))
    import torch
    import torch_tensorrt

    class Sum(torch.nn.Module):
        def forward(self, a, b):
            return a + b

    program = torch_tensorrt.dynamo.trace(Sum(), inputs, device="cpu")
    assert [(each.lower, each.upper) for each in program.range_constraints.values()] == [(2, 8)]
