// The SDK as an outsider meets it: unpacked somewhere, with plugins built against it.
#include "support/catch.hpp"
#include "support/scratch.hpp"

namespace kp::test {
namespace {

namespace fs = std::filesystem;

const fs::path source = SOURCE_FOLDER;
const std::string cmake = "'" CMAKE_PROGRAM "'";

std::string must(const Scratch& folder, const std::string& command) {
  const Finished run = folder.shell(command);
  INFO(command << "\n" << run.out << run.err);
  REQUIRE(run.status == 0);
  return run.out;
}

/// The CPack archive, unpacked and renamed.
const fs::path& prefix() {
  static const Scratch folder;
  static const fs::path moved = [] {
    must(folder,
         "'" CPACK_PROGRAM "' -D CPACK_COMPONENTS_ALL=main -B archive --config '" +
             (build_folder() / "CPackConfig.cmake").string() +
             "' && tar xf archive/*.tar.gz && rm -r archive && mv kernelpipe-* 'moved here'");
    return folder.path() / "moved here";
  }();
  return moved;
}

std::string installed_program() { return "'" + (prefix() / "bin/kernelpipe").string() + "'"; }

std::string build_command(const fs::path& project, const std::string& options = {}) {
  return cmake + " -S '" + project.string() + "' -B build -DCMAKE_PREFIX_PATH='" +
         prefix().string() + "' " + options + " && " + cmake + " --build build --parallel 2";
}

}  // namespace

TEST_CASE("the archive runs the tour wherever it is unpacked", "[install]") {
  const Scratch folder;
  const std::string root = "'" + prefix().string() + "'";
  must(folder, "env -i " + installed_program() + " run --device cpu " + root +
                   "/share/kernelpipe/pipelines/tour.yaml");

  // Every library comes from the tree itself, but for the system's C and C++ libraries.
  // Bundled libraries find each other through the RPATH of whatever loads them.
  const std::string listing = must(folder, "cd " + root + R"sh( && {
        env -u LD_LIBRARY_PATH ldd "$PWD"/bin/* "$PWD"/lib/kernelpipe/plugins/*
        LD_LIBRARY_PATH="$PWD/lib/kernelpipe/runtime" ldd "$PWD"/lib/kernelpipe/runtime/*.so*
      } | grep '=>' | grep -v 'moved here' |
        grep -vE '=> (/usr)?/lib[^ ]*/lib(c|m|mvec|dl|rt|pthread|resolv|stdc..|gcc_s)\.so'; true)sh");
  INFO(listing);
  CHECK(listing.empty());
  const std::string mentions =
      must(folder, "grep -rlF '" + source.string() + "/' " + root + "/lib/cmake " + root +
                       "/share/kernelpipe/cmake; true");
  CHECK(mentions.empty());
}

TEST_CASE("a new plugin builds, runs, conforms, and fails without its barrier", "[install]") {
  const Scratch folder;
  const std::string kernelpipe = installed_program();
  must(folder, kernelpipe + " plugin new smooth");
  must(folder, build_command("smooth", "-DCMAKE_CXX_COMPILER='" OWN_COMPILER "'"));
  CHECK_CONTAINS(must(folder, kernelpipe + " run smooth/pipelines/smooth.yaml --plugin-path build"),
                 "12");
  CHECK_CONTAINS(must(folder, "build/test_smooth --success"), "pipelines/smooth.yaml");
  must(folder, "'" CTEST_PROGRAM "' --test-dir build --no-tests=error");

  must(folder,
       "sed -i /__syncthreads/s/^/\\\\/\\\\// smooth/shared.cu && " + cmake + " --build build");
  const Finished suite = folder.shell("build/test_smooth");
  CHECK(suite.status != 0);
  const Finished check =
      folder.shell(kernelpipe + " plugin check build/libsmooth.so --device emulator");
  CHECK(check.status == 1);
  CHECK_CONTAINS(check.out, "race in shared memory, in kernel add_from_tile");
  CHECK_CONTAINS(check.out, "shared.cu:13");
  CHECK_CONTAINS(check.out, "shared.cu:19");

  must(folder, cmake + " -S smooth -B build -DCMAKE_DISABLE_FIND_PACKAGE_Catch2=ON");
  const Finished untested = folder.shell("'" CTEST_PROGRAM "' --test-dir build");
  CHECK(untested.status != 0);
  CHECK_CONTAINS(untested.out, "install_Catch2");
}

TEST_CASE("a drop-in from another compiler joins matmul", "[install]") {
  if (!fs::exists(source / "plugins/matmul")) SKIP("there is no matmul plugin");
  std::string compiler = OTHER_COMPILER;
  if (compiler.empty()) {
    WARN("skipped: no second compiler was found, so this uses the first");
    compiler = OWN_COMPILER;
  }
  const Scratch folder;
  const fs::path example = prefix() / "share/kernelpipe/examples/my_matmul";
  must(folder,
       "unset CXXFLAGS LDFLAGS && " +
           build_command(example, "-DKERNELPIPE_CUDA=OFF -DCMAKE_CXX_COMPILER='" + compiler + "'"));
  CHECK_CONTAINS(must(folder, installed_program() + " plugin check build/libmy_matmul.so"),
                 "matmul coarse");
  CHECK_CONTAINS(must(folder, installed_program() + " bench '" + (example / "race.yaml").string() +
                                  "' --plugin-path build --device emulator --set n=9"),
                 "coarse");
}

TEST_CASE("a plugin in plain C needs no C++ compiler", "[install]") {
  const Scratch folder;
  must(folder, build_command(source / "examples/plain_c",
                             "-DCMAKE_C_FLAGS='-std=c99 -pedantic -Wall -Werror'"));
  folder.write("p.yaml",
               "inputs: {x: {values: [1, -2]}}\nsteps: [{op: negate, in: x, out: y}]\nexpect: {y: "
               "{value: [-1, 2]}}\n");
  must(folder, installed_program() + " run p.yaml --plugin-path build");
  must(folder, installed_program() + " plugin check build/libnegate.so");
}

TEST_CASE("a C++ program links the installed library, whose header is plain C", "[install]") {
  const Scratch folder;
  must(folder,
       build_command(source / "examples/embedding", "-DCMAKE_CXX_COMPILER='" OWN_COMPILER "'"));
  CHECK(must(folder, "build/smooth") == "1 4 6 4 1 \n");
  const std::string root = "'" + prefix().string() + "'";
  must(folder, "'" OWN_COMPILER "' -xc -std=c99 -pedantic -Werror -fsyntax-only -I" + root +
                   "/include -isystem " + root + "/share/kernelpipe/dlpack " + root +
                   "/include/kernelpipe/host.h");
}

TEST_CASE("FetchContent gives the SDK from a git URL, and builds no more than is used",
          "[install]") {
  const std::string subdirectory = GENERATE("", "SOURCE_SUBDIR core/sdk");
  const Scratch folder;
  must(folder, "mkdir origin && (cd '" + source.string() +
                   "' && cp -r CMakeLists.txt cmake core plugins \"$OLDPWD/origin\")"
                   " && cp '" +
                   source.string() +
                   "/examples/plain_c/negate.c' . && cd origin && git init -q -b main && git add ."
                   " && git -c user.name=test -c user.email=test@invalid -c commit.gpgsign=false "
                   "commit -q -m copy");
  folder.write(
      "CMakeLists.txt",
      "cmake_minimum_required(VERSION 3.25)\nproject(outsider C CXX)\ninclude(FetchContent)\n"
      "FetchContent_Declare(kernelpipe GIT_REPOSITORY file://${PROJECT_SOURCE_DIR}/origin GIT_TAG "
      "main " +
          subdirectory +
          ")\nFetchContent_MakeAvailable(kernelpipe)\n"
          "kernelpipe_add_plugin(negate SOURCES negate.c)\n"
          "get_target_property(helpers kernelpipe::testing INTERFACE_INCLUDE_DIRECTORIES)\n");
  const std::string log =
      must(folder, cmake + " -B build -DKERNELPIPE_CUDA=OFF && " + cmake + " --build build");
  CHECK(log.find("kernelpipe_core") == std::string::npos);
  must(folder, "kernelpipe plugin check build/libnegate.so");
}

}  // namespace kp::test
