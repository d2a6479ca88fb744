// Steps whose results share their inputs' memory.
#include <random>

#include "support/pipelines.hpp"
#include "support/steps.hpp"

namespace kp::test {
namespace {

std::vector<bool> views_in(const host::Plan& plan) {
  std::vector<bool> found;
  for (const host::Compute* step : computes_in(plan.actions)) found.push_back(step->is_view);
  return found;
}

// Every name keeps the shape [6, 64], and views of one feed, overwrite and replace the others.
std::string random_steps(std::mt19937& random, const std::string& impl, int depth) {
  const auto name = [&] { return std::string(1, "abc"[random() % 3]); };
  const auto view = [&](const std::string& op, const std::string& in, const std::string& out,
                        const std::string& parameters) {
    return "{op: " + op + ", in: " + in + ", out: " + out + ", " + parameters + impl + "}, ";
  };
  std::string steps;
  for (int count = 0; count < 4; ++count) {
    const unsigned kind = random() % (depth < 2 ? 6 : 5);
    const std::string from = name();
    const std::string to = name();
    const std::string row = std::to_string(random() % 6);
    if (kind == 0) {
      steps += view("reshape", from, "flat", "shape: [-1]") +
               view("reshape", "flat", to, "shape: [6, 64]");
    } else if (kind == 1) {
      steps += view("slice", from, "rows", "index: '" + row + ":'") +
               view("slice", "rows", "r", "index: '0'");
    } else if (kind == 2) {
      steps += "{op: map, in: [" + to + ", r], out: " + to + ", expr: 3 * " + to + " + r}, ";
    } else if (kind == 3) {
      steps += view("reshape", from, "same", "shape: [6, 64]") + "{op: map, in: [" + to +
               ", same], out: " + to + ", expr: '" + to + " + shift(same, -1, 0)'}, ";
    } else if (kind == 4) {
      steps += "{op: map, in: " + from + ", out: " + to + ", expr: " + from + " + 1}, ";
    } else {
      const std::string passes = std::to_string(1 + random() % 4);
      steps += "{repeat: " + passes + ", steps: " + random_steps(random, impl, depth + 1) + "}, ";
    }
  }
  return "[" + steps + "]";
}

void check_views_against_copies(const std::string& device_name, unsigned pipelines) {
  for (unsigned seed = 0; seed < pipelines; ++seed) {
    const auto text = [&](const std::string& impl) {
      std::mt19937 random(seed);
      return R"(
inputs:
  a: {shape: [6, 64], dtype: int32, random: uniform, high: 1000}
  b: {shape: [6, 64], dtype: int32, random: uniform, high: 1000}
  c: {shape: [6, 64], dtype: int32, random: uniform, high: 1000}
  r: {shape: [64], dtype: int32, random: uniform, high: 1000}
  room: {shape: [65536], fill: 0}
outputs: {a: a.npy, b: b.npy, c: c.npy, r: r.npy, room: room.npy}
steps: )" + random_steps(random, impl, 0);
    };
    INFO(text(""));
    const Ran copied = run_pipeline(text(", impl: reference"), "cpu", {.fuse = false});
    const Ran shared = run_pipeline(text(""), device_name, {.fuse = seed % 2 == 0});
    for (const auto& [name, want] : copied.results)
      CHECK(largest_difference(shared.results.at(name), want) == 0);
  }
}

}  // namespace

TEST_CASE("a reshape takes no memory, and a map may still work in place on it") {
  const host::Plan plan = plan_from(R"(
inputs: {x: {shape: [1024, 1024], fill: 1}}
steps:
  - {op: reshape, in: x, out: y, shape: [16, -1]}
  - {op: map, in: y, out: z, expr: y + 1}
  - {op: reshape, in: z, out: flat, shape: [-1]}
outputs: {z: z.npy, flat: flat.npy}
)");
  CHECK(views_in(plan) == std::vector{true, false, true});
  CHECK(plan.arena_bytes < 1.1 * 4 * 1024 * 1024);
}

TEST_CASE("a slice is a view if it is one aligned stretch, and names no implementation") {
  const host::Plan plan = plan_from(R"(
inputs: {x: {shape: [8, 1, 64], fill: 1}}
steps:
  - {op: slice, in: x, out: a, index: "2:5"}
  - {op: slice, in: x, out: b, index: "-1, 0, :7"}
  - {op: transpose, in: x, out: c, axes: [1, 0, 2]}
  - {op: slice, in: x, out: d, index: "::2"}
  - {op: slice, in: x, out: e, index: "0, 0, 1:"}
  - {op: slice, in: x, out: f, index: "::-1"}
  - {op: slice, in: x, out: g, index: "2:5", impl: cpu}
outputs: {x: x.npy, a: a.npy}
)",
                                    {.fuse = false});
  CHECK(views_in(plan) == std::vector{true, true, true, false, false, false, false});
}

TEST_CASE("a small slice is copied rather than keep a large tensor alive") {
  const host::Plan plan = plan_from(R"(
inputs: {x: {shape: [1024, 1024], fill: 1}}
steps:
  - {op: slice, in: x, out: row, index: "0"}
  - {op: map, in: x, out: x, expr: x + 1}
outputs: {x: x.npy, row: row.npy}
)",
                                    {.fuse = false});
  CHECK(plan.arena_bytes < 1.1 * 4 * 1024 * 1024);
}

TEST_CASE("views give what copies give, through loops and steps that work in place") {
  check_views_against_copies("cpu", 100);
}

TEST_CASE("views give what copies give on a GPU", "[gpu]") {
  REQUIRE_GPU();
  check_views_against_copies("cuda", 6);
}

}  // namespace kp::test
