"""Our struct against the real `trt.Dims`, read through pybind11's conduit."""

import pytest
from support.command import python

# Each runs in its own process, since two TensorRTs in one register the same C++ types.
SCRIPT = """
import ctypes, importlib, random, sys
from dims64 import Dims64

trt = importlib.import_module(sys.argv[1])
api, pointer, text = ctypes.pythonapi, ctypes.c_void_p, ctypes.c_char_p
api.PyCapsule_New.argtypes, api.PyCapsule_New.restype = [pointer, text, pointer], ctypes.py_object
api.PyCapsule_GetName.argtypes, api.PyCapsule_GetName.restype = [ctypes.py_object], text
api.PyCapsule_GetPointer.argtypes = [ctypes.py_object, text]
api.PyCapsule_GetPointer.restype = pointer
type_info, capsule_name = (text * 2)(None, b"N8nvinfer16Dims64E"), b"St9type_info"
type_capsule = api.PyCapsule_New(type_info, capsule_name, None)
abi = b"system_libstdcpp_gxx_abi_1xxx_use_cxx11_abi_1"

rng = random.Random(64)
for count in range(1, 10_001):
    bounds = -(2 ** rng.randrange(64)), 2 ** rng.randrange(63)
    extents = [rng.randint(*bounds) for _ in range(count % 9)]
    ours, theirs = Dims64(extents), trt.Dims(extents)
    capsule = theirs._pybind11_conduit_v1_(abi, type_capsule, b"raw_pointer_ephemeral")
    raw = ctypes.string_at(api.PyCapsule_GetPointer(capsule, api.PyCapsule_GetName(capsule)), 72)
    used = 8 + 8 * len(extents)  # TensorRT leaves its padding and unused slots unset
    assert (raw[:4], raw[8:used]) == (bytes(ours)[:4], bytes(ours)[8:used]), extents
    assert Dims64.from_bytes(raw) == Dims64(theirs) == ours
    assert trt.Dims(ours)[:] == ours
print(count)
"""


@pytest.mark.parametrize("module", ["tensorrt_rtx", "tensorrt_lean_bindings"])
@pytest.mark.slow
def test_bytes_equal_tensorrts(module):
    result = python(SCRIPT, module)
    assert result.out == "10000\n", result.err
