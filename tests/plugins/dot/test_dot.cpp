#include <cmath>

#include "support/pipelines.hpp"
#include "support/scratch.hpp"
#include "support/steps.hpp"

using namespace kp::test;
using kp::DType;

namespace {

void check_against_a_loop(const StepCase& step, DType dtype, kp::Int64 n) {
  CAPTURE(step.impl, step.config, kp::to_string(dtype), n);
  const HostTensor a = random_tensor({dtype, {n}}, 1);
  const HostTensor b = random_tensor({dtype, {n}}, 2);
  const std::vector<double> left = values_of(a);
  const std::vector<double> right = values_of(b);
  long double sum = 0;
  double squares = 0;
  for (kp::Int64 i = 0; i < n; ++i) {
    sum += static_cast<long double>(left[i]) * right[i];
    squares += std::pow(left[i] * right[i], 2);
  }
  const HostTensor got = run_step(step, {a, b});
  const DType wide = kp::size_of(dtype) == 2 ? DType::float32 : dtype;
  CHECK(got.dtype == (kp::is_float(dtype) ? wide : DType::int64));
  CHECK(std::abs(values_of(got)[0] - sum) <= 64 * kp::roundoff(got.dtype) * std::sqrt(squares));
  CHECK(largest_difference(got, run_step(step, {a, b})) == 0);
}

void check_every_dtype(const StepCase& step, std::initializer_list<kp::Int64> sizes) {
  for (const DType dtype : kp::all_dtypes) {
    for (const kp::Int64 n : sizes) check_against_a_loop(step, dtype, n);
  }
  // A float32 sum would lose the 1, and an int32 product would wrap.
  const kp::TensorType floats{DType::float32, {3}};
  CHECK(values_of(run_step(
            step, {tensor_of(floats, {1e8, 1, -1e8}), tensor_of(floats, {1, 1, 1})}))[0] == 1);
  const HostTensor large = tensor_of({DType::int32, {2}}, {-2e9, 1e9});
  CHECK(values_of(run_step(step, {large, large}))[0] == 5e18);
}

}  // namespace

TEST_CASE("dot on the CPU") {
  check_every_dtype({"dot", GENERATE("reference", "cpu")}, {0, 1, 17, 70'001});
}

TEST_CASE("dot on the emulator") {
  check_every_dtype({.op = "dot", .impl = GENERATE("naive", "shared"), .device = "emulator"},
                    {0, 1, 257, 1031});
}

TEST_CASE("dot on a GPU", "[gpu][sanitize]") {
  REQUIRE_GPU();
  check_every_dtype({"dot", GENERATE("naive", "shared", "tuned")}, {0, 1, 257, 40'003});
}

TEST_CASE("dot on a GPU where blocks take several tiles", "[gpu]") {
  REQUIRE_GPU();
  check_every_dtype({"dot", "tuned", "", "waves=1"}, {5'000'011});
  check_against_a_loop({"dot", "shared"}, DType::float32, 5'000'011);
  for (const kp::Int64 n : {0, 1031}) check_against_a_loop({"dot", "cublas"}, DType::float64, n);
}

TEST_CASE("cuBLAS's float32 dot passes as a baseline, but is never tuned in", "[gpu]") {
  REQUIRE_GPU();
  const Scratch folder;
  folder.write("p.yaml",
               "inputs: {a: {shape: [2^22], random: normal}, b: {like: a, random: normal}}\n"
               "steps: [{op: dot, in: [a, b], out: y}]");
  CHECK(folder.shell("kernelpipe run p.yaml --device cuda --impl cublas --verify").status == 0);
  CHECK_CONTAINS(folder.shell("kernelpipe tune p.yaml --device cuda").out, "a baseline only");
}

TEST_CASE("dot past 2^31 elements", "[gpu][huge]") {
  REQUIRE_GPU();
  const std::string impl = GENERATE("naive", "shared", "tuned");
  // Only the elements past 2^31 are 2, so a wrapped index shows.
  CHECK(run_pipeline(R"(
steps:
  - {op: map, out: a, shape: [2^31 + 1001], dtype: int32, expr: 1 + (index(0) >= 2^31), impl: tuned}
  - {op: dot, in: [a, a], out: y, impl: )" +
                         impl + R"(}
expect: {y: {value: 2^31 + 4 * 1001}}
)",
                     "cuda")
            .failures.empty());
}

TEST_CASE("dot refuses unlike tensors") {
  const auto error_for = [](const kp::TensorType& other) {
    return error_from([&] {
      run_step({"dot", "cpu"}, {random_tensor({DType::float32, {4}}, 1), random_tensor(other, 2)});
    });
  };
  CHECK_CONTAINS(error_for({DType::float32, {2, 2}}), "a is [4] and b is [2, 2]");
  CHECK_CONTAINS(error_for({DType::float64, {4}}), "dtype: float32");
}
