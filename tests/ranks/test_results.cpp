// Any number of ranks gives what one device does.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "../programs/random_loop.hpp"
#include "../programs/random_pipeline.hpp"
#include "launch.hpp"

namespace kp::test {
namespace {

void check_loops_on_ranks(const std::string& device_name, std::uint64_t count, int cells) {
  for (std::uint64_t seed = first_seed(); seed < first_seed() + count; ++seed) {
    const std::string yaml = random_loop(seed, cells);
    INFO("seed " << seed << "\n" << yaml);
    Job(yaml, device_name)
        .require_same_results(2 + seed % 3, fmt::format("--ghost-rows {}", 1 << seed % 7));
  }
}

std::string outsiders() {
  return "--plugin-path '" + (build_folder() / "tests/ranks_plugins").string() + "'";
}

const std::string windows = R"yaml(
inputs:
  u: {shape: [23, 17], random: normal, dtype: f64}
  source: {like: u, random: uniform}
  psf: {shape: [4, 3], random: uniform, dtype: f64}
  counts: {shape: [11, 3, 5], random: uniform, high: 9, dtype: i32}
steps:
  - for: {edge: [constant, nearest, wrap, reflect, mirror]}
    steps:
      - {op: stencil, in: [u, source], out: u, boundary: $edge, cval: 0.5, iterations: 5,
         weights: [[0, 0.1, 0], [0, 0.1, 0.1], [0.2, 0.1, 0.1], [0, 0.2, 0], [0.1, 0, 0]]}
      - {op: correlate, in: [u, psf], out: u, boundary: $edge}
      - {op: stencil, in: counts, out: counts, radius: 13, axes: 0, boundary: $edge, iterations: 2}
  - {op: stencil, in: u, out: u, weights: [[0.3, 0.1, 0.7]], boundary: nearest}
  - {op: stencil, in: [u, source], out: u, weights: [[0.3], [0.1], [0.7]], cval: 0.3}
  - {op: map, out: u, expr: u / 3}
  - {op: stencil, in: u, out: held, radius: 2, boundary: fixed, iterations: 7}
  - {op: stencil, in: u, out: across, radius: 2, axes: 1, iterations: 3}
outputs: [held, across, counts]
)yaml";

const std::string receivers = R"yaml(
inputs:
  u: {shape: [29, 12], random: normal}
  x: {shape: [9], random: uniform, low: -40, high: 70}
  y: {shape: [9], random: uniform, low: 0, high: 11}
  i: {values: [0, 28, 9, 10, -1, 29, 19], dtype: i32}
  j: {values: [3, 4, 5, 6, 7, 8, 9], dtype: i64}
  kicks: {shape: [7], random: normal}
steps:
  - repeat: 7
    count: t
    collect: {all_a: a, all_b: b, all_c: c, all_d: d, all_e: e, all_row: row}
    steps:
      - {op: map, out: u, expr: "0.5 * (shift(u, 1, 0) + shift(u, -2, 1)) + uniform(t) / size(0)", boundary: wrap}
      - {op: map, out: a, expr: "(1 - x % 1) * at(u, x, y) + x % 1 * at(u, x + 1, y)", cval: 3}
      - {op: map, out: b, expr: "at(u, x - 2, y) - at(u, x, y)", boundary: reflect}
      - {op: map, out: c, expr: "at(u, x, y)", boundary: wrap}
      - {op: map, out: d, expr: "at(u, i + 1, j) * at(u, i, j)", boundary: mirror}
      - {op: map, out: e, shape: [], expr: "at(u, t * 5, 2)", boundary: nearest}
      - {op: slice, in: u, out: row, index: "-15, 2:"}
  - repeat: 3
    collect: {frames: u, highest: top}
    steps:
      - {op: scatter, in: [u, kicks, i, j], out: u}
      - {op: map, out: u, expr: "at(u, index(0) - 1, index(1)) + index(0)", shape: [29, 12]}
      - {op: reduce, out: top, expr: "at(u, x, y)", kind: max}
outputs: [u, a, row, all_a, all_b, all_c, all_d, all_e, all_row, frames, highest]
)yaml";

const std::string sums = R"yaml(
inputs:
  a: {shape: [31, 6], random: normal, dtype: f64}
  b: {shape: [6, 5], random: normal, dtype: f64}
  c: {shape: [6, 6], random: normal, dtype: f64}
  stack: {shape: [5, 4, 6], random: normal, dtype: f64}
  label: {shape: [31], random: uniform, low: -1, high: 3, dtype: i32}
  base: {shape: [2, 6], random: normal, dtype: f64}
