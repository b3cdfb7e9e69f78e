import numpy as np
import onnx
import pytest
from matplotlib.image import imread
from support import models
from support.command import dims64
from support.graphs import CACHED, RELU, SLICED, parse_graph, save_graph, save_unet
from support.op_profiles import sample_profile

from dims64 import analyze, inspect
from dims64.checking.plot import accepted_grid


def words(text):
    return [" ".join(line.split()) for line in text.splitlines()]


@pytest.mark.network
def test_minilm():
    lines = words(dims64("inspect", models.minilm()).out)
    assert "output last_hidden_state float32 [batch_size, sequence_length, 384]" in lines
    assert {"batch_size: any size", "sequence_length: at most 512"} <= set(lines)
    document = dims64("inspect", models.minilm(), "--json").json
    assert document["axes"]["sequence_length"]["sizes"] == [[1, 512, 1]]
    assert (document["complete"], document["rules"]) == (True, [])


@pytest.mark.network
def test_paddles_detector():
    out = dims64("inspect", models.paddle("detector")).out
    assert "32*ceil(p2o.DynamicDimension.1/32)" in out
    assert ".1: 1–4, 29–32, 61–64, … (every multiple of 32 works)" in out


@pytest.mark.parametrize(
    ("graph", "line"),
    [
        (CACHED, "total must equal past + sequence"),
        (SLICED, "shape tensor k int64 [1]"),
        ("g (float[4, 5] x) => (int64[] y) { y = NonZero(x) }", "after a run; at most 20"),
        ("g (float[N] x) => (float[] y) { y = acme.Mystery(x) }", "(acme::Mystery): there is no"),
        ("g (float[N] x) => (float[] y) { y = acme.Mystery(x) }", "N: no limit found"),
        ("g (float[] x) => (float[] y) { y = Relu(x) }", "input 'x' declares no shape"),
        ("g (float[2] a, float[3] b) => (float[] y) { y = Add(a, b) }", "cannot run at any size"),
    ],
)
def test_what_is_said_of_a_graph(tmp_path, graph, line):
    result = dims64("inspect", save_graph(tmp_path, graph))
    assert result.status == 0
    assert line in "\n".join(words(result.out))


def test_a_name_cannot_drive_the_terminal(tmp_path):
    model = parse_graph(RELU)
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "[bold]\x1b[2J"
    onnx.save(model, tmp_path / "model.onnx")
    out = dims64("inspect", tmp_path / "model.onnx").out
    assert r"[bold]\x1b[2J: any size" in out
    assert "\x1b" not in out


def test_an_engine_and_a_manifest_of_another(tmp_path):
    engine = tmp_path / "model.bin"
    dims64("build", save_graph(tmp_path, RELU), "--dim", "N=1:2:8", "-o", engine)
    for path in (engine, f"{engine}.json"):
        assert "profile 0 N=1:2:8" in words(dims64("inspect", path).out)
    assert dims64("inspect", engine, "--json").json["engine"]["bytes"] == engine.stat().st_size
    engine.write_bytes(engine.read_bytes() + b"more")
    result = dims64("inspect", engine)
    assert (result.status, "belongs to another engine" in result.err) == (2, True)


def test_an_onnx_tensor(tmp_path):
    path = tmp_path / "input_0.pb"
    onnx.save_tensor(onnx.numpy_helper.from_array(np.zeros((2, 3), np.float16), "x"), path)
    assert "tensor x float16 [2, 3] 12 B raw_data" in words(dims64("inspect", path).out)
    assert dims64("inspect", path, "--json").json["tensor"]["shape"] == [2, 3]
    path.write_bytes(path.read_bytes()[:-3])
    result = dims64("inspect", path)
    assert (result.status, "ONNX tensor: it is cut short" in result.err) == (2, True)


def test_a_core_ml_model(tmp_path):
    spec = pytest.importorskip("support.coreml").sample_spec()  # coremltools has few wheels
    (path := tmp_path / "model.mlmodel").write_bytes(spec.SerializeToString())
    lines = words(dims64("inspect", path).out)
    assert {"relu input x [-1, 4]", "tanh output z unknown"} <= set(lines)
    assert dims64("inspect", path, "--json").json["layers"][0]["inputs"][0]["shape"] == [-1, 4]


@pytest.mark.network
def test_an_op_profile_worst_padding_first(tmp_path):
    (path := tmp_path / "profile.pb").write_bytes(sample_profile().SerializeToString())
    assert words(dims64("inspect", path).out)[1] == "97.7% stem fusion [8, 3] [8, 128]"
    operations = dims64("inspect", path, "--json").json["operations"]
    assert [each["name"] for each in operations] == ["stem", "head", "snug"]


@pytest.mark.network
def test_a_picture_shows_the_accepted_share(tmp_path):
    def blue_share(*axes):
        assert dims64("inspect", models.minilm(), "--plot", tmp_path / "p.png", *axes).status == 0
        image = imread(tmp_path / "p.png")
        row = image[len(image) // 3]
        return np.mean(row[:, 2] - row[:, 0] > 0.3)

    assert blue_share() == pytest.approx(512 / 640, abs=0.05)
    assert blue_share("--axis", "sequence_length=1:2048") == pytest.approx(1 / 4, abs=0.03)


@pytest.mark.slow
def test_a_grid_of_two_axes_has_the_analysis_verdicts(tmp_path):
    tied = "g (float[H, 1] a, float[1, W] b) => (float[] y) { y = Concat<axis = 0>(a, b) }"
    square = "g (float[H, W] x) => (float[] y) { y = MatMul(x, x) }"
    for model, shapes in [
        (save_unet(tmp_path), lambda h, w: {"x": (1, 1, h, w)}),
        (save_graph(tmp_path, tied, name="b.onnx"), lambda h, w: {"a": (h, 1), "b": (1, w)}),
        (save_graph(tmp_path, square, name="c.onnx"), lambda h, w: {"x": (h, w)}),
    ]:
        heights, widths, analysis = range(1, 70), range(1, 40), analyze(model)
        grid = accepted_grid(inspect(model).accepted, {"H": heights, "W": widths})
        assert grid.tolist() == [[analysis.accepts(shapes(h, w)) for w in widths] for h in heights]
        assert dims64("inspect", model, "--plot", tmp_path / "p.svg").status == 0


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--plot", "p.txt"], "end its name in .png"),
        (["--plot", "p.png", "--axis", "n"], "did you mean 'N'"),
        (["--plot", "p.png", "--axis", "N=1:9999999"], "1 to 65,536 sizes"),
        (["--plot", "p.png", "--axis", "N=1:2:3"], "NAME=LOW:HIGH"),
        (["--axis", "N"], "add --plot"),
    ],
)
def test_a_picture_that_cannot_be_drawn(tmp_path, monkeypatch, flags, cause):
    monkeypatch.chdir(tmp_path)
    result = dims64("inspect", save_graph(tmp_path, RELU), *flags)
    assert (result.status, cause in result.err) == (2, True)
