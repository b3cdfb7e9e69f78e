import pickle
import re
import shlex
from pathlib import Path

import onnx
import pytest
from support.command import QUOTE, dims64
from support.graphs import parse_graph, save_graph

from dims64 import Dims64Warning, Profile, ProfileError, ShapeInfo, TDim, check


@pytest.fixture
def model_of(tmp_path):
    """A model with these inputs, which puts no condition on them."""

    def make(inputs):
        first = parse_graph(f"g ({inputs}) => (float[] y) {{}}").graph.input[0].name
        return save_graph(tmp_path, f'g ({inputs}) => (float[] y) {{ y = Relu("{first}") }}')

    return make


def faults(model, *profiles):
    with pytest.raises(ProfileError) as caught:
        check(model, profiles)
    return caught.value.faults


def ranges(*shapes, name="a"):
    return Profile(inputs={name: shapes})


@pytest.mark.parametrize(
    ("inputs", "profile", "words"),
    [
        ("float[batch, 4] a", {"batch": (4, 2, 8)}, "axis 0 (batch) of input 'a' has min 4, opt 2"),
        ("float[2] input_ids", ranges(2, name="input"), "did you mean 'input_ids'? known:"),
        ("float[batch] a", {"batch": 1, "bach": 1}, "no axis 'bach'; did you mean 'batch'?"),
        ("float[batch] a", {"batch": 1, "a": 1}, "'a' is an input of shape [batch], not an axis"),
        ("float[2] a", {"batch": 1}, "no input has a dynamic axis"),
        (
            "float[N, 3, ?] a",
            {},
            f"fill in: --dim N=MIN:OPT:MAX --dim {QUOTE}a[2]=MIN:OPT:MAX{QUOTE}",
        ),
        (
            "float[batch, 4] a, float[batch, 4] b",
            Profile(inputs={"a": [(1, 4), (1, 4), (8, 4)], "b": [(1, 4), (1, 4), (16, 4)]}),
            "'batch' is 1:1:8 in input 'a', but 1:1:16 in input 'b'",
        ),
        ("float[N] a", {"N": 1, "a[0]": 2}, "is 1 in the range for 'N', but 2 in"),
        ("float[N, 3, 8, 8] a", ranges(3, 8, 8), "has rank 4, [N, 3, 8, 8], but its range has"),
        ("float[N, 3] a", ranges((1, 3), (1,), (1, 3)), "mixes ranks"),
        ("float[N, 3] a", ranges((1, 3), (1, 3), (1, 4)), "axis 1 of input 'a' is fixed at 3"),
        ("float[] a", {}, "input 'a' declares no shape"),
        ("float[4294967301] a", {}, "no longer match the file"),
        ("float[N] a", {"N": (1, 1, 2**32 + 5)}, "at most 2147483647"),
        ("float[N] a", {"N": (-1, 1, 2)}, "must be at least 0"),
        ("float[N, 1024] a", {"N": (1, 1, 2**30 + 1)}, "limit on volume is 1,099,511,627,776"),
        ("float[1,1,1,1,1,1,1,1,1,1] a", {}, "'a' has rank 10, but TensorRT allows at most 8"),
        ("float[1] a, string[1] b", {}, "'b' has type string"),
    ],
)
def test_refused(model_of, inputs, profile, words):
    (fault,) = faults(model_of(inputs), profile)
    assert words in fault


def test_every_fault_of_every_profile_is_reported_together(model_of):
    found = faults(model_of("float[N, T] a"), {"N": (4, 2, 8), "Z": 1}, {"N": 1})
    assert [fault.split(":")[0] for fault in found] == ["profile 0"] * 3 + ["profile 1"]


def test_an_input_takes_a_named_axis_from_another(model_of):
    model = model_of("float[B, T, 80] a, int64[B] n")
    (profile,) = check(model, ranges((1, 5, 80), (2, 6, 80), (4, 7, 80))).profiles
    assert profile.inputs["n"] == ((1,), (2,), (4,))


