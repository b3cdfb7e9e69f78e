"""Axes that follow from others, and ranges with a step, from the flags to the manifest."""

import pickle

import onnx
import pytest
from support.command import dims64 as command
from support.graphs import CACHED, CHUNKED, RELU, save_decoder, save_graph

import dims64
from dims64 import Manifest, Profile, ProfileError, Range, TDim

pytestmark = pytest.mark.filterwarnings("error::dims64.Dims64Warning")

BASE = {"past": (0, 8, 64), "sequence": (1, 1, 4)}
PAIR = 'g (float["{}"] a, float["{}"] b) => (float[] x, float[] y) {{ x = Relu(a) y = Relu(b) }}'


@pytest.mark.parametrize(
    "formula", ["past + sequence", "old[1]+new[1]", TDim.parse("sequence+past")]
)
def test_a_formula_gives_the_range_and_draws_no_warning(tmp_path, formula):
    (profile,) = dims64.check(save_graph(tmp_path, CACHED), BASE | {"total": formula}).profiles
    assert profile.axes["total"] == (1, 9, 68)
    assert profile.derived == {"total": TDim.parse("past + sequence")}


@pytest.mark.parametrize(
    "flag", ["total=past+sequence", "'total=past + sequence'", "mask[-1]='past+sequence'"]
)
def test_as_a_flag_and_in_exports(tmp_path, flag):
    flags = ["--dim", "past=0:8:64", "--dim", "sequence=1:1:4", "--dim", flag]
    result = command("export", save_graph(tmp_path, CACHED), *flags, "--to", "trtexec")
    assert (result.status, result.err) == (0, "")
    assert "--maxShapes=old:2x64,new:2x4,mask:2x68" in result.out


@pytest.mark.parametrize(
    ("axes", "words"),
    [
        ({"past": "total - sequence", "sequence": 1, "total": "past + 1"}, "form a cycle"),
        (BASE | {"total": "total + 1"}, "form a cycle"),
        (BASE | {"total": "past + sequense"}, "did you mean 'sequence'"),
        (BASE | {"totl": "past + sequence"}, "did you mean 'total'"),
        (BASE | {"total": "sequence - past"}, "it follows from sequence - past"),
        (BASE | {"total": "sequence // past"}, "has no value"),
        (BASE | {"total": "past + sequence", "mask[1]": 4}, "has a size or a range already"),
        (BASE | {"total": "past + sequence", "mask[0]": "past"}, "has a size or a range already"),
        (BASE | {"total": "past + 2*sequence"}, "total must equal past"),
        (BASE | {"total": (1, 9, 68, 0)}, "step 0"),
        (BASE | {"total": (1, 9, 68, 8)}, "make that 65 or 73"),
    ],
)
def test_what_is_refused(tmp_path, axes, words):
    with pytest.raises(ProfileError, match=words):
        dims64.check(save_graph(tmp_path, CACHED), axes)


def test_a_name_that_is_a_formula_follows_unless_it_is_given_a_range(tmp_path):
    model = save_graph(tmp_path, PAIR.format("n", "2*n + 1"))
    assert dims64.check(model, {"n": (1, 2, 4)}).profiles[0].axes["2*n + 1"].sizes == range(
        3, 10, 2
    )
    (given,) = dims64.check(model, {"n": (1, 2, 4), "2*n + 1": 20}).profiles
    assert (given.axes["2*n + 1"], given.derived) == ((20, 20, 20), {})


def test_a_name_that_is_no_axis_may_serve_in_formulas(tmp_path):
    model = save_graph(tmp_path, PAIR.format("32*h", "64*h"))
    (profile,) = dims64.check(model, {"h": (7, 23, 34)}).profiles
    assert str(profile.axes["32*h"]) == "224:736:1088:32"
    assert profile.derived["64*h"].evaluate({"32*h": 256}) == 512


def test_a_step_draws_no_warning_if_every_size_runs(tmp_path):
    model = save_graph(tmp_path, CHUNKED)
    assert dims64.check(model, {"T": (32, 96, 288, 64)}).warnings == ()
    with pytest.warns(dims64.Dims64Warning, match="only 3 of the 5 sizes"):
        dims64.check(model, {"T": (32, 64, 96, 16)})


