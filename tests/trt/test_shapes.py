"""Every test here runs through both routes."""

import gc
import os

import numpy as np
import pytest
import tensorrt_rtx as trt
from support import models
from support.command import python
from support.skips import HAS_NATIVE_ROUTE

import dims64
from dims64 import Dims64, ShapeFact, ShapeInfo, TDim, add_input, get_shape, set_shape


@pytest.fixture
def network(route):
    return dims64.create_network()


@pytest.fixture
def profile(network):
    return network.builder.create_optimization_profile()


def test_takes_the_route_asked_for(route, network, profile):
    tensor = add_input(network, "x", "float32", [1])
    assert {dims64.route(each) for each in (network, tensor, profile)} == {route}


def test_the_default_is_native_only_where_that_is_verified():
    assert dims64.route(dims64.create_network()) == ("native" if HAS_NATIVE_ROUTE else "python")


def test_the_environment_forces_the_python_route():
    code = "import dims64; print(dims64.route(dims64.create_network()))"
    assert python(code, env=os.environ | {"DIMS64_ROUTE": "python"}).out == "python\n"


@pytest.mark.parametrize(
    ("shape", "extents", "names"),
    [
        (["batch", 3, None, -1], (-1, 3, -1, -1), ["batch", None, None, None]),
        (["?", "past + 1"], (-1, -1), [None, "past + 1"]),
        (ShapeInfo([1, TDim.parse("2*S")]), (1, -1), [None, "2*S"]),
        (ShapeFact(["a b", TDim(4)]), (-1, 4), ["a b", None]),
        (dims64.Tensor(rank=2, dim_value=[-1, 4]), (-1, 4), [None, None]),
        (np.array([0, 2]), (0, 2), [None, None]),
        (trt.Dims([5]), (5,), [None]),
        ((), (), []),
    ],
    ids=str,
)
def test_add_input(network, shape, extents, names):
    tensor = add_input(network, "x", "float16", shape)
    assert (tensor.name, tensor.dtype, tensor.shape[:]) == ("x", trt.float16, extents)
    assert [tensor.get_dimension_name(axis) for axis in range(len(names))] == names
    assert get_shape(tensor) == extents


@pytest.mark.parametrize("dtype", ["int32", "INT32", np.int32, np.dtype("int32"), trt.int32])
def test_spellings_of_a_type(network, dtype):
    assert add_input(network, "x", dtype, [1]).dtype == trt.int32


@pytest.mark.parametrize(
    ("name", "dtype", "shape", "words"),
    [
        ("x", "float32", (-2, 3), "axis 0 of input 'x' is -2"),
        ("x", "float32", [1] * 10, "input 'x' has rank 10, but TensorRT allows at most 8"),
        ("x", "float32", [1, 2.5], r"axis 1 of input 'x' is 2\.5"),
        ("x", "float32", ["224"], "the text '224'"),
        ("x", "float32", [2**32 + 5], "at most 2147483647"),
        ("x", "float32", [2**30] * 2, "too many elements"),
        ("x", "float32", Dims64.invalid(), "not a shape"),
        ("x", "uint16", [1], "has no type uint16"),
        ("x", "flaot32", [1], "did you mean 'float32'"),
        ("taken", "float32", [1], "already has an input 'taken'"),
        ("a\0b", "float32", [1], "cannot name an input"),
    ],
)
def test_add_input_refuses(network, name, dtype, shape, words):
    add_input(network, "taken", "float32", [1])
    with pytest.raises(dims64.Dims64Error, match=words):
        add_input(network, name, dtype, shape)
    assert network.num_inputs == 1


@pytest.mark.parametrize("shape", [Dims64((-1, 5, 6)), [-1, 5, 6], ["n", 5, 6]])
def test_set_shape(network, shape):
    tensor = add_input(network, "x", "float32", [2, 3])
    set_shape(tensor, shape)
    assert tensor.shape[:] == get_shape(tensor=tensor) == (-1, 5, 6)


@pytest.mark.parametrize("shape", [(-2, 3), Dims64((-2, 3)), Dims64((2**32 + 5,))])
def test_a_refused_shape_leaves_the_old_one(network, shape):
    tensor = add_input(network, "x", "float32", [2, 3])
    with pytest.raises(ValueError, match="axis 0 of input 'x'"):
        set_shape(tensor, shape)
    assert get_shape(tensor) == (2, 3)


