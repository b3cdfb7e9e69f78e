import pytest
from support.builder import Builder


@pytest.fixture(scope="session")
def builder():
    real = Builder()
    yield real
    real.close()
