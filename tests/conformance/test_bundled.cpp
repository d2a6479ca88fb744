// Our own plugins and pipelines, through the helpers that outsiders get.
#include <kernelpipe/testing.hpp>

#include "support/scratch.hpp"

namespace kp::test {
namespace {

namespace fs = std::filesystem;

const testing::Pipelines examples(SOURCE_FOLDER "/pipelines");

}  // namespace

TEST_CASE("our plugins conform on the CPU, the emulator, and a GPU if there is one",
          "[conformance]") {
  const fs::path folder = build_folder() / "lib/kernelpipe/plugins";
  REQUIRE(!fs::is_empty(folder));
  for (const auto& library : fs::directory_iterator(folder)) testing::check_plugin(library.path());
}

}  // namespace kp::test
