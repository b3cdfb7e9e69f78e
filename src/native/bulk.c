#include "bulk.h"

#include <string.h>

/* Reads the rank exactly once, since another thread may change it after the check. */
static inline int32_t read_rank(const Dims64 *row) {
    return *(const volatile int32_t *)&row->nbDims;
}

static inline Dims64 snapshot(const Dims64 *row) {
    Dims64 copy = *row;
    copy.nbDims = read_rank(row);
    return copy;
}

static inline bool is_rank(int32_t rank) { return rank >= 0 && rank <= DIMS64_MAX_DIMS; }

/* Masks of the slots that a rank uses. A loop that stops at the rank would be mispredicted on
 * ragged rows, which costs more than working through all eight slots. */
static inline const int64_t *used_slots(int32_t rank) {
    static const int64_t masks[2 * DIMS64_MAX_DIMS] = {-1, -1, -1, -1, -1, -1, -1, -1};
    return masks + DIMS64_MAX_DIMS - rank;
}

size_t _bulk_clean(const Dims64 *rows, size_t count, Dims64 *copies) {
    for (size_t i = 0; i < count; i++) {
        Dims64 row = snapshot(&rows[i]);
        memset(&copies[i], 0, sizeof row);
        copies[i].nbDims = row.nbDims;
        if (is_rank(row.nbDims)) memcpy(copies[i].d, row.d, row.nbDims * sizeof row.d[0]);
        else if (dims64_is_unknown_rank(&row)) memset(copies[i].d, 0xff, sizeof row.d);
        else if (!dims64_is_invalid(&row)) return i;
    }
    return count;
}

bool _bulk_equal(const Dims64 *rows, size_t count, const Dims64 *others) {
    for (size_t i = 0; i < count; i++) {
        Dims64 row = snapshot(&rows[i]), other = snapshot(&others[i]);
        if (!dims64_equal(&row, &other)) return false;
    }
    return true;
}

void _bulk_is_shape(const Dims64 *rows, size_t count, int64_t least, bool *marks) {
    for (size_t i = 0; i < count; i++) {
        int32_t rank = read_rank(&rows[i]);
        bool valid = is_rank(rank);
        const int64_t *used = used_slots(valid ? rank : 0);
        for (int slot = 0; slot < DIMS64_MAX_DIMS; slot++)
            valid &= (rows[i].d[slot] & used[slot]) >= least;
        marks[i] = valid;
    }
}

static inline bool volume_of(const Dims64 *row, int64_t *volume) {
    Dims64 copy = snapshot(row);
    return dims64_volume(&copy, volume) == DIMS64_OK;
}

/* This uses GCC's extensions, which MSVC lacks. MinGW has them, but misaligns their stack. */
#if defined(__x86_64__) && !defined(_WIN32)
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))

/* Multiplies all eight slots as a tree. It gives up unless the extents, and their products in
 * pairs, are from 0 to 2^31 - 1. */
AVX2 static inline bool small_volume_of(const Dims64 *row, int64_t *volume) {
    int32_t rank = read_rank(row);
    if (!is_rank(rank)) return false;
    const __m256i_u *slots = (const void *)row->d, *used = (const void *)used_slots(rank);
    __m256i ones = _mm256_set1_epi64x(1), too_large = _mm256_set1_epi64x(~(int64_t)INT32_MAX);
    __m256i first = _mm256_blendv_epi8(ones, slots[0], used[0]);
    __m256i last = _mm256_blendv_epi8(ones, slots[1], used[1]);
    __m256i pairs = _mm256_mul_epu32(first, last);
    if (!_mm256_testz_si256(first | last | pairs, too_large)) return false;
    __m128i fours =
        _mm_mul_epu32(_mm256_castsi256_si128(pairs), _mm256_extracti128_si256(pairs, 1));
    return dims64_multiply(fours[0], fours[1], volume);
}

AVX2 static size_t volumes_with_avx2(const Dims64 *rows, size_t count, int64_t *volumes) {
    for (size_t i = 0; i < count; i++) {
        /* The processor does not fetch ahead into the next page by itself. */
        __builtin_prefetch((const void *)((uintptr_t)&rows[i] + 4096));
        if (!small_volume_of(&rows[i], &volumes[i]) && !volume_of(&rows[i], &volumes[i])) return i;
    }
    return count;
}
#endif

size_t _bulk_volumes(const Dims64 *rows, size_t count, int64_t *volumes) {
#ifdef AVX2
    if (__builtin_cpu_supports("avx2")) return volumes_with_avx2(rows, count, volumes);
#endif
    for (size_t i = 0; i < count; i++)
        if (!volume_of(&rows[i], &volumes[i])) return i;
    return count;
}

static inline bool rule_applies(const Dims64 *row, const Dims64 *multiples, int64_t channels) {
    int32_t first = row->nbDims - multiples->nbDims;
    return first >= 0 && (channels == -1 || row->d[first] == channels);
}

static inline bool padded_volume(Dims64 *row, const Dims64 *multiples, int64_t *volume) {
    int64_t *last = row->d + row->nbDims - multiples->nbDims;
    bool fits = true;
    for (int32_t axis = 0; axis < multiples->nbDims; axis++) {
        int64_t multiple = multiples->d[axis];
        if (last[axis] < 0) return false;
        if (multiple == 1) continue; /* division is slow */
        int64_t padding = (multiple - last[axis] % multiple) % multiple;
        if (last[axis] > INT64_MAX - padding) fits = false;
        else last[axis] += padding;
    }
    return dims64_volume(row, volume) == DIMS64_OK && (fits || *volume == 0);
}

/* Rounds up. Eight elements always fill whole bytes, which keeps the product from overflowing. */
static inline bool bytes_of(int64_t elements, int64_t bits, int64_t *size) {
    int64_t rest = (elements % 8 * bits + 7) / 8;
    if (!dims64_multiply(elements / 8, bits, size) || *size > INT64_MAX - rest) return false;
    *size += rest;
    return true;
}

size_t _bulk_byte_sizes(const Dims64 *rows, size_t count, const Dims64 *multiples,
                        const int64_t *channels, size_t rules, int64_t bits, int64_t *sizes) {
    for (size_t i = 0; i < count; i++) {
        Dims64 row = snapshot(&rows[i]);
        if (!is_rank(row.nbDims)) return i;
        size_t k = 0;
        while (k < rules && !rule_applies(&row, &multiples[k], channels[k])) k++;
        int64_t elements;
        if (k == rules || !padded_volume(&row, &multiples[k], &elements) ||
            !bytes_of(elements, bits, &sizes[i]))
            return i;
    }
    return count;
}

static inline bool is_within(const Dims64 *row, const Dims64 *min, const Dims64 *max) {
    if (row->nbDims != min->nbDims) return false;
    bool within = true;
    for (int32_t axis = 0; axis < min->nbDims; axis++)
        within &= (min->d[axis] <= row->d[axis]) & (row->d[axis] <= max->d[axis]);
    return within;
}

void _bulk_find_profiles(const Dims64 *rows, size_t count, const Dims64 *bounds, size_t profiles,
                         int64_t *found) {
    for (size_t i = 0; i < count; i++) {
        size_t k = 0;
        while (k < profiles && !is_within(&rows[i], &bounds[2 * k], &bounds[2 * k + 1])) k++;
        found[i] = k < profiles ? (int64_t)k : -1;
    }
}
