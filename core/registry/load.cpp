#include "registry/load.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <fmt/format.h>

#include <boost/dll/shared_library.hpp>
#include <cstring>
#include <fstream>
#include <vector>

#include "base/process.hpp"

namespace kp::host {
namespace {

namespace fs = std::filesystem;
namespace dll = boost::dll;

constexpr std::chrono::seconds time_to_load{10};

template <class Record>
bool read_at(std::ifstream& file, std::uint64_t offset, Record& record) {
  file.seekg(static_cast<std::streamoff>(offset));
  return !file.read(reinterpret_cast<char*>(&record), sizeof record).fail();
}

// The loader maps segments without looking at the file's size, and then dies of SIGBUS.
void check_elf_bounds(const fs::path& library) {
  std::error_code error;
  const std::uint64_t size = fs::file_size(library, error);
  if (error) throw std::runtime_error("cannot read it: " + error.message());
  std::ifstream file(library, std::ios::binary);
  Elf64_Ehdr header{};
  if (!read_at(file, 0, header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
      header.e_ident[EI_CLASS] != ELFCLASS64) {
    throw std::runtime_error("not a 64-bit ELF shared library");
  }
  for (unsigned i = 0; i < header.e_phnum; ++i) {
    Elf64_Phdr segment{};
    if (!read_at(file, header.e_phoff + i * sizeof segment, segment) || segment.p_offset > size ||
        segment.p_filesz > size - segment.p_offset) {
      throw std::runtime_error(fmt::format("the library is truncated at {} bytes", size));
    }
  }
}

// An exception that unwinds through the loader leaves it locked, so it must count as a crash.
void run_static_initialisers_or_abort(const fs::path& library) {
  // dlopen is declared not to throw; called directly, it would get no handler.
  void* (*volatile const open_library)(const char*, int) = dlopen;
  try {
    open_library(fs::absolute(library).c_str(), RTLD_NOW | RTLD_LOCAL);
  } catch (...) {
    std::abort();
  }
}

}  // namespace

const kp_plugin* load_plugin(const fs::path& library, const kp_host& host) {
  constexpr const char* entry_name = "kernelpipe_plugin";
  static auto* const loaded = new std::vector<dll::shared_library>;  // never destroyed
  check_elf_bounds(library);
  // Bound at once, so that a missing symbol is a refusal now and not a crash later.
  const dll::shared_library& handle = loaded->emplace_back(
      fs::absolute(library), dll::load_mode::rtld_now | dll::load_mode::rtld_local);
  if (!handle.has(entry_name)) {
    throw std::runtime_error(fmt::format("not a plugin: it does not export {}", entry_name));
  }
  const kp_plugin* plugin = nullptr;
  try {
    plugin = handle.get<decltype(kernelpipe_plugin)>(entry_name)(&host);
  } catch (const std::exception& error) {
    throw std::runtime_error(fmt::format("it threw while loading: {}", error.what()));
  } catch (...) {
    throw std::runtime_error("it threw while loading");
  }
  if (plugin == nullptr) throw std::runtime_error("it failed to start");
  vet_declarations(*plugin);
  return plugin;
}

void try_loading_in_child(const fs::path& library, const kp_host& host) {
  check_elf_bounds(library);
  const ChildResult child = run_in_child(
      [&](const Send& send) {
        std::set_terminate(std::abort);
        run_static_initialisers_or_abort(library);
        try {
          load_plugin(library, host);
          send("loaded");
        } catch (const std::exception&) {
          send("refused");  // the parent meets the same refusal, and reports it
        } catch (...) {
          std::abort();
        }
      },
      {.silence = time_to_load});
  if (!child.messages.empty()) return;
  if (child.hung) throw std::runtime_error("it hangs while loading");
  if (child.signal == 0) throw std::runtime_error("it ends the process while loading");
  throw std::runtime_error(
      fmt::format("it crashes or throws while loading ({})", strsignal(child.signal)));
}

}  // namespace kp::host
