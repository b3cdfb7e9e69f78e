// The example's CUDA kernels, compiled for the host as a module of the stand-in driver.
#include <cstring>
#include <tuple>

#include "launch.h"

static struct {
    unsigned x;
} blockIdx, blockDim, threadIdx;

#define __global__
#include <kernels.cu>

// As in CUDA, each argument stands at the next multiple of its own alignment.
template <class Argument>
constexpr size_t place(size_t &end) {
    size_t start = (end + alignof(Argument) - 1) / alignof(Argument) * alignof(Argument);
    end = start + sizeof(Argument);
    return start;
}

template <class Argument>
Argument take(const char *block, size_t &end) {
    Argument value;
    memcpy(&value, block + place<Argument>(end), sizeof value);
    return value;
}

template <auto function, class... Arguments>
Kernel kernel(const char *name, void (*)(Arguments...)) {
    size_t size = 0;
    (place<Arguments>(size), ...);
    return {name, size, [](const char *block, unsigned blocks, unsigned threads) {
                size_t end = 0;
                std::tuple<Arguments...> arguments{take<Arguments>(block, end)...};
                blockDim.x = threads;
                for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++)
                    for (threadIdx.x = 0; threadIdx.x < threads; threadIdx.x++)
                        std::apply(function, arguments);
            }};
}

#define KERNEL(name) kernel<name>(#name, name)
Kernel kernels[] = {KERNEL(read_fields), KERNEL(count_elements), {}};
