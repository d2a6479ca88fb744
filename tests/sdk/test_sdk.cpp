#include <cmath>
#include <fstream>
#include <kernelpipe/scalar.hpp>
#include <sstream>

#include "support/catch.hpp"
#include "support/scratch.hpp"

namespace kp::test {
namespace {

namespace fs = std::filesystem;

std::string text_of(const fs::path& file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  return text.str();
}

}  // namespace

TEST_CASE("the tutorial's code is the code that these tests build") {
  const Scratch folder;
  const std::string built =
      folder
          .shell(
              "kernelpipe plugin new smooth >&2 && cat smooth/*.c* smooth/tests/* '" SOURCE_FOLDER
              "'/examples/my_matmul/*.c*")
          .out;
  const std::string opening = "```cpp\n";
  int blocks = 0;
  for (const char* page : {"plugins.md", "testing.md"}) {
    const std::string text = text_of(fs::path(SOURCE_FOLDER) / "docs" / page);
    for (std::size_t at = 0; (at = text.find(opening, at)) != std::string::npos; ++blocks) {
      at += opening.size();
      const std::string code = text.substr(at, text.find("```", at) - at);
      INFO(page << ":\n" << code);
      CHECK(built.find(code) != std::string::npos);
    }
  }
  CHECK(blocks >= 5);
}

TEST_CASE("plugin new refuses a bad name, and overwrites nothing") {
  const Scratch folder;
  for (const char* name : {"../up", "'two words'", "9lives", "''", "test", "null", "taken"}) {
    folder.write("taken/notes.txt", "mine");
    INFO(name);
    CHECK(folder.shell(std::string("kernelpipe plugin new ") + name).status == 2);
    CHECK(folder.shell("find . -type f").out == "./taken/notes.txt\n");
  }
  CHECK(folder.shell("kernelpipe plugin new my-blur").status == 0);
  CHECK_CONTAINS(folder.read("my-blur/pipelines/my-blur.yaml"), "op: my-blur");
}

TEST_CASE("the built program looks for no library in the working directory") {
  const Finished run = Scratch().shell(
      "env -u LD_LIBRARY_PATH LD_DEBUG=libs kernelpipe ops 2>&1 | grep 'trying file='");
  CHECK_CONTAINS(run.out, "trying file=/");
  CHECK(run.out.find("trying file=lib") == std::string::npos);
}

TEST_CASE("Half rounds to the nearest value, and ties to the even one") {
  int wrong = 0;
  for (unsigned short bits = 0; bits < 0x7bff; ++bits) {
    const auto low = static_cast<float>(bits_as<Half>(bits));
    const auto high = static_cast<float>(bits_as<Half>(static_cast<unsigned short>(bits + 1)));
    const float tie = (low + high) / 2;
    wrong += Half(low).bits != bits || Half(-low).bits != (bits | 0x8000) ||
             Half(tie).bits != bits + bits % 2 || Half(std::nextafter(tie, low)).bits != bits ||
             Half(std::nextafter(tie, high)).bits != bits + 1;
  }
  CHECK(wrong == 0);
  CHECK(Half(65519.0F).bits == 0x7bff);
  CHECK(Half(65520.0F).bits == 0x7c00);
  CHECK(Half(-1e30F).bits == 0xfc00);
  CHECK(std::isnan(static_cast<float>(Half(std::nanf("")))));
}

}  // namespace kp::test
