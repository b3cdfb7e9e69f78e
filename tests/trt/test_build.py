import signal

import numpy as np
import onnx
import pytest
import tensorrt_rtx as trt
from support import models
from support.compilers import compile_text
from support.graphs import RELU, SLICED, parse_graph, save_graph

import dims64
from dims64 import Profile, build

RANGES = {"N": (1, 2, 8)}


@pytest.fixture
def model(tmp_path):
    return save_graph(tmp_path, RELU)


def chunked_network():
    """[1, T] to [1, -1, 32], from the user's own builder and logger.

    The 32 is computed with `exp`, which TensorRT evaluates and the analysis does not.
    """
    network = trt.Builder(trt.Logger(trt.Logger.INTERNAL_ERROR)).create_network(0)
    reshape = network.add_shuffle(dims64.add_input(network, "x", "float32", [1, "T"]))
    logarithm = dims64.add_constant(network, np.log(np.float32([32.5])))
    chunk = network.add_unary(logarithm, trt.UnaryOperation.EXP).get_output(0)
    parts = [
        dims64.add_constant(network, np.int64([1, -1])),
        network.add_cast(chunk, trt.int64).get_output(0),
    ]
    reshape.set_input(1, network.add_concatenation(parts).get_output(0))
    network.mark_output(reshape.get_output(0))
    return network


@pytest.mark.slow
@pytest.mark.network
def test_minilm(tmp_path):
    ranges = {"batch_size": (1, 8, 32), "sequence_length": (1, 128, 512)}
    engine = build(models.minilm(), ranges, tmp_path / "model.engine")
    assert (tmp_path / "model.engine").read_bytes() == engine.data
    assert engine.data.nbytes > 80e6
    assert engine.manifest.activation_bytes[0] > 32 * 512 * 384 * 4
    assert engine.checked.warnings == ()


def test_several_profiles(route, model):
    engine = build(model, [{"N": 1}, Profile(inputs={"x": [(2, 4), (4, 4), (8, 4)]})])
    assert len(engine.manifest.activation_bytes) == 2


def test_static_and_scalar_inputs_need_no_profile(tmp_path):
    model = save_graph(tmp_path, "g (float[2] x, float s) => (float[2] y) { y = Mul(x, s) }")
    assert build(model).data.nbytes > 0


def test_a_shape_tensor(tmp_path):
    engine = build(save_graph(tmp_path, SLICED), {"k": (1, 2, 5)})
    assert engine.checked.profiles[0].inputs["k"] == ((1,), (2,), (5,))


def test_an_input_with_no_shape_is_built_with_the_one_given(tmp_path):
    model = save_graph(tmp_path, "g (float[] x) => (float[] y) { y = Relu(x) }")
    engine = build(model, Profile(inputs={"x": [(1, 3), (2, 3), (4, 3)]}))
    assert engine.checked.outputs[0].shape.to_dims64() == (-1, 3)


@pytest.mark.network
def test_question_marks_are_not_one_axis():
    engine = build(models.paddle("classifier"), Profile(inputs={"x": (1, 3, 48, 192)}))
    assert engine.data.nbytes > 500_000


@pytest.fixture
def split_model(tmp_path, monkeypatch):
    """m/model.onnx and m/w.bin, seen from another folder."""
    model = parse_graph('g (float["?", 64] x) => (float[] y) { y = MatMul(x, w) }')
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((64, 64), "f"), "w"))
    (tmp_path / "m").mkdir()
    onnx.save(model, tmp_path / "m/model.onnx", save_as_external_data=True, location="w.bin")
    monkeypatch.chdir(tmp_path)
    return "m/model.onnx"


def test_external_weights(split_model):
    assert build(split_model, {"x[0]": 2}).data.nbytes > 64 * 64 * 4


@pytest.mark.parametrize("step", [dims64.check, build])
def test_a_short_or_missing_weight_file_is_named(split_model, tmp_path, step):
    (tmp_path / "m/w.bin").write_bytes(b"version https://git-lfs.github.com/spec/v1")
    with pytest.raises(OSError, match=r"w\.bin has 42 of 16,384 bytes: it is a Git LFS pointer"):
        step(split_model, {"x[0]": 2})
    (tmp_path / "m/w.bin").unlink()
    with pytest.raises(OSError, match=r"m[/\\]w\.bin is missing"):
        step(split_model, {"x[0]": 2})