steps:
  - {op: dot, in: [a, a], out: energy}
  - {op: matmul, in: [a, b], out: rows}
  - {op: matmul, in: [a, a, c], out: gram, transpose_a: true, beta: 2}
  - {op: matmul, in: [a, a], out: outer, transpose_b: true}
  - {op: matmul, in: [stack, stack], out: batch, transpose_b: true}
  - {op: reduce, in: a, out: mean, kind: mean, axis: 0}
  - {op: reduce, out: rough, expr: "(shift(a, 2, 0) - a)^2"}
  - {op: reduce, out: low, expr: "shift(label, -1) - label", kind: min, boundary: wrap}
  - {op: reduce, out: whole, expr: "a * 10", dtype: i32}
  - {op: reduce, in: label, out: share, kind: mean}
  - {op: reduce, in: a, out: place, kind: argmax}
  - {op: reduce, in: a, out: places, kind: argmin, axis: 1}
  - {op: scatter, in: [base, a, label], out: binned}
  - {op: scatter, in: [base, a, label], out: largest, kind: max}
  - {op: transpose, in: stack, out: turned, axes: [0, 2, 1]}
  - {op: reshape, in: turned, out: flat, shape: [5, -1]}
  - {op: concat, in: [a, rows], out: wide, axis: 1}
  - {op: slice, in: wide, out: inner, index: "1:-1, ::2"}
  - repeat: 100
    while: energy > 1
    collect: {history: energy, shrinking: a}
    steps:
      - {op: map, out: a, expr: "0.3 * (a + shift(a, 1, 0))"}
      - {op: dot, in: [a, a], out: energy}
outputs: [rows, gram, outer, batch, mean, rough, low, whole, share, place, places, binned, largest, flat,
          inner, history, shrinking]
)yaml";

// A share's shape, left to itself, would cut these sums and passes elsewhere than the whole's does.
const std::string rounded_by_shape = R"yaml(
inputs:
  short: {shape: [2003, 217], random: normal, dtype: f64}
  long: {shape: [41, 70001], random: normal, dtype: f64}
  few: {shape: [3, 40003], random: normal, dtype: f64}
  cube: {shape: [19, 3001, 12], random: normal, dtype: f64}
  half: {shape: [1203, 804], random: normal, dtype: bf16}
steps:
  - {op: reduce, in: short, out: short_sums, axis: 1}
  - {op: reduce, in: long, out: long_sums, axis: 1}
  - {op: reduce, in: few, out: few_sums, axis: 1}
  - {op: reduce, in: cube, out: cube_sums, axis: 1}
  - {op: reduce, expr: "exp(short)", out: totals, axis: 1, keepdims: true}
  - {op: map, expr: "exp(short) / totals", out: softmax}
  - {op: stencil, in: half, out: smooth, weights: [[0, 0.1, 0], [0.2, 0.4, 0.1], [0, 0.2, 0]], iterations: 97}
outputs: [short_sums, long_sums, few_sums, cube_sums, softmax, smooth]
)yaml";

const std::string surface_and_floor = R"yaml(
inputs: {u: {shape: [200, 50], random: normal}, x: {shape: [37], random: uniform, high: 50}}
steps:
  - repeat: 11
    collect: {surface: top, floor: bottom}
    steps:
      - {op: map, out: u, expr: "0.5 * (shift(u, 1, 0) + shift(u, -1, 1))"}
      - {op: map, out: top, expr: "at(u, 3, x)"}
      - {op: map, out: bottom, expr: "at(u, 190, x)"}
outputs: [surface, floor]
)yaml";

}  // namespace

TEST_CASE("windows give the same bits on slabs that are thinner than their reach") {
  REQUIRE_MPI();
  const Job job(windows);
  for (const int ranks : {2, 3, 4})
    job.require_same_results(ranks, fmt::format("--ghost-rows {}", ranks * ranks - 3));
}

TEST_CASE("sources, receivers and noise give the same bits on any ranks") {
  REQUIRE_MPI();
  const Job job(receivers);
  for (const int ranks : {1, 2, 3, 4})
    job.require_same_results(ranks, fmt::format("--ghost-rows {}", 20 / ranks - 4));
}

TEST_CASE("receivers that are only written are combined on the first rank, wherever they lie") {
  REQUIRE_MPI();
  const Job job(surface_and_floor);
  job.require_same_results(3);
  const Finished check = job.shell("kernelpipe check p.yaml --distribute=3 --split-from 0");
  CHECK_CONTAINS(check.out, "on the first rank");
}

TEST_CASE("sums across ranks agree with one device, and repeat their own bits") {
  REQUIRE_MPI();
  const Job job(sums);
  for (const int ranks : {2, 4, 3}) job.require_same_results(ranks, "", 1e-12);
  const std::string first = job.read("many/gram.npy") + job.read("many/history.npy");
  job.require_same_results(3, "--verify", 1e-12);
  job.require_same_results(3, "", 1e-12);
  CHECK(job.read("many/gram.npy") + job.read("many/history.npy") == first);
}