def test_a_range_with_a_step_is_still_three_numbers():
    given = Profile({"H": (224, 736, 1088, 32)}).axes["H"]
    assert (tuple(given), given.step, Range(1, 2, 3).step) == ((224, 736, 1088), 32, 1)
    assert given != Range(224, 736, 1088)
    assert pickle.loads(pickle.dumps(given)) == given == Range.read(given.to_json(), "H")


@pytest.mark.parametrize(
    ("axes", "version"),
    [
        ({"a": (1, 2, 3)}, 1),
        ({"a": (2, 4, 8, 2)}, 2),
        ({"a": 1, "b c": 1, "d": "'b c' * a"}, 2),
        ({"b c": 1, "d": "'b c'"}, 2),
    ],
)
def test_a_profile_file_has_the_oldest_version_that_will_do(tmp_path, axes, version):
    dims64.save_profiles(axes, path := tmp_path / "p.toml")
    assert path.read_text().startswith(f"version = {version}\n")
    assert dims64.load_profiles(path) == [Profile(axes)]


def test_plan_works_a_derived_axis_out_or_enforces_it(tmp_path):
    model = save_graph(tmp_path, PAIR.format("n", "m"))
    dims64.build(model, {"n": (2, 4, 8, 2), "m": "n + 1"}, tmp_path / "a.engine")
    manifest = Manifest.load(tmp_path / "a.engine")
    assert manifest.plan({"a": (6,)}).input_shapes == {"a": (6,), "b": (7,)}
    for shapes, words in [
        ({"a": (6,), "b": (5,)}, r"is 5, but must be n \+ 1, which is 7"),
        ({"a": (5,)}, "is 5, but must be 2 to 8 in steps of 2"),
        ({"b": (5,)}, "lacks the shape of 'a'"),
    ]:
        with pytest.raises(dims64.RequestError, match=words):
            manifest.plan(shapes)


@pytest.mark.parametrize(
    ("total", "ranges"), [("past + seq", None), ("total", {"total": "past+seq"})]
)
def test_suggest_writes_the_formula(tmp_path, total, ranges):
    model = save_decoder(tmp_path, total=total)
    log = [{"batch": 1, "past": p, "seq": s} for p, s in ((0, 9), (9, 1), (10, 1), (0, 30))]
    found = dims64.suggest(model, log, 2, ranges=ranges)
    assert {str(each.derived[total]) for each in found.profiles} == {"past + seq"}
    found.save(tmp_path / "p.toml")
    assert dims64.check(model, dims64.load_profiles(tmp_path / "p.toml")).warnings == ()


def test_suggest_with_a_formula_over_a_given_range(tmp_path):
    ranges = {"sequence": (1, 1, 4), "total": "past + sequence"}
    (profile,) = dims64.suggest(
        save_graph(tmp_path, CACHED), [{"past": 3}, {"past": 9}], 1, ranges=ranges
    ).profiles
    assert (profile.axes["past"].max, str(profile.derived["total"])) == (9, "past + sequence")


def test_init_writes_prefill_and_decode_for_a_kv_cache(tmp_path):
    model, path = save_decoder(tmp_path), tmp_path / "p.toml"
    path.write_text(dims64.profile_template(model).replace('"?"', "64"))
    prefill, decode = dims64.check(model, dims64.load_profiles(path)).profiles
    assert (prefill.name, str(prefill.axes["past"]), prefill.axes["total"]) == (
        "prefill",
        "0",
        (1, 64, 64),
    )
    assert (decode.name, str(decode.axes["seq"]), decode.axes["total"]) == (
        "decode",
        "1",
        (2, 65, 65),
    )


def test_init_gives_other_models_one_profile(tmp_path):
    assert dims64.profile_template(save_graph(tmp_path, RELU)).count("\n[[profile]]") == 1
    assert "step = 32" in dims64.profile_template(save_graph(tmp_path, CHUNKED))


