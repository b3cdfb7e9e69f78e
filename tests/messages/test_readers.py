import numpy as np
import pytest
from coremltools.proto.Model_pb2 import Model
from google.protobuf.json_format import MessageToJson
from onnx import helper, numpy_helper
from support.coreml import sample_spec
from support.graphs import parse_graph
from support.op_profiles import op_profile_pb2, sample_profile

from dims64 import FileError, FormatError
from dims64.core.element_types import element_type
from dims64.messages.coreml import CoreMLBlob, CoreMLLayer, read_coreml_layers
from dims64.messages.identify import identify_file
from dims64.messages.tensor_file import TensorSummary, read_tensor_summary

LAYERS = (
    CoreMLLayer("relu", (CoreMLBlob("x", (-1, 4)),), (CoreMLBlob("y", (-1, -1)),)),
    CoreMLLayer("tanh", (CoreMLBlob("y", None),), (CoreMLBlob("z", None),)),
)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="file.pb"):
        data = content if isinstance(content, bytes) else content.SerializeToString()
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return save


def test_a_tensor_file_is_summarised(saved):
    packed = helper.make_tensor("q", 22, [3], [1, 2, 3])
    assert read_tensor_summary(saved(packed)) == TensorSummary(
        "q", element_type("int4"), (3,), 2, "int32_data"
    )
    assert read_tensor_summary(saved(numpy_helper.from_array(np.array(["ab", "c"])))).nbytes == 3


@pytest.mark.parametrize("mode", [None, "classifier", "regressor"])
def test_coreml_layers(saved, mode):
    assert read_coreml_layers(saved(sample_spec(mode))) == LAYERS


def test_coreml_layers_inside_pipelines_branches_and_loops(saved):
    inner, outer = sample_spec().neuralNetwork, Model()
    outer.neuralNetwork.layers.add(name="if", branch={"elseBranch": inner})
    outer.neuralNetwork.layers.add(name="for", loop={"bodyNetwork": inner})
    model = Model(pipelineClassifier={"pipeline": {"models": [{"pipeline": {"models": [outer]}}]}})
    names = [layer.name for layer in read_coreml_layers(saved(model))]
    assert names == ["if", "relu", "tanh", "for", "relu", "tanh"]


def one_layer(**fields):
    return Model(neuralNetwork={"layers": [{"name": "a", "input": ["x"], **fields}]})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (Model(mlProgram={"version": 1}), "an ML program"),
        (Model(glmRegressor={}), "no neural network"),
        (one_layer(inputTensor=[{"rank": 3, "dimValue": [1]}]), "'x' in layer 'a' has rank 3"),
        (one_layer(inputTensor=[{"rank": 2**32 - 1}]), "has rank 4294967295"),
        (one_layer(inputTensor=[{}, {}]), "2 Tensor messages for 1"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        (b"", "empty"),
    ],
)
def test_coreml_faults_are_named(saved, content, cause):
    with pytest.raises(FormatError, match=f"as a Core ML model: .*{cause}"):
        read_coreml_layers(saved(content))


def test_every_truncation_of_a_coreml_model_says_so(saved):
    data = sample_spec().SerializeToString()
    for end in range(1, len(data)):
        with pytest.raises(FormatError, match="cut short"):
            read_coreml_layers(saved(data[:end]))


@pytest.mark.network
def test_files_are_identified_by_content_even_when_cut_short(saved):
    profile, json = sample_profile(), MessageToJson(sample_profile())
    by_provenance = op_profile_pb2().Profile(device_type="TPU", by_provenance=profile.by_program)
    for content, name, kind in [
        (numpy_helper.from_array(np.zeros((2, 9))), "a.pb", "onnx_tensor"),
        (numpy_helper.from_array(np.array(1.0)), "scalar.onnx", "onnx_tensor"),
        (bytes.fromhex("0a0104 1003 4a04 01020304"), "packed_dims.pb", "onnx_tensor"),
        (sample_spec(), "a.MLMODEL", "coreml_model"),
        (sample_spec(), "download", "coreml_model"),
        (profile, "a.pb", "op_profile"),
        (by_provenance, "a.pb", "op_profile"),
        (json.encode(), "a.json", "op_profile"),
        (json.encode("utf-16"), "a.txt", "op_profile"),
    ]:
        path = saved(content, name)
        assert identify_file(path) == kind, name
        assert identify_file(saved(path.read_bytes()[: path.stat().st_size // 2], name)) == kind


def test_other_files_are_none_of_them(saved, tmp_path):
    model = parse_graph("g (float[2] x) => (float[2] y) { y = Relu(x) }")
    tensorflow_graph = b"\x0a\x10\x0a\x01x\x12\x0bPlaceholder"
    sequence = numpy_helper.from_list([np.zeros(2)], "s")
    named = helper.make_model(model.graph, producer_name="pytorch")
    others = [
        model,
        named,
        tensorflow_graph,
        sequence,
        b"",
        b'{"a": 1}',
        b"Just text",
        b"\xff" * 99,
    ]
    for content in others:
        assert identify_file(saved(content, "a.pb")) is None
        assert identify_file(saved(content, "a.onnx")) is None
    with pytest.raises(FileError, match="No such file"):
        identify_file(tmp_path / "gone.pb")
