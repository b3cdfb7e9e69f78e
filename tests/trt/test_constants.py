import gc
import weakref

import numpy as np
import pytest
import tensorrt_rtx as trt
from onnx import helper
from support.versions import RTX_VERSION

from dims64 import FormatError, OnnxTensor, ShapeError, ShapeTypeError
from dims64.core.element_types import element_type
from dims64.trt.constants import add_constant
from dims64.trt.network import create_builder

COUNT = 4096


@pytest.fixture
def builder():
    return create_builder(trt)


def engine_bytes(builder, network):
    config = builder.create_builder_config()
    config.num_compute_capabilities = 1
    config.set_compute_capability(trt.ComputeCapability.SM120, 0)
    return bytes(builder.build_serialized_network(network, config))


def weights(name):
    return np.random.default_rng(1).integers(-7, 8, COUNT).astype(element_type(name).numpy_dtype())


SOURCES = {
    "array": lambda array: array,
    "strided": lambda array: np.repeat(array, 2)[::2],
    "decoded": lambda array: OnnxTensor.decode(OnnxTensor.from_numpy(array, "w").encode()),
    "typed": lambda array: helper.make_tensor(
        "w", element_type(array.dtype).onnx_code, array.shape, array
    ),
}


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("name", ["float32", "float16", "bfloat16", "int64"])
@pytest.mark.slow
def test_weights_that_the_caller_dropped_reach_the_engine(builder, name, source):
    network = builder.create_network(0)
    constant = add_constant(network, SOURCES[source](weights(name)))
    gc.collect()
    size = weights(name).nbytes
    litter = [np.full(size, 0xAB, np.uint8) for _ in range(64)]  # takes over anything freed
    x = network.add_input("x", constant.dtype, constant.shape)
    network.mark_output(
        network.add_elementwise(x, constant, trt.ElementWiseOperation.SUM).get_output(0)
    )
    engine = engine_bytes(builder, network)
    assert weights(name).tobytes() in engine
    assert litter[0].tobytes() not in engine


@pytest.mark.skipif(RTX_VERSION < (1, 5), reason="1.4 needs a GPU for INT4")
def test_packed_int4_weights_reach_the_engine(builder):
    network = builder.create_network(0)
    constant = add_constant(network, weights("int4").reshape(64, 64))
    scale = add_constant(network, np.full((64, 4), 0.5, np.float16))
    real = network.add_dequantize(constant, scale, trt.float16).get_output(0)
    x, plain = network.add_input("x", trt.float16, (8, 64)), trt.MatrixOperation.NONE
    product = network.add_matrix_multiply(x, plain, real, trt.MatrixOperation.TRANSPOSE)
    network.mark_output(product.get_output(0))
    assert bytes(OnnxTensor.from_numpy(weights("int4")).raw_data) in engine_bytes(builder, network)


def test_an_array_is_borrowed_until_the_network_goes(builder):
    network, array = builder.create_network(0), np.ones(8, np.float32)
    alive = weakref.ref(array)
    add_constant(network, array)
    del array
    gc.collect()
    assert alive() is not None
    del network
    gc.collect()
    assert alive() is None


def test_names_scalars_and_empty_tensors(builder):
    network = builder.create_network(0)
    assert add_constant(network, OnnxTensor.from_numpy(np.int32(1), "one")).name == "one"
    assert tuple(add_constant(network, np.float32(1), "scalar").shape) == ()
    assert tuple(add_constant(network, np.zeros((0, 3), np.float32)).shape) == (0, 3)


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (np.zeros(2), ShapeError, "has no type float64"),
        (np.array(["a"]), ShapeError, "has no type string"),
        (np.zeros((1,) * 9, np.float32), ShapeError, "rank 9"),
        (OnnxTensor("w", "float32", [2], raw_data=b"1234"), FormatError, "'w'.*8 bytes"),
        ([1.0], ShapeTypeError, "np.array"),
    ],
)
def test_refusals_add_no_layer(builder, value, error, text):
    network = builder.create_network(0)
    with pytest.raises(error, match=text):
        add_constant(network, value)
    assert network.num_layers == 0
