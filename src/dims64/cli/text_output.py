"""Where `init`, `suggest` and `export` put the text that they make."""

import sys
from argparse import ArgumentParser, Namespace

from dims64.cli.arguments import require_apart_from_model
from dims64.core.files import require_absent, require_apart, require_writable, write_text

STANDARD_OUTPUT = "-"


def add_output(parser: ArgumentParser, default: str = "profiles.toml") -> None:
    parser.add_argument(
        "-o",
        "--output",
        default=default,
        metavar="FILE",
        help="the file to write (default: %(default)s), or - for standard output",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")


def require_free(arguments: Namespace, model: str | None, *other_inputs: str) -> None:
    """Fails before any work is done. Not even --overwrite replaces a file that is being read."""
    if arguments.output == STANDARD_OUTPUT:
        return
    output = arguments.output
    require_apart([output], other_inputs)
    require_writable(output)
    if model is not None:
        require_apart_from_model(output, model)
    if not arguments.overwrite:
        require_absent(output)


def write(arguments: Namespace, text: str) -> None:
    if arguments.output != STANDARD_OUTPUT:
        write_text(text, arguments.output, overwrite=arguments.overwrite)
    elif hasattr(sys.stdout, "buffer"):  # its readers expect UTF-8, whatever the locale
        sys.stdout.buffer.write(text.encode())
    else:
        sys.stdout.write(text)
