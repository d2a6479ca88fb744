#include "device/emulator/counters.hpp"

#include <algorithm>
#include <bit>
#include <span>

namespace kp::host::emulator {
namespace {

constexpr std::size_t bank_count = 32;
constexpr std::size_t bank_bytes = 4;
constexpr std::size_t sector_bytes = 32;
constexpr std::size_t widest_access = 16;

/// Sorts the addresses, and gives those of the lanes that take part.
std::span<std::uintptr_t> sorted(std::span<std::uintptr_t> addresses) {
  std::ranges::sort(addresses);
  return {std::ranges::upper_bound(addresses, 0U), addresses.end()};
}

std::span<std::uintptr_t> distinct(std::span<std::uintptr_t> addresses) {
  return {addresses.begin(), std::ranges::unique(addresses).begin()};
}

}  // namespace

// A struct moves in pieces as wide as its alignment allows.
void Counters::add(const void* code, Space space, std::uintptr_t address, std::size_t bytes,
                   std::uint32_t lane, bool is_atomic) {
  Instruction& instruction = pending_[static_cast<std::size_t>(space)][code];
  if (instruction.requests.empty())
    instruction.width = std::size_t{1} << std::countr_zero(bytes | address | widest_access);
  instruction.is_atomic = is_atomic;
  for (std::size_t at = 0; at < bytes; at += instruction.width) {
    const std::uint32_t visit = instruction.visits[lane]++;
    if (visit == instruction.requests.size()) instruction.requests.emplace_back();
    instruction.requests[visit][lane] = address + at;
  }
}

// A bank serves one word a wavefront, to any number of lanes. Wide accesses go by halves or
// quarters of the warp, twice as large if each lane shares its address with a neighbour.
Counts Counters::in_banks(const Request& request, const Instruction& instruction) {
  const auto pairs_up = [&](std::size_t flip) {
    for (std::size_t lane = 0; lane < warp_size; ++lane) {
      const std::uintptr_t other = request[lane ^ flip];
      if (request[lane] != other && request[lane] != 0 && other != 0) return false;
    }
    return true;
  };
  const std::size_t words = std::max<std::size_t>(instruction.width / bank_bytes, 1);
  const std::size_t lanes_at_once =
      words == 1 ? warp_size : warp_size / words * (pairs_up(1) || pairs_up(2) ? 2 : 1);

  Request first_words;
  std::ranges::transform(request, first_words.begin(),
                         [](std::uintptr_t at) { return at / bank_bytes; });
  Counts counts{.requests = 1};
  for (std::size_t first = 0; first < warp_size; first += lanes_at_once) {
    const std::span<std::uintptr_t> active =
        sorted(std::span(first_words).subspan(first, lanes_at_once));
    std::array<std::uint64_t, bank_count> queued{};
    for (const std::uintptr_t word : instruction.is_atomic ? active : distinct(active))
      ++queued[word % bank_count];
    counts.transactions += std::ranges::max(queued);
    counts.ideal += active.empty() ? 0 : 1;
  }
  return counts;
}

Counts Counters::in_sectors(Request request, std::size_t width) {
  const std::span<std::uintptr_t> addresses = distinct(sorted(request));
  const std::size_t ideal = (addresses.size() * width + sector_bytes - 1) / sector_bytes;
  for (std::uintptr_t& address : addresses) address /= sector_bytes;
  return {1, distinct(addresses).size(), ideal};
}

void Counters::end_warp() {
  for (const Space space : {Space::shared, Space::global}) {
    for (auto& [code, instruction] : pending_[static_cast<std::size_t>(space)]) {
      if (instruction.requests.empty()) continue;
      Counts& total = totals_[{code, space}];
      for (const Request& request : instruction.requests)
        total += space == Space::shared ? in_banks(request, instruction)
                                        : in_sectors(request, instruction.width);
      instruction.requests.clear();
      instruction.visits = {};
    }
  }
}

}  // namespace kp::host::emulator
