import onnxruntime
import pytest

# ONNX Runtime 1.23 is the last for Python 3.10. Later releases refuse sizes that it lets pass, and
# the reverse, and it crashes on one of the random graphs.
NEED_A_LATER_RUNTIME = (
    "test_caches_with_names_of_their_own_must_be_equal",
    "com.microsoft.RotaryEmbedding(x, offset, c, c)",
    "RoiAlign(x, regions, images)",
    "test_operator[pad by attributes]",
    "test_operator[pad that crops]",
    "test_operator[steps wider than the window]",
    "test_operator[layer normalisation]",
    "test_operator[lstm]",
    "test_operator[group-query attention]",
    "test_output_padding_must_be_below_the_stride",
    "test_random_graphs_agree_with_onnx_runtime",
)


def pytest_runtest_setup(item):
    version = tuple(map(int, onnxruntime.__version__.split(".")[:2]))
    if version <= (1, 23) and any(part in item.name for part in NEED_A_LATER_RUNTIME):
        pytest.skip(f"ONNX Runtime {onnxruntime.__version__} is no oracle for this")
