#include "device/emulator/library_image.hpp"

#include <fmt/format.h>
#include <link.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/process.hpp"
#include "base/symbols.hpp"
#include "base/text.hpp"

namespace kp::host::emulator {
namespace {

template <class T>
std::vector<T> read_table(std::ifstream& file, std::size_t offset, std::size_t bytes) {
  std::vector<T> table(bytes / sizeof(T));
  file.seekg(static_cast<std::streamoff>(offset));
  file.read(reinterpret_cast<char*>(table.data()),
            static_cast<std::streamsize>(table.size() * sizeof(T)));
  return file ? table : std::vector<T>{};
}

std::map<const void*, SourceLine> known_lines;

/// Each address, and then its lines, innermost inlined function first.
std::vector<std::string> ask_addr2line(const std::string& library,
                                       const std::vector<std::string>& addresses) {
  const char* chosen = std::getenv("ADDR2LINE");  // conda's compilers name theirs here
  for (const char* tool : {chosen, "addr2line", "llvm-addr2line"}) {
    if (tool == nullptr) continue;
    std::vector<std::string> words{tool, "--addresses", "--inlines", "--exe=" + library};
    words.insert(words.end(), addresses.begin(), addresses.end());
    if (const ChildResult finished = run_process(words); finished.succeeded())
      return split(finished.output, '\n');
  }
  return {};
}

bool is_authors_own(const std::string& line) {
  for (const char* foreign : {"??", "/kp_emulator/", "/include/kernelpipe/", "/include/c++/"}) {
    if (line.find(foreign) != std::string::npos) return false;
  }
  return line.find(':') != std::string::npos && !line.ends_with(":?") &&
         !line.starts_with("addr2line");
}

}  // namespace

LibraryImage::LibraryImage(const void* kernel) {
  struct Search {
    const char* kernel;
    LibraryImage* image;
  } search{static_cast<const char*>(kernel), this};

  const auto visit = [](dl_phdr_info* library, std::size_t, void* data) {
    const auto [wanted, image] = *static_cast<Search*>(data);
    std::size_t end = 0;
    std::size_t thread_local_bytes = 0;
    for (const auto& segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
      if (segment.p_type == PT_LOAD) end = std::max(end, segment.p_vaddr + segment.p_memsz);
      if (segment.p_type == PT_TLS) thread_local_bytes = segment.p_memsz;
    }
    const std::size_t offset = reinterpret_cast<std::uintptr_t>(wanted) - library->dlpi_addr;
    if (offset >= end) return 0;
    image->path_ = library->dlpi_name;
    image->memory_ = {wanted - offset, end};
    if (library->dlpi_tls_data != nullptr) {
      image->thread_locals_ = {static_cast<const char*>(library->dlpi_tls_data),
                               thread_local_bytes};
    }
    return 1;
  };
  dl_iterate_phdr(visit, &search);
}

const LibraryImage::Symbols& LibraryImage::symbols() const {
  static std::map<const void*, Symbols> by_library;  // libraries are never unloaded
  const auto [entry, is_new] = by_library.try_emplace(memory_.data());
  Symbols& found = entry->second;
  if (!is_new) return found;

  std::ifstream file(path_, std::ios::binary);
  const auto header = read_table<Elf64_Ehdr>(file, 0, sizeof(Elf64_Ehdr));
  if (header.empty()) return found;
  const auto sections =
      read_table<Elf64_Shdr>(file, header[0].e_shoff, header[0].e_shnum * sizeof(Elf64_Shdr));
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type != SHT_SYMTAB || section.sh_link >= sections.size()) continue;
    const Elf64_Shdr& strings = sections[section.sh_link];
    auto names = read_table<char>(file, strings.sh_offset, strings.sh_size);
    names.push_back('\0');
    for (const auto& symbol : read_table<Elf64_Sym>(file, section.sh_offset, section.sh_size)) {
      const int type = ELF64_ST_TYPE(symbol.st_info);
      if (symbol.st_name >= names.size() || symbol.st_size == 0) continue;
      const bool is_writable = symbol.st_shndx < sections.size() &&
                               (sections[symbol.st_shndx].sh_flags & SHF_WRITE) != 0;
      if (type != STT_FUNC && !is_writable) continue;
      (type == STT_TLS ? found.thread_locals
       : type == STT_FUNC
           ? found.functions
           : found.variables)[symbol.st_value] = {&names[symbol.st_name], symbol.st_size};
    }
  }
  return found;
}

const LibraryImage::Symbol* LibraryImage::thread_local_at(std::size_t offset) const {
  const auto& variables = symbols().thread_locals;
  const auto variable = variables.find(offset);
  return variable == variables.end() ? nullptr : &variable->second;
}

std::string LibraryImage::function_name(const void* function) const {
  const auto& functions = symbols().functions;
  const auto symbol = functions.find(static_cast<const char*>(function) - memory_.data());
  if (symbol == functions.end()) return "at " + to_string(source_line_of({.code = function}));
  return short_name(symbol->second.mangled);
}

std::pair<const char*, const LibraryImage::Symbol*> LibraryImage::variable_at(
    const void* address) const {
  const std::size_t offset = static_cast<const char*>(address) - memory_.data();
  const auto after = symbols().variables.upper_bound(offset);
  if (after == symbols().variables.begin()) return {};
  const auto& [start, symbol] = *std::prev(after);
  if (offset - start >= symbol.bytes) return {};
  return {memory_.data() + start, &symbol};
}

std::string to_string(const SourceLine& line) {
  return line.line > 0 ? fmt::format("{}:{}", line.file, line.line) : line.file;
}

void look_up_source_lines(std::span<const void* const> codes) {
  if (codes.empty()) return;
  const LibraryImage image(codes[0]);
  std::vector<std::string> addresses;
  for (const void* code : codes) {
    const std::size_t offset = static_cast<const char*>(code) - image.memory().data();
    known_lines[code] = {fmt::format("{}+{:#x}", image.path(), offset)};
    addresses.push_back(fmt::format("{:#x}", offset - 1));  // within the call itself
  }
  SourceLine* current = nullptr;
  std::size_t next = 0;
  for (std::string line : ask_addr2line(image.path(), addresses)) {
    if (line.starts_with("0x") && line.find(':') == std::string::npos && next < codes.size())
      current = &known_lines[codes[next++]];
    if (current == nullptr || current->line > 0 || !is_authors_own(line)) continue;
    line = line.substr(0, line.find(" (discriminator"));
    const std::size_t colon = line.rfind(':');
    *current = {std::filesystem::path(line.substr(0, colon)).lexically_normal(),
                static_cast<int>(std::strtol(&line[colon + 1], nullptr, 10))};
  }
}

SourceLine source_line_of(const Site& site) {
  if (site.file != nullptr) return {std::filesystem::path(site.file).lexically_normal(), site.line};
  if (!known_lines.contains(site.code)) look_up_source_lines({&site.code, 1});
  return known_lines.at(site.code);
}

}  // namespace kp::host::emulator
