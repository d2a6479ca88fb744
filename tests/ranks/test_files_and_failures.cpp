// Files appear once and whole, and a failure of any rank ends them all with one message.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "launch.hpp"
#include "pipeline/read.hpp"

namespace kp::test {
namespace {

std::size_t occurrences(const std::string& text, const std::string& word) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = text.find(word, at)) != std::string::npos; ++at) ++count;
  return count;
}

// The last rank meets `value` in the third pass.
Finished run_fragile(const Job& job, int value) {
  job.write("p.yaml", fmt::format(R"yaml(
inputs: {{x: {{shape: [90], fill: 0, dtype: f64}}}}
steps:
  - repeat: 1000000
    count: t
    steps:
      - {{op: map, out: x, expr: "where(t == 2 and index(0) == 80, {}, shift(x, 1))"}}
      - {{op: fragile, in: x, out: x}}
outputs: {{x: out/x.npy}}
)yaml",
                                  value));
  return job.on_ranks(3,
                      "--plugin-path '" + (build_folder() / "tests/ranks_plugins").string() + "'");
}

}  // namespace

TEST_CASE("ranks write the very files and text that one process does") {
  REQUIRE_MPI();
  const Job job(R"yaml(
inputs: {u: {file: u.npy, dtype: f32}, v: {file: v.npz}, w: {values: [1, 2, 3, 4, 5, 6, 7]}}
steps:
  - repeat: 11
    collect: {frames: u}
    steps:
      - {op: map, out: u, expr: "0.5 * (shift(u, 1, 0) + v)"}
      - every: 3
        steps:
          - {op: map, out: small, expr: u, dtype: bf16}
          - save: {u: [grown.npy, u-%d.npy, u-%d.png, movie.gif], small: [small.npy, both-%d.npz], w: print}
outputs: {u: [u.npy, u.csv, u.png], frames: [frames.npy, all.npz], v: all.npz, w: print}
expect: {u: {min: 0, max: 1}}
)yaml");
  job.write("make.yaml",
            "inputs: {u: {shape: [13, 5], random: uniform, dtype: f64}, v: {shape: [13, 5], "
            "random: uniform}}\nsteps: []\noutputs: {u: u.npy, v: v.npz}");
  REQUIRE(job.shell("kernelpipe run make.yaml --device cpu").status == 0);
  const Finished alone = job.shell("kernelpipe run p.yaml --device cpu --json --output-dir one");
  const Finished shared = job.on_ranks(3, "--json --output-dir many");
  INFO(alone.err << shared.err);
  REQUIRE(shared.status == 0);
  CHECK(job.shell("diff -r one many").out.empty());
  CHECK(job.has("many/u-2.npy"));
  CHECK(shared.err == alone.err);
  const auto report = nlohmann::json::parse(shared.out);
  CHECK(report["ranks"] == 3);
  CHECK(report["outputs"]["w"] == nlohmann::json::parse(alone.out)["outputs"]["w"]);
  CHECK(report["outputs"]["frames"]["shape"] == nlohmann::json{11, 13, 5});
  CHECK(report["saved"][0]["frames"] == 3);
}

TEST_CASE("a problem too large for one rank's memory runs on four, from a .npy to a .npy") {
  REQUIRE_MPI();
#ifdef __SANITIZE_ADDRESS__
  SKIP("ASan needs more address space than the cap leaves");
#endif
  const Job job(
      "inputs: {u: u.npy}\nsteps: [{op: map, out: u, expr: 'u + shift(u, 1, 0)'}]\noutputs: {u: "
      "v.npy}");
  job.write("make.yaml",
            "inputs: {u: {shape: [8000, 8000], fill: 1}}\nsteps: []\noutputs: {u: u.npy}");
  job.write("test.yaml",
            "inputs: {v: v.npy}\nsteps: [{op: reduce, in: v, out: total, dtype: f64}]\nexpect: "
            "{total: {value: 127992000}}");
  REQUIRE(job.shell("kernelpipe run make.yaml --device cpu").status == 0);
  // The tensor alone takes 250,000 KiB. Threads' stacks would count too.
  const std::string capped =
      "sh -c 'ulimit -d 240000; OMP_NUM_THREADS=1 exec kernelpipe run p.yaml --distribute --device "
      "cpu'";
  CHECK_CONTAINS(job.shell(Job::mpirun(1) + capped).err, "memory");
  const Finished shared = job.shell(Job::mpirun(4) + capped);
  INFO(shared.err);
  REQUIRE(shared.status == 0);
  CHECK(job.shell("kernelpipe run test.yaml --device cpu").status == 0);
}

TEST_CASE("a bad pipeline prints one error, not one a rank") {
  REQUIRE_MPI();
  const Finished run =
      Job("inputs: {u: 1}\nsteps: [{op: mop, in: u, out: v}]").on_ranks(3, "--json");
  CHECK(run.status == 2);
  CHECK(occurrences(run.err, "no plugin has an operation 'mop'") == 1);
  CHECK(nlohmann::json::parse(run.out).contains("error"));
}

