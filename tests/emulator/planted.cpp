// Two operations whose implementations, in kernels.cu, try the emulator.
#include <kernelpipe/plugin.hpp>

namespace {

void launch_reference(const kp::Call& call) {
  float sum = 0;
  const kp::Int64 n = call.input(0).size();
  for (kp::Int64 i = 0; i < n; ++i) sum += call.in<float>(0)[i];
  *call.out<float>() = sum;
}

const kp::Operation total({
    .name = "total",
    .inputs = {"x"},
    .infer = [](const kp::Problem&) { return std::vector<kp::TensorType>{{kp::DType::float32}}; },
});

const kp::Operation like({
    .name = "like",
    .summary = "Anything, in the shape of its input",
    .inputs = {"x"},
    .infer =
        [](const kp::Problem& problem) { return std::vector<kp::TensorType>{problem.input(0)}; },
});

const kp::Implementation reference({.operation = "total",
                                    .name = "reference",
                                    .launch = launch_reference});

}  // namespace

KERNELPIPE_PLUGIN("planted", "1")