TEST_CASE("sums within rows, and 16-bit stencils, give the bits of one device") {
  REQUIRE_MPI();
  const Job job(rounded_by_shape);
  for (const int ranks : {2, 3}) job.require_same_results(ranks);
}

TEST_CASE("a large product in our own tiles gives the bits of one device") {
  REQUIRE_MPI();
  const Job job(R"yaml(
inputs: {a: {shape: [503, 517], random: normal}, b: {shape: [517, 301], random: normal}}
steps: [{op: matmul, in: [a, b], out: c, impl: cpu, config: kernel=tiles}]
outputs: [c]
)yaml");
  job.require_same_results(3);
}

TEST_CASE("a sum of a float32 tensor is rounded once, however its parts cancel") {
  REQUIRE_MPI();
  const Job job(
      "inputs: {x: {values: [1e8, 1, -1e8, 2], dtype: f32}}\nsteps: [{op: reduce, in: x, out: "
      "y}]\noutputs: {y: y.npy}");
  REQUIRE(job.on_ranks(2).status == 0);
  CHECK(value_at(job.load("y.npy"), 0) == 3);
}

TEST_CASE("long results are combined in pieces, from whichever ranks have parts") {
  REQUIRE_MPI();
  const Job job(R"yaml(
inputs: {u: {shape: [8, 300001], random: uniform, high: 99, dtype: i32}}
steps:
  - {op: reduce, in: u, out: sums, axis: 0}
  - {op: slice, in: u, out: first, index: "0"}
  - {op: slice, in: u, out: last, index: "-1"}
outputs: [sums, first, last]
)yaml");
  job.require_same_results(4);
}

TEST_CASE("windows, receivers and sums hold for ranks on a GPU", "[gpu]") {
  REQUIRE_MPI();
  REQUIRE_GPU();
  SECTION("windows") { Job(windows, "cuda").require_same_results(2, "--ghost-rows 4"); }
  SECTION("receivers") { Job(receivers, "cuda").require_same_results(3, "--ghost-rows 4"); }
  SECTION("through MPI") {
    Job job(windows, "cuda");
    job.environment = "KERNELPIPE_NO_PEER_COPIES=1 ";
    job.require_same_results(3, "--ghost-rows 4");
  }
  SECTION("rows and 16 bits") { Job(rounded_by_shape, "cuda").require_same_results(3); }
  SECTION("written receivers") { Job(surface_and_floor, "cuda").require_same_results(2); }
  SECTION("sums") { Job(sums, "cuda").require_same_results(2, "", 1e-12); }
}

// Left to themselves, shares and thin edges would take other kernels than the whole does.
TEST_CASE("tuned stencils and products give ranks the bits of one GPU", "[gpu]") {
  REQUIRE_MPI();
  REQUIRE_GPU();
  const Job job(R"yaml(
inputs:
  u: {shape: [4003, 3518], random: normal}
  d: {like: u, random: normal, dtype: f64}
  v: {shape: [131, 190, 177], random: normal}
  small: {shape: [300, 257], random: normal}
  m: {shape: [3518, 300], random: normal}
  deep: {shape: [256, 65536], random: normal, dtype: f64}
  heads: {shape: [301, 40, 24], random: normal}
  block: {shape: [100, 60, 200], random: normal}
  psf: {shape: [5, 5, 5], random: normal}
steps:
  - {op: stencil, in: u, out: wrapped, weights: [[0, 0.1, 0], [0.2, 0.4, 0.1], [0, 0.2, 0]], iterations: 97, boundary: wrap}
  - {op: stencil, in: d, out: even, weights: [[0, 0.2, 0], [0.2, 0.2, 0.2], [0, 0.2, 0]], iterations: 94, boundary: nearest}
  - {op: stencil, in: v, out: cube, radius: 1, iterations: 5, boundary: mirror}
  - {op: stencil, in: small, out: little, weights: [[0.1, 0.2, 0], [0.2, 0.3, 0.1], [0, 0, 0.1]], iterations: 23, boundary: reflect}
  - {op: matmul, in: [u, m], out: product}
  - {op: matmul, in: [small, small], out: square, transpose_b: true}
  - {op: matmul, in: [deep, deep], out: sliced, transpose_b: true, impl: tuned}
  - {op: matmul, in: [heads, heads], out: scores, transpose_b: true}
  - {op: correlate, in: [block, psf], out: blurred}
outputs: [wrapped, even, cube, little, product, square, sliced, scores, blurred]
)yaml",
                "cuda");
  job.require_same_results(3);
}

