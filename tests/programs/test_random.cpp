// The planned run, fused and unfused, against the references run one step at a time.
#include "random_pipeline.hpp"
#include "support/pipelines.hpp"

namespace kp::test {
namespace {

void check_random_pipelines(const std::string& device_name, std::uint64_t count) {
  const std::uint64_t first = first_seed();
  std::uint64_t checked = 0;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    const std::optional<RandomPipeline> pipeline = random_pipeline(seed);
    if (!pipeline) continue;
    ++checked;
    for (const bool fuse : {true, false}) {
      INFO("seed " << seed << (fuse ? ", fused\n" : ", unfused\n")
                   << pipeline->yaml.substr(pipeline->yaml.find("steps:")));
      const Ran ran =
          run_pipeline(pipeline->yaml, device_name,
                       {.fuse = fuse, .use_tuning = false, .keep_inputs = seed % 3 == 0});
      REQUIRE(ran.failures.empty());
      for (const auto& [name, wanted] : pipeline->outputs) {
        CAPTURE(name);
        REQUIRE(largest_difference(ran.results.at(name), wanted) == 0);
      }
    }
  }
  CHECK(2 * checked >= count);
}

}  // namespace

TEST_CASE("random pipelines give on the CPU what their steps give one by one") {
  check_random_pipelines("cpu", 250);
}

TEST_CASE("random pipelines give on the GPU what their steps give one by one", "[gpu]") {
  REQUIRE_GPU();
  check_random_pipelines("cuda", 8);
}

TEST_CASE("random pipelines give on the emulator what their steps give one by one", "[emulator]") {
  check_random_pipelines("emulator:jit", 4);
}

TEST_CASE("a name that only an early pass of an inner loop writes outlives the outer loop") {
  const Ran ran = run_pipeline(R"(
inputs: {x: 1, go: 1}
steps:
  - repeat: 2
    steps:
      - {repeat: 1, while: go, steps: [{op: map, out: x, expr: 5.0}, {op: map, out: go, expr: 0.0}]}
expect: {x: {value: 5}}
)");
  CHECK(ran.failures.empty());
}

}  // namespace kp::test
