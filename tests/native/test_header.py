import re

import pytest
from support.compilers import EXAMPLES, compile_file, compile_text, run_program

STAND_IN = """
#include <cstdint>
namespace nvinfer1 {
class Dims64 { public: int32_t nbDims; int64_t d[8]; };
using Dims = Dims64;
struct Dims32 { int32_t nbDims; int32_t d[8]; };
}
"""
HEADER = "#include <dims64.h>\n"
USING = "using namespace nvinfer1;\n"
CONVERSIONS = """
int main() {
    for (::Dims64 ours : {dims64_default(), dims64_new_3d(-1, 0, INT64_MAX), dims64_invalid(),
                          dims64_unknown_rank()}) {
        nvinfer1::Dims theirs = dims64_to_trt(ours);
        assert(theirs.nbDims == ours.nbDims);
        for (int slot = 0; slot < 8; slot++) assert(theirs.d[slot] == ours.d[slot]);
        assert(dims64_from_trt(theirs) == ours);
    }
    assert(dims64_invalid() != dims64_unknown_rank());
    assert(dims64_from_trt(nvinfer1::Dims{1, {5, 99}}).d[1] == 0);
    assert(dims64_from_trt(nvinfer1::Dims{9, {}}) == dims64_invalid());
    assert(dims64_from_trt(nvinfer1::Dims{-7, {-1}}) == dims64_invalid());
}
"""


def run_cpp(text, folder):
    text = "#include <initializer_list>\n" + text
    return run_program(compile_text(text, folder / "a.cpp", folder / "a")).returncode


@pytest.mark.parametrize(
    "preamble",
    [STAND_IN + HEADER, HEADER + STAND_IN + USING, STAND_IN + USING + HEADER],
    ids=["qualified", "using after", "using before"],
)
def test_converts_to_and_from_tensorrts_class(preamble, tmp_path):
    assert run_cpp(preamble + CONVERSIONS, tmp_path) == 0


def test_the_bare_name_can_be_left_to_tensorrt(tmp_path):
    main = """int main() {
        Dims64 theirs{2, {3, 4}};
        dims64::Dims64 ours = dims64::dims64_from_trt(theirs);
        Dims64 back = dims64_to_trt(ours);
        return back.d[1] != 4;
    }"""
    preamble = STAND_IN + USING + "#define DIMS64_NO_GLOBAL_NAMES\n" + HEADER
    assert run_cpp(preamble + main, tmp_path) == 0


def test_tensorrt_9s_class_does_not_compile(tmp_path):
    main = "int main() { return dims64_from_trt(nvinfer1::Dims32{}).nbDims; }"
    with pytest.raises(AssertionError, match="needs TensorRT 10"):
        run_cpp(STAND_IN + HEADER + main, tmp_path)


def test_the_cpp_example_calls_the_c_one(library_path, tmp_path):
    program = compile_file(EXAMPLES / "caller.cpp", tmp_path / "caller", library_path)
    output = run_program(program, check=True).stdout
    assert output == "150528 elements\n1204224 elements\n10 elements\nhighest rank 4\n"


def test_the_cuda_example_takes_the_same_struct(tmp_path):
    ptx = compile_file(EXAMPLES / "kernels.cu", tmp_path / "kernels.ptx", "--ptx").read_text()
    assert re.search(r"\.param \.align 8 \.b8 read_fields_param_1\[72\]", ptx)
    assert ".entry count_elements" in ptx


def test_it_may_be_included_inside_extern_c(tmp_path):
    source = f'extern "C" {{\n{HEADER}}}\nint main() {{ return dims64_new_2d(1, 2).nbDims - 2; }}'
    compile_text(source, tmp_path / "wrapped.cpp", tmp_path / "wrapped")
    assert run_program(tmp_path / "wrapped").returncode == 0
