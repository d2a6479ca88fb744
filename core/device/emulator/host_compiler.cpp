#include "device/emulator/host_compiler.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "base/cache.hpp"
#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace kp::host::emulator {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

ChildResult run_tool(const Words& words, const fs::path& folder) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(),
                         [](const std::string& word) { return const_cast<char*>(word.c_str()); });
  const Job job = [&](const Send&) {
    if (chdir(folder.c_str()) == 0) execvp(arguments[0], arguments.data());
    _exit(127);
  };
  return run_in_child(job, {.silence = std::chrono::minutes(10)});
}

/// A message is short, and the lines that say where a template was used would fill it.
std::string errors_in(const std::string& log) {
  Words lines = split(log, '\n');
  std::erase_if(lines, [](const std::string& line) {
    return line.find("error") == std::string::npos && line.find("undefined") == std::string::npos;
  });
  return lines.empty() ? log : joined(lines, "\n");
}

/// A folder of the cache that holds `files`, and what `build` made of them there. It is built
/// under another name, so that other processes see all of it or nothing.
fs::path cached_folder(
    std::string key, const std::vector<JitFile>& files,
    const std::function<void(const fs::path& draft, const fs::path& name)>& build) {
  for (const JitFile& file : files) key += fmt::format("{}\n{}{}", file.name, file.text, '\0');
  fs::path folder = fs::absolute(cache_folder() / "kernels/emulator" / content_hash(key));
  std::error_code error;
  if (fs::exists(folder, error)) return folder;

  std::string draft = folder.string() + ".XXXXXX";
  if (!cache_folder().empty()) fs::create_directories(folder.parent_path(), error);
  if (cache_folder().empty() || mkdtemp(draft.data()) == nullptr) {
    fail(
        "the emulator has nowhere to compile a kernel: set KERNELPIPE_CACHE_DIR to a folder that "
        "you may write to");
  }
  const std::shared_ptr<void> remover(nullptr, [&](void*) { fs::remove_all(draft, error); });
  for (const JitFile& file : files) {
    const fs::path name = fs::path(file.name).lexically_normal();
    if (name.empty() || name.is_absolute() || *name.begin() == "..")
      fail("a source's name must be a path inside its folder, not " + in_quotes(file.name));
    if (!replace_whole(draft / name, file.text)) fail("cannot write to " + draft);
  }
  build(draft, folder);
  fs::rename(draft, folder, error);  // fails if another process was quicker
  return folder;
}

class HostCompiler {
public:
  HostCompiler() {
    const char* chosen = std::getenv("CXX");
    command_ = split(chosen != nullptr && *chosen != '\0' ? chosen : "c++", ' ');
    std::erase(command_, "");
    const ChildResult version = run_tool(command_ + Words{"--version"}, ".");
    if (!version.succeeded()) {
      fail(
          fmt::format("the emulator needs a C++ compiler for kernels made at run time, and cannot "
                      "run {}: install gcc or clang, or name one in CXX",
                      in_quotes(joined(command_, " "))));
    }
    const Kit kit = embedded_kit();
    const bool is_clang = version.output.find("clang") != std::string::npos;
    checks_ = split(is_clang ? kit.clang_checks : kit.gcc_checks, ';');
    // NVRTC takes conversions in braces, and names that a class redeclares, with a warning.
    checks_.emplace_back(is_clang ? "-Wno-c++11-narrowing" : "-fpermissive");
    kit_ = cached_folder(version.output + joined(language_ + checks_), kit.files,
                         [&](const fs::path& draft, const fs::path& /*name*/) {
                           run(language_ + Words{"-O2", "-I.", "-c", "hooks.cpp"}, draft);
                         });
  }

  fs::path build(const JitUnit& unit) const {
    Words flags =
        language_ + checks_ + Words{"-DKP_KERNEL=" + unit.kernel, "-I.", "-I" + kit_.string()};
    std::ranges::copy_if(unit.options, std::back_inserter(flags), [](const std::string& option) {
      return option.starts_with("-D") || option.starts_with("-U");  // the others are NVRTC's own
    });
    std::vector<JitFile> files = unit.files;
    files.push_back({"kp_unit.cpp", fmt::format("#include <cuda_runtime.h>\n#include \"{}\"\n"
                                                "#include <kp_emulator/compiled_kernel.hpp>\n",
                                                files[0].name)});
    const auto build = [&](const fs::path& draft, const fs::path& name) {
      run(flags + Words{"-fdebug-prefix-map=" + draft.string() + "=" + name.string(), "-c",
                        "kp_unit.cpp"},
          draft);
      // Linked apart, so that our hooks take the place of the sanitizers' own libraries.
      run({"-shared", "-o", "kernel.so", "kp_unit.o", kit_ / "hooks.o",
           "-Wl,--no-undefined,--as-needed,--wrap=memcpy,--wrap=memmove,--wrap=memset"},
          draft);
      fs::remove(draft / "kp_unit.o");
    };
    return cached_folder(joined(flags), files, build) / "kernel.so";
  }

private:
  void run(const Words& arguments, const fs::path& folder) const {
    const ChildResult result = run_tool(command_ + arguments, folder);
    if (result.succeeded()) return;
    fail(fmt::format("compiling for the emulator, {} {}:\n{}", command_[0], result.ending(),
                     errors_in(result.output)));
  }

  Words command_;
  Words language_{"-std=c++20",        "-fPIC", "-fvisibility=hidden",
                  "-ffp-contract=off", "-w",    "-U_FORTIFY_SOURCE",
                  "-DKP_EMULATOR"};
  Words checks_;
  fs::path kit_;
};

}  // namespace

std::string build_library(const JitUnit& unit) {
  static const HostCompiler compiler;
  return compiler.build(unit);
}

}  // namespace kp::host::emulator
