"""Holds our calls against the bindings of TensorRT 10.3 and 11, whose builders need a GPU."""

import ast
import json
from pathlib import Path

import pytest
from support.bindings import with_tensorrt
from support.graphs import RELU, save_graph

import dims64
from dims64.model.network.layers import INTERFACES

pytestmark = [pytest.mark.slow, pytest.mark.network]

JETPACK_6, LATEST = "10.3.0", "11.4.0.106"
SOURCE = Path(dims64.__file__).parent
CALLERS = [
    *SOURCE.glob("trt/**/*.py"),
    *SOURCE.glob("model/network/**/*.py"),
    SOURCE / "cuda/session.py",
    SOURCE / "cuda/outputs.py",
]
# The source calls each of TensorRT's objects by one name. "" is the module.
CLASSES = {
    "trt": [""],
    "bindings": [""],
    "builder": ["Builder"],
    "config": ["IBuilderConfig"],
    "network": ["INetworkDefinition"],
    "tensor": ["ITensor"],
    "profile": ["IOptimizationProfile"],
    "parser": ["OnnxParser"],
    "error": ["ParserError"],
    "runtime": ["Runtime"],
    "engine": ["ICudaEngine"],
    "context": ["IExecutionContext"],
    "owner": ["Builder", "Runtime"],
    "registry": ["IPluginRegistry"],
}
RTX_ONLY = {
    "Builder.build_serialized_network_to_stream",
    "IStreamWriter",
    "ComputeCapability",
    "IBuilderConfig.get_compute_capability",
    "IBuilderConfig.num_compute_capabilities",
    "IBuilderConfig.set_compute_capability",
}
LOOK_UP = """
import json, sys, tensorrt
from operator import attrgetter
found = {}
for name in sys.argv[1:]:
    try:
        found[name] = str(attrgetter(name)(tensorrt).__doc__)
    except AttributeError:
        pass
print(json.dumps(found))
"""


def nodes_of(paths):
    return [node for path in paths for node in ast.walk(ast.parse(path.read_text("utf-8")))]


def names_used(node):
    """`config.set_flag` is IBuilderConfig.set_flag, and `trt.DataType.HALF` is DataType.HALF."""
    if not isinstance(node, ast.Attribute) or node.attr.startswith("__"):
        return []
    *before, last = ast.unparse(node.value).split(".")
    if before[-1:] == ["trt"]:
        return [f"{last}.{node.attr}"]
    return [f"{kind}.{node.attr}".lstrip(".") for kind in CLASSES.get(last.lstrip("_"), ())]


def our_own_members():
    """A variable called `tensor` or `engine` may also hold an object of ours."""
    classes = (node for node in nodes_of(SOURCE.rglob("*.py")) if isinstance(node, ast.ClassDef))
    members = (member for each in classes for member in each.body)
    return {
        ast.unparse(m.target) if hasattr(m, "target") else getattr(m, "name", "") for m in members
    }


@pytest.mark.parametrize("version", [JETPACK_6, LATEST])
def test_every_name_and_keyword_that_we_use_exists(version):
    nodes = nodes_of(CALLERS)
    ours = our_own_members() | set(dir(UnicodeDecodeError))  # `error` is often an exception
    names = {name for node in nodes for name in names_used(node)} - RTX_ONLY
    found = json.loads(with_tensorrt(version, LOOK_UP, *names).out)
    assert {"IBuilderConfig.set_flag", "IExecutionContext.execute_async_v3"} <= found.keys()
    assert {name for name in names - found.keys() if name.split(".")[-1] not in ours} == set()
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        for name in found.keys() & names_used(call.func):
            assert all(f"{keyword.arg}: " in found[name] for keyword in call.keywords), name


@pytest.mark.parametrize("version", [JETPACK_6, LATEST])
def test_every_method_that_we_override_exists(version):
    methods = {
        (ast.unparse(base).removeprefix("trt."), method.name)
        for node in nodes_of(CALLERS)
        if isinstance(node, ast.ClassDef)
        for base in node.bases
        if ast.unparse(base).startswith("trt.") and base.attr not in RTX_ONLY
        for method in node.body
    }
    assert ("IOutputAllocator", "notify_shape") in methods
    names = {name for kind, method in methods for name in (kind, f"{kind}.{method}")}
    found = with_tensorrt(version, LOOK_UP, *names).json
    for kind, method in methods:  # some are no attributes, and only their class's docstring tells
        assert f"{kind}.{method}" in found or f"def {method}(" in found[kind], method


@pytest.mark.parametrize("version", [JETPACK_6, LATEST])
def test_each_of_a_version_s_layer_types_can_be_read(version):
    wanted = {kind: interface for kind, (interface, settings) in INTERFACES.items() if settings}
    names = [*(f"LayerType.{kind}" for kind in wanted), *wanted.values()]
    found = with_tensorrt(version, LOOK_UP, *names).json
    interfaces = {name for kind, name in wanted.items() if f"LayerType.{kind}" in found}
    assert "IShuffleLayer" in interfaces
    assert interfaces <= found.keys()


DECIDE = """
import json, sys, tensorrt
from dims64.model.file import read_model
from dims64.trt import precision
chosen = precision.model_precision(tensorrt, read_model(sys.argv[1]), tuple(sys.argv[2:]), False)
print(json.dumps([chosen, precision.network_flags(tensorrt, chosen)]))
"""


@pytest.mark.parametrize(
    ("version", "kind", "asked", "chosen", "flags"),
    [
        (JETPACK_6, "float", [], ["fp32"], 0),
        (JETPACK_6, "float16", [], ["strongly-typed"], 0b10),
        (JETPACK_6, "float", ["strongly-typed"], ["strongly-typed"], 0b10),
        (JETPACK_6, "float", ["fp16", "bf16"], ["fp32", "fp16", "bf16"], 0),
        (JETPACK_6, "bfloat16", ["fp8", "int4"], ["fp32", "bf16", "fp8", "int4"], 0),
        (LATEST, "float16", [], ["strongly-typed"], 0),
    ],
)
def test_the_precision_in_a_version_s_own_terms(version, kind, asked, chosen, flags, tmp_path):
    model = save_graph(tmp_path, RELU.replace("float", kind))
    assert with_tensorrt(version, DECIDE, model, *asked).json == [chosen, flags]


def test_int8_with_no_scales_is_refused_before_the_builder_fails(tmp_path):
    result = with_tensorrt(JETPACK_6, DECIDE, save_graph(tmp_path, RELU), "int8")
    assert "UsageError" in result.err
    assert "modelopt.onnx.quantization" in result.err


@pytest.mark.parametrize(("version", "status"), [(JETPACK_6, 1), (LATEST, 2)])
def test_fp16_reaches_the_builder_of_10_only(version, status, tmp_path):
    code = "import sys; from dims64.cli import main; sys.exit(main())"
    words = ["build", save_graph(tmp_path, RELU), "--dim", "N=1", "-o", tmp_path / "e", "--fp16"]
    result = with_tensorrt(version, code, *words, "--backend", "tensorrt")
    assert (result.status, "modelopt" in result.err) == (status, version == LATEST)
    assert f"TensorRT {version}" in result.err
