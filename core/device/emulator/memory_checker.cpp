#include "device/emulator/memory_checker.hpp"

#include <fmt/format.h>

#include <bit>
#include <kernelpipe/tensor.hpp>

namespace kp::host::emulator {
namespace {

constexpr std::size_t most_static_shared_bytes = std::size_t{48} * 1024;

std::ptrdiff_t offset_in(std::span<const char> memory, const char* address) {
  return static_cast<std::ptrdiff_t>(reinterpret_cast<std::uintptr_t>(address) -
                                     reinterpret_cast<std::uintptr_t>(memory.data()));
}

bool holds(std::span<const char> memory, const char* address, std::size_t bytes) {
  const auto offset = static_cast<std::size_t>(offset_in(memory, address));
  return offset < memory.size() && bytes <= memory.size() - offset;
}

std::span<const char> memory_of(const DLTensor& tensor) {
  return {static_cast<const char*>(tensor.data), from_dlpack(tensor).bytes()};
}

bool only_reads(int kind) { return kind == KP_ACCESS_READ || kind == KP_ACCESS_COPY; }

const char* verb(int kind) {
  return kind == KP_ACCESS_ATOMIC ? "atomically updates" : only_reads(kind) ? "reads" : "writes";
}

}  // namespace

MemoryChecker::MemoryChecker(const kp_emulator_launch_args& launch, const LibraryImage& image,
                             Clock& clock, std::span<const char> dynamic_shared)
    : image_(&image),
      clock_(&clock),
      arguments_(static_cast<const char*>(launch.arguments), launch.argument_bytes) {
  // Outputs come first, because one may be an input too.
  const kp_problem& problem = *launch.problem;
  for (std::size_t i = 0; i < problem.output_count; ++i) {
    regions_.push_back({problem.output_count == 1 ? "the output" : fmt::format("output {}", i),
                        memory_of(*problem.outputs[i])});
  }
  for (std::size_t i = 0; i < problem.input_count; ++i) {
    regions_.push_back({fmt::format("input '{}'", problem.input_names[i]),
                        memory_of(*problem.inputs[i]), Space::input});
  }
  regions_.push_back(
      {"the workspace", {static_cast<const char*>(launch.workspace), launch.workspace_bytes}});
  regions_.push_back({"dynamic shared memory", dynamic_shared, Space::shared});
}

[[gnu::flatten]] bool MemoryChecker::allows(const char* address, std::size_t bytes, int kind,
                                            std::uint32_t thread, const void* code) {
  const Access access{
      clock_->now(),
      static_cast<std::uint32_t>(offset_in(image_->memory(), static_cast<const char*>(code))),
      static_cast<std::uint16_t>(thread), kind == KP_ACCESS_ATOMIC};
  return (kind == KP_ACCESS_READ && is_routine_read(address, bytes, access)) ||
         check({address, bytes, kind, access});
}

// A short cut for nearly all accesses: reads of an input, or of a tile filled before a barrier.
bool MemoryChecker::is_routine_read(const char* address, std::size_t bytes, const Access& access) {
  Region& region = regions_[likely_region_[access.code % likely_region_.size()]];
  if (!holds(region.memory, address, bytes)) return false;
  if (region.space == Space::input) return true;
  const auto offset = static_cast<std::size_t>(offset_in(region.memory, address));
  if (!region.cells || bytes != std::size_t{1} << region.cell_shift || (offset & (bytes - 1)) != 0)
    return false;
  Cell& cell = region.cells.get()[offset >> region.cell_shift];
  if (!clock_->is_before_barrier(cell.write) || cell.readers[0].atomic || cell.readers[1].atomic)
    return false;
  add_reader(region, cell, access);
  return true;
}

[[gnu::noinline]] bool MemoryChecker::check(const Attempt& attempt) {
  const auto [address, bytes, kind, access] = attempt;
  if (holds(arguments_, address, bytes) || holds(image_->memory(), address, bytes)) {
    if (access.atomic) clock_->acquire();  // a __device__ counter can hand data over too
    return true;
  }
  Region* region = find(attempt);
  if (region == nullptr) {
    report_stray(attempt);
    return false;
  }
  likely_region_[access.code % likely_region_.size()] =
      static_cast<std::uint16_t>(region - regions_.data());
  if (region->space != Space::input) {
    record(*region, attempt);
  } else if (!only_reads(kind)) {
    report("write to an input", deed(*region, attempt), "inputs are read-only");
    return false;
  }
  return true;
}

MemoryChecker::Region* MemoryChecker::find(const Attempt& attempt) {
  do {
    for (Region& region : regions_) {
      if (holds(region.memory, attempt.address, attempt.bytes)) return &region;
    }
  } while (add_shared_variable(attempt.address));
  return nullptr;
}

// Variables join as they are met, because a library holds those of all its kernels.
bool MemoryChecker::add_shared_variable(const char* address) {
  constexpr std::ptrdiff_t slot = KP_EMULATOR_SHARED_ALIGNMENT;
  constexpr std::ptrdiff_t underrun = 4096;  // an address this little before a variable means it
  const std::span<const char> all = image_->thread_locals();
  const std::ptrdiff_t offset = offset_in(all, address) + underrun;
  const auto start = static_cast<std::size_t>(offset / slot * slot);
  if (offset < 0 || start >= all.size()) return false;
  const auto is_known = [&](const Region& region) { return region.memory.data() == &all[start]; };
  if (std::ranges::any_of(regions_, is_known)) return false;

  const LibraryImage::Symbol* symbol = image_->thread_local_at(start);
  const std::size_t bytes = symbol != nullptr ? symbol->bytes : most_static_shared_bytes;
  regions_.push_back(
      {symbol != nullptr ? "__shared__ " + short_name(symbol->mangled) : "shared memory",
       all.subspan(start, std::min(bytes, all.size() - start)), Space::shared});
  return true;
}

std::span<MemoryChecker::Cell> MemoryChecker::cells_for(Region& region, const Attempt& attempt) {
  const auto offset = static_cast<std::size_t>(offset_in(region.memory, attempt.address));
  const auto shift = static_cast<unsigned>(std::countr_zero(offset | attempt.bytes));
  if (!region.cells || shift < region.cell_shift) {
    const std::size_t count = region.memory.size() >> shift;
    // calloc, because pages that are never touched then cost nothing.
    auto* cells = static_cast<Cell*>(std::calloc(count + 1, sizeof(Cell)));
    if (cells == nullptr) throw std::bad_alloc();
    for (std::size_t i = 0; region.cells && i < count; ++i) {
      const Cell& wider = region.cells.get()[i >> (region.cell_shift - shift)];
      if (wider.write.time != 0 || wider.readers[0].time != 0) cells[i] = wider;
    }
    region.cells.reset(cells);
    region.cell_shift = shift;
  }
  return {region.cells.get() + (offset >> region.cell_shift), attempt.bytes >> region.cell_shift};
}

bool MemoryChecker::is_settled(const Region& region, const Access& earlier,
                               std::uint32_t thread) const {
  if (region.space == Space::shared && !clock_->in_this_block(earlier)) return true;
  return clock_->precedes(earlier, thread);
}

void MemoryChecker::record(Region& region, const Attempt& attempt) {
  const Access& access = attempt.access;
  const bool writes = attempt.kind == KP_ACCESS_WRITE;
  const std::span<Cell> cells = cells_for(region, attempt);
  std::size_t unwritten = 0;
  for (Cell& cell : cells) {
    if (!is_settled(region, cell.write, access.thread))
      report_race(region, attempt, cell.write, true);
    for (const Access& reader : cell.readers) {
      if ((writes || reader.atomic != access.atomic) &&
          !is_settled(region, reader, access.thread)) {
        report_race(region, attempt, reader, false);
      }
    }
    if (writes) {
      cell = {access, {}};
    } else {
      unwritten += clock_->in_this_block(cell.write) ? 0 : 1;
      add_reader(region, cell, access);
    }
  }
  if (access.atomic) clock_->acquire();

  const std::size_t too_many = attempt.kind == KP_ACCESS_COPY ? cells.size() : 1;
  if (region.space == Space::shared && unwritten >= too_many && !other_) {
    report("read of unwritten shared memory", deed(region, attempt),
           "no thread of the block has written there; shared memory starts undefined");
  }
}

// Keeps two unsettled readers, from different warps where there are such.
void MemoryChecker::add_reader(const Region& region, Cell& cell, const Access& access) const {
  auto& [first, second] = cell.readers;
  if (is_settled(region, first, access.thread)) {
    first = access;
  } else if (first.thread / warp_size != access.thread / warp_size ||
             is_settled(region, second, access.thread)) {
    second = access;
  }
}

Deed MemoryChecker::deed(const Access& access, std::string what) const {
  return {clock_->block_of(access),
          access.thread,
          std::move(what),
          {.code = image_->memory().data() + access.code}};
}

Deed MemoryChecker::deed(const Region& region, const Attempt& attempt) const {
  const std::ptrdiff_t offset = offset_in(region.memory, attempt.address);
  const auto bytes = static_cast<std::ptrdiff_t>(attempt.bytes);
  const auto size = static_cast<std::ptrdiff_t>(region.memory.size());
  const std::string what = offset % bytes == 0 && size % bytes == 0 && bytes > 1
                               ? fmt::format("element {} of {} ({} elements of {} bytes)",
                                             offset / bytes, region.name, size / bytes, bytes)
                               : fmt::format("{} byte{} at offset {} of {} ({} bytes)", bytes,
                                             bytes > 1 ? "s" : "", offset, region.name, size);
  return deed(attempt.access, fmt::format("{} {}", verb(attempt.kind), what));
}

void MemoryChecker::report_race(const Region& region, const Attempt& attempt, const Access& earlier,
                                bool wrote) {
  if (race_) return;
  const int kind = wrote ? KP_ACCESS_WRITE : earlier.atomic ? KP_ACCESS_ATOMIC : KP_ACCESS_READ;
  const bool both_write = wrote && attempt.kind == KP_ACCESS_WRITE;
  race_ = {region.space == Space::shared ? "race in shared memory" : "race in global memory",
           {deed(region, attempt), deed(earlier, std::string(verb(kind)) + " it")},
           !clock_->in_this_block(earlier)
               ? "blocks run in no fixed order: use an atomic, or a second launch"
           : both_write ? "either write may win: give each thread its own element, or use an atomic"
                        : "either may come first: is a __syncthreads() missing between them?"};
}

void MemoryChecker::report_stray(const Attempt& attempt) {
  const auto distance = [&](const Region& region) {
    const std::ptrdiff_t offset = offset_in(region.memory, attempt.address);
    return offset < 0 ? -offset : offset - static_cast<std::ptrdiff_t>(region.memory.size());
  };
  constexpr std::ptrdiff_t near = 1 << 20;
  const Region& nearest = *std::ranges::min_element(regions_, {}, distance);
  const std::string title = only_reads(attempt.kind) ? "out-of-bounds read" : "out-of-bounds write";
  if (distance(nearest) < near) {
    report(title, deed(nearest, attempt));
    return;
  }
  report(title,
         deed(attempt.access, fmt::format("{} {} bytes at {}", verb(attempt.kind), attempt.bytes,
                                          static_cast<const void*>(attempt.address))),
         "that is far from the step's tensors and workspace: a wild index, or a host pointer?");
}

void MemoryChecker::report(std::string title, Deed deed, std::string advice) {
  if (!other_) other_ = {std::move(title), {std::move(deed)}, std::move(advice)};
}

}  // namespace kp::host::emulator
