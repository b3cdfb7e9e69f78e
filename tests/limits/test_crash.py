"""A crash inside TensorRT, and inside a plugin library."""

import os
import subprocess

import pytest
from support.command import dims64 as command
from support.command import python
from support.graphs import RELU, save_graph

from dims64 import Manifest

MAIN = "import sys; from dims64.cli import main; sys.exit(main())"
SELF_ATTENTION = """g (float[1, 4, 16] q) => (float[] y) {
    y = Attention<q_num_heads = 2, kv_num_heads = 2>(q, q, q) }"""

pytestmark = pytest.mark.slow


def test_the_command_says_so_and_the_old_engine_stays(tmp_path):
    engine = tmp_path / "e"
    assert command("build", save_graph(tmp_path, RELU), "--dim=N=1", "-o", engine).status == 0
    model, before = save_graph(tmp_path, SELF_ATTENTION, 23), Manifest.load(engine)
    assert command("check", model).status == 1
    result = python(MAIN, "build", model, "--force", "--json", "-o", engine)
    assert (result.status, result.json["ok"]) == (1, False)
    assert result.json["errors"][0] in result.err.replace("\r", "")
    assert "TensorRT crashed" in result.err
    assert Manifest.load(engine) == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["e", "e.json", "model.onnx"]


@pytest.mark.skipif(os.name == "nt", reason="it compiles a library with cc")
@pytest.mark.parametrize("crash", ["abort();", "*(volatile int *)0 = 1;", "deeper(0);"])
def test_each_kind_of_crash(tmp_path, crash):
    (tmp_path / "plugin.c").write_text(f"""#include <stdlib.h>
        static int deeper(int depth) {{
            volatile char frame[512] = {{0}}; return deeper(depth + 1) + frame[1]; }}
        __attribute__((constructor)) static void load(void) {{ {crash} }}""")
    subprocess.run(
        ["cc", "-w", "-shared", "-fPIC", "plugin.c", "-o", "p.so"], cwd=tmp_path, check=True
    )
    words = save_graph(tmp_path, RELU), "--dim=N=1", "--plugin", tmp_path / "p.so"
    result = python(MAIN, "build", *words, "-o", tmp_path / "e")
    assert (result.status, result.err.startswith("error: ")) == (1, True)


def test_a_crash_once_the_engine_is_written_does_not_call_it_unchanged(tmp_path):
    code = f"""import os; from dims64.trt.writing import EngineWriter
commit = EngineWriter.commit
EngineWriter.commit = lambda *arguments: (commit(*arguments), os.abort())
{MAIN}"""
    result = python(code, "build", save_graph(tmp_path, RELU), "--dim=N=1", "-o", tmp_path / "e")
    assert (result.status not in (0, 1), result.err) == (True, "")
    assert Manifest.load(tmp_path / "e").engine_bytes == (tmp_path / "e").stat().st_size


def test_a_crash_after_the_build_is_not_blamed_on_tensorrt(tmp_path):
    code = "import os, sys; from dims64.cli import main; main(); os.abort()"
    result = python(code, "build", save_graph(tmp_path, RELU), "--dim=N=1", "-o", tmp_path / "e")
    assert (result.status != 1, result.err) == (True, "")