@pytest.mark.parametrize(
    "profile",
    [
        {"N": (0, 2, 4), "a[1]": 5},
        {"a[0]": {"min": 0, "opt": 2, "max": 4}, "a[-1]": 5},
        ranges((0, 5), (2, 5), (4, 5)),
        ranges((0, 5), (2, 5), (4, 5), name="*"),
        Profile({"S": (0, 1, 2)}, inputs={"a": ShapeInfo([TDim.parse("2*S"), 5])}),
        Profile({"N": (0, 2, 4)}, inputs={"a": ["N", 5]}),
    ],
    ids=repr,
)
def test_ways_to_say_one_thing(model_of, profile):
    (resolved,) = check(model_of("float[N, ?] a"), profile).profiles
    assert resolved.inputs == {"a": ((0, 5), (2, 5), (4, 5))}


@pytest.mark.parametrize(
    "name", ["past + 1", "a=b:c", pytest.param("$(x); 'y'", marks=pytest.mark.posix), "-n", "长度"]
)
def test_any_text_is_a_name_and_its_flag_can_be_pasted(model_of, name):
    model = model_of(f'float["{name}"] a')
    flags = re.search(r"--dim[ =].*", faults(model, {})[0], re.S)[0].replace("MIN:OPT:MAX", "1:2:3")
    result = dims64("check", model, *shlex.split(flags), "--json")
    assert result.json["profiles"][0]["axes"] == {name: {"min": 1, "opt": 2, "max": 3}}


def test_negative_unset_and_question_marks_are_separate_dynamic_axes(model_of):
    model = model_of('float[-1, ?, "?", "?"] a')
    assert list(check(model, ranges(1, 2, 3, 4)).profiles[0].axes) == [f"a[{i}]" for i in range(4)]


def test_an_extent_of_zero_is_empty_with_a_warning(model_of):
    with pytest.warns(Dims64Warning, match="axis 0 of input 'a' is fixed at 0"):
        assert check(model_of("float[0, 3] a")).profiles[0].inputs["a"].max == (0, 3)


def test_a_given_shape_is_dynamic_where_any_profile_differs(model_of):
    checked = check(model_of("float[] a"), [ranges(1, 3), ranges(2, 3)])
    assert checked.declared[0].shape == (None, 3)


def test_weights_listed_as_inputs_are_not_inputs():
    model = Path(onnx.__file__).parent / "backend/test/data/light/light_resnet50.onnx"
    assert [each.name for each in check(model).inputs] == ["gpu_0/data_0"]


SLICE = "g (float[9] x, int32[1] k) => (float[] y) <int32[1] z = {0}> { y = Slice(x, z, k) }"


def test_a_shape_tensor_takes_values(tmp_path):
    model = save_graph(tmp_path, SLICE)
    assert "input 'k' decides shapes, so TensorRT needs the range of its values" in faults(model)[0]
    assert "does not fit its int32" in faults(model, {"k": 2**31})[0]
    for profile in (
        {"k": (-3, -2, -1)},
        {"k[0]": (-3, -2, -1)},
        ranges([-3], [-2], [-1], name="k"),
    ):
        assert check(model, profile).profiles[0].inputs["k"] == ((-3,), (-2,), (-1,))


@pytest.mark.parametrize("given", [(1, 8), "1:8:32", 1.5, True, {1, 2, 3}, range(3), {"min": 1}])
def test_a_range_of_the_wrong_kind(given):
    with pytest.raises(TypeError, match="the range of 'N'"):
        Profile({"N": given})


def test_a_profile_is_a_value():
    profile = Profile({"N": (1, 2, 3)}, inputs={"a": (1, 2), "b": ["N", 2]}, name="small")
    assert {eval(repr(profile)), pickle.loads(pickle.dumps(profile))} == {profile}
