#include "device/emulator/host_compiler.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <regex>

#include "base/cache.hpp"
#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/threads.hpp"
#include "sdk/emulator/tools/rewrite.hpp"

namespace kp::host::emulator {
namespace {

namespace fs = std::filesystem;
using kp::emulator::Rewriter;
using Words = std::vector<std::string>;

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

ChildResult run_tool(Words words, const fs::path& folder) {
  words = Words{"env", "LC_ALL=C"} + words;  // for messages in English, with plain quotes
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(),
                         [](const std::string& word) { return const_cast<char*>(word.c_str()); });
  const Job job = [&](const Send&) {
    if (chdir(folder.c_str()) == 0) execvp(arguments[0], arguments.data());
    _exit(127);
  };
  return run_in_child(job, {.silence = std::chrono::minutes(10)});
}

[[noreturn]] void reject_line(const std::string& line) {
  static const std::regex placed("(.*?):([0-9]+)(?::[0-9]+)?: (?:(?:fatal )?error: )?(.*)");
  std::smatch parts;
  if (!std::regex_match(line, parts, placed)) reject({}, line);
  Location where = location_named(fs::path(parts.str(1)).lexically_normal());
  where.line = std::stol(parts.str(2));
  // A name or a header of CUDA's that the kit lacks is no mistake of the author's.
  static const std::regex absent(
      "(?:.*?(?:undeclared identifier|unknown type name|no member named) )?'?"
      "((?:cu[A-Zdbfrstp]|cub/"
      "|CU|__|nv|nccl|thrust|tex[123]D|surf[123]D|mma|wmma|memcpy_async|cooperative_groups/)[\\w./"
      "]*)"
      "(?::? No such file|' (?:was not|has not been|does not name|is not a member|file not "
      "found)|'$).*");
  std::smatch name;
  const std::string cause = parts.str(3);
  if (!std::regex_match(cause, name, absent)) reject(where, cause);
  reject(where, "the emulator does not support " + name.str(1));
}

/// The first error says what is wrong, and the others follow from it.
[[noreturn]] void reject_compilation(const std::string& tool, const ChildResult& result) {
  for (const std::string& line : split(result.output, '\n')) {
    if (const std::size_t at = line.find("undefined reference"); at != std::string::npos)
      reject({}, line.substr(at), "name every source file of the program");
    if (line.find("error") != std::string::npos && line.find("error: ") != std::string::npos)
      reject_line(line.substr(0, 500));
  }
  fail(fmt::format("{} {}:\n{}", tool, result.ending(), result.output));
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
          fmt::format("the emulator needs a C++ compiler, and cannot "
                      "run {}: install gcc or clang, or name one in CXX",
                      in_quotes(joined(command_, " "))));
    }
    const Kit kit = embedded_kit();
    const bool is_clang = version.output.find("clang") != std::string::npos;
    checks_ = split(is_clang ? kit.clang_checks : kit.gcc_checks, ';');
    checks_.emplace_back(is_clang ? "-ferror-limit=1" : "-fmax-errors=1");
    wraps_ = kit.wraps;
    kit_ = cached_folder(version.output + joined(language_ + checks_), kit.files,
                         [&](const fs::path& draft, const fs::path& /*name*/) {
                           run(language_ + Words{"-O2", "-I.", "-c", "hooks.cpp"}, draft);
                         });
  }

  fs::path build(const JitUnit& unit) const {
    Words flags{"-DKP_KERNEL=" + unit.kernel, "-I."};
    std::ranges::copy_if(unit.options, std::back_inserter(flags), [](const std::string& option) {
      return option.starts_with("-D") || option.starts_with("-U");  // the others are NVRTC's own
    });
    std::vector<JitFile> files = unit.files;
    files.push_back(
        {"kp_unit.cpp", fmt::format("#include \"{}\"\n#include <kp_emulator/compiled_kernel.hpp>\n",
                                    files[0].name)});
    const auto build = [&](const fs::path& draft, const fs::path& name) {
      const std::string text =
          rewritten(flags, "kp_unit.cpp", draft, [](const std::string&) {}, true);
      compile(text, draft, "kp_unit", name);
      link({"kp_unit.o"}, draft);
    };
    return cached_folder(kit_.string() + joined(flags), files, build) / "code.so";
  }

  fs::path build(const ProgramSources& sources, const Notes& notes) const {
    Words flags;
    for (const std::string& folder : sources.folders) flags.push_back("-I" + folder);
    for (const std::string& macro : sources.macros) {
      // The runtime describes a GPU of that kind too.
      flags.push_back("-D" + (macro.starts_with("__CUDA_ARCH__=")
                                  ? "KP_EMULATOR_ARCH" + macro.substr(macro.find('='))
                                  : macro));
    }
    std::vector<std::string> texts;
    texts.reserve(sources.files.size());
    for (const std::string& file : sources.files) {
      const bool is_cuda = fs::path(file).extension() == ".cu";
      texts.push_back(
          is_cuda ? rewritten(flags + nvcc_macros_, file, ".", notes, false)
                  : Rewriter(preprocessed(flags + Words{"-xc++", file}, "."), false).text());
    }
    const auto build = [&](const fs::path& draft, const fs::path& /*name*/) {
      Words objects(texts.size());
      std::vector<std::exception_ptr> failures(texts.size());
      parallel_for(texts.size(), 1, [&](std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i) try {
            objects[i] = fmt::format("{}.o", i);
            compile(texts[i], draft, std::to_string(i), ".");
          } catch (...) {
            failures[i] = std::current_exception();
          }
      });
      for (const std::exception_ptr& failure : failures) {
        if (failure) std::rethrow_exception(failure);
      }
      link(objects, draft);
    };
    return cached_folder(kit_.string() + joined(texts), {}, build) / "code.so";
  }

