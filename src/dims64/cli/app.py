"""Picks the subcommand, and turns its errors into messages and exit statuses."""

import errno
import os
import re
import sys
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

import dims64
from dims64.cli.terminal import BROKEN_PIPE, INTERRUPTED, REFUSED, WRONG_USAGE, print_json, report
from dims64.core.shell import joined
from dims64.errors import (
    Dims64Error,
    Dims64Warning,
    FileError,
    FormatError,
    MissingDependencyError,
    ProfileError,
    UsageError,
)
from dims64.profile.spelling import pasted_words

# Each is a module here, with `add_arguments(parser)` and `run(arguments)`.
_COMMANDS = {
    "inspect": "show a model's inputs, outputs and accepted sizes, or the shapes in another file",
    "reshape": "make a frozen batch or other axis dynamic, or rename or pin an axis",
    "check": "check ranges against a model, without TensorRT",
    "build": "check ranges, then build an engine",
    "run": "run an engine on the GPU, on arrays in .npy files",
    "export": "check ranges, then write them as another tool spells them",
    "init": "write a profile file to fill in",
    "suggest": "choose profiles for the shapes that real traffic had",
}

_HINTS = (
    (r"[-+*/%]+$", "; write a formula without spaces, or in quotes"),
    (r"[^-].*=\s*\d", "; put --dim before each range"),
    (r"--(fp16|bf16|fp8|int[48]|strongly-?[tT]yped)$", "; only `dims64 build` takes a precision"),
    (r"--best$", "; name the types to `dims64 build`, as in --fp16 --int8"),
)
_USAGE_ERRORS = (UsageError, FormatError, FileError, MissingDependencyError)


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}\n  see: {self.prog} --help")


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command on `argv`, by default the process's arguments, and gives its exit status."""
    # Python has None for a stream that the shell closed, as with `>&-`.
    sys.stdout = sys.stdout or Path(os.devnull).open("w")  # noqa: SIM115
    sys.stderr = sys.stderr or Path(os.devnull).open("w")  # noqa: SIM115
    words = pasted_words(sys.argv[1:] if argv is None else argv)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", Dims64Warning)
            warnings.showwarning = _show_warning
            status = _run(words)
        sys.stdout.flush()
    except KeyboardInterrupt:
        report("error", "interrupted")
        return INTERRUPTED
    except OSError as error:  # errors of named files have become FileError, so this is a stream's
        nowhere = os.open(os.devnull, os.O_WRONLY)  # or Python's flush at exit would fail again
        os.dup2(nowhere, sys.stdout.fileno())
        is_closed_on_windows = sys.platform == "win32" and error.errno == errno.EINVAL
        if isinstance(error, BrokenPipeError) or is_closed_on_windows:
            os.dup2(nowhere, sys.stderr.fileno())
            return BROKEN_PIPE
        report("error", f"cannot write the result: {error}")
        return WRONG_USAGE
    return status


def _run(words: list[str]) -> int:
    try:
        arguments = parse(words)
        arguments.run(arguments)
    except Dims64Error as error:
        faults = error.faults if isinstance(error, ProfileError) else (str(error),)
        for fault in faults:
            report("error", fault)
        if "--json" in words:
            changes = [each.to_json() for each in getattr(error, "changes", ())]
            print_json({"ok": False, "errors": faults} | ({"changes": changes} if changes else {}))
        return WRONG_USAGE if isinstance(error, _USAGE_ERRORS) else REFUSED
    return 0


def parse(words: Sequence[str]) -> Namespace:
    parser = _Parser(
        prog="dims64",
        description="TensorRT's shapes, and engine builds that are checked before they start.",
        epilog="Exit status: 0 done; 1 refused, or the build failed; 2 wrong usage or a bad file.",
    )
    version = dims64.__version__ if "--version" in words else ""  # slow to look up
    parser.add_argument("--version", action="version", version=f"dims64 {version}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name in words[:1]:  # the others' modules need not load
            module = import_module(f"dims64.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    arguments, unrecognized = parser.parse_known_args(words)
    if unrecognized:
        hint = next((hint for pattern, hint in _HINTS if re.match(pattern, unrecognized[0])), "")
        commands.choices.get(words[0], parser).error(
            f"unrecognized arguments: {joined(unrecognized)}{hint}"
        )
    return arguments


def _show_warning(message: Warning | str, *_where: Any, **_details: Any) -> None:
    report("warning", str(message))
