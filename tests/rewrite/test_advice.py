"""What `check` says of frozen sizes. Each command that it offers is run, and must be a cure."""

import re
import shlex

import pytest
from support.command import dims64, python
from support.graphs import RELU, parse_graph, save_graph
from support.oracles import Builder

from dims64 import ProfileError, check
from dims64.core import shell

FLAT = "g (float[1,3,4,4] x) => (float[1,48] y) <int64[2] s={1,48}> { y = Reshape(x,s) }"
TOKEN = """g (float[N,5,2] x) => (float[N,6,2] y) <float[1,1,2] q={1,2}, int64[3] repeats={8,1,1}> {
    [tile] t = Tile(q,repeats) u = Relu(t) [join] y = Concat<axis=1>(x,u) }"""
SCRAMBLED = """g (float[N,3,4] x) => (float[N,6,2] y) <int64[3] s={1,-1,2}> {
    [fold] r = Reshape(x,s) y = Relu(r) }"""
CONV = "g (float[1,2,4] x) => (float[1,1,4] y) <float[1,2,1] w={1,2}> { y = Conv(x,w) }"
ATTENDS = """g (float[N,S,4] x, float[N,S,4] memory) => (float[N,S,4] y) {
    k = Transpose<perm=[0,2,1]>(memory) w = MatMul(x,k) y = MatMul(w,memory) }"""
HEADS = "g (float[N,S,8] x) => (float[] y) <int64[4] s={0,6,2,4}> { y = Reshape(x,s) }"
TWO_LENGTHS = (
    "--minShapes=x:1x1x4,memory:1x8x4 --optShapes=x:2x1x4,memory:2x64x4 "
    "--maxShapes=x:8x1x4,memory:8x256x4"
)


def offered(result):
    commands = re.findall(r"dims64 (reshape .*)", result.err)
    assert len(commands) <= 1
    return shlex.split(commands[0]) if commands else None


@pytest.mark.parametrize(
    ("text", "ranges", "blamed"),
    [
        (FLAT, "--dim batch=1:2:8", ()),
        (FLAT, "--dim x[0]=1:2:8", ()),
        (FLAT, "--minShapes=x:1x3x4x4 --optShapes=x:2x3x4x4 --maxShapes=x:8x3x4x4", ()),
        (CONV, "--dim x[2]=4:8:16", ()),
        (HEADS, "--dim N=1:2:4 --dim S=1:6:32", ()),
        (TOKEN, "--dim N=1:2:8", ("tile", "'repeats'")),
        (SCRAMBLED, "--dim N=1:2:8", ("fold", "[N, 6, 2]", "[1, 6*N, 2]")),
        (ATTENDS, TWO_LENGTHS, ()),
    ],
)
def test_the_offered_command_cures_the_fault(tmp_path, text, ranges, blamed):
    first = dims64("check", save_graph(tmp_path, text, name="my model.onnx"), *ranges.split())
    assert [name for name in blamed if name not in first.err] == []
    assert "--dim" not in first.err
    words = offered(first)
    assert dims64(*words).status == 0
    second = dims64("check", words[-1], *ranges.split())
    assert (second.status, second.err) == (0, "")


@pytest.mark.parametrize(
    ("text", "ranges"),
    [
        (CONV, "--dim x[1]=1:2:8"),
        ("g (float[2,3] x) => (float[2,3] y) { y = Softmax<axis=0>(x) }", "--dim batch=1:2:8"),
        (ATTENDS.replace("MatMul(w,memory)", "Add(x,memory)"), TWO_LENGTHS.replace("x1x4", "x2x4")),
    ],
)
def test_it_is_not_offered_where_it_cannot_help(tmp_path, text, ranges):
    result = dims64("check", save_graph(tmp_path, text), *ranges.split())
    assert (result.status, offered(result)) == (1, None)


@pytest.mark.parametrize(("sizes", "count"), [("144:400:6400", 1), ("144", 0)])
def test_a_declared_extent_that_holds_at_one_size_is_a_warning(tmp_path, sizes, count):
    model = save_graph(tmp_path, "g (float[1,H,6] x) => (float[1,144,6] y) { y = Relu(x) }")
    result = dims64("check", model, "--dim", f"H={sizes}", "--json")
    assert (result.status, len(result.json["warnings"])) == (0, count)


@pytest.mark.slow
def test_a_check_that_passes_does_not_load_the_rewriter(tmp_path):
    code = """import sys, dims64; dims64.check(sys.argv[1], {"N": (1, 2, 8)})
print(*{"numpy", "onnx", "onnx_ir", "dims64.rewrite"} & sys.modules.keys())"""
    assert python(code, save_graph(tmp_path, RELU)) == (0, "\n", "")


def test_force_keeps_the_cause_and_the_command(tmp_path):
    result = dims64("check", save_graph(tmp_path, TOKEN), "--dim", "N=1:2:8", "--force")
    assert (result.status, "'repeats'" in result.err, offered(result)[2]) == (0, True, "--batch")


def test_the_command_is_quoted_for_windows(tmp_path, monkeypatch):
    monkeypatch.setattr(shell, "_WINDOWS", True)
    with pytest.raises(ProfileError, match=r'--axis "x\[2\]=x_2"'):
        check(save_graph(tmp_path, CONV), {"x[2]": (4, 8, 16)})


@pytest.mark.parametrize("kind", ["ModelProto", "network"])
def test_a_model_in_memory_is_not_told_to_export_or_reshape(kind):
    proto = parse_graph(FLAT)
    builder = Builder(proto.SerializeToString()) if kind == "network" else None
    with pytest.raises(ProfileError, match="make this axis dynamic") as caught:
        check(builder.network if builder else proto, {"x[0]": (1, 2, 8)})
    assert not re.search("export|reshape", str(caught.value))
