/* A server's loop for MiniLM, with no Python and no TensorRT: each line of standard input is a
 * request, "BATCH LENGTH". To build it:
 *
 *   dims64 build model.onnx -o model.engine \
 *       --dim batch_size=1:8:32 --dim sequence_length=16:128:512:16
 *   dims64 export model.engine --to c --prefix minilm > minilm.h
 *   c++ -std=c++17 -I. -I"$(python -c 'import dims64; print(dims64.get_include())')" server.cpp
 */

#include <array>
#include <iostream>
#include <string>

#include "minilm.h"

namespace {

using Request = std::array<Dims64, MINILM_REQUEST_LENGTH>;

std::string text_of(const Dims64 &shape) {
    std::string text;
    for (int32_t i = 0; i < shape.nbDims; i++) text += (i ? "x" : "") + std::to_string(shape.d[i]);
    return text;
}

// This is where a real server pads its data, and tests its token ids against minilm_allowed_values.
// It then calls setOptimizationProfileAsync, and setInputShape with dims64_to_trt(request[i]), sees
// to it that each buffer is large enough, and enqueues.
void run(const Request &request, const minilm_plan_t &plan) {
    std::cout << "profile " << plan.profile << ": " << text_of(request[MINILM_INPUT_INPUT_IDS]);
    for (int32_t i = 0; i < MINILM_NUM_OUTPUTS; i++)
        std::cout << " -> " << minilm_output(i).name << ' ' << text_of(plan.outputs[i]) << ", "
                  << plan.output_bytes[i] << " bytes";
    std::cout << '\n';
}

}  // namespace

int main() {
    // A real server compares this with the checksum of the file that it loads.
    std::cout << "serving engine " << MINILM_ENGINE_SHA256 << '\n';

    for (int64_t batch = 0, length = 0; std::cin >> batch >> length;) {
        Request request;
        request.fill(dims64_new_2d(batch, length));  // ids, mask and token types have one shape

        minilm_plan_t plan;
        if (minilm_plan(request.data(), &plan) == MINILM_OK) {
            run(request, plan);
            continue;
        }
        // The message is about the request as it came, so padding gets a plan of its own.
        minilm_plan_t padded;
        if (minilm_pad(request.data(), request.data(), &padded) == MINILM_OK) {
            std::cout << "padded, ";
            run(request, padded);
            continue;
        }
        char why[256];
        minilm_message(&plan, why, sizeof why);
        std::cout << "refused: " << why << '\n';
    }
}
