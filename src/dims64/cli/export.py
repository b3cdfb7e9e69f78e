"""`dims64 export`"""

from argparse import ArgumentParser, Namespace

from dims64.checking.check import check
from dims64.cli import arguments as shared
from dims64.cli import text_output
from dims64.core.files import require_no_pipe
from dims64.errors import UsageError
from dims64.interop.export import TOOLS, export, target_of
from dims64.manifest import Manifest, is_engine
from dims64.manifest.paths import engine_and_manifest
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
    text_output.add_output(parser, text_output.STANDARD_OUTPUT)
    shared.add_ranges(parser)
    shared.add_io_formats(parser)
    shared.add_tensorrt(parser, "the one that the tool runs")


def run(arguments: Namespace) -> None:
    batching = not arguments.no_batching
    text = export(_checked(arguments), arguments.to, batching=batching, prefix=arguments.prefix)
    text_output.write(arguments, text + "\n")


def _checked(arguments: Namespace) -> Checked | Manifest:
    profiles, formats = shared.profiles(arguments), shared.io_formats(arguments)
    require_no_pipe(arguments.model)
    if not is_engine(arguments.model):
        text_output.require_free(arguments, arguments.model, *arguments.profiles)
        target = target_of(arguments.to, arguments.tensorrt)
        return check(
            arguments.model, profiles, force=arguments.force, io_formats=formats, tensorrt=target
        )
    if profiles or formats:
        raise UsageError(
            f"{arguments.model} is an engine, so its ranges and formats are settled; "
            "leave them out, or name the ONNX file"
        )
    text_output.require_free(arguments, None, *map(str, engine_and_manifest(arguments.model)))
    return Manifest.load(arguments.model)