private:
  void run(const Words& arguments, const fs::path& folder) const {
    const ChildResult result = run_tool(command_ + arguments, folder);
    if (!result.succeeded()) reject_compilation(command_[0], result);
  }

  std::string preprocessed(const Words& flags, const fs::path& folder) const {
    const Words words = language_ + Words{"-E", "-O1", "-I" + kit_.string()} + flags;
    ChildResult result = run_tool(command_ + words, folder);
    // Once more, for the errors alone.
    if (!result.succeeded()) run(words + Words{"-o", "/dev/null"}, folder);
    return std::move(result.output);
  }

  std::string rewritten(const Words& flags, const std::string& file, const fs::path& folder,
                        const Notes& notes, bool is_all_device_code) const {
    const auto preprocess = [&](bool for_device) {
      return preprocessed(
          flags + Words{for_device ? "-D__CUDA_ARCH__=KP_EMULATOR_ARCH" : "-U__CUDA_ARCH__",
                        "-include", "cuda_runtime.h", "-xc++", file},
          folder);
    };
    try {
      return kp::emulator::rewrite(preprocess, notes, is_all_device_code);
    } catch (const kp::emulator::Unsupported& error) {
      reject_line(error.what());
    }
  }

  /// Its line table has relative paths start at `base`.
  void compile(const std::string& text, const fs::path& folder, const std::string& stem,
               const fs::path& base) const {
    if (!replace_whole(folder / (stem + ".ii"), text)) fail("cannot write to " + folder.string());
    run(language_ + checks_ +
            Words{"-fdebug-prefix-map=" + folder.string() + "=" + base.string(), "-c",
                  stem + ".ii"},
        folder);
    fs::remove(folder / (stem + ".ii"));
  }

  // Apart from compiling, so that our hooks take the place of the sanitizers' own libraries.
  void link(const Words& objects, const fs::path& folder) const {
    run(Words{"-shared", "-o", "code.so"} + objects +
            Words{kit_ / "hooks.o", "-pthread", "-Wl,-Bsymbolic,--no-undefined,--as-needed",
                  wraps_},
        folder);
    for (const std::string& object : objects) fs::remove(folder / object);
  }

  Words command_;
  Words language_{"-std=c++20",        "-fPIC",         "-ffp-contract=off",  "-w",
                  "-U_FORTIFY_SOURCE", "-DKP_EMULATOR", "-fvisibility=hidden"};
  Words nvcc_macros_{"-D__CUDACC__", "-D__NVCC__", "-D__CUDACC_VER_MAJOR__=13",
                     "-D__CUDACC_VER_MINOR__=0"};
  Words checks_;
  std::string wraps_;
  fs::path kit_;
};

const HostCompiler& host_compiler() {
  static const HostCompiler compiler;
  return compiler;
}

}  // namespace

std::string build_library(const JitUnit& unit) { return host_compiler().build(unit); }

std::string build_program(const ProgramSources& sources, const Notes& notes) {
  return host_compiler().build(sources, notes);
}

}  // namespace kp::host::emulator
