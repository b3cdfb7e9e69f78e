"""Only our own errors come out of the flag parsers. DIMS64_FUZZ=full runs a million inputs."""

import random
from collections import Counter

import pytest
from support.command import python
from support.fuzzing import rounds

from dims64 import Dims64Error, UsageError
from dims64.cli import app, arguments
from dims64.interop.commands import import_profiles
from dims64.interop.flags import MAX_LENGTH, RANGE_FLAGS
from dims64.profile.spelling import pasted_words

pytestmark = pytest.mark.filterwarnings("ignore::dims64.Dims64Warning")

COUNT = rounds(10_000)
COMMANDS = [
    "--dim N=1:2:3 --profile=1 --dim x[0]=4",
    "--profile 0 --minShapes=a:1x3,'in:0':2 --maxShapes=a:[4,3],in:0:(5,) --shapes=s:scalar",
    "--input-shapes a:[-1] --trt-min-shapes a:[1,3] x[[]0]:[] --trt-max-shapes a:[4, 3]",
    *(
        " ".join(f"--{prefix}_profile_{end}_shapes=a:1x3,a:2x3" for end in ("min", "opt", "max"))
        for prefix in ("trt", "nv")
    ),
]
PIECES = [
    *" \t\n\r\0\x1c\\'\"“”:,=x*?[]()-+–−019²٣\u00a0\u200b\udc80",
    *("--", "9" * 19, "9" * 5000, "scalar", "1x" * 70, "1," * 70),
    *(f" {flag} " for flag in RANGE_FLAGS),
]


def mutated(rng):
    text = rng.choice(COMMANDS)
    for _ in range(rng.choice([1, 1, 2, 3, 8])):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice([*PIECES, "", text[at:]]) + text[at + rng.choice([0, 1, 3]) :]
    return text


def as_options(text):
    pairs = (word.removeprefix("--").partition("=") for word in text.split(" "))
    return import_profiles({key: value for key, _, value in pairs})


def as_arguments(text):
    return arguments.profiles(app.parse(["check", "model.onnx", *pasted_words(text.split(" "))]))


@pytest.mark.parametrize(
    ("read", "share"),
    [
        pytest.param(lambda text: import_profiles(text.split(" ")), 1, id="words"),
        pytest.param(import_profiles, 0.1, id="command"),
        pytest.param(as_options, 0.1, id="options"),
        pytest.param(as_arguments, 0.03, id="arguments"),
    ],
)
@pytest.mark.slow
def test_mutated_flags(read, share):
    rng, outcomes = random.Random(64), Counter()
    for _ in range(int(COUNT * share)):
        text = mutated(rng)
        try:
            outcomes["read"] += bool(read(text))
        except Dims64Error:
            outcomes["refused"] += 1
        except Exception as error:
            pytest.fail(f"{text!r} raised {error!r}")
    assert min(outcomes["read"], outcomes["refused"]) > COUNT * share / 50


LONG_RUNS = r"""
import sys
from dims64 import Dims64Error
from dims64.interop.commands import import_profiles

def three(text):
    return [f"--trt_profile_{end}_shapes={text}" for end in ("min", "opt", "max")]

for unit in [" ", "\xa0", ":", "1x", "1 ,", ":[", ":[1] ", "'a:1,", "[", "-", "=", "1", "\\ "]:
    for head in ["", "a:", "a:[1", "a:[1]", "a=1"]:
        text = head + unit * (200_000 // len(unit)) + "!"
        flags = ["--dim", "--shapes", "--profile", "--trt-min-shapes"]
        for words in [*([flag, text] for flag in flags), three(text)]:
            try:
                import_profiles(words)
            except Dims64Error:
                continue
            sys.exit(f"read {words[0][:20]} {text[:20]!r}")
"""


@pytest.mark.slow
def test_long_runs_of_one_thing_do_not_hang():
    # A match that is quadratic in the text's length would take minutes on any one of these.
    assert python(LONG_RUNS, timeout=120) == (0, "", "")


@pytest.mark.parametrize(
    "source",
    ["x" * (MAX_LENGTH + 1), ["--dim", "x" * (MAX_LENGTH + 1)], ["--dim=N=1"] * 5000],
    ids=["command", "word", "flags"],
)
def test_past_the_limit(source):
    with pytest.raises(UsageError, match=f"{MAX_LENGTH} characters"):
        import_profiles(source)
