"""`dims64 export`"""

import io
import sys
from argparse import ArgumentParser, Namespace

from dims64.checking.check import check
from dims64.cli import arguments as shared
from dims64.core.files import require_no_pipe
from dims64.errors import UsageError
from dims64.interop.export import TOOLS, export, target_of
from dims64.manifest import Manifest, is_engine
from dims64.profile.checked import Checked


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", help="an ONNX file, or an engine that `dims64 build` wrote")
    parser.add_argument("--to", required=True, type=str.lower, choices=TOOLS, help="the tool")
    parser.add_argument(
        "--no-batching", action="store_true", help="for Triton: axis 0 is not a batch"
    )
    parser.add_argument(
        "--prefix",
        metavar="NAME",
        help="for C: what the header's names start with (default: model)",
    )
    shared.add_ranges(parser)
    shared.add_io_formats(parser)
    shared.add_tensorrt(parser, "the one that the tool runs")


def run(arguments: Namespace) -> None:
    batching = not arguments.no_batching
    text = export(_checked(arguments), arguments.to, batching=batching, prefix=arguments.prefix)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # the tools compare names as UTF-8 bytes
    print(text)


def _checked(arguments: Namespace) -> Checked | Manifest:
    profiles, formats = shared.profiles(arguments), shared.io_formats(arguments)
    require_no_pipe(arguments.model)
    if not is_engine(arguments.model):
        target = target_of(arguments.to, arguments.tensorrt)
        return check(
            arguments.model, profiles, force=arguments.force, io_formats=formats, tensorrt=target
        )
    if profiles or formats:
        raise UsageError(
            f"{arguments.model} is an engine, so its ranges and formats are settled; "
            "leave them out, or name the ONNX file"
        )
    return Manifest.load(arguments.model)
