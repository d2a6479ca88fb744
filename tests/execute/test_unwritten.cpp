// A loop that makes no pass is an error only if a value that nobody wrote is really read.
#include "support/pipelines.hpp"
#include "support/scratch.hpp"
#include "support/steps.hpp"

namespace kp::test {
namespace {

void check_unwritten_values(const std::string& device_name, bool fuse) {
  const auto y_after = [&](const std::string& steps) {
    const std::string yaml =
        "inputs: {x: 1.0, z: 0.0}\noutputs: {y: print}\nsteps: [" + steps + "]";
    return values_of(run_pipeline(yaml, device_name, {.fuse = fuse}).results.at("y")).at(0);
  };
  const auto rejects = [&](const std::string& steps) {
    INFO(steps);
    CHECK_CONTAINS(error_from([&] { y_after(steps); }), "only in a loop that made no pass");
  };
  const std::string grow =
      "steps: [{op: map, out: x, expr: x + 1}, {op: map, out: y, expr: x * 10}]}";
  const std::string converges = "{repeat: 5, while: x < 3, " + grow;
  const std::string never = "{repeat: 5, while: x > 10, " + grow;
  const std::string late =
      "{repeat: 9, count: j, while: j < i, steps: [{op: map, out: y, expr: j + 10}]}";
  const std::string add = "{op: map, out: z, expr: z + y}";
  const auto times = [](int n, const std::string& steps, const std::string& count = "i") {
    return "{repeat: " + std::to_string(n) + ", count: " + count + ", steps: [" + steps + "]}";
  };

  CHECK(y_after(times(2, converges)) == 30);
  CHECK(y_after(never + ", " + converges) == 30);
  CHECK(y_after(times(3, late)) == 11);
  CHECK(y_after(times(0, "{op: map, out: y, expr: x}") + ", " + converges) == 30);
  // The value survives other work between the passes, three loops deep.
  const std::string churn =
      ", {op: map, out: t, expr: z * 0 - 7}, {op: map, out: z, expr: z + t + 7}";
  CHECK(y_after(times(2, times(2, converges + ", " + add + churn), "k") + ", {assign: {y: z}}") ==
        120);
  // A reader that never runs reads nothing.
  CHECK(y_after(never + ", {repeat: 2, while: x > 10, steps: [" + add + "]}, {assign: {y: x}}") ==
        1);
  CHECK(y_after(times(3, late + ", {if: i > 0, steps: [{op: map, out: z, expr: z + y}]}") +
                ", {assign: {y: z}}") == 21);

  rejects(never);
  rejects(times(2, never));
  rejects(times(1, late));
  rejects(times(0, "{op: map, out: y, expr: x}"));
  rejects(never + ", " + times(2, add) + ", " + converges);
  rejects(never + ", {repeat: 1, while: y > 0, unmet: ok, " + grow + ", {assign: {y: x}}");
  // It is written in the end, but read before that.
  rejects(times(3, late + ", {op: map, out: z, expr: z + y}"));
  rejects(times(4, "{every: 2, steps: [{every: 4, " + grow + ", {op: map, out: y, expr: y + 1}]}"));
  // In between, the name holds something else.
  rejects(times(2, converges + ", " + add + ", {op: map, out: y, expr: z, dtype: i32}"));
}

}  // namespace

TEST_CASE("only a read of an unwritten value is an error") {
  check_unwritten_values("cpu", GENERATE(false, true));
}

TEST_CASE("only a read of an unwritten value is an error on the GPU", "[gpu]") {
  REQUIRE_GPU();
  check_unwritten_values("cuda", true);
}

}  // namespace kp::test
