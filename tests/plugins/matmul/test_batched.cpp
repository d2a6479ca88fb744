// The kernels for batches of small products, which are compiled for each shape.
#include "products.hpp"

namespace kp::test {
namespace {

constexpr std::array batched_kernels{"kernel=patches", "kernel=warps"};

void check_drawn_products(const std::string& device_name, int draws) {
  std::mt19937 random(4);  // NOLINT(bugprone-random-generator-seed)
  const auto size = [&] { return std::array{1, 3, 4, 8, 18, 32, 40}[random() % 7]; };
  for (int draw = 0; draw < draws; ++draw) {
    const DType dtype = all_dtypes[draw / 2 % std::size(all_dtypes)];
    const ProductCase product = vary({dtype, size(), size(), size()}, random);
    check_exact(product,
                {.impl = "tuned", .config = batched_kernels[draw % 2], .device = device_name});
  }
}

}  // namespace

TEST_CASE("the batched kernels agree with the reference on the emulator", "[emulator]") {
  check_drawn_products("emulator", 10);
}

TEST_CASE("the batched kernels agree with the reference", "[gpu][sanitize]") {
  REQUIRE_GPU();
  check_drawn_products("cuda", 48);
}

TEST_CASE("the batched kernels are right over many waves", "[gpu]") {
  REQUIRE_GPU();
  for (const DType dtype : {DType::float32, DType::bfloat16}) {
    check_exact({dtype, 250, 200, 32, false, true, {400}, {400}, Shape{200}},
                {.impl = "tuned", .config = "kernel=warps"}, "naive");
    check_exact({dtype, 3, 5, 4, true, false, {300, 1}, {301}},
                {.impl = "tuned", .config = "kernel=patches"}, "naive");
  }
}

TEST_CASE("the batched kernels compile for the oldest GPU and for Hopper") {
  if (!built_with_cuda()) SKIP("built without CUDA");
  const std::vector<TensorType> inputs(2, {DType::bfloat16, {5, 16, 16}});
  CHECK_NOTHROW(compile_step({"matmul", "tuned", "", "kernel=patches"}, inputs, 75));
  CHECK_NOTHROW(compile_step({"matmul", "tuned", "", "kernel=warps"}, inputs, 90));
}

}  // namespace kp::test
