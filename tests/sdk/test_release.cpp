// What was built on the first release, or stored by it, still works.
#include <fmt/format.h>

#include <kernelpipe/testing.hpp>
#include <nlohmann/json.hpp>

#include "base/cache.hpp"
#include "base/device_info.hpp"
#include "support/scratch.hpp"
#include "support/steps.hpp"

namespace kp::test {
namespace {

std::filesystem::path frozen(const std::string& name) {
  return build_folder() / "test_plugins/frozen" / ("libfrozen_" + name + ".so");
}

struct FrozenProject : Scratch {
  FrozenProject(const std::string& plugin, const std::string& pipeline) : library(frozen(plugin)) {
    write("p.yaml", pipeline);
  }

  Finished kernelpipe(const std::string& words, const std::string& device = "cpu") const {
    return shell(fmt::format(
        "KERNELPIPE_CACHE_DIR=cache kernelpipe {} p.yaml --device {} --plugin-path '{}'", words,
        device, library.string()));
  }

  std::string must(const std::string& words, const std::string& device = "cpu") const {
    const Finished done = kernelpipe(words, device);
    INFO(words << "\n" << done.out << done.err);
    CHECK(done.status == 0);
    return done.out + done.err;
  }

  std::filesystem::path library;
};

std::string stored(const std::string& name) {
  return host::read_whole(SOURCE_FOLDER "/tests/sdk/frozen_1_0/stored/" + name).value();
}

// The release's own FNV-1a, in case the host's should change.
std::string released_hash(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : bytes) hash = (hash ^ byte) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

}  // namespace

TEST_CASE("plugins built on the release conform") {
  testing::check_plugin(frozen(GENERATE("1_0", "extensions", "wrapper", "source")));
}

TEST_CASE("a plugin frozen at ABI 1.0 still loads and runs") {
  const FrozenProject project("1_0", stored("affine.yaml"));
  project.must("test");
  project.must("bench");
  CHECK_CONTAINS(project.kernelpipe("run --set f=0").err, "the factor is zero");
}

TEST_CASE("a released provider of groups still runs them") {
  const FrozenProject project("extensions", R"(
inputs: {x: {values: [8, 16, 24], dtype: f64}}
steps:
  - {op: mirror, in: x, out: x}
  - {op: halve, in: x, out: x}
  - {op: halve, in: x, out: x}
  - {op: halve, in: x, out: x}
expect: {x: {value: [3, 2, 1]}}
)");
  const auto steps = nlohmann::json::parse(project.kernelpipe("run --json").out).at("steps");
  REQUIRE(steps.size() == 2);
  CHECK(steps[1]["impl"] == "chain");
  CHECK(steps[1]["fused"].size() == 3);
  for (const char* command : {"run", "run --verify", "bench", "tune", "run"}) project.must(command);
}

TEST_CASE("a released plugin still reaches the emulator and the compiler") {
  const FrozenProject project("extensions", R"(
params: {last: 3}
inputs: {x: {values: [1, 2, $last], dtype: f64}}
steps: [{op: mirror, in: x, out: y, impl: warp}]
expect: {y: {value: [$last, 2, 1]}}
)");
  project.must("run", "emulator");
  CHECK_CONTAINS(project.kernelpipe("run --set last=13", "emulator").err, "an unlucky element");
  if (!built_with_cuda()) SKIP("built without CUDA");
  project.must("check --compile", "cuda");
  CHECK(project.shell("grep -rl mirror cache").status == 0);
}

TEST_CASE("a released description still fuses with bundled steps") {
  const FrozenProject project(GENERATE("wrapper", "source"), R"(
inputs: {x: {values: [1, 2, 3]}}
steps: [{op: parabola, in: x, out: y, gain: 0.5, offsets: [1]}, {op: dot, in: [y, x], out: z}]
expect: {z: {value: 24}}
)");
  CHECK_CONTAINS(project.must("run"), "| y = parabola(x)");
}

TEST_CASE("a tuning record that the release wrote is still used") {
  const FrozenProject project("1_0", stored("affine.yaml"));
  auto record = nlohmann::json::parse(stored("tuning-record.json"));
  const host::DeviceInfo cpu = host::describe_cpu();
  const std::string key =
      fmt::format(fmt::runtime(record["key"].get<std::string>()), fmt::arg("processor", cpu.name),
                  fmt::arg("threads", cpu.multiprocessors),
                  fmt::arg("hash", released_hash(host::read_whole(project.library).value())));
  record["key"] = key;
  project.write("cache/tuning/" + released_hash(key) + ".json", record.dump());
  CHECK_CONTAINS(project.must("check"), "the winner that tune recorded");
}

TEST_CASE("every time in a baseline that the release wrote is still compared") {
  const bool swept = GENERATE(false, true);
  const FrozenProject project("1_0", stored("affine.yaml"));
  const auto against = [&](double milliseconds) {
    auto times = nlohmann::json::parse(stored(swept ? "sweep.json" : "baseline.json"));
    const auto retime = [&](nlohmann::json& report) {
      report["total_ms"] = milliseconds;
      for (nlohmann::json& step : report["steps"]) {
        for (nlohmann::json& result : step["results"]) result["ms"] = milliseconds;
      }
    };
    retime(times);
    if (swept) std::ranges::for_each(times["sweep"]["points"], retime);
    project.write("old.json", times.dump());
    return project.kernelpipe(swept ? "bench --baseline old.json --sweep n=3,5000"
                                    : "bench --baseline old.json");
  };
  const Finished faster = against(1e6);
  CHECK(faster.status == 0);
  CHECK(faster.err.find("not in the baseline") == std::string::npos);
  const Finished slower = against(1e-9);
  CHECK(slower.status == 1);
  CHECK_CONTAINS(slower.err, "y = affine(x) float64[5000], reference slowed");
  CHECK_CONTAINS(slower.err, "the whole pipeline slowed");
}

}  // namespace kp::test
