#include "support/catch.hpp"
#include "support/scratch.hpp"

using namespace kp::test;

namespace {

const std::string faulty_folder = build_folder() / "lib/faulty";
const std::string loadable = faulty_folder + "/libfaulty_none.so";

Finished with_plugin(const Scratch& folder, const std::string& command, const std::string& keys) {
  folder.write("p.yaml", "steps: [{op: one, out: y, " + keys + "}]\noutputs: {y: y.npy}");
  return folder.shell("kernelpipe " + command + " p.yaml --device cpu --plugin-path " + loadable);
}

}  // namespace

TEST_CASE("bad libraries are refused with their reasons, and stop nothing") {
  const Scratch folder;
  folder.write("extra/libjunk.so", "not a library");
  folder.write("p.yaml",
               "inputs: {a: 3}\nsteps: [{op: dot, in: [a, a], out: y}]\noutputs: {y: print}");
  folder.shell("head -c 5000 " + loadable + " > extra/libcut.so; cp " + loadable +
               " extra/libtwin.so");
  const std::string path = "KERNELPIPE_PLUGIN_PATH=:extra:" + faulty_folder;
  const Finished listing = folder.shell(path + " kernelpipe ops");
  CHECK(listing.status == 0);
  for (const std::string& reason : std::initializer_list<std::string>{
           "libjunk.so: not a 64-bit ELF", "libcut.so: the library is truncated",
           "wrong_abi.so: it needs plugin ABI 99.0",
           "entry_throws.so: it threw while loading: out of cheese",
           "load_throws.so: it crashes or throws while loading",
           "'repeat' of one is a key that belongs to the host",
           "operation one is in both extra/libtwin.so and " + loadable}) {
    CHECK_CONTAINS(listing.out, reason);
  }
  CHECK_CONTAINS(folder.shell(path + " kernelpipe run p.yaml --device cpu").out, "y = 9");
}

TEST_CASE("plugins never load from the working directory") {
  const Scratch folder;
  CHECK(
      folder.shell("cp " + loadable + " . && KERNELPIPE_PLUGIN_PATH=: kernelpipe ops one").status ==
      2);
}

TEST_CASE("a launch that throws or crashes is reported, and leaves no output") {
  const Scratch folder;
  const Finished done = with_plugin(folder, "run", GENERATE("mishap: throw", "mishap: crash"));
  CHECK(done.status == 3);
  CHECK_CONTAINS(done.err, loadable);
  CHECK_FALSE(folder.has("y.npy"));
}

TEST_CASE("an implementation is ruled out by a parameter that it does not understand") {
  const Scratch folder;
  CHECK(with_plugin(folder, "run", "impl: reference, mishap: wrong").status == 0);
  CHECK_CONTAINS(with_plugin(folder, "run", "impl: reference, mishap: other").err,
                 "does not understand `mishap`");
}

TEST_CASE("a wrong implementation fails --verify and bench, and never wins tune") {
  const Scratch folder;
  for (const char* command : {"run --verify", "bench"}) {
    const Finished done = with_plugin(folder, command, "impl: faulty");
    CHECK(done.status == 1);
    CHECK_CONTAINS(done.err, "disagrees with the reference: it is 2, expected 1");
  }
  CHECK_CONTAINS(with_plugin(folder, "check", "").out, "faulty");
  CHECK_CONTAINS(with_plugin(folder, "tune", "").out, "not admitted");
  CHECK_CONTAINS(with_plugin(folder, "check", "").out, "reference  the winner");
}
