"""`dims64 check`"""

from argparse import ArgumentParser, Namespace

from dims64.checking.tensorrt.target import read_target
from dims64.cli import arguments as shared
from dims64.cli.profiles_view import checked_json, print_profiles
from dims64.cli.terminal import print_json, print_line
from dims64.compatibility.check import check


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", help="an ONNX file")
    parser.add_argument(
        "--against",
        metavar="ENGINE",
        help="an engine or its manifest; take its ranges, and refuse what its clients would notice",
    )
    shared.add_ranges(parser)
    shared.add_io_formats(parser)
    shared.add_tensorrt(parser, "the one that `build` would use")
    shared.add_json(parser)


def run(arguments: Namespace) -> None:
    target = read_target(arguments.tensorrt)
    checked = check(
        arguments.model,
        shared.profiles(arguments),
        against=arguments.against,
        force=arguments.force,
        io_formats=shared.io_formats(arguments),
        tensorrt=target,
    )
    if arguments.json:
        print_json(checked_json(checked) | {"tensorrt": str(target)})
        return
    print_profiles(checked)
    count = len(checked.warnings)
    print_line(f"ok, with {count} warning{'s' * (count > 1)}" if count else "ok")
