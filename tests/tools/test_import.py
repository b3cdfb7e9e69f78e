import shlex

import pytest
from support.command import dims64

from dims64 import Dims64Warning, Profile, ProfileError, ShapeTypeError, UsageError
from dims64.interop.commands import import_profiles

EXPECTED = [Profile(inputs={"x": ((1, 8), (2, 8), (4, 8)), "k": ((2,), (4,), (8,))})]
SPELLINGS = {
    "trtexec": "--minShapes=x:1x8,k:2 --optShapes=x:2x8,k:4 --maxShapes=x:4x8,k:8",
    "polygraphy": "--trt-min-shapes x:[1,8] k:[2] --trt-opt-shapes x:[2,8] k:[4] "
    "--trt-max-shapes x:[4,8] k:[8]",
    "onnxruntime": "--trt_profile_min_shapes x:1x8,k:2 --trt_profile_opt_shapes x:2x8,k:4 "
    "--trt_profile_max_shapes x:4x8,k:8",
}
SPELLINGS["onnxruntime-rtx"] = SPELLINGS["onnxruntime"].replace("trt_", "nv_")
PASTES = {
    "clean": lambda text: text,
    "en dashes": lambda text: text.replace("--", "–"),
    "em dashes": lambda text: text.replace("--", "—"),
    "hard spaces": lambda text: text.replace(" ", "\u00a0"),
    "hard spaces before flags": lambda text: text.replace(" --", "\u00a0--"),
    "lines": lambda text: text.replace(" ", " \\\n  ") + " \\",
    "unindented lines": lambda text: text.replace(" ", " \\\n"),
    "windows lines": lambda text: text.replace(" --", " \\\r\n--") + "\r\n",
    "joined lines": lambda text: text.replace(" --", " \\ --"),
    "joined and indented lines": lambda text: text.replace(" --", " \\   --"),
    "cmd lines": lambda text: text.replace(" --", " ^\n--"),
    "curly quotes": lambda text: " ".join(
        (word.replace("=", "=“") + "”" if "=" in word else word) if "--" in word else f"“{word}”"
        for word in text.split()
    ),
}


def options(low, opt, high):
    ends = {"min": low, "opt": opt, "max": high}
    return {f"trt_profile_{end}_shapes": text for end, text in ends.items()}


@pytest.mark.parametrize("paste", PASTES)
@pytest.mark.parametrize("tool", SPELLINGS)
def test_as_pasted(tool, paste):
    assert import_profiles(PASTES[paste](SPELLINGS[tool])) == EXPECTED


@pytest.mark.parametrize("tool", SPELLINGS)
def test_every_command_takes_every_spelling(mixed, tmp_path, tool):
    words = SPELLINGS[tool].split()
    for command in (["check"], ["build", "-o", tmp_path / "model.engine"]):
        (profile,) = dims64(*command, mixed, *words, "--json").json["profiles"]
        assert profile["axes"]["N"] == {"min": 1, "opt": 2, "max": 4}
    assert dims64("export", mixed, *words, "--to", "trtexec").out.strip() == SPELLINGS["trtexec"]


@pytest.mark.parametrize(
    "source",
    [
        f"trtexec --onnx=m.onnx {SPELLINGS['trtexec']} --fp16 --minShapesCalib=x:9x9 | tee log",
        f"polygraphy convert m.onnx --fp16 {SPELLINGS['polygraphy']} -o m.engine",
        SPELLINGS["polygraphy"].replace(",", ", ").split(),
        {"device_id": 0, **options("x:1x8,k:2", "k:4,x:2x8,", "x:4x8,k:8")},
    ],
)
def test_whatever_is_not_a_range_is_passed_over(source):
    assert import_profiles(source) == EXPECTED


def test_no_ranges_stand_for_a_static_model():
    assert import_profiles("trtexec --onnx=m.onnx") == import_profiles(options("", "", "")) == []


def test_each_tool_has_its_own_default_for_opt():
    assert import_profiles("--minShapes=x:1 --maxShapes=x:9")[0].inputs["x"].opt == (9,)
    (profile,) = import_profiles("--trt-min-shapes x:[1] --trt-max-shapes x:[9]")
    assert profile.inputs["x"].opt == (1,)
    with pytest.raises(ProfileError, match="has no defaults; add 'trt_profile_opt_shapes'"):
        import_profiles(options("x:1", "", "x:9"))


def test_polygraphys_1_for_a_dynamic_extent_is_pointed_out():
    with pytest.warns(Dims64Warning, match=r"reads \[-1, 3\] for 'x' as \[1, 3\]"):
        assert import_profiles("--input-shapes x:[-1,3]") == [Profile(inputs={"x": (1, 3)})]


