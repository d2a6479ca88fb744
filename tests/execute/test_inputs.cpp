#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "base/generator.hpp"
#include "support/pipelines.hpp"
#include "support/scratch.hpp"
#include "support/steps.hpp"

using namespace kp::test;
using Values = std::vector<double>;

namespace {

HostTensor input(const std::string& form, const std::string& where = "cpu") {
  return run_pipeline("inputs: {a: " + form + "}\noutputs: {a: print}", where).results.at("a");
}

}  // namespace

TEST_CASE("Philox gives its authors' known answer") {
  const kp::RandomBits bits = kp::philox(0, 0);
  CHECK(bits.first == 0xe169c58d6627e8d5);
  CHECK(bits.second == 0x9b00dbd8bc57ac4c);
}

TEST_CASE("random inputs are frozen") {
  CHECK(values_of(input("{shape: [2], random: uniform, seed: 1, dtype: f64}")) ==
        Values{0.8946847163350924, 0.8741119351871307});
  CHECK(values_of(input("{shape: [2], random: normal, seed: 1, dtype: f64}")) ==
        Values{1.307070722805461, 0.9588692447283278});
}

TEST_CASE("normal inputs follow the documented formula") {
  const Values got =
      values_of(input("{shape: [999], random: normal, seed: 7, mean: 2, std: 3, dtype: f64}"));
  for (std::size_t i = 0; i < got.size(); ++i) {
    const kp::RandomBits bits = kp::philox(7, i);
    const double u = std::ldexp(static_cast<double>(bits.first >> 11U), -53);
    const double v = std::ldexp(static_cast<double>(bits.second >> 11U), -53);
    REQUIRE(std::abs(got[i] - 2 -
                     3 * std::sqrt(-2 * std::log(1 - u)) * std::sin(M_PI * (v - 0.5))) < 1e-13);
  }
}

TEST_CASE("uniform inputs stay in their range in every dtype") {
  for (const kp::DType dtype : kp::all_dtypes) {
    CAPTURE(kp::to_string(dtype));
    const Values got = values_of(
        input("{shape: [20000], random: uniform, low: -2, high: 5, dtype: " + kp::to_string(dtype) +
              "}"));
    CHECK(*std::ranges::min_element(got) >= -2);
    CHECK(*std::ranges::max_element(got) < 5);
    const double mean = std::accumulate(got.begin(), got.end(), 0.0) / 20000;
    CHECK(std::abs(mean - (kp::is_float(dtype) ? 1.5 : 1)) < 0.08);
  }
}

TEST_CASE("every form of input") {
  CHECK(kp::to_string(input("0.1")) == "float64[]");
  CHECK(kp::to_string(input("{values: [[1, 2], [3, 4]]}")) == "float32[2, 2]");
  CHECK(kp::to_string(input("{values: [1, 2, 3, 4], shape: [-1, 1], dtype: BF16}")) ==
        "bfloat16[4, 1]");
  CHECK(kp::to_string(input("{shape: [3, 0], fill: 1}")) == "float32[3, 0]");
  CHECK(*input("{shape: [], fill: 2^62 + 1, dtype: i64}").as<kp::Int64>() ==
        (kp::Int64{1} << 62U) + 1);
  const Ran two = run_pipeline(
      "inputs: {a: {shape: [5], random: normal, dtype: f16}, b: {like: a, random: normal}}\n"
      "outputs: {a: print, b: print}");
  CHECK(kp::to_string(two.results.at("b")) == "float16[5]");
  CHECK(values_of(two.results.at("a")) != values_of(two.results.at("b")));
}

TEST_CASE("a GPU makes the CPU's random bits", "[gpu][sanitize]") {
  REQUIRE_GPU();
  for (const kp::DType dtype : kp::all_dtypes) {
    for (const std::string kind : {"uniform, low: -3, high: 8", "normal, mean: 0.1, std: 1.7"}) {
      if (!kp::is_float(dtype) && kind[0] == 'n') continue;
      const std::string form =
          "{shape: [70001], dtype: " + kp::to_string(dtype) + ", random: " + kind + "}";
      CAPTURE(form);
      const HostTensor on_cpu = input(form);
      CHECK(std::memcmp(on_cpu.data, input(form, "cuda").data, on_cpu.bytes()) == 0);
    }
  }
}

TEST_CASE("a file of several pieces reaches a GPU whole", "[gpu]") {
  REQUIRE_GPU();
  const Scratch folder;
  const std::string path = folder.path() / "a.npy";
  const HostTensor written = random_tensor({kp::DType::float32, {13'000'001}}, 3);
  kp::host::OutputFiles files;
  files.add(path, std::vector{kp::host::NamedTensor{"a", written}});
  files.commit();
  CHECK(largest_difference(input(path, "cuda"), written) == 0);
  CHECK(largest_difference(input("{memory: mapped, file: " + path + "}", "cuda"), written) == 0);
}
