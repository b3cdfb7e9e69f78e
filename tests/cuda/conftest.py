import pytest

from dims64 import MissingDependencyError
from dims64.cuda import require_gpu, use_gpu


@pytest.fixture
def gpu():
    """`pycuda.driver`, with a context current. Skips, saying what is missing, if there is none."""
    try:
        driver = require_gpu()
    except MissingDependencyError as error:
        pytest.skip(" / ".join(str(error).splitlines()))
    with use_gpu():
        yield driver
