// Every GPU kernel puts every term in its place.
#include "products.hpp"
#include "support/pipelines.hpp"
#include "support/scratch.hpp"

namespace kp::test {
namespace {

constexpr std::array float_dtypes{DType::float32, DType::float64, DType::float16, DType::bfloat16};
constexpr std::array widths{"width=64",  "width=80",  "width=96",  "width=112", "width=128",
                            "width=144", "width=160", "width=176", "width=192", "width=256"};

TEST_CASE("naive, shared and cublas agree with the reference", "[gpu]") {
  REQUIRE_GPU();
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const auto size = [&] { return std::array{0, 1, 3, 17, 32, 70}[random() % 6]; };
  for (const DType dtype : all_dtypes) {
    for (int draw = 0; draw < 8; ++draw) {
      const ProductCase product = vary({dtype, size(), size(), size()}, random);
      check_exact(product, {.impl = "naive"});
      check_exact(product, {.impl = "shared", .config = "tile=16"});
      check_exact(product, {.impl = "shared", .config = "tile=32"});
      if (is_float(dtype)) check_exact(product, {.impl = "cublas"});
    }
  }
}

TEST_CASE("cublas rounds a 16-bit result once, after adding c", "[gpu]") {
  REQUIRE_GPU();
  for (const Int64 n : {1, 40}) {
    check_exact({.dtype = DType::bfloat16, .m = 128, .n = n, .k = 128, .c = Shape{128, 1}},
                {.impl = "cublas"});
  }
}

TEST_CASE("cublas keeps float32's bits whatever the environment says", "[gpu]") {
  REQUIRE_GPU();
  const Scratch scratch;
  scratch.write("p.yaml", R"yaml(
params: {precision: strict}
inputs: {a: {shape: [512, 512], random: normal}}
steps:
  - {op: map, in: a, out: one, expr: "0 * a + (index(0) == index(1))"}
  - {op: matmul, in: [a, one], out: y, impl: cublas, precision: $precision}
  - {op: reduce, in: [a, y], out: changed, expr: "a != y"}
expect: {changed: {value: 0}}
)yaml");
  for (const std::string precision : {"strict", "full"}) {
    const Finished run = scratch.shell(
        "NVIDIA_TF32_OVERRIDE=1 CUBLAS_EMULATE_SINGLE_PRECISION=1 CUBLAS_EMULATION_STRATEGY=eager "
        "kernelpipe run p.yaml --device cuda --set precision=" +
        precision);
    INFO(run.out << run.err);
    CHECK(run.status == 0);
  }
}

TEST_CASE("tuned agrees with naive in every configuration", "[gpu]") {
  REQUIRE_GPU();
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed)
  const auto size = [&] { return std::array{1, 3, 8, 16, 33, 128, 200, 261}[random() % 8]; };
  const auto depth = [&] { return std::array{0, 1, 7, 64, 131, 264, 1096}[random() % 7]; };
  for (const DType dtype : all_dtypes) {
    for (const char* config : {"", "cores=plain", "kernel=direct", "width=64", "width=96",
                               "width=128", "width=160", "width=192", "width=256"}) {
      for (int draw = 0; draw < 6; ++draw) {
        ProductCase product = vary({dtype, size(), size(), depth()}, random);
        if (draw % 3 == 0) product.precision = "tf32";
        check_exact(product, {.impl = "tuned", .config = config}, "naive");
      }
    }
  }
}

// The sizes lead to both heights of tile, to tiles that back off from the last rows, and to boxes
// that lie wholly past an edge.
TEST_CASE("16-bit products are right in every tile of the ring", "[gpu]") {
  REQUIRE_GPU();
  std::mt19937 random(5);  // NOLINT(bugprone-random-generator-seed)
  const auto size = [&] { return std::array{72, 200, 836, 960, 1080, 1472, 2500}[random() % 7]; };
  for (const char* width : widths) {
    for (int draw = 0; draw < 8; ++draw) {
      ProductCase product{draw % 2 == 0 ? DType::bfloat16 : DType::float16, size(), size(), 200};
      if (draw > 2) product = vary(product, random);
      check_exact(product, {.impl = "tuned", .config = width}, "naive");
    }
    check_exact({DType::bfloat16, 300, 264, 6000}, {.impl = "tuned", .config = width}, "naive");
  }
}

TEST_CASE("tf32 is right in every tile that reads the operands where they lie", "[gpu]") {
  REQUIRE_GPU();
  std::mt19937 random(8);  // NOLINT(bugprone-random-generator-seed)
  const auto size = [&] { return std::array{70, 200, 522, 836, 1080, 1472}[random() % 6]; };
  for (const char* width : widths) {
    for (int draw = 0; draw < 9; ++draw) {
      // Steps go in pairs, so k gives both an odd and an even number of them.
      ProductCase product{.m = size() + 2, .n = size(), .k = 36 + 28 * draw, .precision = "tf32"};
      if (draw % 2 == 1) product = vary(product, random);
      product.transpose_a = draw % 3 == 2;
      product.transpose_b = draw % 3 > 0;
      check_exact(product, {.impl = "tuned", .config = width}, "naive");
    }
  }
}

// Rows that are no multiple of 32 bytes lead to clusters of four and eight.
TEST_CASE("products that fill one wave are right in large clusters", "[gpu]") {
  REQUIRE_GPU();
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed)
  const auto size = [&] {
    return static_cast<Int64>(440 + random() % 70 * 16 + 8 * (random() % 4 == 0));
  };
  for (int draw = 0; draw < 60; ++draw) {
    ProductCase product{draw % 3 == 0 ? DType::float32 : DType::bfloat16,
                        size(),
                        size(),
                        size(),
                        draw % 4 == 1,
                        draw % 5 < 2};
    if (product.dtype == DType::float32) product.precision = "tf32";
    check_exact(product, {.impl = "tuned"}, "naive");
  }
}

