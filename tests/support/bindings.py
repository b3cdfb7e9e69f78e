"""TensorRT's real Python bindings, without its libraries, which install only beside a GPU.

Empty libraries let the bindings load, so that their names, enums and signatures can be read. Every
factory returns null, as the real builder's does with no GPU.
"""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

from support.command import python
from support.compilers import compile_text
from support.downloads import download

_LIBRARIES = ("nvinfer", "nvinfer_plugin", "nvonnxparser")
_FUNCTIONS = (
    *(f"createInfer{kind}_INTERNAL" for kind in ("Builder", "Refitter", "Runtime")),
    *(f"createNvOnnxParser{kind}_INTERNAL" for kind in ("", "Refitter")),
    *("getBuilderPluginRegistry", "getPluginRegistry"),
    *("getNvOnnxParserVersion", "initLibNvInferPlugins"),
)


@download
def _installed(version):
    folder = Path.home() / ".cache" / "dims64-tests" / f"{version}-{sys.implementation.cache_tag}"
    if not (folder / "tensorrt.py").exists():
        pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--upgrade"]
        subprocess.run([*pip, "--target", folder, f"tensorrt-cu12-bindings=={version}"], check=True)
        source = "".join(f"void *{name}(void) {{ return 0; }}\n" for name in _FUNCTIONS)
        for name in _LIBRARIES:
            library = folder / f"lib{name}.so.{version.partition('.')[0]}"
            compile_text(source, folder / "empty.c", library, "-shared", "-fPIC")
        (folder / "tensorrt.py").write_text(
            "from tensorrt_bindings import *\nfrom tensorrt_bindings import __version__\n"
        )
    return folder


def with_tensorrt(version, code, *words):
    """Runs code in a fresh process, where `import tensorrt` gives that version's bindings."""
    too_new = version.startswith("10.3.") and sys.version_info >= (3, 13)
    if too_new or (sys.platform, platform.machine()) != ("linux", "x86_64"):
        pytest.skip(f"TensorRT {version} has no bindings for this Python")
    folder = str(_installed(version))
    path = os.pathsep.join([folder, str(Path(__file__).parents[1]), *sys.path])
    return python(code, *words, env={**os.environ, "PYTHONPATH": path, "LD_LIBRARY_PATH": folder})
