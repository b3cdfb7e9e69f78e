"""Whatever stops a build, the engine on disk is whole, and a wrong manifest is noticed."""

import subprocess
import sys

import pytest
from support.command import python
from support.graphs import RELU, save_graph

from dims64 import FormatError, Manifest, ProfileError, UsageError, build

BUILD = "import os, sys, dims64\nengine = dims64.build(sys.argv[1], {'N': 7})\n"
KILLED = 9 if sys.platform == "win32" else -9
SAVE = "\nengine.save(sys.argv[2])"


@pytest.fixture
def paths(tmp_path):
    model, engine = save_graph(tmp_path, RELU), tmp_path / "model.engine"
    build(model, {"N": (1, 2, 3)}, engine)
    return model, engine


@pytest.fixture
def every_model_is_large(monkeypatch):
    monkeypatch.setattr("dims64.trt.build._SMALL_MODEL_BYTES", 0)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("room", [100, 4000])  # too little for the manifest; for the engine
@pytest.mark.slow
@pytest.mark.posix
def test_a_full_disk_changes_nothing(paths, tmp_path, room):
    before = contents(tmp_path)
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))"
    assert "FileError: cannot write" in python(BUILD + limit + SAVE, *paths).err
    assert contents(tmp_path) == before


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.slow
@pytest.mark.posix
def test_a_disk_that_fills_during_a_build_changes_nothing(paths, tmp_path, stream):
    before = contents(tmp_path)
    code = f"""import resource, sys, dims64, dims64.trt.build
dims64.trt.writing._BLOCK_BYTES = dims64.trt.build._SMALL_MODEL_BYTES = 1
resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))
dims64.build(sys.argv[1], {{"N": 7}}, sys.argv[2], stream={stream})"""
    assert f"FileError: cannot write {paths[1]}" in python(code, *paths).err
    assert contents(tmp_path) == before


@pytest.mark.parametrize("block_bytes", [1, 2**25])
@pytest.mark.usefixtures("every_model_is_large")
def test_a_streamed_engine_is_the_same_engine(paths, monkeypatch, block_bytes):
    monkeypatch.setattr("dims64.trt.writing._BLOCK_BYTES", block_bytes)
    model, output = paths
    whole, streamed = build(model, {"N": 7}), build(model, {"N": 7}, output, stream=True)
    assert bytes(streamed) == output.read_bytes() == bytes(whole)
    assert Manifest.load(output) == streamed.manifest == whole.manifest
    with pytest.raises(UsageError):
        build(model, {"N": 7}, stream=True)


@pytest.mark.usefixtures("every_model_is_large")
def test_an_engine_that_is_refused_once_it_is_written_changes_nothing(paths, tmp_path):
    before = contents(tmp_path)
    with pytest.raises(ProfileError):
        build(paths[0], {"N": 7}, paths[1], stream=True, memory=1)
    assert contents(tmp_path) == before


@pytest.mark.posix
def test_an_unwritable_folder_is_refused_before_the_build(paths):
    code = "import os, sys, dims64.trt.build\nif not os.geteuid(): os.seteuid(65534)\n"
    paths[1].parent.chmod(0o555)
    result = python(code + "dims64.build('missing.onnx', None, sys.argv[1])", paths[1])
    paths[1].parent.chmod(0o755)
    assert f"cannot write {paths[1]}: Permission denied" in result.err


def killed_at_sync(number):
    return f"""
calls = []
os.fsync = lambda _: calls.append(1) or len(calls) == {number} and os.kill(os.getpid(), 9)"""


def test_a_kill_while_writing_leaves_the_old_pair(paths):
    before = Manifest.load(paths[1])
    assert python(BUILD + killed_at_sync(1) + SAVE, *paths).status == KILLED
    assert Manifest.load(paths[1]) == before


def test_a_kill_between_the_two_files_is_noticed(paths):
    assert python(BUILD + killed_at_sync(2) + SAVE, *paths).status == KILLED
    with pytest.raises(FormatError, match="belongs to another engine"):
        Manifest.load(paths[1])


@pytest.mark.slow
@pytest.mark.posix
def test_two_builds_to_one_path_leave_one_of_the_engines(paths):
    code = """import sys, dims64
engine = dims64.build(sys.argv[1], {"N": int(sys.argv[3])})
engine.save(sys.argv[2] + sys.argv[3])
for _ in range(200): engine.save(sys.argv[2])"""
    model, engine = paths
    builds = [subprocess.Popen([sys.executable, "-c", code, model, engine, n]) for n in "45"]
    seen = set()
    while None in [each.poll() for each in builds]:
        seen.add(engine.read_bytes())
    assert [each.returncode for each in builds] == [0, 0]
    whole = {engine.with_name(f"model.engine{n}").read_bytes() for n in "45"}
    assert len(seen - whole) <= 1  # the one from before
    assert engine.read_bytes() in whole
