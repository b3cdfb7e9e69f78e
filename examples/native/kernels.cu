// Kernels that take Dims64 by value and as an array. docs/gpu.md launches them with pycuda.
#include <dims64.h>

// Writes `tag`, nbDims and all eight slots to `fields`.
extern "C" __global__ void read_fields(int32_t tag, Dims64 shape, int64_t *fields) {
    fields[0] = tag;
    fields[1] = shape.nbDims;
    for (int slot = 0; slot < DIMS64_MAX_DIMS; slot++) fields[2 + slot] = shape.d[slot];
}

// One thread a shape. Gives -1 for a shape that has no volume.
extern "C" __global__ void count_elements(const Dims64 *shapes, int64_t count, int64_t *volumes) {
    int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i < count && dims64_volume(&shapes[i], &volumes[i]) != DIMS64_OK) volumes[i] = -1;
}
