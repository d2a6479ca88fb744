// Files as a pipeline meets them, through the command line.
#include "support/catch.hpp"
#include "support/scratch.hpp"

namespace kp::test {
namespace {

Finished run(const Scratch& scratch, const std::string& yaml) {
  scratch.write("p.yaml", yaml);
  return scratch.shell("timeout 20 kernelpipe run p.yaml --device cpu");
}

}  // namespace

TEST_CASE("a table that a pipeline writes can be its golden file") {
  const std::string values = GENERATE("3", "[1, 2]", "[[1, 2]]", "[[1], [2]]");
  const Scratch scratch;
  const std::string inputs = "inputs: {a: {values: " + values + "}}\n";
  REQUIRE(run(scratch, inputs + "outputs: {a: a.csv}").status == 0);
  CHECK(run(scratch, inputs + "expect: {a: {file: a.csv}}").status == 0);
  scratch.write("a.csv", "1,2\n1,2\n");
  CHECK(run(scratch, inputs + "expect: {a: {file: a.csv}}").status != 0);
}

TEST_CASE("an output that cannot be made stops a run before its steps") {
  const Scratch scratch;
  scratch.write("a.npy/file", "");
  const Finished finished = run(scratch, R"(
inputs: {a: 1, b: 2}
steps: [{repeat: 1e15, steps: [{op: dot, in: [a, a], out: a}]}]
outputs: {b: b.npy, a: a.npy})");
  CHECK(finished.status == 3);
  CHECK_CONTAINS(finished.err, "a.npy': Is a directory");
  CHECK_FALSE(scratch.has("b.npy"));
}

TEST_CASE("mistakes that look like something else are named") {
  const Scratch scratch;
  CHECK_CONTAINS(run(scratch, "inputs: {a: {file: a.csv, fill: 1}}").err, "does not go with");
  CHECK_CONTAINS(run(scratch, "version:\u00a01\ninputs: {a: 1}").err, "line 1 has a no-break");
}

TEST_CASE("plugins load after OpenMP's spinning is limited") {
  const Finished finished = Scratch().shell(
      "env -u GOMP_SPINCOUNT -u OMP_WAIT_POLICY OMP_DISPLAY_ENV=verbose kernelpipe ops");
  if (finished.err.find("GOMP_SPINCOUNT") == std::string::npos) SKIP("OpenMP is not GNU's");
  CHECK_CONTAINS(finished.err, "GOMP_SPINCOUNT = '2000'");
}

}  // namespace kp::test
