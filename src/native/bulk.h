/* Loops over many structs, for DimsArray. cffi calls them with the GIL released. Another thread
 * may be writing to the rows, so none trusts an nbDims that it has not copied and checked.
 * One that can fail returns the first row at fault, or `count` if there is none. */
#ifndef DIMS64_BULK_H
#define DIMS64_BULK_H

#include "dims64.h"

/* Copies rows with their padding and unused slots zeroed. Fails on an nbDims outside -1 to 8. */
size_t _bulk_clean(const Dims64 *rows, size_t count, Dims64 *copies);

bool _bulk_equal(const Dims64 *rows, size_t count, const Dims64 *others);

/* Marks the rows that have a rank, and no extent below `least`. */
void _bulk_is_shape(const Dims64 *rows, size_t count, int64_t least, bool *marks);

size_t _bulk_volumes(const Dims64 *rows, size_t count, int64_t *volumes);

/* A format has one or more rules. Rule k pads a row's last axes to the extents of `multiples[k]`,
 * provided that the first of those axes is `channels[k]`, where -1 stands for any. */
size_t _bulk_byte_sizes(const Dims64 *rows, size_t count, const Dims64 *multiples,
                        const int64_t *channels, size_t rules, int64_t bits, int64_t *sizes);

/* `bounds` holds each profile's min and then its max. A row that no profile takes gets -1. */
void _bulk_find_profiles(const Dims64 *rows, size_t count, const Dims64 *bounds, size_t profiles,
                         int64_t *found);

#endif
