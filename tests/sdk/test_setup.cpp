// Other people's machines, played by stand-ins for their tools.
#include "base/cache.hpp"
#include "support/pipelines.hpp"
#include "support/scratch.hpp"
#include "support/steps.hpp"

namespace kp::test {
namespace {

struct Machine : Scratch {
  const std::string checkout = "my work (2)";

  Machine() {
    shell("mkdir -p tools '" + checkout +
          "' && cp -r '" SOURCE_FOLDER "/scripts' '" SOURCE_FOLDER "/environment.yml' '" +
          checkout + "'");
    // Only these, so that the real machine's conda and nvcc stay out of sight.
    shell(
        "for t in bash env cat cksum cmp cp cut dirname grep head ln mkdir nproc rm sed sort; do "
        "ln -s \"$(command -v $t)\" tools; done");
  }

  /// A program that notes its arguments in the file `calls`, and then does `body`.
  void stand_in(const std::string& name, const std::string& body = "") const {
    const auto file = write("tools/" + name, "#!/bin/sh\necho \"" + name + " $*\" >>'" +
                                                 (path() / "calls").string() + "'\n" + body + "\n");
    std::filesystem::permissions(file, std::filesystem::perms::owner_all);
  }

  Finished script(const std::string& name) const {
    write("calls", "");
    return shell("env -i HOME=\"$PWD\" PATH=\"$PWD/tools\" '" + checkout + "/scripts/" + name +
                 "'");
  }

  Finished configure(const std::string& lists, const std::string& options = "") const {
    write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.25)\nproject(p NONE)\n" + lists);
    return shell("'" CMAKE_PROGRAM "' -B build " + options);
  }
};

}  // namespace

TEST_CASE("plain conda installs from conda-forge alone, outside a path with a space") {
  const Machine machine;
  machine.stand_in("conda", "mkdir -p \"$5/bin\"");
  REQUIRE(machine.script("setup").status == 0);
  const std::string calls = machine.read("calls");
  CHECK_CONTAINS(calls, "--override-channels --channel conda-forge gcc=14");
  CHECK_CONTAINS(calls, "/.local/share/kernelpipe/");
  CHECK(machine.has(machine.checkout + "/.env/bin"));
  REQUIRE(machine.script("setup").status == 0);
  CHECK(machine.read("calls").empty());
}

TEST_CASE("the system route mends an old CMake, and notices a new CUDA") {
  const Machine machine;
  machine.stand_in("apt-get");
  machine.stand_in("dpkg-query", "echo installed");
  machine.stand_in("c++", "echo 'c++ (Ubuntu 11.4.0-1ubuntu1~22.04) 11.4.0'");
  machine.stand_in("cmake", "echo cmake version 3.22.1");
  machine.stand_in("new-cmake", "mkdir -p build; echo cmake version 4.1.0 for \"$CXX\"");
  machine.stand_in(
      "python3", "mkdir -p \"$7/cmake/data/bin\"; cp tools/new-cmake \"$7/cmake/data/bin/cmake\"");
  CHECK_CONTAINS(machine.script("build").err, "4.1.0 for g++-12");
  CHECK_CONTAINS(machine.read("calls"), "new-cmake --preset default");

  REQUIRE(machine.script("build").status == 0);
  CHECK(machine.read("calls").find("-m pip") == std::string::npos);
  CHECK(machine.read("calls").find("--fresh") == std::string::npos);

  machine.stand_in("nvcc", "echo release 13.9");
  REQUIRE(machine.script("build").status == 0);
  CHECK_CONTAINS(machine.read("calls"), "--fresh");
}

TEST_CASE("an old nvcc is named, and a missing DLPack header gets a hint") {
  const Machine machine;
  machine.stand_in("nvcc", "echo 'Cuda compilation tools, release 12.4, V12.4.131'");
  const std::string lists = "include(\"" SOURCE_FOLDER
                            "/core/sdk/cmake/kernelpipe_enable_cuda.cmake\")\n"
                            "set(ENV{CUDACXX} ${CMAKE_SOURCE_DIR}/tools/nvcc)\n"
                            "kernelpipe_enable_cuda(13)\n";
  const Finished automatic = machine.configure(lists);
  CHECK(automatic.status == 0);
  CHECK_CONTAINS(automatic.err, "is CUDA 12.4, and 13 or newer is needed; building the CPU side");
  CHECK(machine.configure(lists, "-DKERNELPIPE_CUDA=ON").status != 0);

  const Finished bare = machine.configure(
      "set(CMAKE_FIND_ROOT_PATH ${CMAKE_SOURCE_DIR})\nset(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)\n"
      "add_subdirectory(\"" SOURCE_FOLDER "/core/sdk\" sdk)\n");
  CHECK_CONTAINS(bare.err, "libdlpack-dev");
}

TEST_CASE("a GPU that is newer than NVRTC gets PTX") {
  if (!built_with_cuda()) SKIP("this build has no CUDA");
  if (registry().find("map") == nullptr) SKIP("there is no expr plugin");
  compile_step({"map", "tuned", "expr: a + 1"}, {{DType::float32, {77}}}, 990);
  const std::string search = "grep -rl '^.target sm_' '" + host::cache_folder().string() + "'";
  CHECK(Scratch().shell(search + " --binary-files=text").status == 0);
}

}  // namespace kp::test
