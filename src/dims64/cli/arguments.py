"""The arguments that several commands share."""

from argparse import Action, ArgumentParser, Namespace
from typing import Any

from dims64.errors import ShapeError, UsageError
from dims64.layout import tensor_format
from dims64.profile.flags import RANGE_FLAGS, profiles_from_flags
from dims64.profile.profile import Profile


class _InOrder(Action):
    """Keeps range flags in the order typed, since `--profile` groups those after it."""

    def __call__(
        self, parser: ArgumentParser, namespace: Namespace, value: Any, flag: str | None = None
    ) -> None:
        namespace.range_flags = [*namespace.range_flags, (flag, value)]


def add_ranges(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("ranges")
    for name, flag in RANGE_FLAGS.items():
        group.add_argument(
            name,
            action=_InOrder,
            dest="range_flags",
            default=[],
            metavar=flag.value,
            help=flag.help,
        )
    group.add_argument(
        "--force", action="store_true", help="go on even if a min, opt or max cannot run"
    )


def profiles(arguments: Namespace) -> list[Profile]:
    return profiles_from_flags(arguments.range_flags)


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


def named_values(flag: str, meaning: str, texts: list[str]) -> dict[str, str]:
    """Reads a flag that is repeated as NAME=VALUE."""
    values: dict[str, str] = {}
    for text in texts:
        name, _, value = (part.strip() for part in text.rpartition("="))
        if not name or not value:
            raise UsageError(f"cannot read {flag} {text!r}; write NAME={meaning}")
        if values.setdefault(name, value) != value:
            raise UsageError(f"{flag} gives {name!r} twice; keep one")
    return values


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
