"""Rules for the layers of a TensorRT network that behave as no ONNX operator does.

Each is registered under its layer's interface, and its attributes are that interface's.
"""

from dims64.analysis.rules.layers import control, data, lenient, numeric, shape_arithmetic, windows  # noqa: F401
