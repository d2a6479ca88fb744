// The promises of `precision: full`. The table in docs/matmul.md is what `[errors]` prints.
#include <cstdio>
#include <cstring>
#include <functional>
#include <limits>

#include "products.hpp"
#include "support/pipelines.hpp"

namespace kp::test {
namespace {

TEST_CASE("float32 is no less accurate than cuBLAS", "[gpu][errors]") {
  REQUIRE_GPU();
  if (device("cuda").info().compute_capability != 90) SKIP("only Hopper splits float32");
  for (const std::string data : {"normal", "uniform"}) {
    for (const auto& [m, n] : {std::pair{2048, 1},
                               {1, 2048},
                               {2048, 8},
                               {256, 256},
                               {512, 512},
                               {768, 768},
                               {896, 896},
                               {1400, 466},
                               {1024, 1024},
                               {2048, 2048}}) {
      for (const int k : {256, 1024, 4096, 16384, 65536}) {
        const Ran ran =
            run_pipeline("params: {m: " + std::to_string(m) + ", n: " + std::to_string(n) +
                             ", k: " + std::to_string(k) + ", data: " + data + R"yaml(}
inputs:
  a: {shape: [$m, $k], random: $data}
  b: {shape: [$k, $n], random: $data}
steps:
  - {op: matmul, in: [a, b], out: ours, impl: tuned}
  - {op: matmul, in: [a, b], out: by_mma, impl: tuned, config: cores=mma}
  - {op: matmul, in: [a, b], out: theirs, impl: cublas}
  - {op: map, in: a, out: a, expr: a, dtype: float64}
  - {op: map, in: b, out: b, expr: b, dtype: float64}
  - {op: matmul, in: [a, b], out: exact, impl: cublas}
  - {op: reduce, in: exact, out: size, expr: exact^2}
  - {op: reduce, in: [ours, exact, size], out: ours, expr: (ours - exact)^2 / size}
  - {op: reduce, in: [theirs, exact, size], out: theirs, expr: (theirs - exact)^2 / size}
  - {op: reduce, in: [by_mma, exact, size], out: by_mma, expr: (by_mma - exact)^2 / size}
outputs: {ours: print, by_mma: print, theirs: print}
)yaml",
                         "cuda");
        const double ours = std::sqrt(values_of(ran.results.at("ours"))[0]);
        const double theirs = std::sqrt(values_of(ran.results.at("theirs"))[0]);
        const double by_mma = std::sqrt(values_of(ran.results.at("by_mma"))[0]);
        std::printf("%-8s m=%-5d n=%-5d k=%-6d tuned %.1e  cores=mma %.1e  cuBLAS %.1e\n",
                    data.c_str(), m, n, k, ours, by_mma, theirs);
        CHECK(ours <= theirs);
        // The configuration splits even the small results that no GPU would choose to.
        if (std::min(m, n) >= 1024) CHECK(by_mma <= theirs);
      }
    }
  }
}

// Changes a normal value, given its line (a row of a, or a column of b) and its place along k.
using Change = std::function<double(double value, Int64 line, Int64 along, bool of_a)>;

// Each element must be within k u |a||b| of the exact one, or be the same Inf or NaN.
void check_loop_bound(const char* name, const Change& change, Int64 side = 72, Int64 k = 200) {
  std::vector<HostTensor> inputs;
  std::vector<HostTensor> exact;
  std::vector<HostTensor> magnitudes;
  for (const bool of_a : {true, false}) {
    const Shape shape = of_a ? Shape{side, k} : Shape{k, side};
    std::vector<double> values = values_of(random_tensor({DType::float32, shape}, of_a ? 1 : 2));
    for (Int64 i = 0; i < side * k; ++i) {
      values[i] = static_cast<float>(of_a ? change(values[i], i / k, i % k, true)
                                          : change(values[i], i % side, i / side, false));
    }
    inputs.push_back(tensor_of({DType::float32, shape}, values));
    exact.push_back(tensor_of({DType::float64, shape}, values));
    for (double& value : values) value = std::abs(value);
    magnitudes.push_back(tensor_of({DType::float64, shape}, values));
  }
  const std::vector<double> want = values_of(run_step({"matmul", "cpu"}, exact));
  const std::vector<double> scale = values_of(run_step({"matmul", "cpu"}, magnitudes));
  for (const char* config : {"width=64", "width=128", "cores=mma"}) {
    const StepCase split{.op = "matmul", .impl = "tuned", .config = config};
    const HostTensor result = run_step(split, inputs);
    const std::vector<double> got = values_of(result);
    int outside = 0;
    for (std::size_t i = 0; i < got.size(); ++i) {
      const double bound = static_cast<double>(k) * (0x1p-24 * scale[i] + 0x1p-149);
      const bool same = got[i] == want[i] || (std::isnan(got[i]) && std::isnan(want[i]));
      const bool near = std::isfinite(want[i]) && std::abs(got[i] - want[i]) <= bound;
      if (!same && !near) ++outside;
    }
    INFO(name << ", k = " << k << ", " << config);
    CHECK(outside == 0);
    CHECK(std::memcmp(run_step(split, inputs).data, result.data, result.bytes()) == 0);
  }
}

TEST_CASE("float32 keeps a loop's bound on awkward values, and repeats", "[gpu]") {
  REQUIRE_GPU();
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const auto scaled = [](int a_exponent, int b_exponent) {
    return [=](double x, Int64, Int64, bool of_a) {
      return std::ldexp(x, of_a ? a_exponent : b_exponent);
    };
  };
  const std::pair<const char*, Change> changes[] = {
      {"positive", [](double x, Int64, Int64, bool) { return std::abs(x); }},
      {"constant", [](double, Int64, Int64, bool) { return 1 + 0x1p-11 - 0x1p-23; }},
      {"huge by subnormal", scaled(120, -140)},
      {"tiny by tiny", scaled(-70, -70)},
      {"near overflow", scaled(58, 58)},
      {"lines of different sizes",
       [](double x, Int64 line, Int64, bool) { return std::ldexp(x, line * 7 % 100 - 50); }},
      {"large values meet only small ones",
       [](double x, Int64, Int64 along, bool of_a) {
         return std::ldexp(x, (of_a ? 1 : -1) * (along % 80 - 40));
       }},
      {"one spike meets a zero",
       [](double x, Int64 line, Int64 along, bool of_a) {
         return along != 5 ? x : of_a ? std::ldexp(x, line % 50) : 0;
       }},
      {"a zero meets one spike",
       [](double x, Int64 line, Int64 along, bool of_a) {
         return along != 120 ? x : of_a ? 0 : std::ldexp(x, line % 50);
       }},
      {"sparse, with lines of zeros",
       [](double x, Int64 line, Int64 along, bool) {
         return line % 9 != 0 && (along + line) % 13 == 0 ? std::ldexp(x, along % 60 - 30) : 0;
       }},
      {"Inf and NaN",
       [](double x, Int64 line, Int64 along, bool of_a) {
         if (line == 3 && along == (of_a ? 7 : 8)) return of_a ? infinity : -infinity;
         if (line == 70 && along == 9 && of_a) return std::numeric_limits<double>::quiet_NaN();
         return line == 5 ? 0 : x;
       }},
  };
  for (const auto& [name, change] : changes) {
    check_loop_bound(name, change, 136, 128);
    check_loop_bound(name, change, 75, 333);   // loaded one value at a time
    check_loop_bound(name, change, 72, 5000);  // sliced
  }
  check_loop_bound("more squares than teams", scaled(-70, -70), 1400, 130);
}

TEST_CASE("a doubted tile is recomputed", "[gpu][sanitize]") {
  REQUIRE_GPU();
  check_loop_bound("one spike meets a zero", [](double x, Int64, Int64 along, bool of_a) {
    return along != 0 ? x : of_a ? 1e30 : 0;
  });
}

// Every sum that meets a spike loses its other terms, and only a repair brings them back.
TEST_CASE("scattered rows and columns are recomputed", "[gpu][sanitize]") {
  REQUIRE_GPU();
  const auto spikes = [](double x, Int64 line, Int64 along, bool of_a) {
    if (along > 1) return x;
    if (along != (of_a ? 0 : 1)) return 0.0;
    return line % (of_a ? 101 : 139) == 29 ? 1e30 : x;
  };
  check_loop_bound("strips", spikes, 443, 131);
}

TEST_CASE("a doubted sum is recomputed wherever it lies in a tile", "[gpu]") {
  REQUIRE_GPU();
  // A spike rightly dwarfs the other terms, except in the few columns where it meets a zero.
  for (const Int64 offset : {0, 5, 10, 15}) {
    check_loop_bound(
        "single sums",
        [&](double x, Int64 line, Int64 along, bool of_a) {
          if (along != 0) return x;
          if (of_a) return line % 67 == offset ? 1e30 : x;
          return line % 73 == 3 * offset ? 0.0 : 1.0;
        },
        300, 128);
  }
}

TEST_CASE("tf32 is repaired in tiles of every width", "[gpu]") {
  REQUIRE_GPU();
  // A transposed a goes through float16 copies.
  const ProductCase product{.m = 150, .n = 600, .k = 64, .transpose_a = true, .precision = "tf32"};
  std::vector<HostTensor> inputs = product.inputs();
  for (const Int64 row : {2, 13, 149}) inputs[0].as<float>()[row] = 0x1p100F;
  for (Int64 column = 0; column < product.n; ++column)
    inputs[1].as<float>()[column] = column % 37 == 7 ? 0 : 1;
  const auto want = values_of(run_step({"matmul", "reference", product.parameters()}, inputs));
  for (const char* config :
       {"width=64", "width=96", "width=128", "width=160", "width=192", "width=256"}) {
    INFO(config);
    CHECK(values_of(run_step({"matmul", "tuned", product.parameters(), config}, inputs)) == want);
  }
}

TEST_CASE("many doubted tiles are recomputed", "[gpu][sanitize]") {
  REQUIRE_GPU();
  const auto spikes = [](double x, Int64, Int64 along, bool of_a) {
    return along != 0 ? x : of_a ? 1e30 : 0;
  };
  // More squares than multiprocessors, so that some of a block's teams have one and some none.
  check_loop_bound("spikes meet zeros", spikes, 900, 131);
  check_loop_bound("a long k", spikes, 100, 2300);
}

}  // namespace
}  // namespace kp::test
