"""The TensorRT-RTX under test, for the few tests that differ between its releases."""

import tensorrt_rtx

RTX_VERSION = tuple(map(int, tensorrt_rtx.__version__.split(".")[:2]))
