import pytest
from support.skips import HAS_NATIVE_ROUTE

import dims64


@pytest.fixture(params=["native", "python"])
def route(request):
    if request.param == "native" and not HAS_NATIVE_ROUTE:
        pytest.skip("only the Python route is taken on this platform")
    dims64.force_python_route(request.param == "python")
    yield request.param
    dims64.force_python_route(False)