TEST_CASE("a large cluster shares its loads", "[gpu][sanitize]") {
  REQUIRE_GPU();
  check_exact({DType::bfloat16, 888, 888, 712}, {.impl = "tuned"}, "cpu");
}

// Most blocks of the last clusters have nothing to store here, and so finish at once. If one leaves
// while another still signals it, a launch fails within a second.
TEST_CASE("no block leaves its cluster too soon", "[gpu]") {
  REQUIRE_GPU();
  const Scratch scratch;
  scratch.write("p.yaml", R"yaml(
inputs:
  a: {shape: [1288, 1416], dtype: bfloat16, random: normal}
  b: {shape: [1416, 520], dtype: bfloat16, random: normal}
steps: [{op: matmul, in: [a, b], out: y, impl: tuned, config: width=64}]
outputs: {y: print}
)yaml");
  const Finished run =
      scratch.shell("kernelpipe bench p.yaml --device cuda --impl tuned --sustain 1");
  INFO(run.out << run.err);
  CHECK(run.status == 0);
}

TEST_CASE("the compensated split is right", "[gpu][sanitize]") {
  REQUIRE_GPU();
  check_exact({DType::float32, 1319, 498, 1506, true, false, {}, {}, Shape{498}}, {.impl = "tuned"},
              "cpu");
}

// Each of these compiles a kernel. The sizes lead to different tiles, and to copies of 4, 8 and 16
// bytes.
TEST_CASE("the staged kernel agrees with naive", "[gpu]") {
  REQUIRE_GPU();
  std::mt19937 random(4);  // NOLINT(bugprone-random-generator-seed)
  const auto size = [&] { return std::array{1, 9, 50, 136, 333, 520, 1100}[random() % 7]; };
  const auto depth = [&] { return std::array{1, 40, 131, 264, 1094, 5000}[random() % 6]; };
  for (const DType dtype : float_dtypes) {
    for (int draw = 0; draw < (dtype == DType::float32 ? 16 : 6); ++draw) {
      ProductCase product = vary({dtype, size(), size(), depth()}, random);
      if (draw % 3 == 0) product.precision = "tf32";
      check_exact(product,
                  {.impl = "tuned", .config = draw % 2 == 0 ? "kernel=staged" : "cores=mma"},
                  "naive");
    }
  }
  check_exact({.m = 2100, .n = 2300, .k = 520, .precision = "tf32"},
              {.impl = "tuned", .config = "cores=mma"}, "naive");
}

TEST_CASE("float64 sums are right in the staged tiles that fit middling sizes", "[gpu]") {
  REQUIRE_GPU();
  std::mt19937 random(6);  // NOLINT(bugprone-random-generator-seed)
  for (const Int64 side : {320, 384, 448, 576, 640, 768, 800, 896, 960, 1216, 1408, 1536}) {
    for (const DType dtype : {DType::float64, DType::float32}) {
      if (dtype == DType::float32 && side > 896) continue;  // which is split
      check_exact({dtype, side - 3, side - 2, side - 1, random() % 2 == 0, random() % 2 == 0},
                  {.impl = "tuned", .config = "kernel=staged"}, "naive");
    }
  }
}

