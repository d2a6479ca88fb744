#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "cli/print.hpp"
#include "cli/shared_flags.hpp"

namespace kp::host {
namespace {

namespace fs = std::filesystem;

struct NewFlags : SharedFlags {
  std::string name;
};

struct TemplateFile {
  const char* path;
  const char* text;
};

constexpr TemplateFile template_files[] = {
#include "scaffold_files.inc"
};

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

// The name becomes a folder, a CMake target, an operation and a word in YAML.
void check_name(const NewFlags& flags) {
  const std::string& name = flags.name;
  if (!is_name(replaced(name, "-", "_")) || name.starts_with('-') || name.size() > 64) {
    reject({}, in_quotes(name) + " cannot name a plugin",
           "use letters, digits, _ and -, and start with a letter");
  }
  for (const char* reserved :
       {"all",        "clean",   "depend", "help", "install", "null",    "package",
        "preinstall", "test",    "false",  "no",   "off",     "n",       "ignore",
        "notfound",   "sources", "plugin", "cuda", "embed",   "emulated"}) {
    if (lowercase(name) == reserved)
      reject({}, in_quotes(name) + " has a meaning of its own in CMake or YAML",
             "choose another name");
  }
  const Context context = flags.open_context();
  const Registry& registry = *context.registry();
  if (const Operation* taken = registry.find(name)) {
    reject({},
           fmt::format("the operation {} exists, in {}", taken->name, taken->plugin->path.string()),
           "choose another name; to add an implementation to it, start from examples/my_matmul");
  }
  std::error_code error;
  if (fs::exists(fs::symlink_status(name, error)) &&
      !(fs::is_directory(name, error) && fs::is_empty(name, error))) {
    reject({}, in_quotes(name) + " already exists", "nothing was written");
  }
}

Exit run(const NewFlags& flags) {
  check_name(flags);
  const auto named = [&](const char* text) { return replaced(text, "my_plugin", flags.name); };
  OutputFiles files;
  std::vector<std::string> paths;
  for (const TemplateFile& file : template_files) {
    paths.push_back(flags.name + "/" + named(file.path));
    files.add_text(paths.back(), named(file.text));
  }
  files.commit();

  if (flags.json) {
    print_json({{"name", flags.name}, {"files", paths}});
    return Exit::done;
  }
  const fs::path prefix = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
  print(
      fmt::format("Wrote ./{0}. Next:\n  cd {0}\n  cmake -B build -DCMAKE_PREFIX_PATH='{1}' && "
                  "cmake --build build\n"
                  "  kernelpipe run pipelines/{0}.yaml --plugin-path build\n"
                  "  kernelpipe plugin check build/lib{0}.so\n",
                  flags.name, prefix.string()));
  return Exit::done;
}

}  // namespace

Command plugin_new_command() {
  const auto flags = std::make_shared<NewFlags>();
  return {"plugin new", "Write a working plugin project in ./NAME",
          "  kernelpipe plugin new smooth",
          flags->with_basic_flags(
              {{"NAME", &flags->name, "Of the folder, the library and the operation", "", true}}),
          [flags] { return run(*flags); }};
}

}  // namespace kp::host
