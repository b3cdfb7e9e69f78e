import signal

import pytest
from hypothesis import settings
from support import downloads
from support.failed_rules import failed_rules
from support.skips import skip_if_it_does_not_apply

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def rule_errors(request):
    """Fails the test if an operator rule raised, unless it tripped over a damaged node."""
    with failed_rules() as errors:
        yield errors
    allowed = (IndexError, ValueError, ArithmeticError)
    is_damaged = request.node.get_closest_marker("damaged_nodes")
    for error in errors:
        if not (is_damaged and isinstance(error, allowed)):
            raise error


# A background job starts with SIGINT ignored, which the tests' own processes would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    skip_if_it_does_not_apply(item)
    downloads.allowed = item.get_closest_marker("network") is not None
