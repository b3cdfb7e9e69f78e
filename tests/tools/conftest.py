import os
import subprocess

import onnx
import pytest
from onnx import TensorProto, helper
from support.graphs import save_graph


@pytest.fixture
def graph(tmp_path):
    return lambda text: save_graph(tmp_path, text)


@pytest.fixture
def mixed(graph):
    """Has a dynamic input, a fixed one, a scalar and a shape tensor."""
    return graph(
        """g (float[N, 8] x, float[8] bias, float gain, int64[1] k) => (float[N, ?] y)
        <int64[1] start = {0}, int64[1] axis = {1}> {
            biased = Add(x, bias)
            scaled = Mul(biased, gain)
            y = Slice(scaled, start, k, axis)
        }"""
    )


@pytest.fixture(scope="session")
def model_of(tmp_path_factory):
    """Makes a model from `{input name: shape}`, for names that ONNX's text syntax cannot hold."""
    path = tmp_path_factory.mktemp("named") / "model.onnx"

    def save(shapes):
        def declare(names):
            return [
                helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
                for name, shape in zip(names, shapes.values(), strict=True)
            ]

        outputs = [f"result{index}" for index in range(len(shapes))]
        nodes = [helper.make_node("Relu", [x], [y]) for x, y in zip(shapes, outputs, strict=True)]
        graph = helper.make_graph(nodes, "g", declare(shapes), declare(outputs))
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)]), path)
        return path

    return save


@pytest.fixture(scope="session")
def shell(tmp_path_factory):
    """Runs a line in bash, in a folder that must stay empty, and returns its output."""
    folder = tmp_path_factory.mktemp("shell")

    def run(line):
        environment = os.environ | {"POLYGRAPHY_USE_TENSORRT_RTX": "1"}
        done = subprocess.run(
            ["bash", "-c", line], capture_output=True, cwd=folder, env=environment
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert not list(folder.iterdir())
        return done.stdout.decode()

    return run
