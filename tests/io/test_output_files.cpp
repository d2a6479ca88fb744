// Outputs appear together and whole, or not at all.
#include <sys/resource.h>

#include "helpers.hpp"

namespace kp::test {
namespace {

namespace fs = std::filesystem;

void write_text(const fs::path& path, std::string_view text) {
  host::OutputFiles files;
  files.add_text(path, text);
  files.commit();
}

// A full disk, as far as this process can tell.
class SmallDisk {
public:
  SmallDisk() {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit small{1000, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &small);
  }
  ~SmallDisk() { setrlimit(RLIMIT_FSIZE, &before_); }

private:
  rlimit before_{};
};

}  // namespace

TEST_CASE("outputs appear only when committed") {
  const Scratch scratch;
  scratch.write("old.txt", "old");
  fs::permissions(scratch.path() / "old.txt", fs::perms(0640));
  host::OutputFiles files;
  files.add_text(scratch.path() / "old.txt", "new");
  files.add_text(scratch.path() / "deep/er/b.txt", "b");
  CHECK(scratch.read("old.txt") == "old");
  CHECK_FALSE(scratch.has("deep/er/b.txt"));
  files.commit();
  host::remove_uncommitted_files();
  CHECK(scratch.read("old.txt") == "new");
  CHECK(scratch.read("deep/er/b.txt") == "b");
  CHECK(fs::status(scratch.path() / "old.txt").permissions() == fs::perms(0640));
}

TEST_CASE("abandoned and interrupted outputs leave nothing, not even their folders") {
  const Scratch scratch;
  host::OutputFiles().add_text(scratch.path() / "deep/er/a.txt", "a");
  CHECK(fs::is_empty(scratch.path()));

  host::require_creatable(scratch.path() / "deep/a.txt");
  CHECK(fs::is_empty(scratch.path()));

  host::OutputFiles interrupted;
  interrupted.add_text(scratch.path() / "deep/er/a.txt", "a");
  host::remove_uncommitted_files();
  CHECK(fs::is_empty(scratch.path()));
}

TEST_CASE("a full disk is a failure of the machine, and leaves nothing") {
  const std::string name = GENERATE("a.npy", "a.csv", "a.npz", "a.safetensors", "a.png");
  Values noise = ramp(10'000);
  for (double& value : noise) value = std::sin(value * value);
  const auto tensor = tensor_of({DType::float32, {100, 100}}, noise);
  const std::vector<host::NamedTensor> tensors{{"a", tensor}};
  const Scratch scratch;
  std::optional<host::Error> failure;
  try {
    const SmallDisk disk;
    host::OutputFiles().add(scratch.path() / name, tensors);
  } catch (const host::Error& error) {
    failure = error;
  }
  REQUIRE(failure);
  CHECK(failure->exit() == host::Exit::machine_failed);
  CHECK_CONTAINS(failure->what(), name + "': File too large");
  CHECK(fs::is_empty(scratch.path()));
}

TEST_CASE("links and devices are written through, not replaced") {
  const Scratch scratch;
  fs::create_symlink("real/a.txt", scratch.path() / "link.txt");
  write_text(scratch.path() / "link.txt", "first");
  write_text(scratch.path() / "link.txt", "second");
  CHECK(fs::is_symlink(scratch.path() / "link.txt"));
  CHECK(scratch.read("real/a.txt") == "second");

  fs::create_symlink("/dev/full", scratch.path() / "full.txt");
  CHECK_CONTAINS(error_from([&] { write_text(scratch.path() / "full.txt", "x"); }), "No space");
}

TEST_CASE("paths that cannot be files are named") {
  const Scratch scratch;
  scratch.write("folder.npy/file", "x");
  fs::create_symlink("loop", scratch.path() / "loop");
  const auto writing = [&](const char* name) {
    return error_from([&] { write_text(scratch.path() / name, "x"); });
  };
  CHECK_CONTAINS(writing("folder.npy"), "Is a directory");
  CHECK_CONTAINS(writing("folder.npy/file/a"), "Not a directory");
  CHECK_CONTAINS(writing("loop"), "symbolic links");

  const auto reading = [&](const char* name) {
    return error_from([&] { host::open_tensor(scratch.path() / name, {}); });
  };
  scratch.shell("mkfifo pipe.csv");
  CHECK_CONTAINS(reading("folder.npy"), "it is a folder");
  CHECK_CONTAINS(reading("pipe.csv"), "a pipe");
  CHECK_CONTAINS(reading("absent.npy"), "No such file");
}

TEST_CASE("what a format cannot hold is refused with no data") {
  const auto refused = [](const char* path, const std::vector<host::NamedTensor>& tensors) {
    return error_from([&] { host::check_writable(path, tensors); });
  };
  const Tensor cube{{DType::float32, {2, 2, 2}}};
  const Tensor square{{DType::float32, {2, 2}}};
  CHECK_CONTAINS(refused("a.csv", {{"a", cube}}), "at most two axes");
  CHECK_CONTAINS(refused("a.png", {{"a", cube}}), "no image");
  CHECK_CONTAINS(refused("a.npy", {{"a", cube}, {"b", cube}}), "holds one tensor");
  CHECK_CONTAINS(refused("a.npz", {{"a", cube}, {"a", cube}}), "twice");
  CHECK_CONTAINS(refused("a.npy", {{"a", square, {"gray"}}}), "only to a .png");
  CHECK_CONTAINS(refused("a.png", {{"a", square, {"virdis"}}}), "did you mean 'viridis'");
  CHECK_CONTAINS(refused("a.png", {{"a", square, {{}, {{1, 1}}}}}), "range");
  CHECK_CONTAINS(refused("a.jpg", {{"a", square}}), ".png");
}

}  // namespace kp::test
