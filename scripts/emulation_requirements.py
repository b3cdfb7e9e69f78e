"""Prints what the tests need under Wine and qemu. The argument is TensorRT-RTX's version."""

import sys
from pathlib import Path

import tomli

FOR_TESTS = [
    *("colorama", "exceptiongroup", "tomli"),  # pip judges these by its own system and Python
    *("huggingface_hub", "hypothesis", "matplotlib", "onnxruntime", "polygraphy", "pytest"),
    *("onnxslim", "setuptools>=77"),
    *(f"tensorrt-rtx-cu13-{part}=={sys.argv[1]}.*" for part in ("bindings", "libs")),
]

project = tomli.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
print(*project["dependencies"], *FOR_TESTS, sep="\n")
