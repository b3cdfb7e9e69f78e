"""Compiles C, C++ and CUDA against the installed header, with every warning an error."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from dims64 import get_include

EXAMPLES = Path(__file__).parents[2] / "examples" / "native"

_STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]
_COMMANDS = {
    ".c": [os.environ.get("CC", "cc"), "-std=c11", *_STRICT],
    ".cpp": [os.environ.get("CXX", "c++"), "-std=c++17", *_STRICT],
    ".cu": ["nvcc", "-std=c++17", "--Werror=all-warnings"],
}


def compile_file(source, output, *flags):
    command = [*_COMMANDS[source.suffix], f"-I{get_include()}", source, *flags, "-o", output]
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    # .ci/sanitize preloads AddressSanitizer, which is meant for Python and not for compilers.
    environment = {**os.environ, "LD_PRELOAD": ""}
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert result.returncode == 0, result.stderr
    return output


def compile_text(text, source, output, *flags):
    source.write_text(text)
    return compile_file(source, output, *flags)


def run_program(program, **options):
    """Where CC is a cross compiler, DIMS64_EMULATOR is the command that runs what it makes."""
    emulator = os.environ.get("DIMS64_EMULATOR", "").split()
    return subprocess.run([*emulator, program], stdout=subprocess.PIPE, text=True, **options)
