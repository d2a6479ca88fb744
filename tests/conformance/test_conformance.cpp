// Each check of `plugin check` must fail on the fault planted for it, and only there.
#include <nlohmann/json.hpp>

#include "support/scratch.hpp"
#include "support/steps.hpp"

namespace kp::test {
namespace {

using Json = nlohmann::json;

const std::string faulty =
    "'" + (build_folder() / "test_plugins/faulty/libfaulty.so").string() + "'";

/// The results, by operation and implementation.
std::map<std::string, Json> check_faulty(const std::string& arguments) {
  const Finished run =
      Scratch().shell("kernelpipe plugin check --json " + faulty + " " + arguments);
  INFO(run.err);
  REQUIRE(run.status == 1);
  const Json document = Json::parse(run.out);
  std::map<std::string, Json> results;
  for (const Json& result : document["results"]) {
    results[result["subject"].get<std::string>() + " " + result["impl"].get<std::string>()] =
        result;
  }
  return results;
}

using Expected = std::vector<std::pair<std::string, std::string>>;

void check_failures(const std::map<std::string, Json>& results, const Expected& expected) {
  for (const auto& [name, fragment] : expected) {
    INFO(name);
    REQUIRE(results.contains(name));
    CHECK(results.at(name)["status"] == "failed");
    CHECK_CONTAINS(results.at(name)["detail"], fragment);
  }
}

}  // namespace

TEST_CASE("conformance catches each planted fault") {
  const auto results = check_faulty("--device cpu --timeout 2");
  check_failures(
      results,
      {
          {"scan wrong_past_a_block", "differs from the reference: 1 of 257 elements"},
          {"scan imprecise", "differs from the reference"},
          {"sum drops_a_term", "differs from the reference"},
          {"scan one_bad_config[bad]", "differs from the reference"},
          {"scan skips_last", "leaves output unwritten"},
          {"scan adds_to_output", "reads its output before writing it"},
          {"scan trusts_workspace", "reads its workspace before writing it"},
          {"scan overruns_output", "writes past the end of its output"},
          {"scan underruns_workspace", "writes before the start of its workspace: at offset -4"},
          {"scan changes_input", "changes input x"},
          {"scan keeps_first_input", "launched again, on other data"},
          {"scan unrepeatable", "claims to be repeatable"},
          {"scan not_in_place", "claims in_place"},
          {"scan throws", "a planted exception"},
          {"scan crashes", "crashed (Aborted)"},
          {"scan exits", "exited with status 0"},
          {"scan hangs", "hung"},
          {"unsampled ", "declares no samples"},
          {"oracleless ", "no CPU implementation named reference"},
          {"missampled ", "refuses its own sample"},
      });
  for (const char* sound :
       {"scan reference", "scan one_bad_config", "scan one_bad_config[good]", "sum in_float"}) {
    INFO(results.at(sound));
    CHECK(results.at(sound)["status"] == "passed");
  }
  CHECK(results.at("scan picky")["status"] == "skipped");
  CHECK_CONTAINS(results.at("scan picky")["detail"], "never");
}

TEST_CASE("a failure comes with the smallest pipeline, and that pipeline fails") {
  const auto [impl, params, status] =
      GENERATE(table<std::string, std::string, int>({{"wrong_past_a_block", "{n: 257}", 1},
                                                     {"imprecise", "{n: 1}", 1},
                                                     {"one_bad_config", "{n: 1}", 1},
                                                     {"crashes", "{n: 21}", 3}}));
  std::string pipeline;
  for (const auto& [name, result] : check_faulty("--device cpu --op scan --impl " + impl)) {
    pipeline += result.value("pipeline", "");
  }
  CHECK(pipeline.substr(0, pipeline.find('\n')) == "params: " + params);
  const Scratch folder;
  folder.write("p.yaml", pipeline);
  CHECK(folder.shell("kernelpipe run p.yaml --device cpu --plugin-path " + faulty).status ==
        status);
}

TEST_CASE("plugin check fails on a library that is no plugin, and when it checks nothing") {
  const Scratch folder;
  folder.write("libjunk.so", "not a library");
  const Finished junk = folder.shell("kernelpipe plugin check libjunk.so");
  CHECK(junk.status == 1);
  CHECK_CONTAINS(junk.out, "ELF");
  CHECK(folder.shell("kernelpipe plugin check absent.so").status == 2);
  CHECK(folder.shell("kernelpipe plugin check --seed x " + faulty).status == 2);
  CHECK_CONTAINS(folder.shell("kernelpipe plugin check --op scan --impl picky " + faulty).out,
                 "nothing was checked");
}

TEST_CASE("conformance catches false claims about graphs, and survives a GPU fault", "[gpu]") {
  REQUIRE_GPU();
  const auto results = check_faulty("--device cuda --op scan");
  check_failures(results, {{"scan gpu_waits", "claims to be capturable"},
                           {"scan gpu_bakes_in_data", "a replay is wrong"},
                           {"scan gpu_calls_host", "claims to be loop_safe"},
                           {"scan gpu_faults", "illegal memory access"}});
  CHECK(results.at("scan gpu_honest")["status"] == "passed");
}

}  // namespace kp::test
