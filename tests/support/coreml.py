"""A Core ML model made by coremltools."""

from coremltools.models.datatypes import Array
from coremltools.models.neural_network import NeuralNetworkBuilder


def sample_spec(mode=None):
    """Two layers. The first records its shapes, and the second does not."""
    builder = NeuralNetworkBuilder(
        [("x", Array(1, 4))], [("z", Array(1, 4))], mode, disable_rank5_shape_mapping=True
    )
    first = builder.add_activation("relu", "RELU", "x", "y")
    first.inputTensor.add(rank=2, dimValue=[-1, 4])
    first.outputTensor.add(rank=2)
    builder.add_activation("tanh", "TANH", "y", "z")
    return builder.spec