def test_tables_fold_126_layers(tmp_path):
    model = save_decoder(tmp_path, layers=126)
    flags = [f"--dim={each}" for each in ("batch=1", "seq=1", "past=1:8:64", "total=past+seq")]
    for result in (command("inspect", model), command("check", model, *flags)):
        assert len(result.out.splitlines()) < 24
        assert result.out.count(".{0..125}.key") == 2
    assert len(command("inspect", model, "--json").json["inputs"]) == 128


def test_a_formula_that_rises_and_falls_has_its_exact_range(tmp_path):
    model = save_graph(tmp_path, PAIR.format("a", "b"))
    (profile,) = dims64.check(model, {"a": (1, 5, 20), "b": "a*(21 - a)"}).profiles
    assert profile.axes["b"] == (20, 80, 110)


def test_a_formula_over_a_helper_is_enforced_or_said_not_to_be(tmp_path):
    model = save_graph(tmp_path, PAIR.format("a", "b"))
    (profile,) = dims64.check(model, {"n": (1, 2, 4), "a": "n*n", "b": "n"}).profiles
    assert str(profile.derived["a"]) == "b*b"
    with pytest.warns(dims64.Dims64Warning, match="only the range of 'a' is kept"):
        dims64.check(model, {"n": (1, 2, 4), "a": "b + 32*n", "b": (1, 2, 3)})
    with pytest.raises(ProfileError, match="'n' has the step 0"):
        dims64.check(model, {"n": (1, 2, 4, 0), "a": "2*n", "b": 1})


def test_a_symbolic_shape_keeps_the_step(tmp_path):
    profile = Profile({"n": (32, 64, 128, 32)}, inputs={"x": ["n", 4]})
    given = dims64.check(save_graph(tmp_path, RELU), profile).profiles[0].axes["N"]
    assert (given.step, str(given._replace(max=256))) == (32, "32:64:256:32")


@pytest.mark.parametrize("ranges", [{"b": "a - 2"}, {"n": (1, 2, 3), "b": "32*n"}])
def test_suggest_takes_any_formula_that_check_does(tmp_path, ranges):
    model = save_graph(tmp_path, PAIR.format("a", "b"))
    found = dims64.suggest(model, [{"a": 10}, {"a": 20}], 1, ranges=ranges)
    assert dims64.check(model, found.profiles).profiles[0].axes["b"].max in (18, 96)


def test_two_inputs_that_are_joined_and_computed_on_are_no_cache(tmp_path):
    text = """g (float[1, T, 4] text, float[1, I, 4] image) => (float[] y) {
        both = Concat<axis = 1>(text, image) y = Relu(both) }"""
    assert "prefill" not in dims64.profile_template(save_graph(tmp_path, text))


def test_a_decoder_whose_axes_have_no_names(tmp_path):
    model = onnx.load(path := save_decoder(tmp_path))
    for dim in (dim for each in model.graph.input for dim in each.type.tensor_type.shape.dim):
        dim.ClearField("dim_param") if dim.dim_param else None
    onnx.save(model, path)
    text = dims64.profile_template(path)
    (tmp_path / "p.toml").write_text(text.replace('"?"', "8"))
    prefill, decode = dims64.check(path, dims64.load_profiles(tmp_path / "p.toml")).profiles
    assert (prefill.inputs["past.1.key"].max, decode.inputs["mask"].max) == ((8, 0, 4), (8, 9, 1))


def test_suggest_finds_a_decoders_formula_itself(tmp_path):
    log = [{"batch": 1, "past": p, "seq": s} for p, s in ((0, 9), (9, 1), (10, 1), (0, 30))]
    found = dims64.suggest(model := save_decoder(tmp_path), log, 2)
    assert max(each.axes["total"].max for each in found.profiles) >= 30
    assert dims64.check(model, found.profiles).warnings == ()


def test_a_range_for_minus_one_goes_to_each_axis_without_a_name(tmp_path):
    model = save_graph(tmp_path, 'g (float["-1", 3, "-1"] x) => (float[] y) { y = Relu(x) }')
    assert dims64.check(model, {"-1": (1, 2, 8)}).profiles[0].inputs["x"].max == (8, 3, 8)
