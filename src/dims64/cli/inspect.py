"""`dims64 inspect`"""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace

from dims64.checking.inspection import inspect
from dims64.cli import arguments as shared
from dims64.cli import message_views
from dims64.cli.model_view import show_engine, show_model
from dims64.cli.terminal import print_line
from dims64.core.files import require_no_pipe
from dims64.errors import UsageError
from dims64.manifest import Manifest, is_engine
from dims64.messages.identify import identify_file


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file",
        help="an ONNX model, an engine, an ONNX tensor (.pb), a Core ML .mlmodel or an op_profile",
    )
    shared.add_json(parser)
    parser.add_argument(
        "--plot", metavar="FILE", help="draw a model's accepted sizes, as PNG, SVG or PDF"
    )
    parser.add_argument(
        "--axis",
        action="append",
        default=[],
        type=_axis,
        metavar="NAME[=LOW:HIGH]",
        help="an axis to draw, given once or twice; by default, those that the graph restricts",
    )


def run(arguments: Namespace) -> None:
    path = arguments.file
    if arguments.axis and arguments.plot is None:
        raise UsageError("--axis says what to draw; add --plot FILE")
    require_no_pipe(path)
    kind = "engine" if is_engine(path) else identify_file(path)
    if kind is not None and arguments.plot is not None:
        raise UsageError(f"--plot draws an ONNX model's sizes, but {path} is none")
    if kind == "engine":
        show_engine(Manifest.load(path), arguments.json)
    elif kind is not None:
        message_views.VIEWS[kind](path, arguments.json)
    else:
        if arguments.plot is not None:
            shared.require_apart_from_model(arguments.plot, path)
        inspection = inspect(path)
        if arguments.plot is not None:
            inspection.plot(arguments.plot, dict(arguments.axis))
        show_model(inspection, arguments.json)
        if arguments.plot is not None and not arguments.json:
            print_line(f"\nwrote {arguments.plot}")


def _axis(text: str) -> tuple[str, range | None]:
    if window := re.fullmatch(r"(.+)=\s*(-?\d{1,19})\s*:\s*(-?\d{1,19})\s*", text, re.S):
        return window[1].strip(), range(int(window[2]), int(window[3]) + 1)
    if re.search(r"=[-\d\s:]*$", text):
        raise ArgumentTypeError(f"cannot read {text!r}; write NAME or NAME=LOW:HIGH, as in H=1:256")
    return text.strip(), None
