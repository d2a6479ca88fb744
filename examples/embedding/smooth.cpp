// Runs a pipeline on a program's own memory. For a GPU, give device pointers, kDLCUDA and a stream.
#include <array>
#include <iostream>
#include <kernelpipe/host.hpp>

namespace {

constexpr const char* smoothing = R"(
params: {passes: 1}
inputs: {signal: given}
steps: [{op: stencil, in: signal, out: smooth, weights: [0.25, 0.5, 0.25], iterations: $passes}]
outputs: [smooth]
)";

DLTensor view_of(std::vector<float>& values, std::int64_t* length) {
  return {values.data(), {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, length, nullptr, 0};
}

}  // namespace

int main() try {
  std::vector<float> signal{0, 0, 16, 0, 0};
  std::vector<float> smooth(signal.size());
  std::int64_t length = std::ssize(signal);
  const std::array inputs{view_of(signal, &length)};
  std::array outputs{view_of(smooth, &length)};

  const kernelpipe::Context context;
  const auto pipeline = kernelpipe::Pipeline::from_text(smoothing, {"passes=2"});
  const kernelpipe::Program program(context, pipeline, {"signal"}, inputs);
  program.run(inputs, outputs);  // as often as you like, from any thread

  for (const float value : smooth) std::cout << value << ' ';
  std::cout << '\n';
} catch (const kernelpipe::Error& error) {
  std::cerr << error.what() << '\n';
  return error.kind;
}
