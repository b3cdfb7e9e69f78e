import numpy as np
import pytest
from support import stand_in
from support.compilers import EXAMPLES, compile_file

from dims64 import Dims64, DimsArray
from dims64.cuda import DeviceDimsArray, TensorBuffer, kernel_arguments

pytestmark = pytest.mark.gpu

SHAPES = [Dims64(2**40 + axis for axis in range(8)), Dims64((-1, 3)), Dims64.unknown_rank()]


@pytest.fixture
def kernels(gpu, tmp_path):
    if stand_in.IS_USED:
        return gpu.module_from_file(str(stand_in.compile_kernels(tmp_path)))
    architecture = "-arch=sm_{}{}".format(*gpu.Context.get_device().compute_capability())
    cubin = compile_file(EXAMPLES / "kernels.cu", tmp_path / "k.cubin", "--cubin", architecture)
    return gpu.module_from_file(str(cubin))


def test_a_kernel_reads_every_field(kernels):
    read_fields = kernels.get_function("read_fields")
    with TensorBuffer((10,), "int64") as fields:
        for shape in SHAPES:
            read_fields(*kernel_arguments(np.int32(7), shape, fields), block=(1, 1, 1))
            assert fields.download().tolist() == [7, shape.nbDims, *shape.d]


def test_a_prepared_call(kernels):
    read_fields = kernels.get_function("read_fields").prepare("i9qP")
    with TensorBuffer((10,), "int64") as fields:
        arguments = kernel_arguments(7, SHAPES[0], fields.gpudata)
        read_fields.prepared_call((1, 1), (1, 1, 1), *arguments)
        assert fields.download().tolist() == [7, 8, *SHAPES[0]]


def test_the_device_counts_elements_as_the_host_does(kernels):
    shapes = DimsArray(range(2, 2 + row % 9) for row in range(1000))
    expected = [*shapes.volumes(), -1, -1, -1]
    shapes.extend(SHAPES)
    count_elements = kernels.get_function("count_elements")
    with DeviceDimsArray(shapes) as rows, TensorBuffer((len(rows),), "int64") as volumes:
        count_elements(rows, np.int64(len(rows)), volumes, block=(256, 1, 1), grid=(4, 1))
        assert volumes.download().tolist() == expected
