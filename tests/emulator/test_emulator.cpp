#include <fstream>
#include <iterator>
#include <sstream>

#include "support/scratch.hpp"
#include "support/steps.hpp"

namespace kp::test {
namespace {

const std::string plugin_path =
    " --plugin-path " + (build_folder() / "test_plugins/planted").string();

/// Runs one of the planted plugin's kernels on the numbers 0, 1, 2 and so on.
Finished run_kernel(const std::string& op, const std::string& impl, int n,
                    const std::string& device) {
  const Scratch folder;
  std::string values;
  for (int i = 0; i < n; ++i) values += std::to_string(i) + ",";
  folder.write("p.yaml", "inputs: {x: {values: [" + values + "]}}\nsteps: [{op: " + op +
                             ", in: x, out: y, impl: " + impl + "}]\noutputs: {y: y.csv}\n");
  return folder.shell("kernelpipe run p.yaml --device " + device + plugin_path +
                      " >&2 && cat y.csv");
}

std::vector<double> numbers_in(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<double>(stream), {}};
}

/// The lines of bugs.cuh that end in a comment with the kernel's name.
std::vector<int> marked_lines(const std::string& kernel) {
  std::ifstream source(BUGS_SOURCE);
  std::vector<int> lines;
  int number = 1;
  for (std::string line; std::getline(source, line); ++number) {
    if (line.ends_with("// " + kernel)) lines.push_back(number);
  }
  return lines;
}

void check_sound_kernels(const std::string& device) {
  for (const char* kernel : {"shuffles", "synced_warps", "shared_atomics", "last_block"}) {
    const Finished run = run_kernel("total", kernel, 1001, device);
    INFO(kernel << ": " << run.err);
    CHECK(numbers_in(run.out) == std::vector<double>{1000.0 * 1001 / 2});
  }

  std::vector<double> expected;
  for (int id = 0; id < 64; ++id) {
    for (const int value : {id / 8 * 8 + 3, id % 16 < 2 ? id : id - 2,
                            id % 32 + 5 < 32 ? id + 5 : id, id ^ 6, 11, id < 32 ? 2 : 1, 10, 1}) {
      expected.push_back(value);
    }
  }
  CHECK(numbers_in(run_kernel("like", "intrinsics", 512, device).out) == expected);

  expected.clear();
  for (int i = 63; i >= 0; --i) expected.push_back(i);
  CHECK(numbers_in(run_kernel("like", "chevrons", 64, device).out) == expected);

  expected.clear();
  for (int i = 0; i < 256; ++i) expected.push_back(2 * (i ^ 127) + 0.5);
  CHECK(numbers_in(run_kernel("like", "compiled", 256, device).out) == expected);
}

}  // namespace

