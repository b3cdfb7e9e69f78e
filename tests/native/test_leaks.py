from pathlib import Path

import pytest
from support.command import python
from support.leaks import LEAKY, LIBC, SLOWER

pytestmark = pytest.mark.skipif(
    not hasattr(LIBC, "mallinfo2"), reason="counting malloc's bytes needs glibc 2.33 or later"
)


def leaked(name, count):
    """In a fresh process, since the counts take in every thread that other tests have started."""
    code = f"from support.leaks import leaked; print(*leaked({name!r}, {count}))"
    status, kinds, errors = python(code, cwd=Path(__file__).parents[1])
    assert (status, errors) == (0, "")
    return kinds.split()


@pytest.mark.slow
def test_a_million_create_convert_and_fail_cycles():
    assert leaked("cycle", 1_000_000) == []


@pytest.mark.parametrize("name", SLOWER)
@pytest.mark.slow
def test_the_slower_paths(name):
    assert leaked(name, 20_000) == []


@pytest.mark.parametrize("kind", LEAKY)
def test_a_real_leak_is_noticed(kind):
    assert leaked(kind, 2000) == [kind]
