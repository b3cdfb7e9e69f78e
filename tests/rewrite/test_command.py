"""The command, its files and its verification."""

import os

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from rewrite.rows import assert_same_rows
from support.command import dims64, python
from support.graphs import parse_graph, save_graph

from dims64 import Dims64Warning, ReshapeError, reshape
from dims64.rewrite.batch import site
from dims64.rewrite.batch.layout import Layout

FLAT = """g (float[1,2,3] x) => (float[1,6] y) <int64[2] s={1,6}> {
    [flatten] f = Reshape(x,s) [act] y = Relu(f) }"""


def test_json_has_the_changes_and_the_new_interface(tmp_path):
    result = dims64(
        "reshape", save_graph(tmp_path, FLAT), "--batch", "-o", tmp_path / "o", "--json"
    )
    assert result.status == 0
    assert result.json["verified"] is True
    assert list(result.json["changes"].values()) == [["flatten"]]
    assert result.json["outputs"] == [{"name": "y", "dtype": "float32", "shape": ["batch", 6]}]


def test_names_and_metadata_stay_and_shapes_are_written(tmp_path):
    model = parse_graph(FLAT)
    helper.set_model_props(model, {"labels": "cat,dog"})
    model.doc_string = model.graph.node[0].doc_string = "kept"
    onnx.save(model, tmp_path / "m.onnx")
    result = onnx.load(reshape(tmp_path / "m.onnx", tmp_path / "o.onnx", batch=True).path)
    assert result.metadata_props == model.metadata_props
    assert result.doc_string == result.graph.node[0].doc_string == "kept"
    assert [node.name for node in result.graph.node] == ["flatten", "act"]
    inner = helper.make_tensor_value_info("f", onnx.TensorProto.FLOAT, ["batch", 6])
    assert list(result.graph.value_info) == [inner]


def test_weights_stay_listed_as_inputs_where_the_format_demands_it(tmp_path):
    model = parse_graph(FLAT, opset=8)
    model.ir_version = 3
    model.graph.input.append(helper.make_tensor_value_info("s", onnx.TensorProto.INT64, [2]))
    onnx.save(model, tmp_path / "m.onnx")
    result = reshape(tmp_path / "m.onnx", tmp_path / "o.onnx", batch=True)
    onnx.checker.check_model(result.path, full_check=True)
    assert [spec.name for spec in result.inputs] == ["x"]


def test_a_refusal_has_status_1_and_keeps_the_old_output(tmp_path):
    model = save_graph(tmp_path, "g (float[2,3] x) => (float[2,3] y) { y = Softmax<axis=0>(x) }")
    (output := tmp_path / "o.onnx").write_text("old")
    assert dims64("reshape", model, "--batch", "-o", output).status == 1
    assert output.read_text() == "old"


@pytest.mark.parametrize("make_link", [pytest.param(os.symlink, marks=pytest.mark.posix), os.link])
def test_the_input_is_never_replaced(tmp_path, make_link):
    model = save_graph(tmp_path, FLAT)
    make_link(model, link := tmp_path / "link.onnx")
    before = model.read_bytes()
    assert [dims64("reshape", model, "--batch", "-o", to).status for to in (model, link)] == [2, 2]
    assert model.read_bytes() == before


def test_asking_for_nothing_is_wrong_usage(tmp_path):
    assert dims64("reshape", save_graph(tmp_path, FLAT), "-o", tmp_path / "o").status == 2


@pytest.mark.damaged_nodes
@pytest.mark.parametrize(
    "body", ["y = CumSum(x)", "y = Einsum(x)", "y = Slice(x)", "y = Add(x)", "y = Relu(z)"]
)
@pytest.mark.parametrize("words", [["--batch"], ["--axis", "x[1]=length"]])
def test_a_damaged_node_is_refused(tmp_path, body, words):
    model = save_graph(tmp_path, f"g (float[1,3] x) => (float[1,3] y) {{ {body} }}")
    assert dims64("reshape", model, *words, "-o", tmp_path / "o").status == 1


@pytest.fixture
def external(tmp_path):
    text = """g (float[2,8,8] x) => (float[2,64] y) <int64[2] s={2,64}> {
        f = Reshape(x,s) m = MatMul(f,w) y = Add(m,baked) }"""
    model, rng = parse_graph(text), np.random.default_rng(0)
    arrays = {"w": rng.random((64, 64), "f"), "baked": np.tile(rng.random(64, "f"), (2, 1))}
    model.graph.initializer.extend(numpy_helper.from_array(a, name) for name, a in arrays.items())
    options = {"save_as_external_data": True, "location": "weights.bin", "size_threshold": 256}
    onnx.save(model, tmp_path / "m.onnx", **options)
    return tmp_path / "m.onnx"


def test_external_weights_are_shared_in_one_folder(external):
    result = reshape(external, external.with_name("o.onnx"), batch=True)
    assert result.verified
    assert sorted(p.name for p in external.parent.iterdir()) == ["m.onnx", "o.onnx", "weights.bin"]
    assert assert_same_rows(external, result.path, 2) == [0]
    assert (
        dims64("reshape", external, "--batch", "-o", external.with_name("weights.bin")).status == 2
    )


def test_external_weights_are_copied_to_another_folder_and_replace_nothing(external):
    (folder := external.parent / "other").mkdir()
    (folder / "weights.bin").write_text("another model's")
    result = reshape(external, folder / "o.onnx", batch=True)
    (copy,) = result.weight_files
    assert copy.read_bytes() == external.with_name("weights.bin").read_bytes()
    assert (folder / "weights.bin").read_text() == "another model's"
    assert assert_same_rows(external, result.path, 2) == [0]