TEST_CASE("the emulator names each planted bug, with kernel, thread and source line") {
  struct Bug {
    std::string kernel, title, detail;
  };
  const std::string divergent = "barrier that not all threads reach";
  const std::string shared_race = "race in shared memory";
  const Bug bug = GENERATE_REF(values<Bug>({
      {"barrier_in_branch", divergent, "block 0, thread 32 has left the kernel"},
      {"barrier_in_bounds_check", divergent, "block 1, thread 36 has left the kernel"},
      {"two_barriers", divergent, "thread 1 waits at __syncthreads()"},
      {"missing_barrier", shared_race,
       "thread 32 writes element 32 of __shared__ tile (64 elements"},
      {"tile_reused_early", shared_race, "thread 0 reads it"},
      {"warp_in_lockstep", shared_race, "thread 1 writes element 1 of __shared__ sums"},
      {"blocks_share_a_sum", "race in global memory",
       "block 1, thread 0 reads element 0 of the output"},
      {"atomic_meets_store", "race in global memory", "thread 1 atomically updates element 0"},
      {"bytes_collide", shared_race, "thread 9 writes 1 byte at offset 5 of dynamic shared memory"},
      {"halo_past_the_array", "out-of-bounds read", "thread 0 reads element -1 of input 'x'"},
      {"size_must_divide", "out-of-bounds write",
       "block 1, thread 36 writes element 100 of the output"},
      {"past_a_row", "out-of-bounds access", "thread 63 uses index 64"},
      {"past_shared_by_pointer", "out-of-bounds write", "writes element 64 of __shared__ first"},
      {"past_dynamic_shared", "out-of-bounds write",
       "thread 63 writes element 64 of dynamic shared"},
      {"copies_too_much", "out-of-bounds read", "404 bytes at offset 0 of input 'x' (400 bytes)"},
      {"writes_its_input", "write to an input", "writes element 0 of input 'x'"},
      {"unwritten_shared", "read of unwritten shared memory", "block 1, thread 0 reads element 63"},
      {"misaligned", "misaligned access", "block 0, thread 0"},
      {"narrow_index", "integer overflow", "block 0, thread 0"},
      {"shuffle_after_exit", "shuffle from a thread that has exited",
       "block 1, thread 36 has left"},
      {"shuffle_in_branch", "warp function that not all lanes of its mask reach",
       "thread 1 waits at"},
  }));
  const Finished run = run_kernel("like", bug.kernel, 100, "emulator");
  CHECK(run.status == 3);
  CHECK_CONTAINS(run.err, bug.title + ", in kernel " + bug.kernel + "\n");
  CHECK_CONTAINS(run.err, bug.detail);
  REQUIRE(!marked_lines(bug.kernel).empty());
  for (const int line : marked_lines(bug.kernel)) {
    CHECK_CONTAINS(run.err, "bugs.cuh:" + std::to_string(line) + "\n");
  }
}

TEST_CASE("the emulator refuses launches that a GPU would refuse or get wrong") {
  const auto error_of = [](const char* impl) {
    return run_kernel("like", impl, 1, "emulator").err;
  };
  CHECK_CONTAINS(error_of("length_as_float"), "too narrow for its argument, 16777217");
  CHECK_CONTAINS(error_of("tall_grid"), "the grid has (1, 65536, 1) blocks");
  CHECK_CONTAINS(error_of("huge_block"), "a block has (64, 32, 1) threads");
  CHECK_CONTAINS(error_of("clears_too_much"), "4097 bytes at offset 0 of the workspace");
}

TEST_CASE("the emulator runs shuffles, votes, atomics and fences with no false alarm") {
  check_sound_kernels("emulator");
}

TEST_CASE("the emulator checks a kernel that is compiled at run time") {
  const Finished race = run_kernel("like", "compiled_race", 128, "emulator");
  CHECK(race.status == 3);
  CHECK_CONTAINS(race.err, "race in shared memory, in kernel reverse\n");
  CHECK_CONTAINS(race.err, "compiled.cuh:17\n");
  const Finished typo = run_kernel("like", "compiled_typo", 128, "emulator");
  CHECK(typo.status == 3);
  CHECK_CONTAINS(typo.err, "__sinkthreads");
}

TEST_CASE("only emulator:jit, or a named implementation, needs a compiler") {
  const Scratch folder;
  folder.write("p.yaml", R"(
inputs: {x: {shape: [100], fill: 3}}
steps: [{op: map, in: x, out: y, expr: x + 1}, {op: reduce, in: y, out: z}]
expect: {z: {value: 400}}
)");
  for (const std::string command : {"run", "test"})
    CHECK(folder.shell("CXX=absent kernelpipe " + command + " p.yaml --device emulator").status ==
          0);
  for (const std::string flags : {"emulator:jit", "emulator --impl tuned"}) {
    const Finished run = folder.shell("CXX=absent kernelpipe run p.yaml --device " + flags);
    CHECK(run.status == 3);
    CHECK_CONTAINS(run.err, "needs a C++ compiler");
  }
  const Finished fused = folder.shell("kernelpipe run p.yaml --device emulator:jit");
  CHECK(fused.status == 0);
  CHECK_CONTAINS(fused.out, "fused");
}

TEST_CASE("a GPU gives what the emulator gives", "[gpu]") {
  REQUIRE_GPU();
  check_sound_kernels("cuda");
}

}  // namespace kp::test
