import re

import numpy as np
import onnx
import pytest
from support import models
from support.graphs import parse_graph, save_graph

import dims64
from dims64 import FileError, FormatError
from dims64.model.file import read_model


@pytest.mark.network
def test_only_the_large_weights_are_left_out():
    expected = onnx.load(models.minilm())
    for tensor in expected.graph.initializer:
        if len(tensor.raw_data) > 16 * 1024:
            tensor.ClearField("raw_data")
    assert read_model(models.minilm()).proto == expected


def test_weights_in_nodes_and_branches_are_left_out(tmp_path):
    branch = "b () => (float[] c) { c = Constant<value = float[1] {0}>() }"
    model = parse_graph(f"g (bool x) => (float[] y) {{ y = If<then_branch = {branch}>(x) }}")
    typed = onnx.helper.make_tensor("w", onnx.TensorProto.FLOAT, [9000], np.ones(9000))
    model.graph.node[0].attribute[0].g.node[0].attribute[0].t.CopyFrom(typed)
    onnx.save(model, tmp_path / "model.onnx")
    read = read_model(tmp_path / "model.onnx").proto.graph.node[0].attribute[0].g.node[0]
    assert (read.attribute[0].t.dims, read.attribute[0].t.float_data) == ([9000], [])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"\n<!DOCTYPE html><html>", "web page"),
        (b"PK\x03\x04....", "PyTorch checkpoint"),
        (b"\x08\x07\x3a\xff\x01half", "cut short"),
        (b"\x08\x07", "no graph"),
        (b"vtrt\0\0\0\0", "is an engine"),
        (b'{"format": 1}', "is JSON"),
        (b"\x08\x01\x10\x01\x4a\x04\0\0\0\0", "is an ONNX tensor"),
        (b"hello, world", "another format"),
    ],
)
def test_what_is_not_a_model_gets_its_likely_cause(tmp_path, content, cause):
    (tmp_path / "model.onnx").write_bytes(content)
    with pytest.raises(FormatError, match=cause):
        read_model(tmp_path / "model.onnx")


def test_a_missing_file_and_a_folder(tmp_path):
    for path in (tmp_path / "none.onnx", tmp_path):
        with pytest.raises(FileError, match=re.escape(f"cannot read {path}")):
            read_model(path)


@pytest.mark.parametrize(
    ("declaration", "body", "expected"),
    [
        ("int64[2] k", "y = Reshape(x, k)", True),
        ("int64[1] k", "s = Shape(x) t = Mul(s, k) y = Expand(x, t)", True),
        ("int64[2] k", "s = Shape(k) y = Reshape(x, s)", False),
        ("int64[2] k", "y = Gather(x, k)", False),
        ("int64[N] k", "m = ReduceMax(k) y = Expand(x, m)", False),
    ],
)
def test_shape_tensors(tmp_path, declaration, body, expected):
    model = save_graph(tmp_path, f"g (float[4] x, {declaration}) => (float[] y) {{ {body} }}")
    assert [each.is_shape_tensor for each in read_model(model).inputs] == [False, expected]


@pytest.mark.filterwarnings("ignore::dims64.Dims64Warning")
@pytest.mark.posix
def test_external_constants_are_read_through_a_hub_cache_but_no_other_link(tmp_path):
    blobs, snapshot, elsewhere = (tmp_path / name for name in ("blobs", "snapshot", "elsewhere"))
    for folder in (blobs, snapshot, elsewhere):
        folder.mkdir()
    model = parse_graph("g (float[N, 6] x) => (float[] y) { y = Reshape(x, s) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.int64([-1, 3]), "s"))
    onnx.save(model, blobs / "m", save_as_external_data=True, location="w", size_threshold=0)
    (elsewhere / "w").write_bytes((blobs / "w").read_bytes())
    (snapshot / "m.onnx").symlink_to(blobs / "m")
    for folder, shape in ((blobs, "[2*N, 3]"), (elsewhere, "[?, ?]")):
        (snapshot / "w").unlink(missing_ok=True)
        (snapshot / "w").symlink_to(folder / "w")
        assert str(dims64.check(snapshot / "m.onnx", {"N": 2}).outputs[0].shape) == shape
