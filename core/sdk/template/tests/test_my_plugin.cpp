#include <kernelpipe/testing.hpp>

TEST_CASE("every implementation agrees with the reference") {
  kp::testing::check_plugin(KP_PLUGIN_FILE);
}

// One test case for each file in the folder.
const kp::testing::Pipelines pipelines(KP_SOURCE_DIR "/pipelines",
                                       {"--plugin-path", KP_PLUGIN_FILE});
