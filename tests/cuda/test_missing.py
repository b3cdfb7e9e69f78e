"""What each missing piece is reported as. The driver is a stand-in with two functions."""

import ctypes.util
import os
import subprocess
import sys

import pytest
from support.compilers import compile_text

ASK = """
from dims64 import MissingDependencyError
from dims64.cuda import TensorBuffer
try:
    TensorBuffer((1,), "int8")
except MissingDependencyError as error:
    print(error)
"""
NO_PYCUDA = "import sys; sys.modules['pycuda'] = None\n"


def run(code, folder):
    environment = {**os.environ, "LD_LIBRARY_PATH": str(folder)}
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True).splitlines()


def install_driver(folder, status, gpus):
    source = f"""
        #include <stdio.h>
        int cuInit(unsigned flags) {{
            fclose(fopen("started", "w"));
            return flags ? 1 : {status};
        }}
        int cuDeviceGetCount(int *count) {{ *count = {gpus}; return 0; }}
    """
    compile_text(source, folder / "driver.c", folder / "libcuda.so.1", "-shared", "-fPIC")


def install_broken_pycuda(folder):
    (folder / "pycuda").mkdir()
    (folder / "pycuda" / "__init__.py").write_text("raise ImportError('no libcurand')")


@pytest.mark.skipif(ctypes.util.find_library("cuda") is not None, reason="a driver is installed")
def test_all_that_is_missing_is_named_at_once(tmp_path):
    pycuda, driver = run(NO_PYCUDA + ASK, tmp_path)
    assert "pycuda is not installed" in pycuda
    assert "driver is missing" in driver


@pytest.mark.parametrize(
    ("status", "cause"),
    [(34, "stub"), (100, "no GPU"), (0, "no GPU"), (803, "reboot"), (999, "CUDA error 999")],
)
@pytest.mark.slow
def test_a_driver_that_has_no_gpu_to_give(status, cause, tmp_path):
    install_driver(tmp_path, status, gpus=0)
    install_broken_pycuda(tmp_path)
    [message] = run(ASK, tmp_path)
    assert cause in message


def test_only_pycuda_is_missing_or_broken(tmp_path):
    install_driver(tmp_path, 0, gpus=1)
    assert run(NO_PYCUDA + ASK, tmp_path) == [
        "pycuda is not installed; install the extra dims64[cuda]"
    ]
    install_broken_pycuda(tmp_path)
    [message] = run(ASK, tmp_path)
    assert "does not load (no libcurand)" in message


def test_importing_touches_neither_pycuda_nor_the_driver(tmp_path):
    install_driver(tmp_path, 0, gpus=1)
    assert run("import sys, dims64.cuda; print('pycuda' in sys.modules)", tmp_path) == ["False"]
    assert not (tmp_path / "started").exists()
    run(NO_PYCUDA + ASK, tmp_path)
    assert (tmp_path / "started").exists()
