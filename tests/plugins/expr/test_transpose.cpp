// The teaching kernels of transpose.
#include "support/steps.hpp"

namespace kp::test {
namespace {

// Transposes the last two axes.
void check_transpose(const StepCase& step, DType dtype, Shape shape) {
  const HostTensor input = random_tensor({dtype, shape}, 3);
  const std::vector<double> values = values_of(input);
  const Int64 rows = shape[1], columns = shape[2];
  std::vector<double> want(values.size());
  for (Int64 i = 0; i < std::ssize(values); ++i) {
    const Int64 sheet = i / columns / rows, row = i / columns % rows, column = i % columns;
    want[(sheet * columns + column) * rows + row] = values[i];
  }
  std::swap(shape[1], shape[2]);
  INFO(step.impl << " " << step.config << " to " << to_string(shape));
  CHECK(largest_difference(run_step(step, {input}), tensor_of({dtype, shape}, want)) == 0);
}

void check_teaching_transposes(const std::string& device) {
  for (const auto& [impl, config] :
       {std::pair{"naive", ""}, {"shared", "pad=0"}, {"shared", "pad=1"}}) {
    const StepCase step{"transpose", impl, "axes: [0, 2, 1]", config, device};
    for (const DType dtype : {DType::float32, DType::bfloat16, DType::int64}) {
      for (const Shape& shape : {Shape{1, 37, 70}, {1, 64, 3}, {1, 1, 9}, {3, 5, 34}, {1, 0, 4}})
        check_transpose(step, dtype, shape);
    }
  }
}

}  // namespace

TEST_CASE("naive and shared transpose any shape, on the emulator", "[expr]") {
  check_teaching_transposes("emulator");
}

TEST_CASE("naive and shared transpose any shape", "[expr][gpu][sanitize]") {
  REQUIRE_GPU();
  check_teaching_transposes("cuda");
}

}  // namespace kp::test
