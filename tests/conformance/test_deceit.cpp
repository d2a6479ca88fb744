// Faults that one checked launch does not show get past no command.
#include <nlohmann/json.hpp>

#include "support/scratch.hpp"
#include "support/steps.hpp"

namespace kp::test {
namespace {

const std::string deceitful =
    "'" + (build_folder() / "test_plugins/deceitful/libdeceitful.so").string() + "'";

struct Suspect : Scratch {
  explicit Suspect(const std::string& steps) {
    write("p.yaml",
          "inputs: {x: {shape: [30, 70], random: normal}}\noutputs: {x: x.npy}\nsteps: [" + steps +
              "]");
  }

  Finished kernelpipe(const std::string& words) const {
    return shell("KERNELPIPE_CACHE_DIR=cache kernelpipe " + words +
                 " p.yaml --device cpu --plugin-path " + deceitful);
  }

  nlohmann::json json(const std::string& words, int status) const {
    const Finished done = kernelpipe(words + " --json");
    INFO(words << "\n" << done.err);
    CHECK(done.status == status);
    return nlohmann::json::parse(done.out);
  }
};

nlohmann::json by_impl(const nlohmann::json& list) {
  nlohmann::json map;
  for (const auto& entry : list) map[entry["impl"].get<std::string>()] = entry;
  return map;
}

nlohmann::json check_deceitful(const std::string& arguments) {
  const Finished done = Scratch().shell("kernelpipe plugin check --json " + deceitful + arguments);
  return by_impl(nlohmann::json::parse(done.out)["results"]);
}

std::string then_map(const std::string& operation) {
  return "{op: " + operation + ", in: x, out: x}, {op: map, in: x, out: x, expr: x + 1}";
}

}  // namespace

TEST_CASE("bench and tune check again, on other data and at other addresses") {
  const Suspect folder("{op: cached, in: x, out: x}");
  auto results = by_impl(folder.json("bench", 1)["steps"][0]["results"]);
  CHECK(results["reference"]["correct"] == true);
  CHECK_CONTAINS(results["once"].value("failure", ""), "launched again on other data");
  CHECK_CONTAINS(results["keeps_pointer"].value("failure", ""), "at other addresses");
  CHECK(folder.json("tune", 0)["steps"][0]["impl"] == "reference");
}

TEST_CASE("with a timeout, a hang or a crash costs only its candidate") {
  const Suspect folder("{op: stalling, in: x, out: x}");
  const auto report = folder.json("bench --timeout 1", 1);
  CHECK(report["steps"][0]["results"].size() == 2);
  CHECK(report["total_ms"] > 0);
  auto skipped = by_impl(report["steps"][0]["skipped"]);
  CHECK_CONTAINS(skipped["hangs_later"].value("reason", ""), "hung");
  CHECK_CONTAINS(skipped["crashes"].value("reason", ""), "crashed");
  CHECK(folder.json("tune --timeout 1", 0)["steps"][0]["results"].size() == 2);
  CHECK(folder.json("bench --timeout 1 --whole --impl crashes --html r.html", 1)["total_ms"]
            .is_null());
  CHECK(folder.json("bench --timeout 1 --set n=1", 2).contains("error"));
}

TEST_CASE("a time that beats the roofline is flagged") {
  const Suspect folder("{op: costly, in: x, out: x}, {op: described, in: x, out: x}");
  for (const char* command : {"bench", "tune"}) {
    const auto steps = folder.json(command, 0)["steps"];
    CHECK(steps[0]["results"][0].contains("beats_roofline"));
    CHECK(!steps[1]["results"][0].contains("beats_roofline"));
  }
}

TEST_CASE("a wrong description fails verify, bench and plugin check") {
  for (const auto& [operation, status] : {std::pair{"described", 0}, {"misdescribed", 1}}) {
    const Suspect folder(then_map(operation));
    const auto verified = folder.json("run --verify", status);
    CHECK(verified["steps"].size() == 2);
    REQUIRE(verified["groups"].size() == 1);
    CHECK(verified["groups"][0]["correct"] == (status == 0));
    CHECK(folder.json("run --verify --no-fuse", 0)["groups"].empty());
    CHECK(folder.json("bench", status)["groups"][0]["results"][0]["correct"] == (status == 0));
    CHECK(check_deceitful(std::string(" --op ") + operation)["description"]["status"] ==
          (status == 0 ? "passed" : "failed"));
  }
  CHECK(!check_deceitful(" --op costly").contains("description"));
}

TEST_CASE("a tolerance as large as the data is inconclusive") {
  const Suspect folder("{op: lax, in: x, out: x, impl: zeros}");
  CHECK(folder.json("run --verify", 0)["steps"][0]["inconclusive"] == true);
  CHECK_CONTAINS(folder.kernelpipe("run --verify").out, "inconclusive");
  CHECK_CONTAINS(folder.kernelpipe("bench").out, "inconclusive");
  CHECK(folder.json("tune", 0)["steps"][0]["impl"] == "reference");
  CHECK_CONTAINS(check_deceitful(" --op lax")["zeros"].value("detail", ""), "inconclusive");
}

TEST_CASE("an implementation that refuses odd sizes gets whole tiles") {
  auto results = check_deceitful(" --op tiled");
  CHECK(results["by_256"]["status"] == "passed");
  CHECK(results["square_only"]["status"] == "failed");
}

TEST_CASE("plugin check opens the GPU in one process at a time", "[gpu]") {
  REQUIRE_GPU();
  CHECK_CONTAINS(check_deceitful(" --op exclusive")["gpu"].value("detail", ""), "it was alone");
}

TEST_CASE("bench times equal steps once, whatever their tensors are called") {
  const Suspect folder(
      "{op: map, in: x, out: a, expr: x * x, impl: cpu}, {op: map, in: a, out: x, expr: a * a, "
      "impl: cpu}, {op: map, in: x, out: x, expr: x + x, impl: cpu}");
  const auto steps = folder.json("bench", 0)["steps"];
  CHECK(steps[1]["same_as"] == 0);
  CHECK(!steps[2].contains("same_as"));
  CHECK_CONTAINS(folder.kernelpipe("bench").err, "[3/3] the whole pipeline");

  auto whole = folder.json("bench --whole", 0);
  CHECK(whole["steps"].empty());
  whole["total_ms"] = 1e6;
  folder.write("old.json", whole.dump());
  CHECK(folder.kernelpipe("bench --baseline old.json").status == 0);  // the totals compare
}

TEST_CASE("bench skips a step that would not fit alone") {
  const Scratch folder;
  folder.write("p.yaml", R"(
inputs: {x: {shape: [12000], random: uniform}, y: {shape: [12000, 1], random: uniform}}
steps: [{op: map, in: [x, y], out: d, expr: x - y}, {op: reduce, in: d, out: z, axis: 1}]
outputs: {z: z.npy})");
  const Finished done = folder.shell(
      "ulimit -v 700000; OMP_NUM_THREADS=2 kernelpipe bench p.yaml --device cpu --json");
  CHECK_CONTAINS(done.err, "d = map(x, y) is skipped: alone it would need");
  REQUIRE(done.status == 0);
  CHECK(nlohmann::json::parse(done.out)["total_ms"] > 0);
}

TEST_CASE("times on the emulator are marked") {
  const Suspect folder("{op: dot, in: [x, x], out: x}");
  for (const char* command : {"run", "run --json", "bench --whole", "bench --whole --json"}) {
    CHECK_CONTAINS(
        folder.shell(std::string("kernelpipe ") + command + " p.yaml --device emulator").out,
        "meaningless");
  }
}

}  // namespace kp::test
