"""Runs the `dims64` command."""

import contextlib
import io
import json
import subprocess
import sys
from typing import NamedTuple

from dims64.cli import main

QUOTE = '"' if sys.platform == "win32" else "'"
"""What a suggested command has around a word that the shell would act on."""


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def dims64(*words):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main([str(word) for word in words])
    return Result(status, out.getvalue(), err.getvalue())


def python(code, *words, **options):
    """Runs code in a fresh process."""
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, words)], capture_output=True, text=True, **options
    )
    return Result(done.returncode, done.stdout, done.stderr)
