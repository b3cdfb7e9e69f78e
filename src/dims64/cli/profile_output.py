"""Where `init` and `suggest` put the profile file that they make."""

import sys
from argparse import ArgumentParser, Namespace

from dims64.cli.arguments import require_apart_from_model
from dims64.core.files import require_absent, require_apart, require_writable, write_text

STANDARD_OUTPUT = "-"


def add_output(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        default="profiles.toml",
        metavar="FILE",
        help="the profile file to write (default: %(default)s), or - for standard output",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")


def require_free(arguments: Namespace, model: str, *other_inputs: str) -> None:
    """Fails before any work is done. Not even --overwrite replaces a file that is being read."""
    if arguments.output == STANDARD_OUTPUT:
        return
    output = arguments.output
    require_apart([output], other_inputs)
    require_writable(output)
    require_apart_from_model(output, model)
    if not arguments.overwrite:
        require_absent(output)


def write(arguments: Namespace, text: str) -> None:
    if arguments.output != STANDARD_OUTPUT:
        write_text(text, arguments.output, overwrite=arguments.overwrite)
    elif hasattr(sys.stdout, "buffer"):  # TOML is UTF-8, whatever the locale
        sys.stdout.buffer.write(text.encode())
    else:
        sys.stdout.write(text)
