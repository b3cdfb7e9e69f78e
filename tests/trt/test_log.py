from logging import ERROR

import pytest

from dims64.trt.log import Log

CUDA = "[check.cpp::catchCudaError::9] Error Code 1: Cuda Runtime (In catchCudaError at /a.cpp:9"


@pytest.mark.parametrize(
    ("ending", "kept"),
    [
        (")", False),
        (" (cudaError 35: old driver))", False),
        (" (cudaError 2: out of memory))", True),
    ],
)
def test_only_the_complaint_about_a_missing_driver_is_left_out_of_a_cause(ending, kept):
    log = Log()
    log.add(ERROR, "the real fault")
    log.add(ERROR, CUDA + ending)
    assert ("Cuda Runtime" in log.cause()) == kept
