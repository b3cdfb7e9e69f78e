"""Shapes, tensors and engines on the GPU, through pycuda. Importing this loads no driver."""

from dims64.cuda.arguments import kernel_arguments
from dims64.cuda.buffers import DeviceDimsArray, TensorBuffer
from dims64.cuda.driver import require_gpu, use_gpu
from dims64.cuda.runner import Runner, run

__all__ = [
    "DeviceDimsArray",
    "Runner",
    "TensorBuffer",
    "kernel_arguments",
    "require_gpu",
    "run",
    "use_gpu",
]
