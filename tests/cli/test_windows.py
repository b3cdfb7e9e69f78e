"""What is particular to Windows. scripts/test-wine runs these."""

import json
import os
import subprocess
import sys
from pathlib import Path

import onnx
import pytest
from cli.test_files import contents, save_with_weights
from support.command import dims64, python
from support.graphs import RELU, parse_graph, save_graph

from dims64 import Manifest, MissingDependencyError
from dims64.cuda import require_gpu

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="it needs Windows")

BUILD = ["--dim", "N=1:2:8", "-o", "e"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def with_input_named(name):
    model = parse_graph(RELU)
    model.graph.input[0].name = model.graph.node[0].input[0] = name
    onnx.save(model, "m.onnx")
    return "m.onnx"


@pytest.mark.parametrize("name", ["José's models", "模型"])
def test_a_folder_whose_name_is_not_ascii(name, folder, monkeypatch):
    (folder / name).mkdir()
    model, engine = save_graph(folder / name, RELU, name=f"{name}.onnx"), folder / name / "é"
    assert dims64("build", model, "--dim", "N=1", "-o", engine).status == 0
    assert Manifest.load(engine).plan({"x": (1, 4)}).profile == 0
    monkeypatch.chdir(name)
    save_with_weights("m.onnx", "weights")
    assert dims64("build", folder / name / "m.onnx", *BUILD).status == 0
    monkeypatch.chdir(folder)
    assert dims64("build", folder / name / "m.onnx", *BUILD).status == 2


def test_a_name_in_another_case_is_the_same_file(folder):
    save_with_weights("m.onnx", "weights")
    before = contents(folder)
    assert dims64("build", "m.onnx", "--dim", "N=1", "-o", "WEIGHTS").status == 2
    assert contents(folder) == before


@pytest.mark.parametrize("held", ["e", "e.json"])
def test_a_file_that_is_open_elsewhere_keeps_its_pair(held, folder):
    model = save_graph(folder, RELU)
    assert dims64("build", model, "--dim", "N=1", "-o", "e").status == 0
    before = contents(folder)
    with Path(held).open("rb"):
        assert dims64("build", model, *BUILD).status == 2
    assert contents(folder) == before
    assert dims64("build", model, *BUILD).status == 0
    assert Manifest.load("e").plan({"x": (8, 4)}).profile == 0


@pytest.mark.parametrize("encoding", ["cp1252", "cp437"])
def test_any_name_prints_in_a_narrow_encoding(encoding):
    model = with_input_named("图 é")
    commands = [["inspect", model], ["build", model, *BUILD], ["check", model, "--dim", "图=1"]]
    code = "import json, sys; from dims64.cli import main\n"
    code += "print([main(each) for each in json.loads(sys.argv[1])])"
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    result = python(code, json.dumps(commands), env=environment, encoding=encoding)
    assert result.out.endswith("[0, 0, 1]\n"), result.err
    assert "\\u56fe é" in result.out


@pytest.mark.parametrize("name", ["in:0", "a b", "a&b|c>d", "(a^b);c", "a\\b", "图"])
def test_cmd_hands_on_exported_flags_whole(name):
    flags = dims64("export", with_input_named(name), "--dim", "N=1", "--to", "trtexec").out.strip()
    Path("echo.py").write_text("import json, sys; print(json.dumps(sys.argv[1:]))")
    shown = subprocess.check_output(f"{sys.executable} echo.py {flags}", shell=True)
    assert json.loads(shown) == [f"--{end}Shapes={name}:1x4" for end in ("min", "opt", "max")]


@pytest.mark.parametrize("name", ['a"b', "%PATH%", "$HOME", "a`b", "a\nb"])
def test_a_name_that_a_shell_would_act_on_is_refused(name):
    result = dims64("export", with_input_named(name), "--dim", "N=1", "--to", "trtexec")
    assert (result.status, result.out) == (1, "")


@pytest.mark.skipif(Path("C:/Windows/System32/nvcuda.dll").exists(), reason="a driver is installed")
def test_the_driver_is_looked_for_by_its_name_on_windows():
    with pytest.raises(MissingDependencyError, match=r"nvcuda\.dll"):
        require_gpu()
