// Nothing of the user's is replaced by accident, through the command line.
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "helpers.hpp"

namespace kp::test {
namespace {

struct Workplace : Scratch {
  Finished command(const std::string& words, const std::string& outputs = "{y: print}") const {
    write("p.yaml", "inputs: {x: 1, y: 2}\noutputs: " + outputs);
    return shell("kernelpipe " + words + " --device cpu");
  }
};

}  // namespace

TEST_CASE("one file spelled two ways is one file") {
  const Workplace place;
  std::filesystem::create_directory_symlink(".", place.path() / "here");
  const std::string other = GENERATE("./q.npz", "here/q.npz", "absolute");
  const std::string spelled = other == "absolute" ? (place.path() / "q.npz").string() : other;
  REQUIRE(place.command("run p.yaml", "{x: q.npz, y: '" + spelled + "'}").status == 0);
  CHECK(host::archive_members(place.path() / "q.npz") == std::vector<std::string>{"x", "y"});
  CHECK_CONTAINS(place.command("run p.yaml", "{x: a.npy, y: here/a.npy}").err, "holds one tensor");
}

TEST_CASE("a report never replaces an input, an output or a pipeline") {
  const Workplace place;
  place.write("x.csv", "7\n");
  place.write("other.yaml", "inputs: {}\n");
  for (const char* words :
       {"run p.yaml --trace p.yaml", "run p.yaml --input x=x.csv --trace ./x.csv",
        "run p.yaml --output y=y.csv --trace y.csv", "bench p.yaml --html p.yaml",
        "test --junit other.yaml p.yaml", "tune p.yaml --input x=x.csv --pin x.csv"}) {
    INFO(words);
    CHECK(place.command(words).status == 2);
    CHECK_CONTAINS(place.read("p.yaml"), "inputs:");
  }
  CHECK(place.read("x.csv") == "7\n");
  CHECK(place.read("other.yaml") == "inputs: {}\n");
}

TEST_CASE("--confine keeps outputs in their folder, and check lists them") {
  const Workplace place;
  std::filesystem::create_directory(place.path() / "out");
  std::filesystem::create_directory_symlink("..", place.path() / "out/up");
  const std::string outputs = GENERATE("{y: ../y.csv}", "{y: up/y.csv}", "{y: new/../../y.csv}");
  const Finished refused = place.command("run p.yaml --output-dir out --confine", outputs);
  CHECK(refused.status == 2);
  CHECK_CONTAINS(refused.err, "y.csv' leads outside 'out'");
  CHECK_FALSE(place.has("y.csv"));
  CHECK_CONTAINS(place.command("run p.yaml --output-dir out", outputs).err, "--confine");
  CHECK(place.has("y.csv"));

  const std::string inside = "{x: [a.npz, print], y: [a.npz, b/y.csv]}";
  const Finished checked = place.command("check p.yaml --output-dir out --confine --json", inside);
  CHECK(nlohmann::json::parse(checked.out)["pipelines"][0]["writes"] ==
        nlohmann::json::array({"out/a.npz", "out/b/y.csv"}));
}

TEST_CASE("lost members and results with no finite value get a note") {
  const Scratch scratch;
  const auto notes = [&](const std::string& yaml) {
    scratch.write("p.yaml", yaml);
    const Finished finished = scratch.shell("kernelpipe run p.yaml --device cpu");
    CHECK(finished.status == 0);
    return finished.err;
  };
  CHECK(notes("inputs: {x: 1, y: 2}\noutputs: {x: s.npz, y: s.npz}").empty());
  CHECK(notes("inputs: {x: s.npz, y: s.npz}\noutputs: {x: s.npz, y: s.npz}").empty());
  CHECK_CONTAINS(notes("inputs: {x: s.npz}\noutputs: {x: ./s.npz}"), "loses its members y");

  scratch.write("a.csv", "nan,inf\n-inf,nan\n");
  CHECK_CONTAINS(notes("inputs: {a: a.csv}\noutputs: {a: a.npy}"), "'a' has no finite value");
  scratch.write("a.csv", "nan,inf\n-inf,1\n");
  CHECK(notes("inputs: {a: a.csv}\noutputs: {a: a.npy}").empty());
}

TEST_CASE("the temporary files of a killed run are cleared, and those of a live one are not") {
  const Workplace place;
  const std::string dead = ".kernelpipe-2147483646-0.tmp";
  const std::string live = ".kernelpipe-" + std::to_string(getpid()) + "-0.tmp";
  const std::string elsewhere = ".kernelpipe-2147483646-0-another_machine.tmp";
  for (const std::string& name : {dead, live, elsewhere}) place.write(name, "half");
  REQUIRE(place.command("run p.yaml", "{y: y.csv}").status == 0);
  CHECK_FALSE(place.has(dead));
  CHECK(place.has(live));
  CHECK(place.has(elsewhere));
}

TEST_CASE("a pipeline's keys for a table reach the reader, for --input and expect too") {
  const Scratch scratch;
  scratch.write("a.csv", "made on\nMonday\n400,500\n1,2\n3,4\n");
  scratch.write("b.csv", "made on\nFriday\n400,500\n1,5\n3,6\n");
  scratch.write("p.yaml", R"(
inputs: {a: {file: a.csv, skip_rows: 2, header: true, columns: 1}}
expect: {a: {file: b.csv, skip_rows: 3, columns: 1}})");
  CHECK(scratch.shell("kernelpipe run p.yaml --device cpu").status == 1);
  CHECK(scratch.shell("kernelpipe run p.yaml --device cpu --input a=b.csv").status == 0);
}

}  // namespace kp::test
