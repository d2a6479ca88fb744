#include "device/emulator/regions.hpp"

#include <fmt/format.h>

#include <bit>
#include <cstring>

#include "base/symbols.hpp"

namespace kp::host::emulator {
namespace {

constexpr std::size_t most_static_shared_bytes = std::size_t{48} * 1024;
// rewrite.hpp aligns __shared__ and __constant__ variables to a slot, and __managed__ ones to a
// page.
constexpr std::ptrdiff_t slot = KP_EMULATOR_SHARED_ALIGNMENT;
constexpr std::size_t managed_alignment = 4096;

bool points_into(std::span<const char> arguments, std::span<const char> memory) {
  for (std::size_t at = 0; at + sizeof(void*) <= arguments.size(); at += sizeof(void*)) {
    const void* pointer = nullptr;
    std::memcpy(static_cast<void*>(&pointer), &arguments[at], sizeof pointer);
    if (holds(memory, pointer, 1)) return true;
  }
  return false;
}

// Of a static variable's initialisation, or of CUDA's own.
bool is_compilers_own(const std::string& name) {
  return name.starts_with("_ZGV") || name.starts_with("__tls_guard") || name.starts_with("_ZT") ||
         name == "threadIdx" || name == "blockIdx" || name == "blockDim" || name == "gridDim";
}

}  // namespace

std::span<Cell> Region::cells_for(const void* address, std::size_t bytes) {
  const auto offset = static_cast<std::size_t>(offset_in(memory, address));
  const auto shift = static_cast<unsigned>(std::countr_zero(offset | bytes));
  if (!cells || shift < cell_shift) {
    const std::size_t count = memory.size() >> shift;
    // calloc, because pages that are never touched then cost nothing.
    auto* finer = static_cast<Cell*>(std::calloc(count + 1, sizeof(Cell)));
    if (finer == nullptr) throw std::bad_alloc();
    for (std::size_t i = 0; cells && i < count; ++i) {
      const Cell& wider = cells.get()[i >> (cell_shift - shift)];
      if (wider.write.time != 0 || wider.readers[0].time != 0) finer[i] = wider;
    }
    cells.reset(finer);
    cell_shift = shift;
  }
  return {cells.get() + (offset >> cell_shift), bytes >> cell_shift};
}

Regions::Regions(const kp_emulator_launch_args& launch, const LibraryImage& image)
    : image_(&image),
      arguments_(static_cast<const char*>(launch.arguments), launch.argument_bytes),
      dynamic_shared_(static_cast<const char*>(launch.dynamic_shared),
                      launch.dynamic_shared_bytes) {
  regions_.push_back({"dynamic shared memory", dynamic_shared_, Region::Kind::shared});
  regions_.push_back({"the arguments", arguments_, Region::Kind::unchecked});
  if (launch.problem == nullptr) return;
  // Outputs come first, because one may be an input too.
  const kp_problem& problem = *launch.problem;
  for (std::size_t i = 0; i < problem.output_count; ++i) {
    regions_.push_back({problem.output_count == 1 ? "the output" : fmt::format("output {}", i),
                        memory_of(*problem.outputs[i])});
  }
  for (std::size_t i = 0; i < problem.input_count; ++i) {
    regions_.push_back({fmt::format("input '{}'", problem.input_names[i]),
                        memory_of(*problem.inputs[i]), Region::Kind::input});
  }
  regions_.push_back(
      {"the workspace", {static_cast<const char*>(launch.workspace), launch.workspace_bytes}});
}

Region* Regions::find(const void* address, std::size_t bytes) {
  const Allocation* const allocation = Session::current().allocations.near(address);
  if (allocation != nullptr && (!allocation->is_exposed || allocation->side != KP_MEMORY_DEVICE)) {
    if (allocation->freed_at != nullptr || !holds(allocation->memory, address, bytes))
      return nullptr;
    return &allocations_
                .try_emplace(allocation,
                             Region{{}, allocation->memory, Region::Kind::global, allocation})
                .first->second;
  }
  do {
    for (Region& region : regions_) {
      if (holds(region.memory, address, bytes)) return &region;
    }
  } while (add_shared_variable(address) || add_variable(address));
  return is_in_image(address, bytes) ? &literals_ : nullptr;
}

bool Regions::is_by_dynamic_shared(const void* address, std::size_t bytes) const {
  return holds({dynamic_shared_.data() - slot, KP_EMULATOR_DYNAMIC_BYTES + 2 * slot}, address,
               bytes);
}

bool Regions::is_in_image(const void* address, std::size_t bytes) const {
  return holds(image_->memory(), address, bytes) && !is_by_dynamic_shared(address, 1);
}

// A library holds the variables of all its kernels.
bool Regions::add_shared_variable(const void* address) {
  constexpr std::ptrdiff_t underrun = 4096;  // an address this little before a variable means it
  const std::span<const char> all = image_->thread_locals();
  const std::ptrdiff_t exact = offset_in(all, address);
  if (holds(all, address, 1)) {
    const LibraryImage::Symbol* guard = image_->thread_local_at(exact);
    const auto is_known = [&](const Region& region) { return region.memory.data() == address; };
    if (guard != nullptr && is_compilers_own(guard->mangled) &&
        std::ranges::none_of(regions_, is_known)) {
      regions_.push_back(
          {guard->mangled, all.subspan(exact, guard->bytes), Region::Kind::unchecked});
      return true;
    }
  }
  const auto start = static_cast<std::size_t>((exact + underrun) / slot * slot);
  if (exact + underrun < 0 || start >= all.size()) return false;
  const auto is_known = [&](const Region& region) { return region.memory.data() == &all[start]; };
  if (std::ranges::any_of(regions_, is_known)) return false;

  const LibraryImage::Symbol* symbol = image_->thread_local_at(start);
  const std::size_t bytes = symbol != nullptr ? symbol->bytes : most_static_shared_bytes;
  regions_.push_back(
      {symbol != nullptr ? "__shared__ " + short_name(symbol->mangled) : "shared memory",
       all.subspan(start, std::min(bytes, all.size() - start)), Region::Kind::shared});
  return true;
}

// A plugin's __device__ variables go unchecked: its blocks may hand data over through flags there.
bool Regions::add_variable(const void* address) {
  const auto is_known = [&](const Region& region) { return holds(region.memory, address, 1); };
  if (!is_in_image(address, 1) || std::ranges::any_of(regions_, is_known)) return false;
  const auto [start, symbol] = image_->variable_at(address);
  if (symbol == nullptr) return false;
  Region& region =
      regions_.emplace_back(Region{short_name(symbol->mangled), {start, symbol->bytes}});
  const auto place = reinterpret_cast<std::uintptr_t>(start);
  if (!Session::current().is_program() || place % slot == 0 || is_compilers_own(symbol->mangled)) {
    region.kind = Region::Kind::unchecked;
  } else if (place % managed_alignment != 0 && points_into(arguments_, region.memory)) {
    region.kind = Region::Kind::of_host;
  }
  return true;
}

const Region* Regions::nearest(const void* address) const {
  constexpr std::ptrdiff_t near = 1 << 20;
  const auto distance = [&](const Region& region) {
    const std::ptrdiff_t offset = offset_in(region.memory, address);
    if (region.kind == Region::Kind::unchecked) return near;
    return offset < 0 ? -offset : offset - std::ssize(region.memory);
  };
  const Region& found = *std::ranges::min_element(regions_, {}, distance);
  return distance(found) < near ? &found : nullptr;
}

bool Regions::is_harmless(const void* address, std::size_t bytes) const {
  return (bytes <= slot && Session::current().allocations.is_backed(address)) ||
         is_by_dynamic_shared(address, bytes) || holds(image_->thread_locals(), address, bytes);
}

}  // namespace kp::host::emulator