@pytest.mark.posix
def test_a_model_of_links_as_hugging_face_caches_it_is_verified(external):
    (snapshot := external.parent / "snapshot").mkdir()
    (blobs := external.parent / "blobs").mkdir()
    for name, blob in (("m.onnx", "1a"), ("weights.bin", "2b")):
        (snapshot / name).symlink_to(external.with_name(name).rename(blobs / blob))
    result = reshape(snapshot / "m.onnx", external.with_name("o.onnx"), batch=True)
    assert result.verified
    assert assert_same_rows(snapshot / "m.onnx", result.path, 2) == [0]


def test_verification_catches_a_wrong_rule(tmp_path, monkeypatch):
    def lets_rows_mix(node):
        node.layouts = [Layout(0)]

    monkeypatch.setitem(site.RULES, "Softmax", site.Rule(lets_rows_mix, False))
    model = save_graph(tmp_path, "g (float[1,3] x) => (float[1,3] y) { y = Softmax<axis=0>(x) }")
    with pytest.raises(ReshapeError):
        reshape(model, tmp_path / "o.onnx", batch=True)
    assert not (tmp_path / "o.onnx").exists()


@pytest.mark.slow
def test_without_onnxruntime_the_result_is_unverified(tmp_path):
    code = """import sys; sys.modules["onnxruntime"] = None
from dims64.cli import main; sys.exit(main(sys.argv[1:]))"""
    model = save_graph(tmp_path, FLAT)
    result = python(code, "reshape", model, "--batch", "-o", tmp_path / "o.onnx", "--json")
    assert (result.status, result.json["verified"]) == (0, False)
    assert "dims64[verify]" in result.err


def test_the_users_inputs_verify_a_model_that_made_up_ones_cannot_run(tmp_path):
    text = """g (int64[1,2] ids) => (float[1,2] y) <int64 first={1000}, float[2] t={3,4}> {
        at = Sub(ids,first) y = Gather(t,at) }"""
    words = ["reshape", save_graph(tmp_path, text), "--batch", "-o", tmp_path / "o.onnx", "--json"]
    assert dims64(*words).json["verified"] is False
    for array, status in (([[1000, 1001]], 0), ([[1000]], 2), ([[0.5, 1]], 2), ([[5, 6]], 2)):
        np.save(tmp_path / "ids.npy", array)
        result = dims64(*words, "--input", f"ids={tmp_path / 'ids.npy'}")
        assert (result.status, result.json.get("verified", False)) == (status, status == 0)


def test_json_names_the_blocking_nodes(tmp_path):
    text = "g (float[2,3] x) => (float[2,3] y) { [mix] y = Softmax<axis=0>(x) }"
    result = dims64(
        "reshape", save_graph(tmp_path, text), "--batch", "-o", tmp_path / "o", "--json"
    )
    assert result.json["nodes"] == ["mix"]


def test_a_function_is_inlined_only_where_its_body_must_change(tmp_path):
    text = """<ir_version: 10, opset_import: ["" : 18, "local" : 1]>
        g (float[1,2,3] x) => (float[1,6] y) <float[2] unread={1,2}> {
            [before] a = local.act(x) [flatten] f = local.flat(a) [after] y = local.act(f)
            [probe] unused = Neg(x) }
        <domain: "local", opset_import: ["" : 18, "local" : 1]>
        act (v) => (o) { t = local.inner(v) o = Mul(t,v) }
        <domain: "local", opset_import: ["" : 18]> inner (v) => (o) { o = Tanh(v) }
        <domain: "local", opset_import: ["" : 18]>
        flat (v) => (o) { s = Constant<value_ints=[1,6]>() o = Reshape(v,s) }"""
    model = onnx.parser.parse_model(text)
    helper.set_model_props(model, {"labels": "cat,dog"})
    onnx.save(model, tmp_path / "m.onnx")
    result = reshape(tmp_path / "m.onnx", tmp_path / "o.onnx", batch=True)
    onnx.checker.check_model(written := onnx.load(result.path), full_check=True)
    assert [each.name for each in written.functions] == ["act", "inner"]
    assert [node.name for node in written.graph.node if node.domain] == ["before", "after"]
    assert result.changes["function inlined"] == ("flatten",)
    assert result.changes["unused node dropped"] == ("probe",)
    assert "unread" in [each.name for each in written.graph.initializer]
    assert written.metadata_props == model.metadata_props
    assert assert_same_rows(tmp_path / "m.onnx", result.path, 1) == [0]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("n = Neg(x) y = Sqrt(n)", "only NaN"),
        ("on = Constant<value=bool{1}>() y = Dropout(x,,on)", "random numbers"),
    ],
)
def test_values_that_cannot_be_compared_are_not_called_verified(tmp_path, body, cause):
    model = save_graph(tmp_path, f"g (float[1,30] x) => (float[1,30] y) {{ {body} }}")
    with pytest.warns(Dims64Warning, match=cause):
        assert not reshape(model, tmp_path / "o.onnx", batch=True).verified


def test_a_masked_value_does_not_hide_a_difference(tmp_path, monkeypatch):
    def lets_rows_mix(node):
        node.layouts = [Layout(0)]

    monkeypatch.setitem(site.RULES, "Softmax", site.Rule(lets_rows_mix, False))
    text = """g (float[1,3] x) => (float[1,3] y) <float[3] mask={-1e9,0,0}> {
        s = Softmax<axis=0>(x) y = Add(s,mask) }"""
    with pytest.raises(ReshapeError, match="differs"):
        reshape(save_graph(tmp_path, text), tmp_path / "o.onnx", batch=True)
