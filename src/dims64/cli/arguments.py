"""The arguments that several commands share."""

from argparse import Action, ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from dims64.core.files import require_apart
from dims64.errors import ShapeError, UsageError
from dims64.interop.flags import RANGE_FLAGS, profiles_from_flags
from dims64.layout import tensor_format
from dims64.profile.profile import Profile


class _InOrder(Action):
    """Keeps range flags in the order typed, since `--profile` groups those after it."""

    def __call__(
        self, parser: ArgumentParser, namespace: Namespace, value: Any, flag: str | None = None
    ) -> None:
        namespace.range_flags = [*namespace.range_flags, (flag, value)]


def add_ranges(parser: ArgumentParser) -> None:
    ours = parser.add_argument_group("ranges")
    theirs = parser.add_argument_group("ranges as another tool takes them, with its defaults")
    for name, flag in RANGE_FLAGS.items():
        (ours if name == "--dim" else theirs).add_argument(
            name,
            action=_InOrder,
            nargs="+" if flag.takes_several else 1,
            dest="range_flags",
            default=[],
            metavar=flag.value,
            help=flag.help,
        )
    ours.add_argument(
        "--profiles",
        action="append",
        default=[],
        metavar="FILE.toml",
        help="a profile file, as `dims64 init` writes; several are joined in order",
    )
    ours.add_argument(
        "--force",
        action="store_true",
        help="go on even if a min, opt or max cannot run, or TensorRT has a limit",
    )


def profiles(arguments: Namespace) -> list[Profile]:
    if not arguments.profiles:
        return profiles_from_flags(arguments.range_flags)
    if arguments.range_flags:
        flag, _ = arguments.range_flags[0]
        raise UsageError(f"--profiles and {flag} cannot be mixed; put all the ranges in the file")
    from dims64.profile.file.reading import load_profiles

    return [profile for path in arguments.profiles for profile in load_profiles(path)]


def add_tensorrt(parser: ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--tensorrt",
        metavar="VERSION",
        help=f"whose limits apply: 10.3, 11, rtx or rtx-1.4 (default: {default})",
    )


def add_io_formats(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--io-format",
        action="append",
        default=[],
        metavar="NAME=FORMAT",
        help="an input's or output's memory format, such as x=CHW32",
    )


def io_formats(arguments: Namespace) -> dict[str, str]:
    try:
        given = named_values("--io-format", "FORMAT", arguments.io_format)
        return {name: tensor_format(format).name for name, format in given.items()}
    except ShapeError as error:
        raise UsageError(str(error)) from error


def named_values(
    flag: str,
    meaning: str,
    texts: list[str],
    split: Callable[[str, str], Sequence[str]] = str.rpartition,
) -> dict[str, str]:
    """Reads a flag that is repeated as NAME=VALUE. `split` decides which side may hold a `=`."""
    values: dict[str, str] = {}
    for text in texts:
        name, _, value = (part.strip() for part in split(text, "="))
        if not name or not value:
            raise UsageError(f"cannot read {flag} {text!r}; write NAME={meaning}")
        if values.setdefault(name, value) != value:
            raise UsageError(f"{flag} gives {name!r} twice; keep one")
    return values


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def require_apart_from_model(output: str, model: str) -> None:
    """Refuses an output that would replace the model or one of its weight files."""
    from dims64.model.file import read_model
    from dims64.model.weights import weight_files

    require_apart([output], [model])
    if Path(output).exists():  # otherwise nothing can be lost, and the model need not be read
        require_apart([output], weight_files(read_model(model)))
