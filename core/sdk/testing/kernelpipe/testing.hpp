// Conformance and pipelines as Catch2 tests (version 2 or 3). Each runs the kernelpipe program, so
// a plugin that crashes fails one test, and the suite links nothing of the host.
#pragma once

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#include <catch2/interfaces/catch_interfaces_capture.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <sys/wait.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <set>
#include <sstream>
#include <string>
#include <vector>

namespace kp::testing {

/// Command-line arguments, such as {"--impl", "shared"}. No shell sees them.
using Arguments = std::vector<std::string>;

namespace detail {

inline std::string shell_word(const std::string& text) {
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? "'\\''" : std::string(1, letter);
  return word + "'";
}

inline void check_command(const Arguments& command, const Arguments& arguments) {
  const char* chosen = std::getenv("KERNELPIPE_EXECUTABLE");
  std::string line = shell_word(chosen != nullptr ? chosen : KP_EXECUTABLE);
  for (const Arguments& words : {command, arguments}) {
    for (const std::string& word : words) line += " " + shell_word(word);
  }
  if (std::getenv("KERNELPIPE_REQUIRE_GPU") != nullptr) line += " --require-gpu";

  std::FILE* pipe = popen((line + " 2>&1").c_str(), "r");  // NOLINT(bugprone-command-processor)
  REQUIRE(pipe != nullptr);
  std::string output;
  for (int letter = 0; (letter = std::fgetc(pipe)) != EOF;) output += static_cast<char>(letter);
  const int ending = pclose(pipe);
  const int exit_status = WIFEXITED(ending) ? WEXITSTATUS(ending) : 128 + WTERMSIG(ending);

  std::istringstream lines(output);
  std::string skipped;
  for (std::string text; std::getline(lines, text);) {
    if (text.starts_with("skip ")) skipped += text + "\n";
  }
  if (exit_status == 0 && !skipped.empty()) WARN(skipped);
  INFO(line << "\n" << output);
  CHECK(exit_status == 0);
}

}  // namespace detail

/// Inside a test case: checks that `kernelpipe plugin check` passes.
inline void check_plugin(const std::filesystem::path& library, const Arguments& arguments = {}) {
  detail::check_command({"plugin", "check", library}, arguments);
}

/// Inside a test case: checks that `kernelpipe test` passes on a file or a folder.
inline void check_pipeline(const std::filesystem::path& path, const Arguments& arguments = {}) {
  detail::check_command({"test", path}, arguments);
}

/// At namespace scope: adds a test case for each .yaml or .yml file in or below `folder`.
class Pipelines {
public:
  explicit Pipelines(const std::filesystem::path& folder, const Arguments& arguments = {},
                     const char* tags = "[pipeline]") {
    std::set<std::filesystem::path> files;
    std::error_code error;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder, error)) {
      const std::filesystem::path extension = entry.path().extension();
      if (extension == ".yaml" || extension == ".yml") files.insert(entry.path());
    }
    if (files.empty()) files.insert(folder);  // a test that fails, and says why

    for (const std::filesystem::path& file : files) {
      std::string name = folder.filename() / file.lexically_relative(folder);
      while (cases().contains(name)) name += "'";  // the same folder with other arguments
      const auto added = cases().emplace(name, Case{file, arguments}).first;
      REGISTER_TEST_CASE(run_current, added->first, tags);
    }
  }

private:
  struct Case {
    std::filesystem::path file;
    Arguments arguments;
  };

  static std::map<std::string, Case>& cases() {
    static std::map<std::string, Case> by_name;
    return by_name;
  }

  static void run_current() {
    const Case& current = cases().at(Catch::getResultCapture().getCurrentTestName());
    check_pipeline(current.file, current.arguments);
  }
};

}  // namespace kp::testing
