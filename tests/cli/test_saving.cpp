// `save` and `run --sweep`, as a user meets them.
#include <gif_lib.h>

#include <nlohmann/json.hpp>
#include <numeric>

#include "io/tensor_file.hpp"
#include "support/scratch.hpp"
#include "support/steps.hpp"

namespace kp::test {
namespace {

/// Each element of u counts the passes, plus its column.
struct Counting : Scratch {
  Counting(const std::string& saved, std::string device_name = "cpu")
      : device(std::move(device_name)) {
    write("p.yaml", R"(
params: {passes: 35, period: 10, n: 3}
steps:
  - {op: map, out: u, shape: [2, $n], expr: index(1), dtype: f32}
  - repeat: $passes
    count: t
    steps:
      - {op: map, out: u, expr: u + 1}
      - every: $period
        steps:
          - {op: reduce, in: u, out: row, axis: 0}
          - save: )" + saved +
                        "\n");
  }

  std::string command(const std::string& words) const {
    return "kernelpipe " + words + " p.yaml --device " + device;
  }
  Finished kernelpipe(const std::string& words) const { return shell(command(words)); }

  HostTensor load(const std::string& name, const std::string& key = "") const {
    return host::read_all(*host::open_tensor(path() / name, {.default_key = key}));
  }

  /// Each frame's pixels, as places in the palette.
  std::vector<std::vector<int>> movie(const std::string& name) const {
    GifFileType* const file = DGifOpenFileName((path() / name).c_str(), nullptr);
    REQUIRE(file != nullptr);
    REQUIRE(DGifSlurp(file) == GIF_OK);
    std::vector<std::vector<int>> frames;
    for (const SavedImage& image : std::span(file->SavedImages, file->ImageCount))
      frames.emplace_back(image.RasterBits, image.RasterBits + file->SWidth * file->SHeight);
    DGifCloseFile(file, nullptr);
    return frames;
  }

  /// Checks that every frame of a growing .npy is right, and counts them.
  Int64 whole_frames(const std::string& name, Int64 period) const {
    const HostTensor all = load(name);
    const Int64 each = all.size() / all.shape[0];
    Int64 wrong = 0;
    for (Int64 i = 0; i < all.size(); ++i)
      wrong += all.as<float>()[i] != kp::cast<float>((i / each + 1) * period + i % all.shape[2]);
    CHECK(wrong == 0);
    return all.shape[0];
  }

  std::string device;
};

using Numbers = std::vector<double>;

void check_every_kind_of_file(const std::string& device_name) {
  const Counting folder(
      "{u: [f/u-%02d.npy, all.npy, both-%d.npz, p%d.png, movie.gif], row: [rows.csv, both-%d.npz], "
      "t: [print, t.csv]}",
      device_name);
  const Finished run = folder.kernelpipe("run");
  REQUIRE(run.status == 0);
  CHECK(run.out.starts_with("t = 9\nt = 19\nt = 29\n"));
  CHECK_CONTAINS(run.out, "u -> f/u-%02d.npy, 3 frames");
  CHECK(folder.whole_frames("all.npy", 10) == 3);
  CHECK(values_of(folder.load("f/u-02.npy")) == Numbers{30, 31, 32, 30, 31, 32});
  CHECK(!folder.has("f/u-03.npy"));
  CHECK(values_of(folder.load("both-1.npz", "row")) == Numbers{40, 42, 44});
  CHECK(folder.read("rows.csv") == "20.0,22.0,24.0\n40.0,42.0,44.0\n60.0,62.0,64.0\n");
  CHECK(folder.read("t.csv") == "9\n19\n29\n");
  // Later pictures keep the first one's range, and so are saturated.
  const auto movie = folder.movie("movie.gif");
  REQUIRE(movie.size() == 3);
  CHECK(movie[0] == std::vector{0, 128, 255, 0, 128, 255});
  CHECK(movie[2] == std::vector(6, 255));
  CHECK(folder.read("p1.png") == folder.read("p2.png"));
  CHECK(folder.read("p0.png") != folder.read("p1.png"));
  CHECK(nlohmann::json::parse(folder.kernelpipe("run --json").out)["saved"][0]["frames"] == 3);
  CHECK(folder.whole_frames("all.npy", 10) == 3);  // a second run starts it anew
  CHECK(folder.kernelpipe("bench --whole").status == 0);
}

// Far more frames than the queue holds, of two sizes, so that it fills and wraps round.
void check_a_full_queue(const std::string& device_name) {
  const Counting folder("{u: all.npy}\n      - save: {t: t.npy}", device_name);
  REQUIRE(folder.kernelpipe("run --set passes=6000 --set period=2 --set n=333").status == 0);
  CHECK(folder.whole_frames("all.npy", 2) == 3000);
  Numbers counts(6000);
  std::iota(counts.begin(), counts.end(), 0);
  CHECK(values_of(folder.load("t.npy")) == counts);
}

void check_bad_endings(const std::string& device_name) {
  const Counting folder("{u: [all.npy, movie.gif], row: rows.csv}", device_name);
  const std::string endless = folder.command("run --set passes=10^9 --set n=500 --set period=100");
  const auto check_files = [&](Int64 slack) {
    const Int64 frames = folder.whole_frames("all.npy", 100);
    CHECK(frames - std::ssize(folder.movie("movie.gif")) <= slack);
    CHECK(frames - folder.load("rows.csv").size() / 500 <= slack);
    CHECK(folder.shell("ls -a | grep kernelpipe").out.empty());
  };
  const Finished stopped = folder.shell(
      endless +
      " & while kill -0 $! && [ ! -s rows.csv ]; do sleep 0.05; done; kill -INT $!; wait $!");
  CHECK(stopped.status == 130);
  check_files(0);

  // A limit on the size of files fails a write half way, as a full disk does.
  const Finished full = folder.shell("ulimit -f 301; " + endless);
  CHECK(full.status == 3);
  CHECK_CONTAINS(full.err, "cannot write");
  check_files(1);
}

void check_restart(const std::string& device_name) {
  const Scratch folder;
  folder.write("p.yaml", R"(
params: {start: 0, end: 700}
inputs: {u: {shape: [45, 131], random: normal}, old: {like: u, fill: 0}}
steps:
  - repeat: $end - $start
    count: t
    steps:
      - {op: stencil, in: u, out: pull, weights: [[0, 1, 0], [1, -4, 1], [0, 1, 0]]}
      - {op: map, out: new, expr: 2 * u - old + 0.2 * pull + 0.01 * sin(0.1 * (t + $start))}
      - assign: {old: u, u: new}
      - {every: 300, steps: [{save: {u: state-%d.npz, old: state-%d.npz}}]}
outputs: {u: end.npy})");
  const std::string run = "kernelpipe run p.yaml --device " + device_name;
  const Finished both =
      folder.shell(run + " && " + run +
                   " --set start=300 --input u=state-0.npz --input old=state-0.npz"
                   " --output-dir again && cmp end.npy again/end.npy");
  INFO(both.out << both.err);
  CHECK(both.status == 0);
}

}  // namespace

