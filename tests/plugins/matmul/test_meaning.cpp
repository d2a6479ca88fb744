// What matmul means, and how it is planned. Nothing here needs a GPU.
#include <limits>

#include "pipeline/yaml.hpp"
#include "products.hpp"
#include "registry/prediction.hpp"
#include "support/pipelines.hpp"
#include "support/scratch.hpp"

namespace kp::test {
namespace {

using Values = std::vector<double>;

HostTensor counting(const Shape& shape, DType dtype = DType::float32) {
  Values values(element_count(shape));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<double>(i + 1);
  return tensor_of({dtype, shape}, values);
}

HostTensor multiply(const std::vector<HostTensor>& inputs, const std::string& parameters = "") {
  return run_step({"matmul", "reference", parameters}, inputs);
}

// The expected values are NumPy's.
TEST_CASE("the reference follows numpy.matmul") {
  const auto check = [](const HostTensor& got, const Shape& shape, const Values& values) {
    CHECK(got.shape == shape);
    CHECK(values_of(got) == values);
  };
  const HostTensor a = counting({2, 3});
  const HostTensor b = counting({3, 2});
  check(multiply({a, b}), {2, 2}, {22, 28, 49, 64});
  check(multiply({a, a}, "transpose_b: true"), {2, 2}, {14, 32, 32, 77});
  check(multiply({b, a}, "transpose_a: true, transpose_b: true"), {2, 2}, {22, 49, 28, 64});
  check(multiply({a, b, counting({2})}, "alpha: 2, beta: -1"), {2, 2}, {43, 54, 97, 126});
  check(multiply({a, b, counting({2, 1})}), {2, 2}, {23, 29, 51, 66});
  check(multiply({a, counting({3}), counting({2})}), {2}, {15, 34});
  check(multiply({counting({3}), b, counting({2})}), {2}, {23, 30});
  check(multiply({counting({3}), counting({3})}), {}, {14});
  check(multiply({counting({2}), counting({2, 2, 2}), counting({2, 1})}), {2, 2}, {8, 11, 21, 24});
  check(multiply({counting({2, 2, 2}), counting({2}), counting({2})}), {2, 2}, {6, 13, 18, 25});
  check(multiply({counting({2, 2, 2}), counting({2})}, "transpose_a: true"), {2, 2},
        {7, 10, 19, 22});
  check(multiply({counting({2, 1, 1, 2}), counting({3, 2, 1})}), {2, 3, 1, 1},
        {5, 11, 17, 11, 25, 39});
  check(multiply({counting({2, 0}), counting({0, 1}), counting({})}, "beta: 5"), {2, 1}, {5, 5});
  check(multiply({counting({0, 2, 3}), b}), {0, 2, 2}, {});
}

TEST_CASE("integers wrap") {
  const HostTensor large = tensor_of({DType::int32, {1}}, {65537});
  for (const char* impl : {"reference", "cpu"}) {
    CHECK(values_of(run_step({"matmul", impl}, {large, large})) == Values{131073});
  }
}

TEST_CASE("mistakes are refused with their cause") {
  const auto error = [](const std::vector<HostTensor>& inputs, const std::string& parameters = "") {
    return error_from([&] { multiply(inputs, parameters); });
  };
  const HostTensor a = counting({3, 4});
  const HostTensor whole = counting({2, 2}, DType::int32);
  CHECK_CONTAINS(error({a, a}), "4 and 3, differ; did you mean `transpose_b: true`?");
  CHECK_CONTAINS(error({counting({2, 1, 1}), counting({3, 1, 1})}), "batch sizes 2 and 3");
  CHECK_CONTAINS(error({a, counting({})}), "b is a scalar");
  CHECK_CONTAINS(error({a, counting({4}), counting({3, 1})}), "c [3, 1] does not broadcast");
  CHECK_CONTAINS(error({a, counting({4}, DType::float64)}), "a is float32 but b is float64");
  CHECK_CONTAINS(error({whole, whole}, "alpha: 0.5"), "alpha must be a whole number");
}

TEST_CASE("cpu agrees with the reference") {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (const DType dtype : all_dtypes) {
    for (int draw = 0; draw < 25; ++draw) {
      const auto size = [&] { return std::array{0, 1, 1, 3, 5, 17, 64, 67}[random() % 8]; };
      check_exact(vary({dtype, size(), size(), size()}, random), {.impl = "cpu"});
    }
  }
}

TEST_CASE("cpu agrees with the reference at sizes that go to OpenBLAS") {
  for (const DType dtype : {DType::float32, DType::float64}) {
    const bool transposed = dtype == DType::float32;
    check_exact({dtype, 261, 259, 257, transposed, !transposed, {2}, {2}, Shape{259}},
                {.impl = "cpu"});
  }
}

TEST_CASE("a beta of zero does not hide a NaN in c") {
  const HostTensor a = random_tensor({DType::float32, {330, 330}}, 1);
  const HostTensor c = tensor_of({DType::float32, {}}, {std::numeric_limits<double>::quiet_NaN()});
  CHECK(std::isnan(values_of(run_step({"matmul", "cpu", "beta: 0"}, {a, a, c})).back()));
}

TEST_CASE("naive and shared agree with the reference on the emulator") {
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed)
  for (const DType dtype : all_dtypes) {
    check_exact(vary({dtype, 19, 35, 37}, random), {.impl = "naive", .device = "emulator"});
    for (const char* config : {"tile=16", "tile=32"}) {
      check_exact(vary({dtype, 19, 35, 37}, random),
                  {.impl = "shared", .config = config, .device = "emulator"});
    }
  }
}

host::Task task_of(const ProductCase& product) {
  const host::Node parameters = host::parse_yaml("step", "{" + product.parameters() + "}");
  return host::make_task(*registry().find("matmul"),
                         {{{product.dtype, {product.m, product.k}}, "a"},
                          {{product.dtype, {product.k, product.n}}, "b"}},
                         parameters.entries(), parameters.where);
}

host::Offer offer_of(const char* impl, const ProductCase& product, int compute_capability = 90,
                     std::size_t workspace_limit = host::unlimited) {
  const host::Task task = task_of(product);
  return host::ask(*task.operation->find(impl, DeviceKind::cuda), task,
                   host::describe_nominal_gpu(compute_capability), "", workspace_limit);
}

TEST_CASE("tuned takes the tensor cores only where it may") {
  if (!built_with_cuda()) SKIP("built without CUDA");
  ProductCase product{DType::float32, 4096, 4096, 4096};
  CHECK(offer_of("tuned", product).support.tensor_core_cost == 3);
  CHECK(offer_of("tuned", product, 80).support.tensor_core_cost == 3);
  // Three products on these cards' tensor cores are slower than one on their plain lanes.
  for (const int capability : {75, 86, 89, 120})
    CHECK(offer_of("tuned", product, capability).support.tensor_core_cost == 0);
  CHECK(offer_of("tuned", product, 90, 0).support.tensor_core_cost ==
        16);  // the split needs workspace
  // At this size the split would err more than a sliced float32 sum, so float64 serves.
  CHECK(offer_of("tuned", {DType::float32, 512, 512, 4096}).support.tensor_core_cost == 16);
  // With more tiles a compensated split is quicker, which only Hopper has.
  CHECK(offer_of("tuned", {DType::float32, 896, 896, 1500}).support.tensor_core_cost == 3);
  CHECK(offer_of("tuned", {DType::float32, 896, 896, 1500}, 80).support.tensor_core_cost == 0);
  product.precision = "tf32";
  CHECK(offer_of("tuned", product).support.tensor_core_cost == 1);
  product.precision = "strict";
  CHECK(offer_of("tuned", product).support.tensor_core_cost == 0);
}

TEST_CASE("a single product takes the warp tiles only where they measured quicker") {
  if (!built_with_cuda()) SKIP("built without CUDA");
  const auto takes_warp_tiles = [](const ProductCase& product) {
    const auto seconds = [&](const char* config) {
      host::Offer offer = offer_of("tuned", product);
      offer.config = config;
      return host::predicted_seconds(task_of(product), offer, host::describe_nominal_gpu(90));
    };
    return seconds("") == seconds("kernel=warps");
  };
  CHECK(takes_warp_tiles({DType::float32, 1'000'000, 256, 64}));
  CHECK_FALSE(takes_warp_tiles({DType::float64, 1'000'000, 256, 64}));
  CHECK_FALSE(takes_warp_tiles({DType::float32, 12'759, 59, 222}));  // ragged rows
  CHECK_FALSE(takes_warp_tiles({DType::float32, 1472, 448, 496}));   // beyond the L1 cache
  CHECK_FALSE(takes_warp_tiles({DType::float32, 1470, 446, 497}));   // both
}

TEST_CASE("auto takes cublas only where it measured faster") {
  if (!built_with_cuda()) SKIP("built without CUDA");
  const auto takes_cublas = [](const ProductCase& product) {
    return offer_of("cublas", product).support.priority >
           offer_of("tuned", product).support.priority;
  };
  CHECK(takes_cublas({.m = 1024, .n = 1024, .k = 1024, .precision = "strict"}));
  CHECK_FALSE(takes_cublas({DType::bfloat16, 1024, 1024, 1024}));
  CHECK_FALSE(takes_cublas({DType::bfloat16, 1000, 1000, 1000}));
  CHECK_FALSE(takes_cublas({DType::bfloat16, 8192, 1, 8192}));
  CHECK_FALSE(takes_cublas({DType::float64, 4096, 4096, 64}));
  CHECK_FALSE(takes_cublas({DType::float64, 511, 511, 511}));
  CHECK_FALSE(takes_cublas({DType::bfloat16, 1023, 1023, 1023}));
  CHECK_FALSE(takes_cublas({DType::float32, 384, 384, 384}));
  CHECK_FALSE(takes_cublas({DType::float32, 4096, 4096, 4096}));
  CHECK_FALSE(takes_cublas({DType::float64, 8192, 8, 8192}));
}

TEST_CASE("odd operands with a long k are copied by halves, which leaves room for slices") {
  if (!built_with_cuda()) SKIP("built without CUDA");
  for (const DType dtype : {DType::bfloat16, DType::float16}) {
    const std::size_t one_operand = size_of(dtype) * 255 * 65535;
    const std::size_t workspace = offer_of("tuned", {dtype, 255, 255, 65535}).workspace_bytes;
    CHECK(workspace > one_operand);
    CHECK(workspace < one_operand * 3 / 2);
  }
}

TEST_CASE("tuned's workspace stays within the padded operands' size, and within any limit") {
  if (!built_with_cuda()) SKIP("built without CUDA");
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed)
  for (int draw = 0; draw < 400; ++draw) {
    const auto size = [&] { return static_cast<Int64>(1 + random() % (2U << random() % 17)); };
    const ProductCase product{all_dtypes[random() % all_dtypes.size()], size(), size(), size()};
    const auto padded = [](Int64 length) { return length + (length < 1024 ? 8 : 64); };
    const std::size_t operands =
        size_of(product.dtype) * padded(product.k) * (product.m + padded(product.n));
    const std::size_t scales_and_flags =
        8 * (product.m + product.n) + ceil_div(product.m, 64) * ceil_div(product.n, 64);
    INFO(to_string(product.dtype) << " " << product.m << " " << product.n << " " << product.k);
    CHECK(offer_of("tuned", product).workspace_bytes <= operands + scales_and_flags + 2048);
    CHECK(offer_of("tuned", product, 90, 0).workspace_bytes == 0);
  }
}

}  // namespace
}  // namespace kp::test
