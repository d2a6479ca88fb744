#include <csignal>
#include <cstdlib>

#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/catch_session.hpp>
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
#endif

#include "base/threads.hpp"
#include "support/scratch.hpp"

int main(int argc, char** argv) {
  // Tests neither read nor write the user's compiled kernels and tuning records.
  const kp::test::Scratch cache;
  setenv("KERNELPIPE_CACHE_DIR", cache.path().c_str(), 0);
  unsetenv("KERNELPIPE_PLUGIN_PATH");
  // As the command line does.
  kp::host::limit_openmp_spinning();
  std::signal(SIGXFSZ, SIG_IGN);
  return Catch::Session().run(argc, argv);
}
