#include "support/scratch.hpp"
#include "support/steps.hpp"

namespace kp::test {
namespace {

const std::string with_faulty =
    " --plugin-path '" + (build_folder() / "test_plugins/faulty").string() + "'";

std::string sum_of_ones(const std::string& expected, const std::string& more = {}) {
  return "params: {n: 5}\ninputs: {x: {shape: [$n], fill: 1}}\nsteps: [{op: sum, in: x, out: y}]\n"
         "outputs: {y: y.npy}\nexpect: {y: {value: " +
         expected + "}}\n" + more;
}

}  // namespace

TEST_CASE("test runs each implementation, at the sizes of x-test unless --set says otherwise") {
  const Scratch folder;
  folder.write("suite/deep/a.yml", sum_of_ones("7", "x-test: {n: 7}"));
  folder.write("suite/plain.yaml",
               "inputs: {x: 1}\nsteps: [{op: sum, in: x, out: y}]\noutputs: {y: print}");
  folder.write("suite/.hidden/ci.yaml", "not: a pipeline");
  const Finished run = folder.shell("kernelpipe test suite --device cpu" + with_faulty);
  CHECK(run.status == 0);
  CHECK_CONTAINS(run.out, "ok    suite/deep/a.yml in_float on cpu");
  CHECK_CONTAINS(run.out, "skip  suite/plain.yaml: it has no `expect`");
  CHECK_CONTAINS(run.out, "3 passed, 0 failed, 1 skipped");
  CHECK(!folder.has("y.npy"));

  folder.write("long.yaml", sum_of_ones("$n"));
  const Finished longer =
      folder.shell("kernelpipe test long.yaml --device cpu --set n=2000" + with_faulty);
  CHECK(longer.status == 1);
  CHECK_CONTAINS(longer.out, "FAIL  long.yaml drops_a_term on cpu");
  CHECK_CONTAINS(longer.out, "2 passed, 1 failed");
}

TEST_CASE("test goes on after a crash, a hang and an invalid file") {
  const Scratch folder;
  folder.write("a.yaml", "steps: [");
  folder.write("b.yaml",
               "inputs: {x: {shape: [30], fill: 0}}\nsteps: [{op: scan, in: x, out: y}]\nexpect: "
               "{y: {value: 0}}");
  const Finished crash =
      folder.shell("kernelpipe test . --device cpu --impl crashes" + with_faulty);
  CHECK(crash.status == 2);
  CHECK_CONTAINS(crash.out, "ERROR ./a.yaml");
  CHECK_CONTAINS(crash.out, "the run crashed (Aborted)");
  CHECK_CONTAINS(
      folder.shell("kernelpipe test b.yaml --device cpu --impl hangs --timeout 1" + with_faulty)
          .out,
      "the run hung");
  CHECK_CONTAINS(folder.shell("kernelpipe test b.yaml --device cpu --impl picky" + with_faulty).out,
                 "skip  b.yaml picky on cpu");
  CHECK(folder.shell("kernelpipe test absent").status == 2);
  CHECK(folder.shell("mkdir empty && kernelpipe test empty").status == 2);
}

TEST_CASE("with no GPU, test uses the emulator and says what it skipped") {
  const Scratch folder;
  folder.write(
      "p.yaml",
      "params: {n: 300}\ninputs: {a: {shape: [$n], fill: 2}}\n"
      "steps: [{repeat: $n, steps: [{op: dot, in: [a, a], out: y}]}]\nexpect: {y: {value: 4*$n}}");
  const std::string test = "CUDA_VISIBLE_DEVICES= kernelpipe test p.yaml";
  const Finished run = folder.shell(test + " --set n=3");
  CHECK(run.status == 0);
  CHECK_CONTAINS(run.out, "ok    p.yaml naive on emulator");
  CHECK_CONTAINS(run.out, "ok    p.yaml shared on emulator");
  if (built_with_cuda()) CHECK_CONTAINS(run.out, "tuned on cuda");
  CHECK_CONTAINS(folder.shell(test + " --set n=1e5 --device emulator").out, "would take too long");
  CHECK(folder.shell(test + " --require-gpu").status == 3);
}

TEST_CASE("a user's text stays text in JUnit XML") {
  const Scratch folder;
  folder.write("<a> & \"b\"\xff\x01.yaml", sum_of_ones("6"));
  CHECK(folder
            .shell("kernelpipe test . --device cpu --impl reference --junit out/junit.xml" +
                   with_faulty)
            .status == 1);
  const auto xml = [&] { return folder.read("out/junit.xml"); };
  CHECK_CONTAINS(xml(), R"(tests="1" failures="1" errors="0" skipped="0")");
  CHECK_CONTAINS(xml(), "classname=\"./&#60;a&#62; &#38; &#34;b&#34;\uFFFD .yaml\"");
  CHECK_CONTAINS(xml(), "<failure message=");
  CHECK(xml().find_first_of("\xff\x01") == std::string::npos);
}

}  // namespace kp::test
