/* Calls the C library from C++. After building libshapes.so as shapes.c says:
 * c++ -std=c++17 -I"$(python -c 'import dims64; print(dims64.get_include())')" \
 *     caller.cpp ./libshapes.so -o caller */
#include <iostream>
#include <memory>
#include <type_traits>
#include <vector>

#include "shapes.h"

static_assert(std::is_trivially_copyable_v<Dims64> && std::is_standard_layout_v<Dims64>);

int main() {
    std::unique_ptr<Dims64, decltype(&free_shape)> image(new_image_shape(224, 224), free_shape);
    auto batch = std::make_shared<Dims64>();
    if (!image || !add_batch(image.get(), 8, batch.get())) return 1;
    std::weak_ptr<Dims64> watcher = batch;

    std::vector<Dims64> shapes{*image, *batch, transpose(dims64_new_2d(2, 5))};
    for (const Dims64 &shape : shapes) std::cout << count_elements(&shape) << " elements\n";
    std::cout << "highest rank " << highest_rank(shapes.data(), shapes.size()) << "\n";

    batch.reset();
    return watcher.expired() && shapes.back() == dims64_new_2d(5, 2) ? 0 : 1;
}
