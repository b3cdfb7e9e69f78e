import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import models
from support.command import dims64
from support.graphs import parse_graph, save_graph

from dims64 import FileError, Profile, ProfileError, TDim, check
from dims64.checking.template import profile_template
from dims64.profile.file.reading import load_profiles
from dims64.profile.file.writing import save_profiles

RELU = "g (float[n, 3] x) => (float[] y) { y = Relu(x) }"

numbers = st.integers(-(2**63), 2**63 - 1)
shapes = st.lists(numbers, max_size=3)
profiles = st.builds(
    Profile,
    st.dictionaries(st.text(), numbers | st.tuples(numbers, numbers, numbers), max_size=3),
    inputs=st.dictionaries(st.text(), shapes | st.tuples(shapes, shapes, shapes), max_size=3),
    name=st.none() | st.text(),
)


@given(st.lists(profiles, min_size=1, max_size=3, unique_by=lambda each: each.name))
def test_what_is_saved_is_loaded(tmp_path_factory, saved):
    path = tmp_path_factory.getbasetemp() / "saved.toml"
    save_profiles(saved, path, overwrite=True)
    assert load_profiles(path) == saved


@pytest.mark.parametrize("extent", ["S", 2 * TDim.symbol("S") + 1])
def test_a_symbolic_shape_keeps_its_meaning(tmp_path, extent):
    model, profile = (
        save_graph(tmp_path, RELU),
        Profile({"S": (1, 2, 4)}, inputs={"x": (extent, 3)}),
    )
    save_profiles(profile, tmp_path / "p.toml")
    assert (
        check(model, load_profiles(tmp_path / "p.toml")).profiles == check(model, profile).profiles
    )


@pytest.mark.network
def test_minilm_from_template_to_check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert dims64("init", models.minilm()).status == 0
    path = tmp_path / "profiles.toml"
    assert "# the graph accepts: at most 512\n" in path.read_text()
    with pytest.raises(ProfileError, match="min, opt, max of axis 'sequence_length'"):
        load_profiles(path)
    path.write_text(path.read_text().replace('"?"', "7"))
    assert dims64("check", models.minilm(), "--profiles", path).status == 0
    assert load_profiles(path) == [Profile({"batch_size": 7, "sequence_length": 7}, name="default")]


@pytest.mark.parametrize(
    ("graph", "expected"),
    [
        ("g (float[2] x) => (float[] y) { y = Relu(x) }", "nothing to fill in"),
        ("g (float[?] x) => (float[] y) { y = Relu(x) }", '\n"x[0]" = { min'),
        ("g (float[] x) => (float[] y) { y = Relu(x) }", 'x = { min = ["?"]'),
        ("g (int64[1] s) => (float[] y) { y = ConstantOfShape(s) }", "of s, a shape tensor"),
        ("g (float[1, k] a, float[5, 1] b) => (float[] y) { y = MatMul(a, b) }", "\nk = 5\n"),
        ("g (float[1, k] a, float[m, 1] b) => (float[] y) { y = MatMul(a, b) }", 'm = "k"'),
        ("g (float[n] x) => (float[] y) { y = custom.Op(x) }", "other sizes may fail too"),
    ],
)
def test_a_template_passes_check_once_filled(tmp_path, graph, expected, recwarn):
    model = save_graph(tmp_path, graph)
    text = profile_template(model)
    assert expected in text
    (tmp_path / "p.toml").write_text(text.replace('"?"', "4"))
    assert len(check(model, load_profiles(tmp_path / "p.toml")).profiles) == 1


def test_names_stay_text(tmp_path):
    name = 'a.b "c"\\\r\n[[profile]]\x1b[2J\x7f é'
    model = parse_graph(RELU)
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = name
    model.graph.input[0].name = model.graph.node[0].input[0] = name + "x"
    onnx.save(model, tmp_path / "m.onnx")
    text = dims64("init", tmp_path / "m.onnx", "-o", "-").out
    assert "\x1b" not in text
    (tmp_path / "p.toml").write_text(text.replace('"?"', "4"), encoding="utf-8")
    assert load_profiles(tmp_path / "p.toml") == [Profile({name: 4}, name="default")]


def test_nothing_is_overwritten_unasked(tmp_path):
    model, path = save_graph(tmp_path, RELU), tmp_path / "mine.toml"
    path.write_text("mine")
    with pytest.raises(FileError, match="already exists"):
        save_profiles({"n": 1}, path)
    assert dims64("init", model, "-o", path).status == 2
    assert path.read_text() == "mine"
    assert dims64("init", model, "-o", model, "--overwrite").status == 2
    assert dims64("init", model, "-o", path, "--overwrite").status == 0
    assert path.read_text() == profile_template(model)
