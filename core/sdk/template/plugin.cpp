// The operation: y[i] = x[i] + weight * (x[i - 1] + x[i + 1]), with zeros beyond the ends.
#include <kernelpipe/plugin.hpp>

namespace {

std::vector<kp::TensorType> infer(const kp::Problem& problem) {
  const kp::TensorType x = problem.input(0);
  if (x.dtype != kp::DType::float32 || x.rank() != 1) {
    throw kp::Refusal("needs a float32 vector, not " + kp::to_string(x));
  }
  return {x};
}

const kp::Operation operation({
    .name = "my_plugin",
    .summary = "Adds to each element a share of its two neighbours",
    .inputs = {"x"},
    .parameters = {{.name = "weight", .default_value = "0.5", .help = "each neighbour's share"}},
    .infer = infer,
    .samples = {{.shapes = "[$n]"}, {.shapes = "[$n]", .parameters = "weight: -1/3"}},
});

// The oracle for every other implementation: the shortest correct loop, in higher precision.
void launch(const kp::Call& call) {
  const float* x = call.in<float>(0);
  const kp::Int64 n = call.input(0).size();
  const double weight = call.number("weight");
  for (kp::Int64 i = 0; i < n; ++i) {
    const double left = i > 0 ? x[i - 1] : 0;
    const double right = i + 1 < n ? x[i + 1] : 0;
    call.out<float>()[i] = static_cast<float>(x[i] + weight * (left + right));
  }
}

const kp::Implementation reference({
    .operation = "my_plugin",
    .name = "reference",
    .launch = launch,
});

}  // namespace

KERNELPIPE_PLUGIN("my_plugin", "0.1")
