// `if` over scalars: on the CPU, and on a GPU both as conditional nodes and from the host.
#include <fmt/format.h>

#include <random>

#include "support/pipelines.hpp"
#include "support/steps.hpp"

using namespace kp::test;

namespace {

using Numbers = std::vector<double>;
using Runner = std::function<Ran(const std::string& yaml, bool fuse)>;

Runner runner_on(const std::string& device, bool from_host = false) {
  return [=](const std::string& yaml, bool fuse) {
    return run_pipeline(yaml, device, {.fuse = fuse}, {.trace = from_host});
  };
}

void follows_collatz(const Runner& runner) {
  const Ran ran = runner(R"(
inputs: {y: 27, odd: 0}
steps:
  - repeat: 1000
    while: y != 1
    count: n
    steps:
      - if: y % 2 == 0
        steps: [{op: map, out: y, expr: y / 2}]
        else: [{op: map, out: y, expr: 3*y + 1}, {op: map, out: odd, expr: odd + 1}]
outputs: [n, odd]
)",
                         true);
  CHECK(values_of(ran.results.at("n")) == Numbers{111});
  CHECK(values_of(ran.results.at("odd")) == Numbers{41});
}

// x changes its shape on both paths, y is new on both, and the first arm changes what was tested.
void joins_paths(const Runner& runner) {
  const std::pair<const char*, Numbers> cases[] = {{"1", {2, 3}}, {"0", {1, 3}}, {".nan", {1, 3}}};
  for (const auto& [flag, x] : cases) {
    CAPTURE(flag);
    const Ran ran = runner(std::string("inputs: {x: {values: [1, 2, 3]}, flag: ") + flag + R"(}
steps:
  - if: isnan(flag)
    steps: []
    else: [{assign: {unused: x}}]
  - if: flag > 0
    steps:
      - {op: slice, in: x, out: x, index: "1:"}
      - {op: map, out: flag, expr: -flag}
      - {op: reduce, in: x, out: y}
    else:
      - {op: reduce, in: x, out: y}
      - {op: slice, in: x, out: x, index: "::2"}
  - {op: map, out: y, expr: 'y * size(x, 0)'}
outputs: [x, y]
)",
                           true);
    CHECK(ran.failures.empty());
    CHECK(values_of(ran.results.at("x")) == x);
    CHECK(values_of(ran.results.at("y")) == Numbers{x[0] == 2 ? 10.0 : 12.0});
  }
}

/// Random nests of branches, loops, swaps and steps that cannot work in place, each with its own
/// meaning as C++.
class RandomBranches {
public:
  using State = std::array<Numbers, 3>;
  struct Piece {
    std::string yaml;
    std::function<void(State&)> run;
  };

  explicit RandomBranches(unsigned seed) : random_(seed) {}

  Piece list(int depth, unsigned least) {
    std::vector<Piece> pieces(least + random_() % 3);
    std::string yaml;
    for (Piece& piece : pieces) yaml += (yaml.empty() ? "" : ", ") + (piece = step(depth)).yaml;
    return {"[" + yaml + "]", [pieces](State& state) {
              for (const Piece& piece : pieces) piece.run(state);
            }};
  }

private:
  Piece step(int depth) {
    const std::size_t a = random_() % 3, b = (a + 1 + random_() % 2) % 3, to = random_() % 3;
    switch (random_() % (depth > 0 ? 7 : 4)) {
      case 0:
        return {fmt::format("{{assign: {{v{0}: v{1}, v{1}: v{0}}}}}", a, b),
                [=](State& state) { std::swap(state[a], state[b]); }};
      case 1:
        return {fmt::format("{{assign: {{v{}: v{}}}}}", a, b),
                [=](State& state) { state[a] = state[b]; }};
      case 2:
      case 3:
        return {fmt::format("{{op: map, out: v{}, expr: '(3*v{} + shift(v{}, 1) + 1) % 101'}}", to,
                            a, b),
                [=](State& state) {
                  Numbers next(3);
                  for (std::size_t i = 0; i < 3; ++i)
                    next[i] = int(3 * state[a][i] + (i < 2 ? state[b][i + 1] : 0) + 1) % 101;
                  state[to] = next;
                }};
      case 4: {
        const Piece body = list(depth - 1, 1);
        return {fmt::format("{{repeat: {}, steps: {}}}", to + 1, body.yaml), [=](State& state) {
                  for (std::size_t pass = 0; pass <= to; ++pass) body.run(state);
                }};
      }
      default: {
        const Piece odd = list(depth - 1, 1), even = list(depth - 1, 0);
        return {fmt::format("{{op: reduce, in: v{}, out: s}}, {{if: s % 2, steps: {}, else: {}}}",
                            a, odd.yaml, even.yaml),
                [=](State& state) {
                  (int(state[a][0] + state[a][1] + state[a][2]) % 2 == 1 ? odd : even).run(state);
                }};
      }
    }
  }

  std::mt19937 random_;
};

void matches_an_interpreter(const Runner& runner, unsigned programs, bool fuse) {
  for (unsigned seed = 0; seed < programs; ++seed) {
    const RandomBranches::Piece program = RandomBranches(seed).list(3, 2);
    CAPTURE(program.yaml);
    RandomBranches::State state{{{1, 2, 4}, {5, 7, 8}, {9, 3, 6}}};
    program.run(state);
    const Ran ran = runner(
        "inputs: {v0: {values: [1, 2, 4]}, v1: {values: [5, 7, 8]}, v2: {values: [9, 3, 6]}}\n"
        "outputs: [v0, v1, v2]\nsteps: " +
            program.yaml,
        fuse);
    for (std::size_t i = 0; i < state.size(); ++i)
      REQUIRE(values_of(ran.results.at(fmt::format("v{}", i))) == state[i]);
  }
}

}  // namespace

TEST_CASE("branches on the CPU") {
  follows_collatz(runner_on("cpu"));
  joins_paths(runner_on("cpu"));
  matches_an_interpreter(runner_on("cpu"), 80, true);
}

TEST_CASE("branches on a GPU", "[gpu]") {
  REQUIRE_GPU();
  const Runner runner = runner_on("cuda", GENERATE(false, true));
  follows_collatz(runner);
  joins_paths(runner);
  matches_an_interpreter(runner, 80, false);
}