def test_new_names_replace_all_the_old(network):
    tensor = add_input(network, "x", "float32", ["a", "b"])
    set_shape(tensor, ["b", None])
    assert [tensor.get_dimension_name(axis) for axis in (0, 1)] == ["b", None]


def test_only_an_inputs_shape_can_be_set(network):
    copied = network.add_identity(add_input(network, "x", "float32", [2, 3])).get_output(0)
    with pytest.raises(ValueError, match="not a network input"):
        set_shape(copied, Dims64((6,)))


def test_only_the_native_route_says_which_sentinel_a_tensor_has(route, network):
    a, b = (add_input(network, name, "float32", [size]) for name, size in (("a", 3), ("b", 5)))
    invalid = network.add_elementwise(a, b, trt.ElementWiseOperation.SUM).get_output(0)
    if route == "native":
        assert get_shape(invalid) == Dims64.invalid()
    else:
        with pytest.raises(ValueError, match="invalid or its rank is unknown"):
            get_shape(invalid)


@pytest.mark.parametrize("kind", [Dims64, list])
def test_profile_round_trip(profile, kind):
    shapes = ((0, 3), (8, 3), (32, 3))
    dims64.set_profile_shape(profile, "x", *map(kind, shapes))
    assert dims64.get_profile_shape(profile, "x") == shapes
    assert tuple(each[:] for each in profile.get_shape("x")) == shapes


@pytest.mark.parametrize(
    ("shapes", "words"),
    [
        ([(1, 4), (1, 2), (1, 8)], "axis 1 of input 'x' has min 4, opt 2 and max 8"),
        ([(1,), (1, 2), (1, 8)], "mixes ranks"),
        ([(-1,), (2,), (8,)], "axis 0 of the min of input 'x' is -1"),
        ([(1,), (2,), (2**32 + 5,)], "at most 2147483647"),
    ],
)
def test_a_refused_range_is_not_set(profile, shapes, words):
    with pytest.raises(ValueError, match=words):
        dims64.set_profile_shape(profile, "x", *map(Dims64, shapes))
    with pytest.raises(dims64.ProfileError, match="no range for 'x'"):
        dims64.get_profile_shape(profile, "x")


def test_another_kind_of_object_is_refused(network, profile):
    tensor = add_input(network, "x", "float32", [1])
    for call in [
        lambda: get_shape(network),
        lambda: get_shape(None),
        lambda: set_shape(profile, Dims64((1,))),
        lambda: dims64.get_profile_shape(tensor, "x"),
        lambda: add_input(tensor, "y", "float32", [1]),
    ]:
        with pytest.raises(TypeError, match="expected TensorRT's"):
            call()


def test_a_tensor_and_a_profile_outlive_their_owners(route):
    tensor = add_input(dims64.create_network(), "x", "float32", [2, 3])
    profile = dims64.create_network().builder.create_optimization_profile()
    gc.collect()
    set_shape(tensor, (4,))
    dims64.set_profile_shape(profile, "x", (1,), (2,), (3,))
    assert (get_shape(tensor), dims64.get_profile_shape(profile, "x")[2]) == ((4,), (3,))


@pytest.mark.parametrize(
    "gone",
    [
        "tensor = network.add_identity(tensor).get_output(0); del network",
        "network.remove_tensor(tensor)",
        "tensor = type(tensor).__new__(type(tensor))",
    ],
)
@pytest.mark.parametrize("add", ["dims64.add_input(network, ", "network.add_input("])
@pytest.mark.slow
@pytest.mark.skipif(not HAS_NATIVE_ROUTE, reason="only the Python route is taken here")
def test_the_native_route_refuses_a_tensor_that_tensorrt_does_not_have(gone, add):
    # TensorRT's own `tensor.shape` crashes on these, so they get a process of their own.
    code = f"""
import dims64, pytest, tensorrt_rtx as trt
network = dims64.create_network()
tensor = {add}"x", trt.float32, [2, 3])
{gone}
for call in (dims64.get_shape, lambda tensor: dims64.set_shape(tensor, dims64.Dims64([1]))):
    with pytest.raises(dims64.ShapeError, match="ITensor no longer exists"):
        call(tensor)"""
    assert python(code) == (0, "", "")


@pytest.mark.network
def test_every_tensor_of_a_parsed_model_has_a_shape(network):
    parser = trt.OnnxParser(network, network.builder.logger)
    assert parser.parse_from_file(str(models.minilm()))
    tensors = [layer.get_output(0) for layer in network]
    assert [get_shape(tensor) for tensor in tensors] == [tensor.shape[:] for tensor in tensors]
