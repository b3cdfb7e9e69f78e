import gc

import pytest
from support import stand_in

from dims64 import MissingDependencyError
from dims64.cuda import require_gpu, use_gpu


@pytest.fixture(scope="session")
def loaded_stand_in(tmp_path_factory):
    return stand_in.load(tmp_path_factory.mktemp("driver"))


@pytest.fixture
def meters(request):
    """The stand-in's counters and limits. The test fails if it leaks, or misuses the driver."""
    if not stand_in.IS_USED:
        pytest.skip("it needs the stand-in driver, which .ci/python310 sets up")
    meters = request.getfixturevalue("loaded_stand_in")
    before = meters.in_use, meters.misuses
    limits = meters.device_limit, meters.pinned_limit
    yield meters
    meters.device_limit, meters.pinned_limit = limits
    gc.collect()
    assert (meters.in_use, meters.misuses) == before


@pytest.fixture
def gpu(request):
    """`pycuda.driver`, with a context current. Skips, saying what is missing, if there is none."""
    if stand_in.IS_USED:
        request.getfixturevalue("meters")
        require_gpu()  # a failure here is no reason to skip
    try:
        driver = require_gpu()
    except MissingDependencyError as error:
        pytest.skip(" / ".join(str(error).splitlines()))
    with use_gpu():
        yield driver
