from logging import ERROR

import pytest

from dims64.trt.log import Log

CUDA = "[check.cpp::{0}::9] Error Code 1: Cuda Runtime (In {0} at {1}:9"
PLACES = {
    "Linux": ("catchCudaError", "/a.cpp"),
    "Windows": ("nvinfer1::catchCudaError", r"C:\a.cpp"),
}


@pytest.mark.parametrize(
    ("ending", "kept"),
    [
        (")", False),
        (" (cudaError 35: old driver))", False),
        (" (cudaError 2: out of memory))", True),
    ],
)
@pytest.mark.parametrize("system", PLACES)
def test_only_the_complaint_about_a_missing_driver_is_left_out_of_a_cause(system, ending, kept):
    log = Log()
    log.add(ERROR, "the real fault")
    log.add(ERROR, CUDA.format(*PLACES[system]) + ending)
    assert ("Cuda Runtime" in log.cause()) == kept
