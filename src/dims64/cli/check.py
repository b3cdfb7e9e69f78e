"""`dims64 check`"""

from argparse import ArgumentParser, Namespace

from dims64.cli import arguments as shared
from dims64.cli.profiles_view import checked_json, print_profiles
from dims64.cli.terminal import print_json, print_line
from dims64.compatibility.check import check
from dims64.compatibility.old_engine import load_manifest, target_for


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", help="an ONNX file")
    parser.add_argument(
        "--against",
        metavar="ENGINE",
        help="an engine or its manifest; take its ranges, and refuse what its clients would notice",
    )
    shared.add_ranges(parser)
    shared.add_io_formats(parser)
    shared.add_tensorrt(parser, "the one that built ENGINE, or that `build` would use")
    shared.add_json(parser)


def run(arguments: Namespace) -> None:
    old = None if arguments.against is None else load_manifest(arguments.against)
    target = target_for(old, arguments.tensorrt)
    checked = check(
        arguments.model,
        shared.profiles(arguments),
        against=old,
        force=arguments.force,
        io_formats=shared.io_formats(arguments),
        tensorrt=target,
    )
    if arguments.json:
        changes: dict[str, list[object]] = {"changes": []} if old else {}
        print_json(checked_json(checked) | {"tensorrt": str(target)} | changes)
        return
    print_profiles(checked)
    count = len(checked.warnings)
    print_line(f"ok, with {count} warning{'s' * (count > 1)}" if count else "ok")
