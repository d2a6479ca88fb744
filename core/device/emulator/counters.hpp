// Counts what a GPU's memory would do. The lanes of a warp run in turn here, so the n-th time that
// each comes to one instruction stands for one request of them all.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <unordered_map>
#include <vector>

namespace kp::host::emulator {

inline constexpr std::uint32_t warp_size = 32;

enum class Space : std::uint8_t { shared, global };

struct Counts {
  std::uint64_t requests = 0;
  std::uint64_t transactions = 0;  ///< wavefronts of 32 banks, or sectors of 32 bytes
  std::uint64_t ideal = 0;         ///< the fewest that could move the same data

  void operator+=(const Counts& more) {
    requests += more.requests;
    transactions += more.transactions;
    ideal += more.ideal;
  }
};

using SiteCounts = std::map<std::pair<const void*, Space>, Counts>;

class Counters {
public:
  /// Of a lane of the running warp.
  void add(const void* code, Space space, std::uintptr_t address, std::size_t bytes,
           std::uint32_t lane, bool is_atomic);
  /// Once each of its lanes has stopped.
  void end_warp();

  const SiteCounts& totals() const { return totals_; }

private:
  using Request = std::array<std::uintptr_t, warp_size>;  ///< 0 for a lane that takes no part

  struct Instruction {
    std::size_t width = 0;
    bool is_atomic = false;
    std::array<std::uint32_t, warp_size> visits{};
    std::vector<Request> requests{};
  };

  static Counts in_banks(const Request& request, const Instruction& instruction);
  static Counts in_sectors(Request request, std::size_t width);

  std::array<std::unordered_map<const void*, Instruction>, 2> pending_;  // by space
  SiteCounts totals_;
};

}  // namespace kp::host::emulator
