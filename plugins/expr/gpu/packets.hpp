// How wide a program's loads can be, and how many a thread should have in flight.
#pragma once

#include <algorithm>
#include <bit>

#include "../language/program.hpp"

namespace expr::gpu {

inline constexpr Int64 warp_threads = 32;
inline constexpr Int64 packet_bytes = 16;
inline constexpr Int64 sector_bytes = 32;

inline Int64 power_of_two(Int64 at_least, Int64 at_most) {
  return static_cast<Int64>(std::bit_ceil<std::uint64_t>(std::clamp<Int64>(at_least, 1, at_most)));
}

inline bool is_streamed(const Node& node) {
  return node.kind == Kind::load && node.rate == Rate::element;
}

/// True for a load from an input smaller than the domain, which the cache will serve.
inline bool is_broadcast(const Program& program, const Node& load) {
  return program.inputs[load.input].size() < program.size();
}

/// True for a load whose input runs along `axis`, and not along the domain's last axis.
bool is_transposed(const Node& node, std::size_t axis);

/// How many copies of the expression a thread can hold before compiling it takes long.
Int64 affordable_copies(const Program& program);

/// As wide as the widest element allows, while every packet stays aligned. Loads that are
/// transposed to `run_axis` do not count.
Int64 lanes_of(const Program& program, bool has_tail, std::optional<std::size_t> run_axis = {});

/// Enough bytes in flight to cover the latency of memory, without running out of registers.
Int64 depth_of(const Program& program, Int64 lanes);

}  // namespace expr::gpu
