// A stand-in for NVIDIA's driver, on host memory, with as much of the API as pycuda needs here.
//
// It is strict where a real driver may forgive a mistake by luck. Queued work runs only when it is
// waited for, fresh memory holds junk, copies are checked against their allocations, and a call in
// the wrong context fails. All streams share one queue, so it finds no race between two of them.
#include <dlfcn.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "launch.h"

namespace {
enum Result {
    OK = 0,
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    INVALID_CONTEXT = 201,
    FILE_NOT_FOUND = 301,
    NOT_FOUND = 500,
};
constexpr int DEVICES = 2;

struct Context {
    int device;
} contexts[DEVICES] = {{0}, {1}};

struct Block {
    size_t size;
    Context *context;
};
using Blocks = std::map<char *, Block>;

// Never destroyed, since pycuda may still call while the process exits.
auto &lock = *new std::recursive_mutex;
auto &on_device = *new Blocks, &pinned = *new Blocks;
auto &queue = *new std::deque<std::function<void()>>;
size_t finished;  // how many entries have left the queue

thread_local Context *stack[64];
thread_local int depth;
}  // namespace

// What the tests read and set. `stand_in.Meters` has the same fields.
struct Meters {
    size_t device_bytes, pinned_bytes, device_limit, pinned_limit;
    size_t handles;  // live streams and events
    size_t misuses;  // pycuda only warns of those in its destructors
} stand_in_meters = {0, 0, size_t{1} << 30, size_t{1} << 30, 0, 0};

namespace {
auto &meters = stand_in_meters;

Result misuse(Result result) {
    meters.misuses++;
    return result;
}

#define IN_A_CONTEXT             \
    std::lock_guard guard(lock); \
    if (!depth) return misuse(INVALID_CONTEXT)

Result run_until(size_t count) {
    for (; finished < count; finished++, queue.pop_front()) queue.front()();
    return OK;
}

Result run_all() { return run_until(finished + queue.size()); }

// The allocation of the current context that holds these bytes, if any.
Blocks::value_type *find(Blocks &blocks, const char *start, size_t size) {
    auto after = blocks.upper_bound(const_cast<char *>(start));
    if (after == blocks.begin()) return nullptr;
    auto &found = *--after;
    bool holds = size_t(start - found.first) + size <= found.second.size;
    return holds && found.second.context == stack[depth - 1] ? &found : nullptr;
}

Result allocate(Blocks &blocks, size_t &used, size_t limit, char **address, size_t size) {
    IN_A_CONTEXT;
    if (!size) return misuse(INVALID_VALUE);
    if (size > limit || used + size > limit) return OUT_OF_MEMORY;
    *address = static_cast<char *>(aligned_alloc(256, (size + 255) / 256 * 256));
    memset(*address, 0xCD, size);
    blocks[*address] = {size, stack[depth - 1]};
    used += size;
    return OK;
}

Result release(Blocks &blocks, size_t &used, char *address) {
    IN_A_CONTEXT;
    auto *block = find(blocks, address, 1);
    if (!block || block->first != address) return misuse(INVALID_VALUE);
    run_all();
    used -= block->second.size;
    blocks.erase(address);
    free(address);
    return OK;
}

// `to_in` and `from_in` are null for pageable memory, and then the copy waits.
Result copy(char *to, Blocks *to_in, const char *from, Blocks *from_in, size_t size) {
    IN_A_CONTEXT;
    if ((to_in && !find(*to_in, to, size)) || (from_in && !find(*from_in, from, size)))
        return misuse(INVALID_VALUE);
    queue.push_back([=] { memcpy(to, from, size); });
    return to_in && from_in ? OK : run_all();
}

struct Handle {
    size_t recorded;  // for an event, how much work stands before it
};

Result create(Handle **handle) {
    IN_A_CONTEXT;
    *handle = new Handle{};
    meters.handles++;
    return OK;
}

Result destroy(Handle *handle) {
    IN_A_CONTEXT;
    delete handle;
    meters.handles--;
    return OK;
}

template <class Value>
Result give(Value *out, Value value) {
    *out = value;
    return OK;
}
}  // namespace

