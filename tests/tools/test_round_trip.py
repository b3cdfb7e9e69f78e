"""What is exported reads back the same, whatever the names are, or is refused for a known cause."""

import ast
import json

import pytest
from google.protobuf import text_format
from hypothesis import given, settings
from hypothesis import strategies as st
from tritonclient.grpc.model_config_pb2 import ModelConfig

import dims64
from dims64 import ProfileError
from dims64.cli import app, arguments
from dims64.core.text import printable
from dims64.interop.commands import import_profiles
from dims64.interop.export import export, polygraphy_profiles

pytestmark = pytest.mark.filterwarnings("ignore::dims64.Dims64Warning")

PIECES = [*"ax1 \n\t\r\x1b\"'$`\\:,*?[]{}-=#;!–“”图\u00a0\u202e", "$(touch a)", ":1", ":[1]", "--"]
UNSPELLABLE = {
    "trtexec": ",'",
    "polygraphy": "{}\r\n",
    "onnxruntime": ",:",
    "onnxruntime-rtx": ",:",
}

names = st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join)
ranges = st.lists(st.integers(1, 99), min_size=3, max_size=3).map(sorted)


@st.composite
def cases(draw):
    shape = st.lists(st.sampled_from(["N", "S", 3]), max_size=2).map(lambda rest: ["N", *rest])
    shapes = draw(st.dictionaries(names, shape, min_size=1, max_size=3))
    axes = {axis: ranges for each in shapes.values() for axis in each if isinstance(axis, str)}
    return shapes, draw(st.lists(st.fixed_dictionaries(axes), min_size=1, max_size=3))


@pytest.mark.parametrize("tool", UNSPELLABLE)
@settings(max_examples=150)
@given(cases())
@pytest.mark.slow
def test_flags_and_options(model_of, shell, tool, case):
    shapes, profiles = case
    model = model_of(shapes)
    checked = dims64.check(model, profiles)
    if set("".join(shapes)) & set(UNSPELLABLE[tool]):
        with pytest.raises(ProfileError, match="cannot spell"):
            export(checked, tool)
        return
    text = export(checked, tool)
    assert text == printable(text)
    if tool.startswith("onnxruntime"):
        source = json.loads(text)
        words = [f"--{key}={value}" for key, value in source.items() if key.endswith("shapes")]
    else:
        source = words = shell(rf"printf '%s\0' {text}").split("\0")[:-1]
    imported = import_profiles(source)
    assert imported == arguments.profiles(app.parse(["check", "model.onnx", *words]))
    assert dims64.check(model, imported).profiles == checked.profiles


@given(cases())
@pytest.mark.slow
def test_objects_config_and_source(model_of, case):
    shapes, profiles = case
    model = model_of(shapes)
    checked = dims64.check(model, profiles)
    assert dims64.check(model, polygraphy_profiles(checked)).profiles == checked.profiles
    config, source = export(checked, "triton"), export(checked, "torch-tensorrt")
    assert config + source == printable(config + source)
    assert [each.name for each in text_format.Parse(config, ModelConfig()).input] == list(shapes)
    keywords = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.keyword)]
    assert [each.value.value for each in keywords if each.arg == "name"] == list(shapes)
