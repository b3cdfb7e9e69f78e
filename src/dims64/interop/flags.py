"""The flags that give ranges, and which tool's rules read each."""

from collections.abc import Sequence
from typing import NamedTuple

from dims64.errors import UsageError
from dims64.interop.onnxruntime import RTX_OPTIONS, TENSORRT_OPTIONS, provider_profiles
from dims64.interop.polygraphy import DEFAULTS_FLAG, END_FLAGS, polygraphy_flag_profiles
from dims64.interop.trtexec import trtexec_profiles
from dims64.profile.profile import Profile

MAX_LENGTH = 2**20
"""Characters in all the range flags together. Linux allows one argument an eighth of that."""
_MAX_FLAGS = 4096


class Flag(NamedTuple):
    tool: str
    """Flags of two tools cannot be mixed, since each numbers its profiles in its own way."""
    value: str
    help: str

    @property
    def takes_several(self) -> bool:
        return self.tool == "Polygraphy"


def _ends(tool: str, value: str, flags: Sequence[str]) -> dict[str, Flag]:
    meanings = ("the smallest shapes", "the shapes to optimize for", "the largest shapes")
    return {
        flag: Flag(tool, value, f"{tool}: {meaning}")
        for flag, meaning in zip(flags, meanings, strict=True)
    }


_LIST, _WORD = "NAME:AxB,...", "NAME:[A,B]"

RANGE_FLAGS = {
    "--dim": Flag(
        "trtexec",
        "NAME=MIN:OPT:MAX",
        "an axis's range, with :STEP if wanted; or NAME=SIZE; or a formula, as in total=past+seq. "
        "An axis with no name is INPUT[AXIS]",
    ),
    **_ends("trtexec", _LIST, ["--minShapes", "--optShapes", "--maxShapes"]),
    "--shapes": Flag("trtexec", _LIST, "trtexec: one shape for min, opt and max"),
    "--profile": Flag(
        "trtexec", "N", "trtexec: the ranges after this, --dim too, are profile N, counted from 0"
    ),
    **_ends("Polygraphy", _WORD, END_FLAGS),
    DEFAULTS_FLAG: Flag("Polygraphy", _WORD, "Polygraphy: the shapes where no others are given"),
    **_ends("ONNX Runtime", _LIST, [f"--{option}" for option in TENSORRT_OPTIONS]),
    **_ends("ONNX Runtime for RTX", _LIST, [f"--{option}" for option in RTX_OPTIONS]),
}


def profiles_from_flags(flags: Sequence[tuple[str, Sequence[str]]]) -> list[Profile]:
    """Reads each flag with the words after it, in the order typed."""
    if not flags:
        return []
    length = sum(len(word) for _, words in flags for word in words)
    if length > MAX_LENGTH or len(flags) > _MAX_FLAGS:
        raise UsageError(
            f"the ranges take over {_MAX_FLAGS} flags or {MAX_LENGTH} characters; "
            "give them by axis name instead"
        )
    first, _ = flags[0]
    tool = RANGE_FLAGS[first].tool
    for flag, _ in flags:
        if RANGE_FLAGS[flag].tool != tool:
            raise UsageError(f"{first} and {flag} cannot be mixed; give all ranges in one spelling")
    if tool == "Polygraphy":
        return polygraphy_flag_profiles(flags)
    texts = [(flag, "".join(words)) for flag, words in flags]
    if tool == "trtexec":
        return trtexec_profiles(texts)
    options: dict[str, str] = {}
    for flag, text in texts:
        if options.setdefault(flag.removeprefix("--"), text) != text:
            raise UsageError(f"{flag} is given twice; for another profile, repeat the names in it")
    return provider_profiles(options)