@pytest.mark.filterwarnings("ignore:the values of input 'scales'")
@pytest.mark.slow
@pytest.mark.network
@pytest.mark.filterwarnings("ignore::dims64.Dims64Warning")
def test_a_parse_error_names_node_and_cause():
    # TensorRT-RTX 1.5 and earlier have NonZero, and stop at a later node.
    cause = r"NonZero node /dp/flows\.7/NonZero: .*not found|Range node /Range: .*Type is Float"
    with pytest.raises(dims64.ModelError, match=cause):
        build(models.piper(), {"batch_size": 1, "phonemes": (8, 50, 100)}, force=True)


def test_a_failure_has_tensorrts_cause_and_keeps_the_old_file(tmp_path):
    (output := tmp_path / "old.engine").write_bytes(b"old")
    with pytest.raises(dims64.BuildError, match="-1 has no solution") as caught:
        build(chunked_network(), {"T": (32, 65, 320)}, output)
    assert "CUDA" not in str(caught.value)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_an_inconsistent_max_fails_unless_forced():
    with pytest.raises(dims64.ProfileError, match="kMAX values are not self-consistent"):
        build(chunked_network(), {"T": (32, 64, 321)})
    with pytest.warns(dims64.Dims64Warning, match="not self-consistent"):
        assert build(chunked_network(), {"T": (32, 64, 321)}, force=True).data.nbytes


def test_an_axis_that_is_an_expression_takes_its_range_from_the_symbol():
    network = dims64.create_network()
    shape = dims64.ShapeInfo([1, dims64.TDim.parse("2*S + 1")])
    stream = dims64.add_input(network, "x", "float32", shape)
    network.mark_output(network.add_identity(stream).get_output(0))
    for inputs in ({}, {"x": shape}):
        engine = build(network, Profile({"S": (1, 4, 8)}, inputs=inputs))
        assert engine.checked.profiles[0].inputs["x"] == ((1, 3), (1, 9), (1, 17))


def test_options_reach_the_config(model):
    seen = []
    engine = build(
        model,
        RANGES,
        workspace=2**28,
        optimization_level=1,
        targets=["sm_89", "8.6", 89],
        configure=lambda config: seen.extend(
            [
                config.get_memory_pool_limit(trt.MemoryPoolType.WORKSPACE),
                config.builder_optimization_level,
            ]
        ),
    )
    assert (seen, engine.manifest.targets) == ([2**28, 1], ("SM89", "SM86"))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"targets": "SM90"}, "cannot target 'SM90'; known: .*'SM89'"),
        ({"workspace": "2G"}, "number of bytes"),
        ({"optimization_level": 9}, "0 to 5"),
        ({"plugins": ["nowhere.so"]}, "cannot load the plugin library nowhere.so"),
        ({"backend": "tensorrt"}, r"install the extra dims64\[tensorrt\]"),
        ({"output": "no/folder/x.engine"}, "cannot write no/folder"),
        ({"output": "folder/"}, "it is a folder"),
        ({"output": "other.onnx"}, "is a model's name"),
        ({"io_formats": "CHW32"}, r"give \{name: format\}"),
        ({"io_formats": {"z": "CHW32"}}, "no input or output 'z'"),
        ({"io_formats": {"x": "CHW32"}}, "needs rank 3 or more"),
    ],
)
def test_bad_options(model, options, words):
    with pytest.raises(dims64.Dims64Error, match=words):
        build(model, RANGES, **options)


