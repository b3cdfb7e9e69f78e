"""No command loses a file, and files and streams work as a shell hands them over."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import onnx
import pytest
from support.command import dims64, python
from support.graphs import parse_graph

from dims64 import Manifest, UsageError, build, save_profiles

LATIN_1 = "modèle".encode("latin-1").decode(errors="surrogateescape")


def save_with_weights(path, location):
    model = parse_graph("g (float[N, 4] x) => (float[N, 4] y) { y = Add(x, w) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(4, np.float32), "w"))
    onnx.save(model, path, save_as_external_data=True, location=location, size_threshold=0)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_with_weights("m.onnx", "weights")
    save_profiles({"N": (1, 2, 8)}, "p.toml")
    Path("log.csv").write_text("N\n1\n2\n")
    Path("plugin.so").write_text("plugin")
    np.save("x.npy", np.ones((2, 4), np.float32))
    return tmp_path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


BUILD = "build m.onnx --profiles p.toml"
WRITERS = {
    f"{BUILD} -o out.png": ["m.onnx", "weights", "p.toml"],
    f"{BUILD} -o out.png --plugin plugin.so": ["plugin.so"],
    f"{BUILD} -o e --timing-cache out.png": ["m.onnx", "weights", "p.toml"],
    "init m.onnx -o out.png --overwrite": ["m.onnx", "weights"],
    "suggest m.onnx log.csv -o out.png --overwrite": ["m.onnx", "weights", "log.csv"],
    "inspect m.onnx --axis N --plot out.png": ["m.onnx", "weights"],
    "run e --input x=x.npy --plugin plugin.so -o out.png": ["x.npy", "plugin.so"],
}


@pytest.mark.parametrize("link", [pytest.param(os.symlink, marks=pytest.mark.posix), os.link])
@pytest.mark.parametrize(("command", "read"), [(c, f) for c in WRITERS for f in WRITERS[c]])
def test_no_command_replaces_a_file_that_it_reads(folder, command, read, link):
    link(read, "out.png")
    before = contents(folder)
    result = dims64(*command.split())
    assert (result.status, contents(folder)) == (2, before)
    assert "out.png is one of the files to read" in result.err


def test_nor_does_the_manifest(folder):
    Path("p.toml").rename("e.engine.json")
    before = contents(folder)
    assert dims64("build", "m.onnx", "--profiles", "e.engine.json", "-o", "e.engine").status == 2
    assert contents(folder) == before


@pytest.mark.parametrize("cache", ["e", "./e.json"])
def test_a_timing_cache_is_a_file_of_its_own(folder, cache):
    with pytest.raises(UsageError, match="one file"):
        build("m.onnx", {"N": 1}, "e", timing_cache=cache)


def interrupt():
    if sys.platform == "win32":
        signal.raise_signal(signal.SIGINT)
    else:
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)


@pytest.fixture
def old_engine(folder):
    return build("m.onnx", {"N": 1}, "e").manifest


def build_interrupted_at(owner, name, monkeypatch):
    """Ctrl-C comes at the first call of this function, which waits until it has been answered."""
    from dims64.cli.terminal import errors

    answered, say, original = threading.Event(), errors.print, getattr(owner, name)

    def interrupted(*arguments):
        if not answered.is_set():
            interrupt()
            answered.wait(60)
        return original(*arguments)

    monkeypatch.setattr(errors, "print", lambda text: (say(text), answered.set()))
    monkeypatch.setattr(owner, name, interrupted)
    return dims64(*BUILD.split(), "-o", "e")


def test_ctrl_c_while_the_engine_is_written_cancels(old_engine, folder, monkeypatch):
    before = contents(folder)
    result = build_interrupted_at(os, "fsync", monkeypatch)
    assert (result.status, "cancelling" in result.err, contents(folder)) == (130, True, before)


def test_ctrl_c_while_it_is_put_in_place_says_that_it_is_saved(old_engine, monkeypatch):
    result = build_interrupted_at(Path, "replace", monkeypatch)
    assert (result.status, "will be saved" in result.err) == (0, True)
    assert "cancelling" not in result.err
    assert Manifest.load("e") != old_engine


@pytest.mark.parametrize("syncs_before", [0, 1])
def test_ctrl_c_never_parts_an_engine_from_its_manifest(old_engine, monkeypatch, syncs_before):
    engine, steps = build("m.onnx", {"N": 2}), iter([bool] * syncs_before + [interrupt])
    monkeypatch.setattr(os, "fsync", lambda _: next(steps, bool)())
    with pytest.raises(KeyboardInterrupt):
        engine.save("e")
    assert Manifest.load("e").engine_sha256 == engine.manifest.engine_sha256


@pytest.mark.parametrize("closed", ["stdout", "stderr"])
def test_a_reader_that_has_gone_is_no_refusal(folder, closed):
    reader, writer = os.pipe()
    os.close(reader)
    ranges = "N=1" if closed == "stdout" else "M=1"
    command = [sys.executable, "-m", "dims64", "check", "m.onnx", "--dim", ranges]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, closed: writer}
    done = subprocess.run(command, **streams)
    os.close(writer)
    assert (done.returncode, done.stdout or done.stderr or b"") == (141, b"")


@pytest.mark.parametrize(("ranges", "status"), [("N=1", 0), ("M=1", 1)])
@pytest.mark.posix
def test_closed_streams_leave_the_status_true(folder, ranges, status):
    script = f'"$0" -m dims64 check m.onnx --dim {ranges} {">&-" if status == 0 else "2>&-"}'
    done = subprocess.run(["sh", "-c", script, sys.executable], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (status, b"", b"")


@pytest.mark.parametrize(
    "command", ["inspect", "check", "build -o e", "export --to trtexec", "init -o -"]
)
@pytest.mark.posix
def test_a_model_on_a_pipe_is_refused_as_that(folder, command):
    os.mkfifo("pipe")
    result = dims64(*command.split(), "pipe")
    assert (result.status, "it is a pipe" in result.err) == (2, True)


@pytest.mark.slow
@pytest.mark.posix
def test_names_that_are_not_utf_8(folder):
    Path(LATIN_1).mkdir()
    model, log, out = (f"{LATIN_1}/{LATIN_1}{suffix}" for suffix in (".onnx", ".csv", ""))
    for old, new in [("m.onnx", model), ("log.csv", log), ("weights", f"{LATIN_1}/weights")]:
        Path(old).rename(new)
    commands = [
        f"inspect {model} --axis N --plot {out}.png",
        f"init {model} -o {out}.toml",
        f"init {model} -o -",
        f"suggest {model} {log} -o {out}.toml --overwrite",
        f"suggest {model} {log} -o -",
        f"check {model} --profiles {out}.toml",
        f"build {model} --profiles {out}.toml -o {out}.engine -v",
        f"build {model} --profiles {out}.toml -o {out}.engine --json",
        f"inspect {out}.engine",
        *(f"export {out}.engine --to {tool}" for tool in ("trtexec", "triton")),
        f"check {out}.missing",
    ]
    code = "import sys; from dims64.cli import main\n"
    code += "print([main(each.split()) for each in sys.argv[1:]])"
    result = python(code, *commands, env=os.environ | {"PYTHONIOENCODING": "utf-8:strict"})
    assert result.out.splitlines()[-1:] == [str([0] * (len(commands) - 1) + [2])], result.err
    assert "Traceback" not in result.err
