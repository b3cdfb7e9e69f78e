"""Shapes and tensors on the GPU, through pycuda. Importing this loads no driver."""

from dims64.cuda.arguments import kernel_arguments
from dims64.cuda.buffers import DeviceDimsArray, TensorBuffer
from dims64.cuda.driver import GpuError, require_gpu, use_gpu

__all__ = [
    "DeviceDimsArray",
    "GpuError",
    "TensorBuffer",
    "kernel_arguments",
    "require_gpu",
    "use_gpu",
]