def test_a_repeated_name_is_another_profile_for_onnxruntime():
    assert import_profiles(options(*["a:1,a:2,b:3,b:4"] * 3)) == [
        Profile(inputs={"a": [1], "b": [3]}),
        Profile(inputs={"a": [2], "b": [4]}),
    ]
    with pytest.raises(ProfileError, match="max_shapes gives 'b' too few shapes for 1 profile;"):
        import_profiles(options("a:1,b:1", "a:1,b:1", "a:1"))


def test_a_space_that_breaks_onnxruntime_is_found(mixed):
    flags = [f"--{key}={text}" for key, text in options(*["x:1x8, k:2"] * 3).items()]
    assert "there is no input ' k'; did you mean 'k'?" in dims64("check", mixed, *flags).err


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (options(*["in:0:1x3"] * 3), "ends a name at its first colon"),
        (options(*["a:"] * 3), "cannot read 'a:' in trt_profile_min_shapes"),
        ({"trt_profile_min_shape": "a:1"}, "did you mean 'trt_profile_min_shapes'"),
        ("--minShapes=a:1 --maxshapes=a:9", "did you mean '--maxShapes'"),
        ("--trt-min-shapes a:[1] b:1x3", r"cannot read 'b:1x3' in --trt-min-shapes; write NAME:\["),
        ("--trt-min-shapes a b:[1]", "cannot read 'a b:"),
        ("--trt-min-shapes a:[N,3]", r"cannot read 'a:\[N,3\]'"),
        ("--trt-min-shapes --fp16", "cannot read ''"),
        ("--nv_profile_min_shapes=a:1 --nv_profile_min_shapes=a:2", "repeat the names"),
        ("--dim N=1 --trt-min-shapes a:[1]", "--dim and --trt-min-shapes cannot be mixed"),
        ("--trt_profile_min_shapes=a:1 --nv_profile_max_shapes=a:1", "cannot be mixed"),
        ("--shapes='a:1", "cannot split"),
    ],
)
def test_what_cannot_be_read(source, message):
    with pytest.raises(UsageError, match=message):
        import_profiles(source)


@pytest.mark.parametrize("source", [None, b"--dim N=1", [1], options((1, 3), "a:1", "a:1")])
def test_wrong_types(source):
    with pytest.raises(ShapeTypeError):
        import_profiles(source)


def test_a_profile_file(mixed, tmp_path):
    path = tmp_path / "profiles.toml"
    path.write_text("[[profile]]\n[profile.axes]\nN = [1, 2, 4]\nk = [2, 4, 8]\n")
    exported = dims64("export", mixed, "--profiles", path, "--to", "polygraphy")
    assert shlex.split(exported.out) == SPELLINGS["polygraphy"].split(), exported.err
    assert len(dims64("check", mixed, *["--profiles", path] * 2, "--json").json["profiles"]) == 2
    both = dims64("check", mixed, "--profiles", path, "--dim", "N=1")
    assert (both.status, "--profiles and --dim cannot be mixed" in both.err) == (2, True)


def test_a_comment_is_no_range_but_a_name_may_hold_its_mark():
    command = "# it's old: --maxShapes=x:9\ntrtexec --shapes=a#b:2,'c #d':3  # --shapes=x:9"
    assert import_profiles(command) == [Profile(inputs={"a#b": (2,), "c #d": (3,)})]


def test_polygraphys_short_spellings_are_never_passed_over():
    assert import_profiles("--inputs x:[4,8]") == [Profile(inputs={"x": (4, 8)})]
    with pytest.raises(UsageError, match="did you mean '--trt-max-shapes'"):
        import_profiles("--trt-min-shapes x:[1,1] --trt-max x:[8,8]")


@pytest.mark.parametrize(
    "command", ["trtexec --shapes=x:1x3", "polygraphy run m.onnx --input-shapes x:[1,3]"]
)
@pytest.mark.parametrize(
    "ending",
    [
        " > log.txt",
        ">log.txt",
        " 2>&1",
        " 2>&1 | tee x",
        "|tee x",
        " &> x",
        " &",
        "; ls x",
        " && ls",
    ],
)
def test_what_the_shell_takes_is_no_range(command, ending):
    assert import_profiles(f"cd x && {command}{ending}") == import_profiles(command)
    if ending.startswith(" "):
        assert import_profiles((command + ending).split()) == import_profiles(command)


def test_a_quoted_operator_is_part_of_a_name():
    (profile,) = import_profiles("trtexec '--shapes=a1>b|c:1x3' > log.txt")
    assert list(profile.inputs) == ["a1>b|c"]