TEST_CASE("an expectation that fails in another rank's rows is reported once") {
  REQUIRE_MPI();
  const Finished run = Job(R"yaml(
steps: [{op: map, out: u, shape: [30], expr: index(0)}]
expect: {u: {max: 24}}
)yaml")
                           .on_ranks(3);
  CHECK(run.status == 1);
  CHECK(occurrences(run.err, "u is not as expected") == 1);
  CHECK_CONTAINS(run.err, "the share of rank 2, which starts at 20");
}

TEST_CASE("a rank that fails, crashes or is killed is named, and stops the others") {
  REQUIRE_MPI();
  const Job job("");
  for (const int value : {-1, -2, -3}) {
    const Finished run = run_fragile(job, value);
    CAPTURE(value, run.err);
    CHECK(run.status != 0);
    CHECK(run.status != 124);  // which is the timeout's
    CHECK_CONTAINS(run.err, "rank 2");
    CHECK_FALSE(job.has("out"));
  }
}

TEST_CASE("a rank whose input is missing or has another shape is named") {
  REQUIRE_MPI();
  const Job job("inputs: {u: u.csv}\nsteps: []\noutputs: {u: v.npy}");
  job.write("u.csv", "1\n2\n3\n");
  const Finished run = job.shell(
      "mkdir other; cp p.yaml other; " + std::string(GENERATE("", "seq 4 > other/u.csv; ")) +
      job.command(1) +
      " : -n 1 -wdir other kernelpipe run p.yaml --distribute --split-from 0 --device cpu");
  CHECK(run.status == 2);
  CHECK_CONTAINS(run.err, "rank 1 on");
  CHECK_FALSE(job.has("v.npy"));
}

// At a second Ctrl-C, mpirun leaves without its ranks.
TEST_CASE("Ctrl-C, once or twice, stops every rank and leaves whole frames and nothing else") {
  REQUIRE_MPI();
  const bool is_twice = GENERATE(false, true);
  const std::string path = GENERATE("frames.npy", "%d.npy", "%d.npz");
  const Job job(fmt::format(R"yaml(
inputs: {{u: {{shape: [6, 5], fill: 0}}}}
steps:
  - repeat: 100000000
    steps:
      - {{op: map, out: u, expr: "1 + shift(u, 1, 0)", boundary: wrap}}
      - save: {{u: out/{}}}
outputs: {{u: out/u.npy}}
)yaml",
                            path));
  // Each rank holds the lock for as long as it lives.
  const Finished run = job.shell(
      Job::mpirun(2) +
      "flock --shared --no-fork alive kernelpipe run p.yaml --distribute --split-from 0 --device "
      "cpu & until ls out | grep -q . || ! kill -0 $!; do sleep 0.1; done; kill -INT $!; " +
      (is_twice ? "sleep 0.1; kill -INT $!; " : "") +
      "wait $!; [ $? != 124 ] && flock --timeout 60 alive true");
  CAPTURE(is_twice, path, run.err);
  REQUIRE(run.status == 0);

  const bool grows = path == "frames.npy";
  const std::string frame_name = grows ? path : "'[0-9]*.np.'";
  CHECK(job.shell("ls -A out | grep -vx " + frame_name).out.empty());
  const Int64 files = std::ranges::count(job.shell("ls out").out, '\n');
  const std::string newest = grows ? path : std::to_string(files - 1) + path.substr(2);
  const HostTensor last = job.load("out/" + newest, "u");
  CHECK(value_at(last, last.size() - 1) == (grows ? last.shape[0] : files));
}

TEST_CASE("without its transport, --distribute says how to get one") {
  const Scratch scratch;
  const Finished run =
      scratch.shell("KERNELPIPE_MPI_LIBRARY=./none.so kernelpipe run p.yaml --distribute");
  CHECK(run.status == 3);
  CHECK_CONTAINS(run.err, "--distribute needs MPI");
}

TEST_CASE("the gallery meets its expectations on three ranks") {
  REQUIRE_MPI();
  const Job job("");
  for (const auto& entry : std::filesystem::directory_iterator("pipelines")) {
    if (entry.path().extension() != ".yaml") continue;
    std::string sizes;
    const host::Node document = host::load_document(entry.path());
    if (const host::Node* small = find(document, "x-test")) {
      for (const host::Entry& param : small->entries())
        sizes += fmt::format(" --set '{}={}'", param.key, param.value.text);
    }
    const Finished run =
        job.shell(Job::mpirun(3) +
                  "kernelpipe run --distribute --split-from 0 --device cpu --output-dir out '" +
                  std::filesystem::absolute(entry.path()).string() + "'" + sizes);
    CAPTURE(entry.path().string(), run.err);
    CHECK(run.status == 0);
  }
}

}  // namespace kp::test
