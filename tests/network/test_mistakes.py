"""Layers that TensorRT refuses at any size are explained in plain words."""

import pytest
import tensorrt_rtx as trt
from network.making import Net, weights

from dims64 import ProfileError, analyze, build, check

AS_IS, VECTOR = trt.MatrixOperation.NONE, trt.MatrixOperation.VECTOR


def convolution(net, x, kernel=24, bias=8, **settings):
    return net.convolution_nd(x, 8, (1, 1), weights(kernel), weights(bias), **settings)


def loop(net, x, trips=2, has_next=True, has_length=True):
    """`net.last` is the layer that the arguments spoil."""
    own = net.network.add_loop()
    net.last = own.add_trip_limit(net.constant(trips), trt.TripLimit.COUNT)
    state = own.add_recurrence(x)
    if has_next:
        state.set_input(1, state.get_output(0))
    rows = own.add_loop_output(state.get_output(0), trt.LoopOutput.CONCATENATE)
    if has_length:
        rows.set_input(1, net.constant(2))
    net.last = state if not has_next else rows if not has_length else net.last
    return rows.get_output(0)


def conditional_on_a_vector(net, x):
    own = net.network.add_if_conditional()
    condition = own.set_condition(net.constant([True], "bool"))
    inner = own.add_input(x).get_output(0)
    sides = [net.unary(inner, each) for each in (trt.UnaryOperation.NEG, trt.UnaryOperation.ABS)]
    net.last = condition
    return own.add_output(*sides).get_output(0)


def short_constant(net, _):
    net.kept = weights(5)
    net.last = net.network.add_constant((2, 3), net.kept)
    return net.last.get_output(0)


def half(net, x):
    return net.cast(x, trt.float16)


def integers(net, x):
    return net.cast(x, trt.int32)


# Each is given x, which is [N, 3, 4, 4]. The words are part of what the message must say.
MISTAKES = {
    "sum_ranks": (lambda n, x: n.apply("SUM", x, n.ones(4)), "[?, 3, 4, 4] and [4] differ in rank"),
    "matrix_ranks": (lambda n, x: n.matrix_multiply(x, AS_IS, n.ones(4, 2), AS_IS), "in rank"),
    "vector_ranks": (lambda n, x: n.matrix_multiply(x, AS_IS, x, VECTOR), "in rank"),
    "select_ranks": (lambda n, x: n.select(n.ones(4, dtype="bool"), x, x), "in rank"),
    "slope_ranks": (lambda n, x: n.parametric_relu(x, n.ones(3)), "in rank"),
    "norm_ranks": (lambda n, x: n.normalization(x, n.ones(4), n.ones(4), 8), "in rank"),
    "scales": (lambda n, x: n.resize(x, scales=(2, 2)), "2 scales"),
    "kernel": (lambda n, x: convolution(n, x, kernel=25), "25 kernel weights"),
    "bias": (lambda n, x: convolution(n, x, bias=7), "7 bias weights for 8"),
    "groups": (lambda n, x: convolution(n, x, num_groups=3), "into 3 groups"),
    "kernel_type": (lambda n, x: convolution(n, half(n, x)), "its kernel is float32"),
    "constant": (short_constant, "5 weights, but its shape [2, 3] holds 6"),
    "slice": (lambda n, x: n.slice(x, (0,) * 4, (-1, 1, 1, 1), (1,) * 4), "set_input(2"),
    "softmax": (lambda n, x: n.softmax(x, axes=16), "1 << 3"),
    "sum_types": (lambda n, x: n.apply("SUM", x, half(n, x)), "float32 and float16"),
    "join_types": (lambda n, x: n.concatenation([x, integers(n, x)]), "float32 and int32"),
    "indices": (lambda n, x: n.gather(x, n.ones(1), 0), "indices are float32"),
    "logic": (lambda n, x: n.apply("AND", x, x), "must be bool"),
    "mask": (lambda n, x: n.select(x, x, x), "must be bool"),
    "integers": (lambda n, x: n.softmax(integers(n, x)), "must be a float"),
    "no_next": (lambda n, x: loop(n, x, has_next=False), "next iteration"),
    "no_length": (lambda n, x: loop(n, x, has_length=False), "no length"),
    "trips": (lambda n, x: loop(n, x, trips=[2]), "needs a scalar"),
    "condition": (conditional_on_a_vector, "needs a scalar"),
}


@pytest.mark.parametrize("is_used", [True, False])
@pytest.mark.parametrize("name", MISTAKES)
def test_it_is_named_with_its_cause_each_time_that_it_is_read(name, is_used):
    make, words = MISTAKES[name]
    net = Net()
    result = make(net, x := net.input("N", 3, 4, 4))
    net.last.name = "culprit"
    network = net.finish(net.identity(result if is_used else x))
    builds = not is_used and name in ("norm_ranks", "trips")  # it drops these before it looks
    assert net.builder.accepts({"x": (2, 3, 4, 4)}) is builds
    assert analyze(network).accepts({"x": (2, 3, 4, 4)}) is builds
    for function in () if builds else (check, build):
        with pytest.raises(ProfileError, match="culprit is invalid") as caught:
            function(network, {"N": 2})
        assert words in str(caught.value)


def test_a_resize_whose_shape_replaces_wrong_scales_is_valid():
    net = Net()
    resized = net.resize(net.input(1, 3, 4, 4), scales=(2, 2), shape=(1, 3, 8, 8))
    network = net.finish(resized)
    assert net.builder.accepts({"x": (1, 3, 4, 4)})
    assert analyze(network).accepts({"x": (1, 3, 4, 4)})
