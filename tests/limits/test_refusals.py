"""What users are told, for each kind of model that TensorRT does not build."""

import os
import shlex
import warnings

import onnx
import pytest
from limits.written import written_cases
from support.command import dims64 as command
from support.command import python
from support.fuzzing import damaged, rounds
from support.graphs import RELU, save_graph
from support.versions import RTX_VERSION

import dims64
from dims64 import Dims64Warning, LimitError, ModelError, ProfileError, UsageError, build, check
from dims64.checking.tensorrt.target import KNOWN, Release, Target, read_target, releases

DET = "g (float[2, 2] x) => (float y) { y = Det(x) }"
NON_ZERO = "g (float[4] x) => (int64[] y) { y = NonZero(x) }"
SORT = "g (float[N] x) => (float[] y, int64[] i) { k = Shape(x) y, i = TopK(x, k) }"
OUTER = "g (float[N, 1] x) => (float[] y) { t = Transpose(x) o = Add(x, t) y = ReduceMax(o) }"
NONE_INSTALLED = Target(KNOWN)


@pytest.fixture
def saved(tmp_path):
    def save(name):
        case = next(case for case in written_cases() if case.name == name)
        onnx.save(case.model, tmp_path / "model.onnx")
        return tmp_path / "model.onnx", case.ranges

    return save


def warnings_of(*arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", Dims64Warning)
        return check(*arguments, **options).warnings


@pytest.mark.parametrize(
    ("name", "named"),
    [
        ("top_k 5000", ["5000", "3840"]),
        ("non_zero", ["NonZero", "--backend tensorrt"]),
        ("loop Concat<axis = 0>(s, x)", ["Loop", "[2]", "[4]"]),
        ("kernel 1:3:5 Conv", ["'w'", "[1, 1, K, K]"]),
        ("mixed_add float float16", ["'x'", "'z'", "float16", "Cast"]),
        ("image uint8 Transpose", ["'x'", "uint8"]),
        ("cast_through 5", ["'t'", "int16"]),
        ("rank 2 0,1", ["'u'", "9"]),
        ("function Det", ["Det"]),
        ("if_stored 1", ["Det"]),
        ("if_not_taken And(k, k)", ["Det"]),
    ],
)
def test_a_fault_names_its_place_and_force_makes_it_a_warning(saved, name, named):
    with pytest.raises(LimitError) as caught:
        check(*saved(name))
    (fault,) = caught.value.faults
    assert [word for word in named if word not in fault] == []
    assert fault in warnings_of(*saved(name), force=True)


def test_all_faults_come_at_once_and_alike_ones_together(tmp_path):
    dets = " ".join(f"d{index} = Det(x)" for index in range(9))
    text = f"g (float[N, N] x, float16[1] h) => (float[] y) {{ {dets} y = Add(x, h) }}"
    with pytest.raises(ProfileError) as caught:
        check(save_graph(tmp_path, text), {"N": (4, 2, 1)})
    assert len(caught.value.faults) == 3
    assert max(fault.count("\n") for fault in caught.value.faults) <= 5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "advised"),
    [
        ("sort 3841", "N=1:8:3840"),
        ("one_hot 2:3:4", "N=3"),
        ("torch_squeeze 1:2:4", "N=1"),
        ("volume 1:1:1100000 Add", "N=1:1:1048576"),
        *([("squeeze 1:2:4", "N=2:2:4")] * (RTX_VERSION >= (1, 7))),
    ],
)
def test_a_limit_on_the_ranges_comes_with_advice_that_builds(saved, name, advised, tmp_path):
    model, ranges = saved(name)
    refused = command("check", model, "--dim", "N={}:{}:{}".format(*ranges["N"]))
    flags = shlex.split(refused.err.rpartition("try: ")[2])
    assert (refused.status, flags) == (1, ["--dim", advised])
    assert command("build", model, *flags, "-o", tmp_path / "e").status == 0


def test_a_limit_on_the_ranges_says_which_sizes_keep_it(tmp_path):
    with pytest.raises(ProfileError, match=r"^N can be at most 3840, but its max is 5000\n"):
        check(save_graph(tmp_path, SORT), {"N": (1, 8, 5000)})


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::dims64.Dims64Warning")
@pytest.mark.parametrize("name", ["hardmax", "one_hot 2:3:4", "coordinates ScatterND(x, i, u)"])
def test_a_constant_has_one_value_in_all_profiles(saved, name):
    model, ranges = saved(name)
    low, _, high = ranges["N"]
    with pytest.raises(ProfileError, match=f"N must be {low}, but it is {high}"):
        check(model, [{"N": low}, {"N": high}])
    with pytest.raises(dims64.Dims64Error, match="TensorRT-RTX"):
        build(model, [{"N": low}, {"N": high}], force=True)


