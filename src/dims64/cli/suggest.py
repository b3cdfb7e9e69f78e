"""`dims64 suggest`"""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from decimal import Decimal

from dims64.cli import arguments as shared
from dims64.cli import text_output
from dims64.cli.terminal import errors, print_json, print_line
from dims64.core.text import printable
from dims64.errors import UsageError
from dims64.interop.flags import profiles_from_flags
from dims64.profile.profile import as_given
from dims64.traffic import suggest
from dims64.traffic.suggesting import DEFAULT_COUNT


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", help="an ONNX file")
    parser.add_argument("shapes", help="the requests that were seen: CSV, JSON Lines or .npy")
    parser.add_argument(
        "--count",
        type=int,
        default=DEFAULT_COUNT,
        metavar="K",
        help="the most profiles to choose (default: %(default)s)",
    )
    parser.add_argument(
        "--coverage",
        type=_share,
        default=1.0,
        metavar="SHARE",
        help="serve only this share, such as 0.99 or 99%%, and leave out the largest requests",
    )
    parser.add_argument(
        "--dim",
        action="append",
        default=[],
        metavar="NAME=MIN:OPT:MAX",
        help="the range of an axis that is not to be taken from the log, or its formula",
    )
    text_output.add_output(parser)
    shared.add_json(parser)


def run(arguments: Namespace) -> None:
    to_terminal = arguments.output == text_output.STANDARD_OUTPUT
    if to_terminal and arguments.json:
        raise UsageError("--json and -o - both need standard output; drop one")
    text_output.require_free(arguments, arguments.model, arguments.shapes)
    given = profiles_from_flags([("--dim", [text]) for text in arguments.dim])
    suggestion = suggest(
        arguments.model,
        arguments.shapes,
        arguments.count,
        coverage=arguments.coverage,
        ranges=as_given(given[0]) if given else None,
    )
    text_output.write(arguments, suggestion.to_toml())
    if arguments.json:
        print_json({"path": arguments.output, **suggestion.to_json()})
    elif to_terminal:
        errors.out(printable(str(suggestion)), highlight=False)
    else:
        print_line(f"{suggestion}\nwrote {arguments.output}")


def _share(text: str) -> float:
    number = text.strip().removesuffix("%")
    try:
        share = float(Decimal(number.replace(",", ".")) / (100 if "%" in text else 1))
    except (ArithmeticError, ValueError):
        share = 0
    if not 0 < share <= 1:
        raise ArgumentTypeError(f"{text!r} is not a share; write it as in 0.99 or 99%")
    return share
