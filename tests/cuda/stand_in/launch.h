// How the stand-in driver calls a kernel that was compiled for the host.
#pragma once

#include <cstddef>

struct Kernel {
    const char *name;
    size_t argument_bytes;
    void (*run)(const char *arguments, unsigned blocks, unsigned threads);  // along x only
};
