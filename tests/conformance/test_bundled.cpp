// Our own plugins and pipelines, through the helpers that outsiders get.
#include <kernelpipe/testing.hpp>

#include "support/scratch.hpp"
#include "support/steps.hpp"

namespace kp::test {
namespace {

namespace fs = std::filesystem;

// The build tree may have been copied to a machine with a GPU.
[[maybe_unused]] const int uses_own_program =
    setenv("KERNELPIPE_EXECUTABLE", (build_folder() / "bin/kernelpipe").c_str(), 0);
const testing::Pipelines examples(fs::exists(SOURCE_FOLDER) ? SOURCE_FOLDER "/pipelines"
                                                            : "pipelines");

std::vector<fs::path> bundled_plugins() {
  std::vector<fs::path> libraries(fs::directory_iterator(build_folder() / "lib/kernelpipe/plugins"),
                                  {});
  REQUIRE(!libraries.empty());
  return libraries;
}

}  // namespace

TEST_CASE("our plugins conform on the CPU and the emulator", "[conformance]") {
  for (const fs::path& library : bundled_plugins()) {
    const Finished check = Scratch().shell("env CUDA_VISIBLE_DEVICES= kernelpipe plugin check '" +
                                           library.string() + "'");
    INFO(check.out << check.err);
    CHECK(check.status == 0);
  }
}

TEST_CASE("our plugins conform on a GPU", "[conformance][gpu]") {
  REQUIRE_GPU();
  for (const fs::path& library : bundled_plugins())
    testing::check_plugin(library, {"--device", "cuda"});
}

}  // namespace kp::test