extern "C" {
Result cuInit(unsigned) { return OK; }
Result cuDriverGetVersion(int *version) { return give(version, 13000); }
Result cuGetErrorString(Result result, const char **text) {
    return give<const char *>(text, result == OUT_OF_MEMORY ? "out of memory" : "refused");
}

Result cuDeviceGetCount(int *count) { return give(count, DEVICES); }
Result cuDeviceGet(int *device, int number) { return give(device, number); }
Result cuDevicePrimaryCtxRetain(Context **out, int device) { return give(out, &contexts[device]); }
Result cuDevicePrimaryCtxRelease_v2(int) { return OK; }

Result cuCtxPushCurrent_v2(Context *context) { return give(&stack[depth++], context); }
Result cuCtxPopCurrent_v2(Context **context) {
    IN_A_CONTEXT;
    return give(context, stack[--depth]);
}
Result cuCtxDetach(Context *context) { return cuCtxPopCurrent_v2(&context); }
Result cuCtxGetDevice(int *device) {
    IN_A_CONTEXT;
    return give(device, stack[depth - 1]->device);
}
Result cuCtxSynchronize() {
    IN_A_CONTEXT;
    return run_all();
}

Result cuMemAlloc_v2(char **address, size_t size) {
    return allocate(on_device, meters.device_bytes, meters.device_limit, address, size);
}
Result cuMemHostAlloc(char **address, size_t size, unsigned) {
    return allocate(pinned, meters.pinned_bytes, meters.pinned_limit, address, size);
}
Result cuMemFree_v2(char *address) { return release(on_device, meters.device_bytes, address); }
Result cuMemFreeHost(char *address) { return release(pinned, meters.pinned_bytes, address); }
Result cuMemGetAddressRange_v2(char **base, size_t *size, char *address) {
    IN_A_CONTEXT;
    auto *block = find(on_device, address, 1);
    if (!block) return NOT_FOUND;
    *size = block->second.size;
    return give(base, block->first);
}

Result cuMemcpyHtoD_v2(char *to, const char *from, size_t size) {
    return copy(to, &on_device, from, nullptr, size);
}
Result cuMemcpyDtoH_v2(char *to, const char *from, size_t size) {
    return copy(to, nullptr, from, &on_device, size);
}
Result cuMemcpyHtoDAsync_v2(char *to, const char *from, size_t size, Handle *) {
    return copy(to, &on_device, from, &pinned, size);
}
Result cuMemcpyDtoHAsync_v2(char *to, const char *from, size_t size, Handle *) {
    return copy(to, &pinned, from, &on_device, size);
}
Result cuMemcpyDtoDAsync_v2(char *to, const char *from, size_t size, Handle *) {
    return copy(to, &on_device, from, &on_device, size);
}

Result cuStreamCreate(Handle **stream, unsigned) { return create(stream); }
Result cuStreamDestroy_v2(Handle *stream) { return destroy(stream); }
Result cuStreamSynchronize(Handle *) { return cuCtxSynchronize(); }

Result cuEventCreate(Handle **event, unsigned) { return create(event); }
Result cuEventDestroy_v2(Handle *event) { return destroy(event); }
Result cuEventRecord(Handle *event, Handle *) {
    IN_A_CONTEXT;
    return give(&event->recorded, finished + queue.size());
}
Result cuEventSynchronize(Handle *event) {
    std::lock_guard guard(lock);
    return run_until(event->recorded);
}

// A module is a shared library, which kernels.cpp shows how to make.
Result cuModuleLoad(void **module, const char *path) {
    IN_A_CONTEXT;
    return (*module = dlopen(path, RTLD_NOW)) ? OK : FILE_NOT_FOUND;
}
Result cuModuleUnload(void *) { return cuCtxSynchronize(); }
Result cuModuleGetFunction(const Kernel **kernel, void *module, const char *name) {
    auto *each = static_cast<const Kernel *>(dlsym(module, "kernels"));
    while (each->name && strcmp(each->name, name)) each++;
    return each->name ? give(kernel, each) : NOT_FOUND;
}
Result cuFuncSetBlockShape(const Kernel *, int, int, int) { return OK; }

// pycuda packs all arguments into one block, and gives it and its size as `extra[1]` and `[3]`.
Result cuLaunchKernel(const Kernel *kernel, unsigned blocks, unsigned, unsigned, unsigned threads,
                      unsigned, unsigned, unsigned, Handle *, void **, void **extra) {
    IN_A_CONTEXT;
    const char *start = static_cast<char *>(extra[1]);
    std::vector<char> arguments(start, start + *static_cast<size_t *>(extra[3]));
    if (arguments.size() != kernel->argument_bytes) return misuse(INVALID_VALUE);
    queue.push_back([=] { kernel->run(arguments.data(), blocks, threads); });
    return OK;
}
}
