#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "cli/print.hpp"
#include "cli/verdicts.hpp"
#include "plan/planner.hpp"
#include "verify/pipeline_test.hpp"

namespace kp::host {
namespace {

namespace fs = std::filesystem;

struct TestFlags : VerdictFlags {
  std::vector<std::string> paths;
};

// Hidden files and folders hold other YAML, such as a CI's.
std::vector<fs::path> pipelines_at(const fs::path& path) {
  std::error_code error;
  if (!fs::exists(path, error)) reject({}, in_quotes(path.string()) + " does not exist");
  if (!fs::is_directory(path, error)) return {path};
  std::set<fs::path> files;
  for (fs::recursive_directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    const fs::path extension = entry->path().extension();
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (extension == ".yaml" || extension == ".yml") {
      files.insert(entry->path());
    }
  }
  if (error) reject({}, "cannot list " + in_quotes(path.string()) + ": " + error.message());
  if (files.empty()) reject({}, in_quotes(path.string()) + " holds no .yaml or .yml file");
  return {files.begin(), files.end()};
}

Exit run(const TestFlags& flags) {
  std::vector<fs::path> files;
  for (const std::string& path : flags.paths)
    std::ranges::copy(pipelines_at(path), std::back_inserter(files));
  const Context context = flags.open_context();
  const Registry& registry = *context.registry();
  for (const Refused& refused : registry.refused())
    print_note(refused.path.string() + ": " + refused.reason);
  const TestScope scope = flags.scope();
  check_impl_name(registry, scope.impl);
  Overrides overrides = flags.overrides();
  overrides.test_sizes = true;

  std::vector<Verdict> all;
  for (const fs::path& file : files) {
    const std::vector<Verdict> verdicts =
        test_pipeline(file, overrides, registry, scope, !flags.no_fuse);
    flags.show(verdicts);
    all.insert(all.end(), verdicts.begin(), verdicts.end());
  }
  return flags.conclude(all);
}

}  // namespace

Command test_command() {
  const auto flags = std::make_shared<TestFlags>();
  flags->timeout = "600";
  return {
      "test", "Run pipelines that have `expect` under each implementation",
      "  kernelpipe test pipelines --junit results.xml\n"
      "  kernelpipe test heat.yaml --device emulator --set n=33",
      flags->with_verdict_flags(
          {{"PATH", &flags->paths, "Pipelines, or folders of them", "", true},
           {"--set", &flags->given.params, "Override a param, after the file's x-test",
            "NAME=VALUE"},
           {"--input", &flags->given.inputs, "Read an input from this file", "NAME=PATH"},
           {"--output-dir", &flags->output_folder, "Has no effect: tests write no outputs", "DIR"},
           {"--no-fuse", &flags->no_fuse, "Run each step as a kernel of its own"}}),
      [flags] { return run(*flags); }};
}

}  // namespace kp::host
