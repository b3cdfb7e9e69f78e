"""`dims64 init`"""

from argparse import ArgumentParser, Namespace

from dims64.checking.template import profile_template
from dims64.cli import text_output
from dims64.cli.terminal import print_line
from dims64.core import shell


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", help="an ONNX file")
    text_output.add_output(parser)


def run(arguments: Namespace) -> None:
    text_output.require_free(arguments, arguments.model)
    text_output.write(arguments, profile_template(arguments.model))
    if arguments.output != text_output.STANDARD_OUTPUT:
        command = shell.joined(["dims64", "check", arguments.model, "--profiles", arguments.output])
        print_line(f"wrote {arguments.output}; fill in its blanks, then run: {command}")
