"""Only our own errors come out of the profile-file reader."""

import random
import re
from contextlib import suppress
from itertools import chain
from pathlib import Path

import pytest
from support.fuzzing import damaged, rounds

from dims64 import Dims64Error
from dims64.profile.file.reading import load_profiles

SAMPLE = (Path(__file__).parent / "stored" / "version-1.toml").read_bytes().partition(b"\n")[2]
SECTIONS = [b"[[profile]]" + section for section in SAMPLE.split(b"[[profile]]")[1:]]
SECTIONS.append(b"version = 1\n[profile.axes]\nn = {min = 1, opt = 2.0, max = '?'}\n")
VALUES = [
    *(b'"?"', b'""', b'"n"', b'"\\u0000"', b'"\xc2\xb2"', b"true", b"nan", b"1e300", b"-1"),
    *(b"[]", b"{}", b"[[]]", b"[{}, 1, []]", b"[[[1]]]", b"{min = {}, opt = [], max = 1}"),
    *(b"1979-05-27", b"07:32:00", b"0x" + b"f" * 4000, b"9223372036854775808"),
]


def revalued(count):
    """Valid TOML with values of the wrong kind, which damaged bytes seldom give."""
    rng = random.Random(0)
    spans = [
        found.span()
        for pattern in (rb"(?<== ).*", rb"\b[0-9]+\b", rb"\[[0-9, ]+\]")
        for found in re.finditer(pattern, SAMPLE)
    ]
    for _ in range(count):
        start, stop = rng.choice(spans)
        yield SAMPLE[:start] + rng.choice(VALUES) + SAMPLE[stop:]


@pytest.mark.slow
def test_fuzz_profile_files(tmp_path):
    path, count, read = tmp_path / "fuzz.toml", rounds(2000), 0
    with path.open("wb", buffering=0) as file:
        for data in chain(revalued(1000), damaged(SECTIONS, count)):
            file.seek(0)
            file.truncate(file.write(data))
            with suppress(Dims64Error):
                read += bool(load_profiles(path))
    assert 0 < read < count
