"""The tests that cannot be judged on some systems, and why."""

import platform
import sys
from importlib.metadata import version

import pytest

HAS_NATIVE_ROUTE = (sys.platform, platform.machine()) == ("linux", "x86_64")

# ONNX Runtime 1.23 is the last for Python 3.10. Later releases refuse sizes that it lets pass, and
# the reverse. It also lacks the newest operators, and crashes on some graphs.
NEED_A_LATER_RUNTIME = (
    "TensorScatter(x,u,at)",
    "CausalConvWithState(x,w)",
    "LinearAttention<q_num_heads=2,kv_num_heads=2,update_rule=",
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
    "test_gather_nd_with_batch_axes_is_as_in_both_runtimes",
    "test_on_random_graphs",
    "test_parsed_models.py::test_random_graphs",
    "test_random_graphs_agree_with_onnx_runtime",
)


def skip_if_it_does_not_apply(item):
    if sys.platform == "win32" and item.get_closest_marker("posix"):
        pytest.skip("it needs what Windows lacks")
    if any(part in item.nodeid for part in NEED_A_LATER_RUNTIME):
        runtime = version("onnxruntime")
        if tuple(map(int, runtime.split(".")[:2])) <= (1, 23):
            pytest.skip(f"ONNX Runtime {runtime} is no oracle for this")
