// `kernelpipe emulate`, on the programs in programs/.
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "support/catch.hpp"
#include "support/scratch.hpp"

namespace kp::test {
namespace {

using nlohmann::json;

Finished emulate(const std::string& program, const std::string& flags) {
  return Scratch().shell("kernelpipe emulate '" PROGRAMS_FOLDER "/" + program + "' " + flags);
}

std::set<int> lines_marked(const std::string& fault) {
  std::ifstream source(PROGRAMS_FOLDER "/faults.cu");
  std::set<int> lines;
  int number = 1;
  for (std::string line; std::getline(source, line); ++number) {
    if ((line + " ").find("// " + fault + " ") != std::string::npos) lines.insert(number);
  }
  return lines;
}

}  // namespace

TEST_CASE("plain CUDA runs unchanged, with no false alarm") {
  const Finished run = emulate("sound.cu", "");
  CHECK(run.out == "all hold\n");
  CHECK_CONTAINS(run.err, "0 errors, 0 warnings");
  CHECK(run.status == 0);
}

TEST_CASE("each fault of a program is reported once, with its lines, and the program goes on") {
  using Kinds = std::multiset<std::string>;
  const auto [name, kinds] = GENERATE(table<std::string, Kinds>({
      {"host_pointer", {"host-pointer"}},
      {"device_pointer", {"device-pointer"}},
      {"long_copy", {"out-of-bounds"}},
      {"freed_in_kernel", {"use-after-free"}},
      {"freed_twice", {"invalid-free"}},
      {"two_faults", {"race", "out-of-bounds"}},
      {"device_variable", {"race"}},
      {"on_the_gpu_alone", {"out-of-bounds"}},
      {"weak_fence", {"race"}},
      {"asserts", {"assertion"}},
  }));
  const Finished run = emulate("faults.cu", "--json -- " + name);
  INFO(name << run.out);
  Kinds found;
  std::set<int> lines;
  const json report = json::parse(run.out);
  for (const json& fault : report["faults"]) {
    if (fault["severity"] != "error") continue;
    found.insert(fault["kind"].get<std::string>());
    for (const char* key : {"line", "other_line"})
      if (fault[key].is_number()) lines.insert(fault[key].get<int>());
  }
  CHECK(found == kinds);
  CHECK(std::ranges::includes(lines, lines_marked(name)));
  CHECK_CONTAINS(run.err, "the end");
  CHECK(run.status == 1);
}

TEST_CASE("a value shuffled from outside the mask is an error once it is stored") {
  const Finished run = emulate("faults.cu", "-- outside_the_mask");
  CHECK_CONTAINS(run.err, "error [undefined-shuffle]");
  CHECK_CONTAINS(run.err, "faults.cu:" + std::to_string(*lines_marked("outside_the_mask").begin()));
  CHECK(run.status == 1);
}

TEST_CASE(
    "warnings and allowed faults leave the status at 0, and a program's own failure does not") {
  const Finished warned = emulate("faults.cu", "-- same_value");
  CHECK_CONTAINS(warned.err, "warning [same-value-race]");
  CHECK(warned.status == 0);
  CHECK(emulate("faults.cu", "--allow race -- two_faults").status == 1);
  CHECK(emulate("faults.cu", "--allow race --allow out-of-bounds -- two_faults").status == 0);
  CHECK_CONTAINS(emulate("faults.cu", "--allow rase -- none").err, "did you mean 'race'?");
  CHECK_CONTAINS(emulate("faults.cu", "-- huge_block").err, "error [invalid-launch]");
  const Finished failed = emulate("faults.cu", "--json -- own_failure");
  CHECK(json::parse(failed.out)["exit_status"] == 5);
  CHECK(failed.status == 1);
}

TEST_CASE("a kernel that never ends is stopped") {
  const Finished run = emulate("faults.cu", "--timeout 1 -- never_ends");
  CHECK_CONTAINS(run.err, "stopped at the timeout of 1 s, in kernel never_ends");
  CHECK(run.status == 1);
}

TEST_CASE("what the emulator lacks gets one line that names it") {
  const auto [source, message] = GENERATE(table<std::string, std::string>({
      {"#include <thrust/sort.h>", "p.cu:1: error: the emulator does not support thrust/sort.h"},
      {"int main() { cudaGraph_t graph; }", "does not support cudaGraph_t"},
      {"__global__ void k() { asm volatile(\"exit;\"); } int main() { k<<<1, 1>>>(); }", "PTX"},
      {"#include <cooperative_groups.h>\n"
       "__global__ void k() { cooperative_groups::this_grid().sync(); }",
       "no barrier across a grid"},
      {"__global__ void k() {}", "no `main`"},
  }));
  const Scratch folder;
  folder.write("p.cu", source + "\n");
  const Finished run = folder.shell("kernelpipe emulate p.cu");
  CHECK_CONTAINS(run.err, message);
  CHECK(std::ranges::count(run.err, '\n') == 1);
  CHECK(run.status == 2);
}

TEST_CASE("counters give the sectors and wavefronts that the addresses imply") {
  std::map<std::string, std::pair<int, int>> totals;
  const json report = json::parse(emulate("patterns.cu", "--counters --json").out);
  for (const json& row : report["counters"]) {
    auto& [requests, transactions] = totals[row.value("kernel", "") + " " + row.value("space", "")];
    requests += row.value("requests", 0);
    transactions += row.value("transactions", 0);
  }
  // 32 warps read once and write once.
  CHECK(totals["strided<1, 0> global"] == std::pair(64, 32 * (4 + 4)));
  CHECK(totals["strided<1, 1> global"] == std::pair(64, 32 * (5 + 4)));
  CHECK(totals["strided<2, 0> global"] == std::pair(64, 32 * (8 + 4)));
  CHECK(totals["strided<32, 0> global"] == std::pair(64, 32 * (32 + 4)));
  CHECK(totals["vectors global"] == std::pair(16, 16 * 16));
  CHECK(totals["transpose<float, 32> shared"] == std::pair(64, 32 * (1 + 32)));
  CHECK(totals["transpose<float, 33> shared"] == std::pair(64, 32 * (1 + 1)));
  CHECK(totals["transpose<double, 33> shared"] == std::pair(64, 32 * (2 + 2)));
  CHECK_CONTAINS(emulate("patterns.cu", "--counters").out, "32-way conflict: pad the row");
}

TEST_CASE("run --counters shows what padding does for the shared transpose") {
  const Scratch folder;
  folder.write("p.yaml", R"(
params: {config: pad=1}
inputs: {a: {shape: [64, 96], random: normal}}
steps: [{op: transpose, in: a, out: b, impl: shared, config: $config}]
)");
  const std::string command = "kernelpipe run p.yaml --device emulator --verify --counters";
  const Finished padded = folder.shell(command);
  CHECK(padded.status == 0);
  CHECK_CONTAINS(padded.out, "kernel flip<float, 1>");
  CHECK(padded.out.find("conflict") == std::string::npos);
  CHECK_CONTAINS(folder.shell(command + " --set config=pad=0").out, "32-way conflict");
}

}  // namespace kp::test