def test_the_model_and_its_weights_are_never_overwritten(tmp_path):
    model = parse_graph("g (float[4] x) => (float[4] y) { y = Add(x, w) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(4, np.float32), "w"))
    path = tmp_path / "m.onnx"
    onnx.save(model, path, save_as_external_data=True, location="m.data", size_threshold=0)
    for output in (path, tmp_path / "m.data"):
        with pytest.raises(dims64.UsageError, match="one of the files to read"):
            build(path, None, output)


def test_a_json_file_that_is_no_manifest_is_kept(model, tmp_path):
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(dims64.UsageError, match="another kind of file"):
        build(model, RANGES, tmp_path / "config")
    assert (tmp_path / "config.json").read_text() == "{}"


def test_what_is_no_path_or_no_range_is_told_so(model):
    for call, given in ((build, onnx.load(model)), (dims64.check, 7), (dims64.analyze, None)):
        with pytest.raises(dims64.ShapeTypeError, match="the path of an ONNX"):
            call(given)
    with pytest.raises(dims64.ShapeTypeError, match=r"Profile\(inputs="):
        build(model, {"x": [(1, 4), (2, 4), (3, 4)]})


def test_the_parsers_warnings_are_passed_on(tmp_path):
    text = "g (double[1] x) => (double[] y) <double[1] w = {1e300}> { y = Add(x, w) }"
    with pytest.warns(dims64.Dims64Warning) as caught:
        engine = build(save_graph(tmp_path, text), None, tmp_path / "e")
    assert any("out of range" in str(each.message) for each in caught)
    assert dims64.Manifest.load(tmp_path / "e") == engine.manifest


def test_an_input_that_is_an_output_is_refused_with_its_fix(tmp_path):
    with pytest.raises(dims64.ProfileError, match="put an Identity node between"):
        build(save_graph(tmp_path, "g (float[1] x) => (float[1] x, float[] y) { y = Relu(x) }"))


def test_a_profile_from_the_hook_is_refused_since_the_manifest_would_lack_it(model):
    profile = dims64.create_network().builder.create_optimization_profile()
    dims64.set_profile_shape(profile, "x", *[(9, 4)] * 3)
    with pytest.raises(dims64.UsageError, match="give it in `profiles`"):
        build(model, RANGES, configure=lambda config: config.add_optimization_profile(profile))


def test_rtx_says_that_it_has_no_timing_cache(model, tmp_path):
    with pytest.warns(dims64.Dims64Warning, match="has no timing cache"):
        build(model, RANGES, timing_cache=tmp_path / "cache")


def test_a_plugin_library_is_loaded(model, tmp_path, capfd):
    source = '#include <unistd.h>\n__attribute__((constructor)) void f(void) {write(1, "in", 2);}'
    library = compile_text(source, tmp_path / "p.c", tmp_path / "p.so", "-w", "-shared", "-fPIC")
    build(model, RANGES, plugins=[library])
    assert capfd.readouterr().out == "in"


def test_an_io_format_reaches_the_network():
    network = dims64.create_network()
    image = dims64.add_input(network, "x", "float32", [1, 13, 2, 1])
    network.mark_output(network.add_activation(image, trt.ActivationType.RELU).get_output(0))
    before, during = image.allowed_formats, []
    note = lambda _: during.append(image.allowed_formats)  # noqa: E731
    checked = build(network, io_formats={"x": "chw32"}, configure=note).checked
    assert (during, image.allowed_formats) == ([1 << int(trt.TensorFormat.CHW32)], before)
    assert checked.inputs[0].nbytes_at({}, "max") == 256


def test_a_format_set_on_the_network_reaches_the_manifest():
    network = dims64.create_network()
    image = dims64.add_input(network, "x", "float32", [1, 13, 2, 1])
    image.allowed_formats = 1 << int(trt.TensorFormat.CHW32) | 1 << int(trt.TensorFormat.HWC)
    network.mark_output(network.add_activation(image, trt.ActivationType.RELU).get_output(0))
    assert [each.format for each in build(network).checked.buffers] == ["CHW32", "LINEAR"]


def test_ctrl_c_cancels(model, tmp_path):
    phases = []

    def interrupt(open_phases):
        phases.append(open_phases[-1].name)
        signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        build(model, RANGES, tmp_path / "x.engine", progress=interrupt)
    assert phases == ["Building engine"]
    assert list(tmp_path.iterdir()) == [model]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
