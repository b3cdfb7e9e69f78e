/* TensorRT's shape struct, with helpers. Header only; C11, C++17 and CUDA. */
#ifndef DIMS64_H
#define DIMS64_H

/* Code that was written for one version works with any of the same MAJOR and no lower MINOR. */
#define DIMS64_VERSION_MAJOR 1
#define DIMS64_VERSION_MINOR 0

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#ifndef __cplusplus
#include <stdalign.h>
#endif

#ifdef __CUDACC__
#define DIMS64_INLINE static inline __host__ __device__
#else
#define DIMS64_INLINE static inline
#endif

#define DIMS64_MAX_DIMS 8

#ifdef __cplusplus
extern "C++" { /* a C library's header may be included inside extern "C", and include this */
namespace nvinfer1 {
class Dims64;
}

/* A namespace of its own keeps this header's names clear of `using namespace nvinfer1`. */
namespace dims64 {
#endif

/* Laid out as nvinfer1::Dims64 of TensorRT 10 and later, and of TensorRT-RTX. The layout will
 * never change. TensorRT 9 and earlier used 36 bytes of int32, which is not compatible. */
typedef struct Dims64 {
    /* The rank, 0 to 8, or -1 for a sentinel. Four bytes of padding follow. */
    int32_t nbDims;
    /* The first nbDims slots count. In a shape, an extent is -1 (dynamic) or at least 0. */
    int64_t d[DIMS64_MAX_DIMS];
} Dims64;

static_assert(sizeof(Dims64) == 72, "Dims64 must be 72 bytes");
static_assert(alignof(Dims64) == 8, "Dims64 must be aligned to 8 bytes");
static_assert(offsetof(Dims64, nbDims) == 0, "nbDims must come first");
static_assert(offsetof(Dims64, d) == 8, "d must start at byte 8");

typedef enum Dims64Status {
    DIMS64_OK,
    DIMS64_NO_RANK,  /* a sentinel, or nbDims outside 0 to 8 */
    DIMS64_NEGATIVE, /* an extent is dynamic, or below -1 */
    DIMS64_OVERFLOW  /* the result does not fit int64 */
} Dims64Status;

/* Rank 0: a scalar. */
DIMS64_INLINE Dims64 dims64_default(void) {
    Dims64 dims = {0, {0}};
    return dims;
}

/* What TensorRT returns from a call that failed. */
DIMS64_INLINE Dims64 dims64_invalid(void) {
    Dims64 dims = {-1, {0}};
    return dims;
}

/* What TensorRT returns for a tensor whose rank it cannot tell. */
DIMS64_INLINE Dims64 dims64_unknown_rank(void) {
    Dims64 dims = {-1, {-1, -1, -1, -1, -1, -1, -1, -1}};
    return dims;
}

/* Gives dims64_invalid() for more than DIMS64_MAX_DIMS extents. */
DIMS64_INLINE Dims64 dims64_from_slice(const int64_t *extents, size_t rank) {
    if (rank > DIMS64_MAX_DIMS) return dims64_invalid();
    Dims64 dims = {(int32_t)rank, {0}};
    for (size_t axis = 0; axis < rank; axis++) dims.d[axis] = extents[axis];
    return dims;
}

DIMS64_INLINE Dims64 dims64_new_2d(int64_t d0, int64_t d1) {
    Dims64 dims = {2, {d0, d1}};
    return dims;
}

DIMS64_INLINE Dims64 dims64_new_3d(int64_t d0, int64_t d1, int64_t d2) {
    Dims64 dims = {3, {d0, d1, d2}};
    return dims;
}

DIMS64_INLINE Dims64 dims64_new_4d(int64_t d0, int64_t d1, int64_t d2, int64_t d3) {
    Dims64 dims = {4, {d0, d1, d2, d3}};
    return dims;
}

DIMS64_INLINE bool dims64_has_rank(const Dims64 *dims) {
    return dims->nbDims >= 0 && dims->nbDims <= DIMS64_MAX_DIMS;
}

/* Slot 0 tells the two sentinels apart, so a stray value in another slot changes nothing. */
DIMS64_INLINE bool dims64_is_unknown_rank(const Dims64 *dims) {
    return dims->nbDims == -1 && dims->d[0] == -1;
}

DIMS64_INLINE bool dims64_is_invalid(const Dims64 *dims) {
    return dims->nbDims == -1 && dims->d[0] != -1;
}

/* Whether it has a rank, and every extent is -1 or at least 0. */
DIMS64_INLINE bool dims64_is_shape(const Dims64 *dims) {
    if (!dims64_has_rank(dims)) return false;
    for (int32_t axis = 0; axis < dims->nbDims; axis++)
        if (dims->d[axis] < -1) return false;
    return true;
}

/* Ignores padding and unused slots. A struct whose nbDims is outside -1 to 8 equals nothing. */
DIMS64_INLINE bool dims64_equal(const Dims64 *a, const Dims64 *b) {
    if (a->nbDims != b->nbDims) return false;
    if (a->nbDims == -1) return dims64_is_invalid(a) == dims64_is_invalid(b);
    if (!dims64_has_rank(a)) return false;
    for (int32_t axis = 0; axis < a->nbDims; axis++)
        if (a->d[axis] != b->d[axis]) return false;
    return true;
}

/* Multiplies two values that are at least 0. On overflow it returns false and *product is 0. */
DIMS64_INLINE bool dims64_multiply(int64_t a, int64_t b, int64_t *product) {
#if defined(__GNUC__) && !defined(__CUDACC__)
    if (!__builtin_mul_overflow(a, b, product)) return true;
#else
    if (b == 0 || a <= INT64_MAX / b) {
        *product = a * b;
        return true;
    }
#endif
    *product = 0;
    return false;
}

/* Counts the elements. *volume is written only on DIMS64_OK. An extent of 0 gives 0, however large
 * the others are. */
DIMS64_INLINE Dims64Status dims64_volume(const Dims64 *dims, int64_t *volume) {
    if (!dims64_has_rank(dims)) return DIMS64_NO_RANK;
    int64_t product = 1;
    bool fits = true, empty = false;
    for (int32_t axis = 0; axis < dims->nbDims; axis++) {
        if (dims->d[axis] < 0) return DIMS64_NEGATIVE;
        empty |= dims->d[axis] == 0;
        fits &= dims64_multiply(product, dims->d[axis], &product);
    }
    if (!fits && !empty) return DIMS64_OVERFLOW;
    *volume = product;
    return DIMS64_OK;
}

/* C++ only */
#ifdef __cplusplus

DIMS64_INLINE bool operator==(const Dims64 &a, const Dims64 &b) { return dims64_equal(&a, &b); }
DIMS64_INLINE bool operator!=(const Dims64 &a, const Dims64 &b) { return !dims64_equal(&a, &b); }

/* The conversions are templates, so TensorRT's headers may come before this one, after it, or not
 * at all. Unused slots come out zero, and an nbDims outside -1 to 8 gives dims64_invalid(). */
template <class TrtDims>
DIMS64_INLINE Dims64 dims64_from_trt(const TrtDims &theirs) {
    static_assert(sizeof theirs.d == sizeof(Dims64::d), "this needs TensorRT 10 or later");
    if (theirs.nbDims == -1 && theirs.d[0] == -1) return dims64_unknown_rank();
    if (theirs.nbDims < 0) return dims64_invalid();
    return dims64_from_slice(theirs.d, static_cast<size_t>(theirs.nbDims));
}

template <class TrtDims = nvinfer1::Dims64>
DIMS64_INLINE TrtDims dims64_to_trt(const Dims64 &dims) {
    static_assert(sizeof(TrtDims::d) == sizeof dims.d, "this needs TensorRT 10 or later");
    const Dims64 clean = dims64_from_trt(dims);
    TrtDims theirs{};
    theirs.nbDims = clean.nbDims;
    for (int slot = 0; slot < DIMS64_MAX_DIMS; slot++) theirs.d[slot] = clean.d[slot];
    return theirs;
}

} /* namespace dims64 */

/* After `using namespace nvinfer1`, a bare `Dims64` could mean either type. Write `::Dims64` for
 * this one, or define DIMS64_NO_GLOBAL_NAMES to leave the bare name to TensorRT. */
#ifndef DIMS64_NO_GLOBAL_NAMES
using namespace dims64;
using dims64::Dims64;
#endif

} /* extern "C++" */
#endif /* __cplusplus */
#endif /* DIMS64_H */
