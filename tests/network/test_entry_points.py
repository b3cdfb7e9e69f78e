"""`analyze`, `inspect`, `check` and `build` on a network."""

import gc
import pickle
import tracemalloc

import numpy as np
import pytest
import tensorrt_rtx as trt
from network.making import Net, weights

import dims64
from dims64 import analyze, build, check, inspect
from dims64.errors import BuildError, ModelError, ProfileError, ShapeError, ShapeTypeError


def skip_connection():
    """Its height must be even."""
    net = Net()
    x = net.input("N", 3, "H", 8)
    down = net.convolution_nd(x, 16, (3, 3), weights(432), stride_nd=(2, 2), padding_nd=(1, 1))
    down.name = "down"
    up = net.resize(down, scales=(1, 1, 2, 2))
    net.finish(net.concatenation([x, up], name="skip"))
    return net


def test_formulas_and_conditions_name_the_users_layers():
    net = skip_connection()
    analysis = analyze(net.network)
    assert str(analysis.outputs["out"]) == "[N, 19, H, 8]"
    assert analysis.shape("down")[2].evaluate({"H": 10}) == 5
    assert analysis.broken_at({"N": 1, "H": 9}).node == "skip"
    assert analysis.is_complete
    sizes = inspect(net.network).accepted.axes["H"].sizes
    assert [size for size in range(1, 7) if size in sizes] == [2, 4, 6]


@pytest.mark.parametrize("function", [check, build])
def test_a_range_that_cannot_run_is_refused_with_advice(function):
    net = skip_connection()
    with pytest.raises(ProfileError, match=r"(?s)skip .*--dim H="):
        function(net.network, {"N": 1, "H": (2, 8, 15)})


@pytest.mark.filterwarnings("ignore")
def test_the_manifest_has_formulas_and_refuses_what_cannot_run():
    net = skip_connection()
    manifest = build(net.network, {"N": (1, 2, 4), "H": (2, 8, 16)}).manifest
    assert manifest.checked.conditions_complete
    assert manifest.plan({"x": (3, 3, 10, 8)}).output_shapes["out"] == (3, 19, 10, 8)
    with pytest.raises(ShapeError, match="skip"):
        manifest.plan({"x": (3, 3, 9, 8)})


def test_an_analysis_outlives_its_network_and_ignores_later_edits():
    net = skip_connection()
    analysis = analyze(net.network)
    net.last.axis = 0
    del net
    gc.collect()
    assert pickle.loads(pickle.dumps(analysis)).outputs == analysis.outputs


def test_the_network_is_not_changed_and_nothing_is_logged():
    net = skip_connection()
    layers = [net.network.get_layer(index) for index in range(net.network.num_layers)]

    def state():
        tensors = [layer.get_output(0) for layer in layers]
        return (
            net.network.num_layers,
            [(type(layer), layer.name) for layer in layers],
            [(tensor.name, tuple(tensor.shape), tensor.dtype) for tensor in tensors],
        )

    before = state()
    check(net.network, {"N": 1, "H": 8})
    assert state() == before
    assert net.builder.errors == []


def test_large_weights_are_not_copied():
    net = Net()
    table = net.constant(np.zeros((1024, 1024)), "int32")
    net.finish(net.gather(table, net.input("N", dtype="int32"), 0))
    analyze(net.network)  # so that its modules are loaded
    tracemalloc.start()
    analysis = analyze(net.network)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert max(peak, len(pickle.dumps(analysis))) < 200_000


def test_axes_without_names_go_by_their_input():
    net = Net()
    x = net.network.add_input("x", trt.float32, (-1, -1))
    assert analyze(net.finish(net.reshape(x, -1))).outputs["out"].symbols == {"x[0]", "x[1]"}


@pytest.mark.parametrize("name", ["", b"caf\xe9"])
def test_an_inner_tensor_or_a_layer_may_have_any_name(name):
    net = Net()
    inner = net.reshape(net.input("N"), -1, 4, name=name)
    inner.name = name
    analysis = analyze(net.finish(net.identity(inner)))
    assert str(analysis.outputs["out"]) == "[N//4, 4]"
    assert analysis.conditions[0].node


@pytest.mark.parametrize("name", ["", b"caf\xe9"])
def test_an_output_needs_a_name_that_is_text(name):
    net = Net()
    network = net.finish(net.identity(net.input("N")))
    network.get_output(0).name = name
    with pytest.raises(ModelError):
        analyze(network)


def test_unused_layers_have_shapes_and_restrict_nothing():
    net = Net()
    x = net.input("N")
    net.cast(net.reshape(x, -1, 4), trt.float16).name = "unused"
    analysis = analyze(net.finish(net.identity(x)))
    assert (str(analysis.shape("unused")), analysis.dtype("unused").name) == (
        "[N//4, 4]",
        "float16",
    )
    assert analysis.conditions == ()
    assert analysis.is_complete


def test_a_layer_may_read_one_that_was_added_after_it():
    net = Net()
    x = net.input("N")
    result, first = net.identity(x), net.last
    first.set_input(0, net.concatenation([x, x], axis=0))
    assert str(analyze(net.finish(result)).outputs["out"]) == "[2*N]"


