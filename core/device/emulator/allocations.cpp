#include "device/emulator/allocations.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include "base/device_info.hpp"
#include "device/emulator/library_image.hpp"

namespace kp::host::emulator {
namespace {

constexpr std::size_t page_bytes = 4096;

// An index that is too large is seldom more than twice too large.
std::size_t gap_for(std::size_t bytes) {
  return round_up(static_cast<Int64>(bytes), page_bytes) + 16 * page_bytes;
}

Event on_host(const kp_emulator_memory_args& request, const std::string& what) {
  return {.what = fmt::format("{} {}", request.caller, what), .site = {.code = request.code}};
}

Event freeing_of(const Allocation& allocation) {
  return {.what = "it was freed", .site = {.code = allocation.freed_at}};
}

std::optional<Allocation> tensor_holding(const void* address, const kp_launch_args* step) {
  if (step == nullptr) return std::nullopt;
  std::vector all{std::span(static_cast<const char*>(step->workspace), step->workspace_bytes)};
  for (const DLTensor* input : std::span(step->problem->inputs, step->problem->input_count))
    all.push_back(memory_of(*input));
  for (const DLTensor* output : std::span(step->problem->outputs, step->problem->output_count))
    all.push_back(memory_of(*output));
  for (const std::span<const char> memory : all) {
    if (holds(memory, address, 1)) return Allocation{memory};
  }
  return std::nullopt;
}

}  // namespace

std::span<const char> memory_of(const DLTensor& tensor) {
  return {static_cast<const char*>(tensor.data), from_dlpack(tensor).bytes()};
}

std::string describe_part(std::span<const char> memory, const std::string& name,
                          const void* address, std::size_t length) {
  const std::ptrdiff_t offset = offset_in(memory, address);
  const auto bytes = static_cast<std::ptrdiff_t>(length);
  const std::ptrdiff_t size = std::ssize(memory);
  if (bytes > 1 && bytes <= 16 && offset % bytes == 0 && size % bytes == 0)
    return fmt::format("element {} of {} ({} elements of {} bytes)", offset / bytes, name,
                       size / bytes, bytes);
  return fmt::format("{} byte{} at offset {} of {} ({} bytes)", bytes, bytes > 1 ? "s" : "", offset,
                     name, size);
}

std::string Allocation::name() const {
  if (made_at == nullptr) return "the step's memory";
  if (is_exposed) return side == KP_MEMORY_DEVICE ? "the symbol" : "the registered memory";
  return "the allocation from " + to_string(source_line_of({.code = made_at}));
}

bool Allocations::is_backed(const void* address) const {
  return base_ != nullptr && holds({base_, 2 * side_bytes}, address, page_bytes);
}

const Allocation* Allocations::near(const void* address) const {
  const auto after = by_start_.upper_bound(static_cast<const char*>(address));
  const Allocation* before = after != by_start_.begin() ? &std::prev(after)->second : nullptr;
  if (before != nullptr && holds(before->memory, address, 1)) return before;
  if (!is_backed(address)) return nullptr;
  const auto distance = [&](const Allocation* to) -> std::size_t {
    if (to == nullptr || to->is_exposed) return ~std::size_t{0};
    const std::ptrdiff_t offset = offset_in(to->memory, address);
    return offset < 0 ? -offset : offset - std::ssize(to->memory);
  };
  return std::ranges::min(before, after != by_start_.end() ? &after->second : nullptr, {},
                          distance);
}

void* Allocations::allocate(std::size_t bytes, int side, const void* code) {
  if (base_ == nullptr) {
    void* const reserved = mmap(nullptr, 2 * side_bytes, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (reserved == MAP_FAILED)
      throw std::runtime_error(
          "the emulator cannot reserve addresses for device memory; is `ulimit -v` set?");
    base_ = static_cast<char*>(reserved);
  }
  const std::size_t half = side == KP_MEMORY_DEVICE ? 0 : 1;
  if (bytes > describe_cpu().memory_bytes - live_bytes_ ||
      3 * gap_for(bytes) > side_bytes - used_[half])
    return nullptr;
  char* const start = base_ + half * side_bytes + used_[half] + gap_for(bytes);
  used_[half] += 3 * gap_for(bytes);
  live_bytes_ += bytes;
  by_start_[start] = {{start, bytes}, side, code};
  return start;
}

std::optional<Fault> Allocations::release(const kp_emulator_memory_args& request) {
  if (request.address == nullptr) return std::nullopt;
  const auto invalid = [&](const std::string& what) {
    return Fault{FaultKind::invalid_free, "invalid free", {on_host(request, what)}};
  };
  const auto found = by_start_.find(static_cast<const char*>(request.address));
  if (found == by_start_.end() || found->second.is_exposed)
    return invalid("is given a pointer that is not the start of one of CUDA's allocations");
  Allocation& allocation = found->second;
  if (allocation.freed_at != nullptr) {
    Fault twice = invalid("frees " + allocation.name() + " again");
    twice.events.push_back(freeing_of(allocation));
    return twice;
  }
  if (request.side == KP_MEMORY_HOST && allocation.side == KP_MEMORY_DEVICE)
    return invalid("is given device memory, " + allocation.name());
  allocation.freed_at = request.code;
  live_bytes_ -= allocation.memory.size();
  madvise(request.address, allocation.memory.size(), MADV_DONTNEED);
  return std::nullopt;
}

std::optional<Fault> Allocations::check(const kp_emulator_memory_args& request,
                                        const kp_launch_args* step) const {
  const char* const verb = request.action == KP_MEMORY_READ ? "reads" : "writes";
  const std::optional<Allocation> tensor = tensor_holding(request.address, step);
  const Allocation* const allocation = tensor ? &*tensor : near(request.address);
  if (allocation == nullptr) {
    if (request.side != KP_MEMORY_DEVICE && request.address != nullptr) return std::nullopt;
    return Fault{
        request.address != nullptr ? FaultKind::host_pointer : FaultKind::out_of_bounds,
        request.address != nullptr ? "host pointer in place of a device's" : "null pointer",
        {on_host(request, fmt::format("{} {} bytes at {}", verb, request.bytes, request.address))},
        "are the arguments, or the direction, the wrong way round?"};
  }
  const auto event = [&] {
    return on_host(request, fmt::format("{} {}", verb,
                                        describe_part(allocation->memory, allocation->name(),
                                                      request.address, request.bytes)));
  };
  // Host code may use a symbol's own memory only through the runtime, but that cannot be seen.
  if (request.side == KP_MEMORY_HOST && allocation->side == KP_MEMORY_DEVICE &&
      !allocation->is_exposed) {
    return Fault{FaultKind::device_pointer,
                 "device pointer on the host",
                 {event()},
                 "the host reaches device memory only as the device's side of a cudaMemcpy"};
  }
  if (allocation->freed_at != nullptr)
    return Fault{FaultKind::use_after_free, "use after free", {event(), freeing_of(*allocation)}};
  if (holds(allocation->memory, request.address, request.bytes)) return std::nullopt;
  return Fault{FaultKind::out_of_bounds, "copy past an allocation", {event()}};
}

std::optional<Fault> Allocations::serve(kp_emulator_memory_args& request,
                                        const kp_launch_args* step) {
  const auto* const start = static_cast<const char*>(request.address);
  std::optional<Fault> fault;
  switch (request.action) {
    case KP_MEMORY_ALLOCATE:
      request.address = allocate(request.bytes, request.side, request.code);
      break;
    case KP_MEMORY_FREE: fault = release(request); break;
    case KP_MEMORY_EXPOSE:
      if (Allocation& known = by_start_[start];
          known.made_at == nullptr || request.side == KP_MEMORY_BOTH)
        known = {{start, request.bytes}, request.side, request.code, nullptr, true};
      break;
    case KP_MEMORY_WITHDRAW: by_start_.erase(start); break;
    default: fault = check(request, step);
  }
  request.device_begin = reinterpret_cast<std::uintptr_t>(base_);
  request.device_bytes = base_ != nullptr ? side_bytes : 0;
  return fault;
}

}  // namespace kp::host::emulator