TEST_CASE("save writes numbered files, growing files and lines") {
  check_every_kind_of_file("cpu");
}
TEST_CASE("no frame is lost when the queue is full") { check_a_full_queue("cpu"); }
TEST_CASE("after Ctrl-C or a full disk every file opens") { check_bad_endings("cpu"); }
TEST_CASE("a restart from a saved frame gives the same bits") { check_restart("cpu"); }

TEST_CASE("saving works on the GPU", "[gpu]") {
  REQUIRE_GPU();
  GENERATE(check_every_kind_of_file, check_a_full_queue, check_bad_endings, check_restart)("cuda");
}

TEST_CASE("only run saves") {
  const Counting folder("{u: [u-%d.npy, all.npy]}\nexpect: {u: {min: 35}}");
  for (const char* command : {"check", "bench", "tune", "test"})
    CHECK(folder.shell("KERNELPIPE_CACHE_DIR=cache " + folder.command(command)).status == 0);
  CHECK(folder.shell("ls | grep npy").out.empty());
  CHECK_CONTAINS(folder.kernelpipe("check --output-dir o").out, "writes o/u-%d.npy");
  CHECK(folder.kernelpipe("run --verify --output-dir 100%d").status == 0);
  CHECK(folder.whole_frames("100%d/all.npy", 10) == 3);
}

TEST_CASE("what cannot be saved is refused before the run") {
  const auto [saved, fragment] = GENERATE(table<std::string, std::string>({
      {"{u: u.png}", "u-%04d.png"},
      {"{u: u.csv}", "too many axes"},
      {"{row: r.gif}", "no image"},
      {"{u: a.npy, row: a.npy}", "holds one tensor"},
      {"{u: a.npy}\n          - save: {row: ./a.npy}", "the frames of"},
      {"{u: u%d.npy}\noutputs: {u: u1.npy}", "`save` writes to"},
      {"{v: print}", "'v'"},
      {"{}", "names no tensor"},
      {"{u: ../u%d.npy}", "--confine"},
  }));
  const Finished run = Counting(saved).kernelpipe("run --confine");
  CHECK(run.status == 2);
  CHECK_CONTAINS(run.err, fragment);
}

TEST_CASE("a sweep gives each value a folder") {
  const Counting folder("{u: all.npy}\noutputs: {u: u.csv}\nexpect: {row: {min: 50}}");
  const Finished run = folder.kernelpipe("run --json --sweep period=20,5 --output t=t.csv");
  CHECK(run.status == 1);  // the first fails its expectation, and the second still runs
  CHECK(nlohmann::json::parse(run.out)["sweep"]["points"][1]["failures"].empty());
  CHECK(folder.whole_frames("period=20/all.npy", 20) == 1);
  CHECK(folder.whole_frames("period=5/all.npy", 5) == 7);
  CHECK(folder.has("period=5/u.csv"));
  CHECK(folder.read("period=5/t.csv") == "35\n");
  CHECK(folder.kernelpipe("run --sweep period=2,0").status == 2);
  CHECK(!folder.has("period=2"));
  CHECK_CONTAINS(folder.kernelpipe("run --sweep period=3,3").err, "would both write");
}

}  // namespace kp::test