def test_a_cycle_or_a_lack_of_outputs_is_a_model_error():
    net = Net()
    result, first = net.identity(net.input("N"), name="first"), net.last
    with pytest.raises(ModelError, match="mark_output"):
        analyze(net.network)
    first.set_input(0, net.identity(result))
    with pytest.raises(ModelError, match="first"):
        analyze(net.finish(result))


INVALID = {
    "extents": lambda net: net.apply("SUM", net.input("N", 3), net.ones(1, 4)),
    "ranks": lambda net: net.apply("SUM", net.input("N", 3), net.ones(3)),
    "window": lambda net: net.pooling_nd(net.input("N", 3), trt.PoolingType.MAX, (2, 2)),
    "slice": lambda net: net.slice(net.input("N", 3), (0,), (1,), (1,)),
    "reshape": lambda net: net.reshape(net.input("N", 3), -1, -1),
    "scales": lambda net: net.quantize(net.input("N", 3), net.ones(4), trt.int8, axis=1),
}


@pytest.mark.parametrize("is_used", [True, False])
@pytest.mark.parametrize("fault", INVALID)
def test_an_invalid_layer_refuses_every_size_and_is_named(fault, is_used):
    net = Net()
    result = INVALID[fault](net)
    net.last.name = "culprit"
    network = net.finish(net.identity(result if is_used else net.network.get_input(0)))
    assert not net.builder.accepts({"x": (2, 3)})
    assert analyze(network).broken_at({"N": 2}).node == "culprit"
    with pytest.raises(ProfileError, match="culprit"):
        check(network, {"N": 2})
    with pytest.raises((ProfileError, BuildError), match="culprit"):
        build(network, {"N": 2})


def test_check_takes_the_formats_that_are_set_on_tensors_as_build_does():
    net = Net()
    x = net.input("N", 3, 2, 2, dtype="float16")
    x.allowed_formats = 1 << int(trt.TensorFormat.HWC8)
    network = net.finish(net.identity(x))
    for checked in (check(network, {"N": 1}), build(network, {"N": 1}).checked):
        assert [each.format for each in checked.buffers] == ["HWC8", "LINEAR"]
    assert check(network, {"N": 1}, io_formats={"x": "CHW2"}).inputs[0].format == "CHW2"


def test_an_attention_goes_by_the_name_that_it_was_given():
    net = Net()
    queries, keys = (net.input(1, 2, name, 32, dtype="float16") for name in "ST")
    softmax = trt.AttentionNormalizationOp.SOFTMAX
    attention = net.network.add_attention(queries, keys, queries, softmax, False)
    attention.name = "self_attention"
    analysis = analyze(net.finish(attention.get_output(0)))
    assert analysis.broken_at({"S": 1, "T": 2}).node == "self_attention"


def test_an_assertion_becomes_a_plain_condition_with_its_message():
    net = Net()
    x = net.input("N")
    net.assertion(net.apply("LESS", net.shape(x), net.constant([100])), "too long")
    (condition,) = analyze(net.finish(net.identity(x))).conditions
    assert str(condition) == "N <= 99"
    assert "too long" in condition.explanation


def test_an_index_past_its_axis_is_a_warning_since_the_engine_builds():
    net = Net()
    given = {0: net.shape(net.input("T")), 1: net.constant(0), 2: net.constant([1])}
    positions = net.fill((1,), trt.FillOperation.LINSPACE, trt.int64, inputs=given)
    network = net.finish(net.gather(net.ones(8, 2), positions, 0, name="table"))
    assert [analyze(network).accepts({"x": (size,)}) for size in (8, 9)] == [True, None]
    with pytest.warns(UserWarning, match="table"):
        assert build(network, {"T": (1, 4, 16)}).data.nbytes


def test_a_loop_that_reads_past_its_tensor_is_unknown():
    net = Net()
    x, loop = net.input("N", 2), net.network.add_loop()
    loop.add_trip_limit(net.constant(4), trt.TripLimit.COUNT)
    rows = loop.add_loop_output(loop.add_iterator(x).get_output(0), trt.LoopOutput.CONCATENATE)
    rows.set_input(1, net.constant(4))
    analysis = analyze(net.finish(rows.get_output(0)))
    assert [analysis.accepts({"x": (size, 2)}) for size in (3, 4)] == [None, True]


def test_an_empty_tensor_builds():
    net = Net()
    joined = net.concatenation([net.input("P", 2), net.ones(0, 2), net.input("S", 2)], axis=0)
    manifest = build(net.finish(joined), {"P": (0, 4, 8), "S": (0, 1, 2)}).manifest
    assert manifest.plan({"x": (0, 2), "y": (0, 2)}).output_shapes["out"] == (0, 2)


@pytest.mark.parametrize("function", [analyze, inspect, check])
def test_anything_else_is_not_a_model(function):
    with pytest.raises(ShapeTypeError, match="INetworkDefinition"):
        function(dims64.create_network().builder)
