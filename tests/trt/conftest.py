import pytest

import dims64


@pytest.fixture(params=["native", "python"])
def route(request):
    dims64.force_python_route(request.param == "python")
    yield request.param
    dims64.force_python_route(False)
