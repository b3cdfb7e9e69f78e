/* A small C library that takes and gives Dims64 in each of the usual ways. */
#ifndef SHAPES_H
#define SHAPES_H

#include <dims64.h>

#ifdef __cplusplus
extern "C" {
#endif

/* By pointer. Gives -1 for a shape that has no volume. */
int64_t count_elements(const Dims64 *shape);

/* By value, both ways. */
Dims64 transpose(Dims64 shape);

/* An out-parameter, which is written only if there is room for another axis. */
bool add_batch(const Dims64 *shape, int64_t batch, Dims64 *batched);

/* Many at once. */
int32_t highest_rank(const Dims64 *shapes, size_t count);

/* The caller owns the result, and gives it back to free_shape. NULL if memory ran out. */
Dims64 *new_image_shape(int64_t height, int64_t width);
void free_shape(Dims64 *shape);

#ifdef __cplusplus
}
#endif

#endif