TEST_CASE("the staged kernel's last step may end anywhere", "[gpu]") {
  REQUIRE_GPU();
  for (const DType dtype : {DType::float64, DType::float32, DType::bfloat16}) {
    for (Int64 k = 1; k < 150; k += 6)
      check_exact({dtype, 70, 45, k}, {.impl = "tuned", .config = "kernel=staged"}, "naive");
  }
}

TEST_CASE("a pipeline may name a configuration that the emulator's tuned lacks") {
  if (!built_with_cuda()) SKIP("built without CUDA");
  const Ran ran = run_pipeline(R"(
inputs: {a: {values: [[1, 2], [3, 4]]}}
steps: [{op: matmul, in: [a, a], out: y, impl: tuned, config: cores=plain}]
outputs: {y: print}
)");
  CHECK(values_of(ran.results.at("y")) == std::vector<double>{7, 10, 15, 22});
}

TEST_CASE("a step for cuBLAS can be compiled for a GPU that is not there") {
  if (!built_with_cuda()) SKIP("built without CUDA");
  const TensorType square{DType::bfloat16, {1024, 1024}};
  CHECK_NOTHROW(compile_step({"matmul", "cublas"}, {square, square}, 90));
}

TEST_CASE("the staged kernel fits every GPU that has mma.sync") {
  if (!built_with_cuda()) SKIP("built without CUDA");
  const auto compile = [](int capability, DType dtype, const std::string& precision) {
    const TensorType square{dtype, {4096, 4096}};
    CHECK_NOTHROW(compile_step({"matmul", "tuned", "precision: " + precision, "cores=mma"},
                               {square, square}, capability));
  };
  compile(80, DType::bfloat16, "full");
  compile(86, DType::float32, "full");
  compile(120, DType::float32, "tf32");
}

TEST_CASE("tuned is right with more tiles than multiprocessors, and with sliced k", "[gpu]") {
  REQUIRE_GPU();
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed)
  for (const DType dtype : float_dtypes) {
    check_exact({dtype, 2304, 2056, 136}, {.impl = "tuned"}, "naive");
    check_exact(vary({dtype, 130, 72, 9001}, random), {.impl = "tuned"}, "naive");
  }
  check_exact({DType::float32, 2047, 2000, 150, true}, {.impl = "tuned", .config = "cores=plain"},
              "naive");
}

// A few tiles more than Hopper has multiprocessors, which the plan answers by slicing the last
// rows.
TEST_CASE("tuned is right where only the last rows are sliced", "[gpu]") {
  REQUIRE_GPU();
  const auto check = [](const ProductCase& product, const char* config) {
    check_exact(product, {.impl = "tuned", .config = config}, "naive");
  };
  check({DType::float64, 1500, 1536, 1001}, "width=128");
  check({DType::float64, 700, 1535, 1000, true, true, {2}, {2}, Shape{1535}}, "width=128");
  check({DType::bfloat16, 1500, 1536, 4000}, "width=128");
  check({.m = 1500, .n = 1536, .k = 4000, .precision = "tf32"}, "width=128");
  check({DType::float32, 1500, 1531, 1001}, "cores=plain");
  check({DType::int32, 730, 1531, 1001, false, true, {2}, {}, Shape{730, 1}}, "");
}

