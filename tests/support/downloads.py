"""Keeps the `network` marker true, even where every download is already in the cache."""

from functools import cache, wraps

allowed = True
"""conftest.py sets it for each test. Benchmarks and scripts may always download."""


def download(fetch):
    """Decorates a function that downloads. It runs once, and only for tests marked `network`."""
    cached = cache(fetch)

    @wraps(fetch)
    def guarded(*arguments):
        assert allowed, f"{fetch.__name__}() downloads; add @pytest.mark.network to this test"
        return cached(*arguments)

    return guarded
