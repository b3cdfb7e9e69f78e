"""A tool's flags on one line, for a shell."""

from collections.abc import Sequence

from dims64.core.shell import can_quote, joined
from dims64.core.warning import warn
from dims64.interop.source import refuse


def command_line(words: Sequence[str]) -> str:
    if not words:
        warn("every input is fixed, so no flags are needed")
    refuse(
        f"no quoting of {word!r} works in both cmd and PowerShell; rename the tensor, or export "
        "under WSL"
        for word in words
        if not can_quote(word)
    )
    return joined(words)