TEST_CASE("tuned is right where odd operands are copied half of k at a time", "[gpu]") {
  REQUIRE_GPU();
  const StepCase step{.impl = "tuned", .config = "width=64"};
  for (const DType dtype : float_dtypes) {
    check_exact({dtype, 67, 131, 20'001}, step, "naive");
    check_exact({dtype, 131, 67, 20'001, true, true, {}, {}, Shape{67}}, step, "naive");
    check_exact({dtype, 67, 131, 20'000, true}, step, "naive");
  }
  check_exact({DType::float32, 383, 383, 16'383}, {.impl = "tuned"}, "naive");
}

TEST_CASE("every kernel runs at a small size", "[gpu][sanitize]") {
  REQUIRE_GPU();
  const StepCase plain{.impl = "tuned", .config = "cores=plain"};
  for (const DType dtype : all_dtypes) {
    check_exact({dtype, 9, 35, 37}, {.impl = "naive"});
    check_exact({dtype, 9, 35, 37}, {.impl = "shared", .config = "tile=16"});
    check_exact({dtype, 9, 35, 37}, {.impl = "shared", .config = "tile=32"});
    check_exact({dtype, 2, 1, 20000}, plain);  // dots, sliced
    check_exact({dtype, 1, 33, 35}, plain);
    check_exact({dtype, 4, 4, 4, false, false, {9}, {9}}, plain);
    check_exact({dtype, 1900, 13, 70}, plain, "cpu");  // thin tiles
    check_exact({dtype, 260, 250, 35}, plain, "cpu");  // small tiles
  }
  for (const char* width : widths) {
    const StepCase step{.impl = "tuned", .config = width};
    for (const DType dtype : float_dtypes) check_exact({dtype, 136, 72, 136}, step, "cpu");
    for (const Int64 n : {72, 71})  // in place, and through copies
      check_exact({.m = 70, .n = n, .k = 136, .precision = "tf32"}, step, "cpu");
    check_exact(
        {.m = 72, .n = 70, .k = 136, .transpose_a = true, .transpose_b = true, .precision = "tf32"},
        step, "cpu");
  }
  for (const char* config : {"kernel=staged", "cores=mma"}) {
    const StepCase step{.impl = "tuned", .config = config};
    check_exact({DType::bfloat16, 70, 50, 600}, step, "cpu");
    check_exact({DType::float32, 70, 51, 301, true}, step, "cpu");
    check_exact({.m = 70, .n = 72, .k = 330, .precision = "tf32"}, step, "cpu");
  }
  check_exact({DType::float64, 50, 70, 200, false, true},
              {.impl = "tuned", .config = "kernel=staged"}, "cpu");
  for (const DType dtype : float_dtypes) {  // rows of odd length
    check_exact({dtype, 33, 35, 531, true, true, {}, {}, Shape{35}},
                {.impl = "tuned", .config = "width=64"}, "cpu");
  }
  check_exact({DType::float64, 33, 35, 4001}, {.impl = "tuned", .config = "width=64"},
              "cpu");  // in halves
  for (const DType dtype : {DType::float32, DType::float64}) {
    const StepCase direct{.impl = "tuned", .config = "kernel=direct"};
    check_exact({dtype, 7, 132, 1100}, direct, "cpu");
    check_exact({dtype, 4200, 15, 70, true}, direct, "cpu");
    check_exact({dtype, 330, 351, 68, false, true}, direct, "cpu");
  }
}

// Each element of the result is a function of its position, and a map checks all of them.
TEST_CASE("tensors of more than 2^31 elements are indexed right", "[gpu][huge]") {
  REQUIRE_GPU();
  const Scratch scratch;
  scratch.write("huge.yaml", R"yaml(
params: {m: 1, n: 1, k: 1, dtype: float32}
inputs:
  a0: {shape: [], fill: 0, dtype: $dtype}
steps:
  - {op: map, in: a0, out: a, shape: [$m, $k], dtype: $dtype,
     expr: "a0 + (index(1) == index(0) % $k) * (1 + index(0) % 7)"}
  - {op: map, in: a0, out: b, shape: [$k, $n], dtype: $dtype,
     expr: "a0 + (index(0) + 3 * index(1)) % 11"}
  - {op: matmul, in: [a, b], out: y}
  - {op: map, in: y, out: y,
     expr: "abs(y - (1 + index(0) % 7) * ((index(0) % $k + 3 * index(1)) % 11))"}
  - {op: reduce, in: y, out: worst, kind: max}
expect:
  worst: {value: 0}
)yaml");
  const auto check = [&](const std::string& impl, const std::string& dtype, Int64 m, Int64 n,
                         Int64 k) {
    const Finished run =
        scratch.shell("kernelpipe run huge.yaml --device cuda --impl " + impl +
                      " --set dtype=" + dtype + " --set m=" + std::to_string(m) +
                      " --set n=" + std::to_string(n) + " --set k=" + std::to_string(k));
    INFO(impl << " " << dtype << " " << m << " " << n << " " << k << "\n" << run.out << run.err);
    CHECK(run.status == 0);
  };
  // Both a and the result pass 2^31.
  constexpr Int64 rows = (Int64{1} << 24) + 3;
  check("naive", "bfloat16", rows, 136, 136);
  check("shared", "bfloat16", rows, 136, 136);
  check("tuned", "bfloat16", rows, 136, 136);
  check("tuned", "float32", rows, 131, 131);
  check("tuned", "int32", rows, 131, 131);
  check("tuned", "float32", 65539, 1, 32772);
}

}  // namespace
}  // namespace kp::test