@pytest.mark.slow
def test_another_tool_needs_the_axis_fixed_in_the_file(tmp_path):
    text = """g (float[N, 2] x, float[M] z) => (float[] y, float[] w) {
        y = EyeLike(x) w = Relu(z) }"""
    model = save_graph(tmp_path, text, name=f"a_{'very_' * 20}long_name.onnx")
    ranges = "--dim=N=2", "--dim=M=3"
    assert command("check", model, *ranges, "--json").json["fixed_axes"] == ["N"]
    export = "--to=trtexec", "--tensorrt=rtx"
    refused = command("export", model, *ranges, *export)
    _, *words = shlex.split(refused.err.rpartition("use: ")[2], posix=os.name != "nt")
    assert (refused.status, command(*words).status) == (1, 0)
    assert command("export", words[-1], "--dim=M=3", *export).status == 0


@pytest.mark.slow
def test_a_network_is_held_against_the_limits_on_volume(tmp_path):
    import tensorrt_rtx as trt

    network = dims64.create_network()
    parser = trt.OnnxParser(network, trt.Logger())
    assert parser.parse_from_file(str(save_graph(tmp_path, OUTER)))
    assert warnings_of(network, {"N": (1, 1, 46340)}, tensorrt="10.3") == ()
    assert "2^31" in warnings_of(network, {"N": (1, 1, 46341)}, tensorrt="10.3")[0]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::dims64.Dims64Warning")
@pytest.mark.parametrize(
    ("name", "ranges", "shape"),
    [
        ("squeeze 1:2:4", {"N": 1}, (3,)),
        ("squeeze 1:2:4", {"N": 4}, (4, 3)),
        ("torch_squeeze 1:2:4", {"N": 1}, (3,)),
        ("kernel 1:3:5 Conv", {"K": 3}, (1, 1, 6, 6)),
    ],
)
def test_an_axis_of_one_size_builds_and_gives_formulas(saved, name, ranges, shape):
    model, _ = saved(name)
    for checked in (check(model, ranges), build(model, ranges).checked):
        assert checked.outputs[0].shape_at(checked.profiles[0].axes, "max") == shape


def test_the_graphs_own_answers_know_no_limit(tmp_path):
    assert dims64.analyze(save_graph(tmp_path, SORT)).accepts({"x": (5000,)}) is True


@pytest.mark.filterwarnings("ignore::dims64.Dims64Warning")
@pytest.mark.parametrize("force", [False, True])
def test_build_names_a_missing_operator_and_is_still_a_model_error(tmp_path, force):
    with pytest.raises(ModelError, match="TensorRT has no Det"):
        build(save_graph(tmp_path, DET), force=force)


@pytest.mark.filterwarnings("ignore::dims64.Dims64Warning")
@pytest.mark.parametrize("operator", ["Add", "Max"])
def test_a_parser_error_has_the_cause_and_nothing_of_the_driver(tmp_path, operator):
    text = f"g (float[4] x, float16[4] h) => (float[] y) {{ y = {operator}(x, h) }}"
    with pytest.raises(ModelError) as caught:
        build(save_graph(tmp_path, text), force=True)
    assert "Half" in str(caught.value)
    assert "cuda" not in str(caught.value).lower()


@pytest.mark.filterwarnings("ignore::dims64.Dims64Warning")
def test_a_builder_error_has_the_cause_and_nothing_of_the_driver(saved):
    with pytest.raises(dims64.BuildError, match="3840") as caught:
        build(*saved("top_k 5000"), force=True)
    assert "cuda" not in str(caught.value).lower()


@pytest.mark.slow
@pytest.mark.damaged_nodes
def test_fuzz_the_limits(tmp_path):
    samples = [case.model.SerializeToString() for case in written_cases()]
    path, refused = tmp_path / "damaged.onnx", 0
    for data in damaged(samples, rounds(1500), seed=12):
        path.write_bytes(data)
        try:
            warnings_of(path, dict.fromkeys(dims64.inspect(path).to_json()["axes"], 2))
        except dims64.Dims64Error as error:
            refused += isinstance(error, LimitError)
    assert refused > 20


def test_a_custom_operator_is_only_a_warning(tmp_path):
    model = save_graph(tmp_path, "g (float[4] x) => (float[4] y) { y = MyPlugin(x) }")
    assert any("--plugin" in warning for warning in warnings_of(model))


def test_a_plugin_may_supply_an_operator_that_the_parser_looks_for(tmp_path):
    model = save_graph(tmp_path, "g (float[4] x) => (float[4] y) { y = Log1p(x) }")
    with pytest.raises(LimitError):
        check(model, tensorrt="rtx-1.7")
    supplied = Target((Release("rtx", 1, 7),), has_plugin={"Log1p"}.__contains__)
    assert warnings_of(model, tensorrt=supplied) == ()


