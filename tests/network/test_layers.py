"""Each type of layer, made by hand, against TensorRT's builder at every small size."""

import pytest
import tensorrt_rtx as trt
from analysis.sweeping import FULL, all_sizes
from network.comparing import Comparison
from network.layer_cases import CASES
from network.making import Net
from support.bindings import with_tensorrt
from trt.test_bindings import JETPACK_6, LATEST

from dims64 import analyze
from dims64.model.network.layers import INTERFACES, read_layers

SIZES = range(8) if FULL else (0, 1, 2, 3, 6)
# The builder passes sizes at which these cannot give a right result, and the verdict is "unknown".
PARTLY_CHECKED = (
    *("convolution", "convolution_with_a_kernel_tensor", "grouped_in_3d"),
    *("attention", "masked_attention", "mixture_of_experts", "ragged_softmax"),
    *("rotary_embedding", "rotary_embedding_at_positions", "scatter_elements"),
)


def made(name):
    net = Net()
    outputs = CASES[name](net)
    net.finish(*(outputs if isinstance(outputs, tuple) else [outputs]))
    return net


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_verdicts_shapes_and_types_are_tensorrts(name):
    comparison = Comparison(made(name).builder)
    for shapes in all_sizes(comparison.analysis, **dict.fromkeys("ABC", SIZES)):
        comparison.at(shapes)
    assert comparison.faults == []
    assert comparison.analysis.unseen == ()
    assert comparison.verdicts[True]
    assert not comparison.verdicts[None] or name.rpartition("-")[0] in PARTLY_CHECKED


def test_every_type_of_layer_is_known_and_has_a_case():
    assert INTERFACES.keys() == trt.LayerType.__members__.keys()
    for interface, attributes in INTERFACES.values():
        for attribute in attributes.split():
            assert hasattr(getattr(trt, interface), attribute.partition(":")[0])
    nets = [made(name) for name in CASES]
    covered = {layer.kind for net in nets for layer in read_layers(net.network)}
    cannot_be_built = {"DIST_COLLECTIVE", "NMS", "NON_ZERO", "PLUGIN", "PLUGIN_V2", "PLUGIN_V3"}
    assert INTERFACES.keys() - covered == cannot_be_built


def test_non_zero_and_nms_give_extents_that_data_decides():
    net = Net()
    places = net.non_zero(net.input("N", 4))
    kept = net.nms(net.input("N", "B", 4), net.input("N", "C", 3), net.constant(5, "int32"))
    analysis = analyze(net.finish(places, kept, net.last.get_output(1)))
    (rank, found), (boxes, columns) = analysis.outputs["out"], analysis.outputs["out1"]
    assert (rank, columns, analysis.outputs["out2"].rank) == (2, 3, 0)
    assert analysis.upper_bound(found).evaluate({"N": 2}) == 8
    assert analysis.upper_bound(boxes).evaluate({"N": 2, "B": 9, "C": 9}) == 30
    assert [str(each) for each in analysis.conditions] == ["B == C"]
    assert analysis.dtype("out").tensorrt_name == places.dtype.name


def test_an_opaque_layer_has_the_extents_that_tensorrt_gives():
    """TensorRT-RTX has no plugins. Its collective layer is read in the same way."""
    net = Net()
    gather, no_reduction = trt.CollectiveOperation.ALL_GATHER, trt.ReduceOperation.NONE
    shared = net.dist_collective(net.input("N", 4), gather, no_reduction, -1, [], name="share")
    analysis = analyze(net.finish(net.reshape(shared, 0, 2, 2)))
    assert analysis.output_shapes({"x": (3, 4)}) == {"out": (None, 2, 2)}
    assert analysis.accepts({"x": (3, 4)}) is None
    assert [each.node for each in analysis.unseen] == ["share"]


def test_top_k_takes_at_most_3840():
    net = Net()
    x = net.input("N", 1)
    net.finish(net.topk(x, trt.TopKOperation.MAX, 1, 1, inputs={1: net.size(x, 0)}))
    comparison = Comparison(net.builder)
    assert [comparison.at({"x": (size, 1)}) for size in (3840, 3841)] == [True, False]
    assert comparison.faults == []


def test_a_shape_tensor_input_is_checked_by_its_values():
    net = Net()
    net.finish(net.shuffle(net.input("N", 4), inputs={1: net.input(2, dtype="int64")}))
    comparison, shapes = Comparison(net.builder), {"x": (3, 4), "y": (2,)}
    targets = ([2, 6], [-1, 6], [0, -1], [5, -1], [2, 5])
    assert [comparison.at(shapes, {"y": each}) for each in targets] == [True] * 3 + [False] * 2
    assert comparison.faults == []
    assert comparison.analysis.output_shapes(shapes, {"y": [-1, 6]}) == {"out": (2, 6)}


MISSING_NAMES = """
import json, tensorrt
from dims64.model.network.layers import INTERFACES
kinds = tensorrt.LayerType.__members__
print(json.dumps([*(kinds.keys() - INTERFACES.keys()), *(
    f"{interface}.{name}"
    for interface, attributes in map(INTERFACES.get, kinds.keys() & INTERFACES.keys())
    for name in (each.partition(":")[0] for each in attributes.split())
    if not hasattr(getattr(tensorrt, interface), name)
)]))
"""


@pytest.mark.slow
@pytest.mark.network
@pytest.mark.parametrize(
    ("version", "optional"), [(JETPACK_6, ["INormalizationLayer.is_v2"]), (LATEST, [])]
)
def test_tensorrt_proper_has_no_other_layers_and_lacks_no_setting(version, optional):
    assert with_tensorrt(version, MISSING_NAMES).json == optional