TEST_CASE("random loops give the same bits on 2 to 4 ranks") {
  REQUIRE_MPI();
  check_loops_on_ranks("cpu", 21, 3000);
}

TEST_CASE("random loops give the same bits on ranks that share a GPU", "[gpu]") {
  REQUIRE_MPI();
  REQUIRE_GPU();
  check_loops_on_ranks("cuda", 3, 400'000);
}

TEST_CASE("random pipelines give the interpreter's results on 2 to 4 ranks") {
  REQUIRE_MPI();
  int ran = 0;
  for (std::uint64_t seed = first_seed(); ran < 15; ++seed) {
    const std::optional<RandomPipeline> random = random_pipeline(seed);
    if (!random) continue;
    INFO("seed " << seed << "\n" << random->yaml);
    const Job job(random->yaml);
    std::string flags;
    for (const auto& [name, tensor] : random->outputs)
      flags += fmt::format(" --output {0}={0}.npy", name);
    const Finished run = job.on_ranks(2 + ran++ % 3, flags);
    INFO(run.err);
    REQUIRE(run.status == 0);
    for (const auto& [name, tensor] : random->outputs) {
      CAPTURE(name);
      REQUIRE(TensorType(job.load(name + ".npy")) == TensorType(tensor));
      REQUIRE(largest_difference(job.load(name + ".npy"), tensor) == 0);
    }
  }
}

TEST_CASE("an outsider's operation is divided if it says how, and else gathered at a stated cost") {
  REQUIRE_MPI();
  const Job job(R"yaml(
inputs: {x: {shape: [1000], random: normal, dtype: f64}}
steps: [{op: divided, in: x, out: y}, {op: undivided, in: y, out: z}]
outputs: [y, z]
)yaml");
  job.require_same_results(3, outsiders());
  const std::string check =
      "kernelpipe check p.yaml --distribute=4 --split-from 0 --device cpu " + outsiders();
  const std::string text = job.shell(check).out;
  CHECK_CONTAINS(text, "gather y");
  CHECK_CONTAINS(text, "whole on every rank: its plugin does not say how to divide it");
  const auto traffic =
      nlohmann::json::parse(job.shell(check + " --json").out)["pipelines"][0]["traffic"];
  CHECK(traffic["received_bytes"] == (2 + 2 + 750) * 8);
  CHECK(traffic["sent_bytes"] == (2 + 2 + 3 * 250) * 8);
}

TEST_CASE("every program can be planned for ranks with GPUs") {
  if (!built_with_cuda()) SKIP("built without CUDA");
  const Scratch scratch;
  for (const char* folder : {"pipelines", "bench/programs"}) {
    for (const auto& file :
         std::filesystem::directory_iterator(std::filesystem::absolute(folder))) {
      if (file.path().extension() != ".yaml") continue;
      const std::string check = "kernelpipe check --device cuda '" + file.path().string() + "'";
      CAPTURE(check);
      CHECK(scratch.shell(check + " --distribute=3").status == scratch.shell(check).status);
    }
  }
}

TEST_CASE("a stencil's ghost rows do not grow with its iterations") {
  const Scratch scratch;
  scratch.write("p.yaml", R"yaml(
params: {dtype: f16}
inputs: {u: {shape: [512, 4096], random: normal, dtype: $dtype}}
steps:
  - {op: stencil, in: u, out: u, weights: [0.25, 0.5, 0.25], axes: [0], boundary: wrap, iterations: 100000}
outputs: {u: u.npy}
)yaml");
  const auto plan_with = [&](const std::string& flags) {
    const std::string check = "kernelpipe check p.yaml --distribute=2 --json --device cpu ";
    return nlohmann::json::parse(scratch.shell(check + flags).out)["pipelines"][0];
  };
  CHECK(plan_with("")["peak_memory_bytes"] < 3 * 512 * 4096 * 2);
  CHECK(plan_with("--set dtype=f32 --ghost-rows 1")["traffic"]["rounds"] == 100000);
}

TEST_CASE("one exchange serves a trip of a loop that is still blocked in time") {
  const Scratch scratch;
  const Finished check =
      scratch.shell("kernelpipe check --distribute=4 --json --device cpu '" +
                    std::filesystem::absolute("bench/programs/wave.yaml").string() + "'");
  const auto plan = nlohmann::json::parse(check.out)["pipelines"][0];
  CHECK(plan["ranks"] == 4);
  CHECK(plan["loops"][0]["passes_a_trip"] > 1);
  CHECK(plan["traffic"]["rounds"] == 240 / 24 + 2);  // and the speeds' edges, and the trace
  CHECK(plan["peak_memory_bytes"] < 5.5 * 8192 * 2048 * 4);
}

}  // namespace kp::test
