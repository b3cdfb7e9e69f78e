"""Rules for the layers of a TensorRT network that behave as no ONNX operator does.

Each is registered under its layer's interface, and its attributes are that interface's.
"""

from dims64.analysis.rules.layers import (  # noqa: F401
    control,
    data,
    lenient,
    numeric,
    placeholders,
    shape_arithmetic,
    windows,
)
