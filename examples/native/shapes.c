/* cc -std=c11 -shared -fPIC -I"$(python -c 'import dims64; print(dims64.get_include())')" \
 *     shapes.c -o libshapes.so */
#include "shapes.h"

#include <stdlib.h>

int64_t count_elements(const Dims64 *shape) {
    int64_t volume;
    return dims64_volume(shape, &volume) == DIMS64_OK ? volume : -1;
}

Dims64 transpose(Dims64 shape) {
    if (!dims64_has_rank(&shape)) return dims64_invalid();
    Dims64 reversed = shape;
    for (int32_t axis = 0; axis < shape.nbDims; axis++)
        reversed.d[axis] = shape.d[shape.nbDims - 1 - axis];
    return reversed;
}

bool add_batch(const Dims64 *shape, int64_t batch, Dims64 *batched) {
    if (!dims64_has_rank(shape) || shape->nbDims == DIMS64_MAX_DIMS) return false;
    Dims64 result = {shape->nbDims + 1, {batch}};
    for (int32_t axis = 0; axis < shape->nbDims; axis++) result.d[axis + 1] = shape->d[axis];
    *batched = result;
    return true;
}

int32_t highest_rank(const Dims64 *shapes, size_t count) {
    int32_t highest = -1;
    for (size_t i = 0; i < count; i++)
        if (shapes[i].nbDims > highest) highest = shapes[i].nbDims;
    return highest;
}

Dims64 *new_image_shape(int64_t height, int64_t width) {
    Dims64 *shape = malloc(sizeof *shape);
    if (shape) *shape = dims64_new_3d(3, height, width);
    return shape;
}

void free_shape(Dims64 *shape) { free(shape); }
