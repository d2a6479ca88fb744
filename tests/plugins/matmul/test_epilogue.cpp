// A product with the steps after it as one launch, which must change no bit.
#include "support/pipelines.hpp"
#include "support/steps.hpp"

namespace kp::test {
namespace {

struct EpilogueCase {
  std::string dtype;
  Int64 m, n, k;
  std::string steps;      ///< after `p = matmul(a, b, bias)`; they leave `y`
  std::string product{};  ///< more parameters
  std::string outputs = "y: y.npy";
  std::string before{};  ///< steps

  std::string text(const std::string& impl) const {
    const auto input = [&](const char* name, const std::string& shape, const std::string& source) {
      return std::string("  ") + name + ": {shape: " + shape + ", dtype: " + dtype + ", " + source +
             "}\n";
    };
    const std::string plain =
        dtype.starts_with("int") ? "random: uniform, high: 9" : "random: normal";
    return "params: {m: " + std::to_string(m) + ", n: " + std::to_string(n) +
           ", k: " + std::to_string(k) + "}\ninputs:\n" + input("a", "[$m, $k]", plain) +
           input("b", "[$k, $n]", plain) + input("bias", "[$n]", plain) +
           input("skip", "[$m, $n]", plain) +
           "  keep: {shape: [$n], dtype: int32, random: uniform, high: 2}\n  scale: 3\nsteps:\n" +
           before + "  - {op: matmul, in: [a, b, bias], out: p" + product + impl + "}\n" + steps +
           "outputs: {" + outputs + "}\n";
  }
};

const std::string gelu = "  - {op: map, in: p, out: y, expr: 0.5 * p * (1 + erf(p / sqrt(2)))}\n";
const std::string several = R"yaml(
  - {op: map, in: [p, skip, scale], out: q, expr: "max(p * scale + skip, 0)", dtype: float32}
  - {op: map, in: [q, keep], out: y, expr: "where(keep, q, index(0))", dtype: float64}
)yaml";
const std::string heads = R"(
  - {op: map, in: p, out: q, expr: p * 3}
  - {op: reshape, in: q, out: q, shape: [2, -1, 3, 16]}
  - {op: transpose, in: q, out: y, axes: [0, 2, 1, 3]}
)";

/// The steps in the launch that the product is part of.
std::size_t steps_with_product(const host::Plan& plan) {
  for (const host::Compute* step : computes_in(plan.actions)) {
    if (step->task.operation->name == "matmul") return 1;
    if (step->task.group && step->task.group->members[0].task.operation->name == "matmul")
      return step->task.group->members.size();
  }
  return 0;
}

void check_epilogue(const EpilogueCase& which, const std::string& device_name) {
  INFO(which.text(""));
  REQUIRE(steps_with_product(plan_from(which.text(""), {.device = device(device_name).info()})) >
          1);
  const Ran fused = run_pipeline(which.text(""), device_name);
  const Ran apart = run_pipeline(which.text(", impl: tuned"), device_name, {.fuse = false});
  for (const auto& [name, want] : apart.results)
    CHECK(largest_difference(fused.results.at(name), want) == 0);
}

}  // namespace

TEST_CASE("an epilogue changes no bit on the emulator", "[emulator]") {
  check_epilogue({"bfloat16", 9, 40, 7, gelu}, "emulator:jit");
  check_epilogue({"int32", 6, 7, 5, several, ", alpha: 2", "y: y.npy, q: q.npy, p: p.npy"},
                 "emulator:jit");
  check_epilogue({"float32", 10, 48, 9, heads}, "emulator:jit");
}

TEST_CASE("an epilogue changes no bit in any kernel", "[gpu]") {
  REQUIRE_GPU();
  const std::string all = "y: y.npy, q: q.npy, p: p.npy";
  const std::string both = ", transpose_a: true, transpose_b: true";
  const EpilogueCase cases[] = {
      {"bfloat16", 1000, 776, 640, gelu},  // boxes
      {"float16", 1000, 776, 640, several, "", all},
      {"bfloat16", 1002, 48, 640, heads},
      {"bfloat16", 700, 777, 640, several},  // rows of odd length
      {"bfloat16", 1500, 1536, 4000, gelu},  // the last rows sliced
      {"float32", 1100, 1028, 640, several, ", alpha: 0.3, beta: 0.7", all},  // the split
      {"float32", 130, 72, 9001, gelu},                                       // every row sliced
      {"float32", 330, 351, 68, several},                                     // direct
      {"float64", 1500, 1530, 600, gelu},                                     // pairs
      {"float32", 1500, 1531, 601, gelu, ", precision: strict"},              // register tiles
      {"int32", 13, 1900, 70, several},                                 // thin, and transposed
      {"float32", 1, 3000, 700, several},                               // dot products
      {"bfloat16", 1530, 1528, 1536, several},                          // boxes that overlap
      {"bfloat16", 1090, 1088, 1088, several},                          // transposed, 16 bits
      {"float16", 500, 510, 384, gelu},                                 // staged
      {"float32", 1000, 1024, 1000, several, ", precision: tf32"},      // transposed
      {"float32", 800, 800, 800, several, ", precision: tf32" + both},  // read where they lie
      {"bfloat16", 744, 744, 744, gelu, both},  // widths that end within a box
      {"bfloat16", 1160, 1160, 1160, several, both},
      {"float32", 896, 892, 1200, gelu},   // the split, compensated
      {"float32", 200000, 48, 32, heads},  // batched
  };
  for (const EpilogueCase& which : cases) check_epilogue(which, "cuda");
}

TEST_CASE("an epilogue divides exactly over float32's whole range", "[gpu]") {
  REQUIRE_GPU();
  const std::string steps = R"yaml(
  - {op: map, in: [p, skip, keep], out: y,
     expr: "p * keep * 2.0^(index(0) % 280 - 150) / (skip * 2.0^(index(0) // 280 * 25 - 140))"}
  - {op: map, in: [p, skip], out: q, expr: p / skip + p / 7}
)yaml";
  check_epilogue({"float32", 3360, 1024, 8, steps, "", "y: y.npy, q: q.npy"}, "cuda");
}

TEST_CASE("a repaired tile passes through the epilogue too", "[gpu][sanitize]") {
  REQUIRE_GPU();
  // The float16 split cannot vouch for a row with an infinity, and would leave NaN there.
  const std::string spoil =
      "  - {op: map, in: a, out: a, expr: 'where(index(0) == 70 and index(1) == 3, inf, a)'}\n";
  check_epilogue(
      {"float32", 1100, 1028, 640, "  - {op: map, in: [p, skip], out: y, expr: tanh(p) + skip}\n",
       "", "y: y.npy", spoil},
      "cuda");
}

TEST_CASE("what is not elementwise stays out of an epilogue") {
  const host::PlanOptions options{.device = device("emulator:jit").info()};
  for (const char* step :
       {"{op: map, in: p, out: y, expr: 'p + shift(p, 1, 0)'}",
        "{op: map, in: p, out: y, expr: 'p + at(p, 0, index(1))'}",
        "{op: map, in: p, out: y, expr: p, shape: [2, $m, $n]}",
        "{op: reduce, in: p, out: y, axis: 1}", "{op: transpose, in: p, out: y}"}) {
    const EpilogueCase which{"float32", 32, 32, 8, std::string("  - ") + step + "\n"};
    CAPTURE(step);
    CHECK(steps_with_product(plan_from(which.text(""), options)) == 1);
  }
}

}  // namespace kp::test