def test_with_none_installed_only_what_fails_everywhere_is_a_fault(tmp_path):
    with pytest.raises(LimitError):
        check(save_graph(tmp_path, DET), tensorrt=NONE_INSTALLED)
    (warning,) = warnings_of(save_graph(tmp_path, NON_ZERO), tensorrt=NONE_INSTALLED)
    assert warning.startswith("TensorRT-RTX ")


@pytest.mark.parametrize("tensorrt", ["10.3", "11", "rtx-1.99"])
def test_a_limit_that_no_builder_has_shown_is_a_warning_with_its_source(tmp_path, tensorrt):
    (warning,) = warnings_of(save_graph(tmp_path, DET), tensorrt=tensorrt)
    assert ("operators.md" in warning) == (tensorrt != "rtx-1.99")
    assert ("TensorRT-RTX 1.4 to 1.7" in warning) == (tensorrt == "rtx-1.99")
    is_rtx = tensorrt.startswith("rtx")
    assert len(warnings_of(save_graph(tmp_path, NON_ZERO), tensorrt=tensorrt)) == is_rtx


@pytest.mark.parametrize(
    ("tensorrt", "most", "warns"),
    [
        ("10.0", 46341, True),
        ("10.10", 46341, True),
        ("10.10", 46340, False),
        ("10.11", 46341, False),
    ],
)
def test_2_to_the_31_elements_before_10_11(tmp_path, tensorrt, most, warns):
    found = warnings_of(save_graph(tmp_path, OUTER), {"N": (1, 1, most)}, tensorrt=tensorrt)
    assert ["'o'" in warning for warning in found] == [True] * warns


def test_2_to_the_31_elements_in_an_input(tmp_path):
    assert len(warnings_of(save_graph(tmp_path, RELU), {"N": 2**29}, tensorrt="10.3")) == 1


HALVES = "g (float16[1, 3, 4, 4] x) => (float16[1, 3, 4, 4] y) { y = Relu(x) }"


@pytest.mark.parametrize(
    ("format", "fine", "doubtful"),
    [
        ("CHW4", ["10.3", "10.11", "rtx-1.4"], ["10.12", "11"]),
        ("HWC", ["10.5", "rtx-1.7"], ["10.3"]),
    ],
)
def test_float16_formats_follow_the_headers(tmp_path, format, fine, doubtful):
    model = save_graph(tmp_path, HALVES)
    for name in (*fine, *doubtful):
        found = warnings_of(model, io_formats={"y": format}, tensorrt=name)
        assert len(found) == (name in doubtful), name


@pytest.mark.slow
@pytest.mark.parametrize("format", ["CHW4", "HWC"])
def test_float16_formats_follow_the_builder(tmp_path, format):
    words = save_graph(tmp_path, HALVES), f"--io-format=y={format}"
    built = command("build", *words, "--force", "-o", tmp_path / "e")
    assert command("check", *words).status == built.status


@pytest.mark.parametrize(
    ("tool", "warns"), [("trtexec", False), ("onnxruntime", False), ("onnxruntime-rtx", True)]
)
def test_export_asks_the_tensorrt_that_the_tool_runs(tmp_path, tool, warns):
    model = save_graph(tmp_path, NON_ZERO.replace("[4]", "[N]"))
    result = command("export", model, "--dim", "N=1:2:4", "--to", tool)
    assert (result.status, "NonZero" in result.err) == (0, warns)


@pytest.mark.parametrize(
    ("texts", "span"),
    [
        (["10.3", " 10.3.0.26", "TensorRT 10.3", "v10.3"], "10.3"),
        (["10.10"], "10.10"),
        (["11", "11.x", 11], "11"),
        (["rtx-1.4", "RTX 1.4.0.76", "tensorrt_rtx-1.4"], "rtx 1.4"),
        (["rtx", None], "rtx {}.{}".format(*RTX_VERSION)),
    ],
)
def test_spellings_of_a_target(texts, span):
    assert {frozenset(read_target(text).releases) for text in texts} == {releases(span)}


@pytest.mark.parametrize("text", ["", "8.6", "1.4", "latest", 10.1])
def test_a_target_that_is_none_is_wrong_usage(text):
    with pytest.raises(UsageError):
        read_target(text)


@pytest.mark.slow
def test_the_default_target_is_read_without_loading_tensorrt(tmp_path):
    code = """import sys; from dims64.cli import main; main(sys.argv[1:])
assert not [name for name in sys.modules if name.startswith(("tensorrt", "numpy"))]"""
    result = python(code, "check", save_graph(tmp_path, RELU), "--dim=N=1", "--json")
    assert (result.status, result.json["tensorrt"]) == (
        0,
        "TensorRT-RTX {}.{}".format(*RTX_VERSION),
    )
