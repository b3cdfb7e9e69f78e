import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from support import models
from support.command import dims64, python
from support.graphs import RELU, save_graph

MINILM_RANGES = ["--dim", "batch_size=1:8:32", "--dim", "sequence_length=1:128:512"]
MAIN = "import sys; from dims64.cli import main; status = main(sys.argv[1:])\n"


@pytest.fixture
def model(tmp_path):
    return save_graph(tmp_path, RELU)


@pytest.mark.network
def test_check_reports_bytes_at_opt_and_max():
    result = dims64("check", models.minilm(), *MINILM_RANGES, "--json")
    assert result.json["profiles"][0]["outputs"]["last_hidden_state"] == {
        "min": [1, 1, 384],
        "opt": [8, 128, 384],
        "max": [32, 512, 384],
        "opt_bytes": 8 * 128 * 384 * 4,
        "max_bytes": 32 * 512 * 384 * 4,
        "bytes_bound": 32 * 512 * 384 * 4,
    }
    assert "1.5 MiB       24.0 MiB" in dims64("check", models.minilm(), *MINILM_RANGES).out


def test_an_output_that_is_largest_away_from_max(tmp_path):
    text = "g (float[100] x, int64[1] k) => (float[] y) <int64[1] e = {100}> { y = Slice(x, k, e) }"
    out = dims64("check", save_graph(tmp_path, text), "--dim", "k=0:2:99").out
    assert "4 B; elsewhere up to 400 B" in out


def test_a_refusal_goes_to_standard_error_with_status_1(model):
    result = dims64("check", model, "--dim", "N=4:2:8", "--dim", "M=1")
    assert (result.status, result.out, result.err.count("error: ")) == (1, "", 2)
    document = dims64("check", model, "--dim", "N=4:2:8", "--json").json
    assert (document["ok"], len(document["errors"])) == (False, 1)


@pytest.mark.parametrize(
    "flags", [["--dim", "N=1:2"], ["--bogus"], ["--workspace", "512"], ["--io-format", "x=NCHW"]]
)
def test_wrong_usage_is_status_2(model, tmp_path, flags):
    result = dims64("build", model, "--dim", "N=1", "-o", tmp_path / "e", *flags)
    assert (result.status, result.out, result.err.startswith("error: ")) == (2, "", True)


@pytest.mark.parametrize("command", ["inspect", "check", "build", "export", "init"])
@pytest.mark.network
def test_a_failed_download_is_status_2_with_its_cause(tmp_path, command):
    more = {"build": ["-o", tmp_path / "e"], "export": ["--to", "trtexec"]}.get(command, [])
    with models.minilm().open("rb") as real:
        half = real.read(2_000_000)
    for content, cause in [
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
        (b"<!doctype html>\n<html>", "web page"),
        (half, "cut short"),
    ]:
        (tmp_path / "model.onnx").write_bytes(content)
        result = dims64(command, tmp_path / "model.onnx", *more)
        assert (result.status, cause in result.err) == (2, True)


def test_build_passes_its_options_on(tmp_path):
    image = save_graph(tmp_path, "g (float[1, 13, 2, 1] x) => (float[] y) { y = Relu(x) }")
    flags = ["--target", "86,89", "--workspace", "1.5GiB", "--io-format", "x=CHW32", "--json"]
    document = dims64("build", image, "-o", tmp_path / "e", *flags).json
    assert document["engine"]["targets"] == ["SM86", "SM89"]
    assert document["engine"]["bytes"] == (tmp_path / "e").stat().st_size
    assert document["profiles"][0]["inputs"]["x"]["max_bytes"] == 256


@pytest.mark.slow
def test_without_tensorrt_only_build_fails_and_names_the_extra(model, tmp_path):
    code = "import sys; sys.modules['tensorrt_rtx'] = None\n" + MAIN + "sys.exit(status)"
    assert python(code, "inspect", model).status == 0
    assert python(code, "check", model, "--dim", "N=1").status == 0
    result = python(code, "build", model, "--dim", "N=1", "-o", tmp_path / "e")
    assert (result.status, "dims64[rtx]" in result.err) == (2, True)


@pytest.mark.network
def test_check_loads_neither_numpy_nor_onnx():
    code = MAIN + "print({'numpy', 'onnx', 'tensorrt_rtx'} & sys.modules.keys())"
    assert python(code, "check", models.minilm(), *MINILM_RANGES).out.endswith("ok\nset()\n")


def in_a_terminal(*words, interrupt_at=None):
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "dims64", *words]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "80"}
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # how Linux ends a terminal's output
            while chunk := os.read(ours, 4096):
                shown += chunk
                if interrupt_at and interrupt_at in shown:
                    interrupt_at = process.send_signal(signal.SIGINT)
    os.close(ours)
    return process.returncode, re.sub(r"\x1b\[[\d;?]*\w", "", shown.decode())


@pytest.mark.network
@pytest.mark.posix
def test_ctrl_c_is_answered_under_the_progress_bar(tmp_path):
    words = ["build", models.minilm(), *MINILM_RANGES, "-o", tmp_path / "e"]
    status, shown = in_a_terminal(*words, interrupt_at=b"Checking and parsing")
    assert (status, "interrupted" in shown, list(tmp_path.iterdir())) == (130, True, [])


@pytest.mark.network
@pytest.mark.posix
def test_a_table_fits_80_columns_with_its_names_whole():
    _, shown = in_a_terminal("check", models.minilm(), *MINILM_RANGES)
    assert max(map(len, shown.splitlines())) <= 80
    assert (shown.count("last_hidden_state"), shown.count("24.0 MiB")) == (2, 1)


@pytest.mark.parametrize(
    ("flags", "hint"),
    [
        (["--dim", "N=1:2:3,M=1"], "put --dim before each"),
        (["--dim", "N=1", "M=2"], "put --dim before each"),
        (["--fp16"], "only `dims64 build`"),
        (["--profile", "p.toml"], "--profiles"),
    ],
)
def test_a_common_slip_gets_its_fix(model, flags, hint):
    assert hint in dims64("check", model, *flags).err


@pytest.mark.posix
def test_a_result_that_cannot_be_written(model):
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "dims64", "inspect", model]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.count("\n"), "No space" in done.stderr) == (2, 1, True)


@pytest.mark.parametrize(
    ("array", "status", "cause"),
    [
        (np.zeros((9, 4), np.float32), 1, "axis 0 (N) of input 'x' is 9, but must be 1 to 8"),
        (np.zeros((2, 4)), 1, "is float64, but the engine takes float32"),
        (np.array([{}]), 2, "as a .npy file"),
    ],
)
def test_run_refuses_a_request_before_it_looks_for_a_gpu(model, tmp_path, array, status, cause):
    dims64("build", model, "--dim", "N=1:2:8", "-o", tmp_path / "e")
    np.save(tmp_path / "day=1.npy", array)
    result = dims64("run", tmp_path / "e", "--input", f"x={tmp_path / 'day=1.npy'}")
    assert (result.status, cause in result.err) == (status, True)
