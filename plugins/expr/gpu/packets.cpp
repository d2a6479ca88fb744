#include "packets.hpp"

#include <numeric>
#include <set>

namespace expr::gpu {

bool is_transposed(const Node& node, std::size_t axis) {
  return is_streamed(node) && !node.access.is_shifted() && node.access.strides[axis] == 1 &&
         std::abs(node.access.strides.back()) * static_cast<Int64>(size_of(node.dtype)) >=
             sector_bytes;
}

Int64 affordable_copies(const Program& program) {
  const auto weight = static_cast<Int64>(program.work()) + std::ssize(program.nodes);
  return static_cast<Int64>(std::bit_floor<std::uint64_t>(std::max<Int64>(1024 / weight, 1)));
}

Int64 lanes_of(const Program& program, bool has_tail, std::optional<std::size_t> run_axis) {
  constexpr Int64 most_lanes = 8;
  std::size_t widest = 2;
  Int64 lanes = std::min(affordable_copies(program), program.size() >= most_lanes ? most_lanes : 1);
  if (!has_tail) lanes = std::gcd(lanes, program.domain.back());
  for (const Node& node : program.nodes) {
    if (!is_streamed(node) || node.access.strides.back() == 0) continue;
    const Access& access = node.access;
    // A row reads what is broadcast only as it needs it, so that may take two loads.
    if (!program.spreads() || !is_broadcast(program, node))
      widest = std::max(widest, size_of(node.dtype));
    if (run_axis && is_transposed(node, *run_axis)) continue;
    lanes = std::gcd(lanes, access.strides.back() == 1 ? access.start : 1);
    lanes = std::accumulate(access.strides.begin(), access.strides.end() - 1, lanes,
                            [](Int64 a, Int64 b) { return std::gcd(a, b); });
  }
  for (const Output& output : program.outputs) {
    if (!output.per_element && program.inner == 1) continue;
    widest = std::max(widest, size_of(program.nodes[output.value].dtype));
  }
  return std::min<Int64>(lanes, packet_bytes / widest);
}

Int64 depth_of(const Program& program, Int64 lanes) {
  constexpr Int64 wanted_bytes = 64;
  constexpr Int64 register_bytes = 256;
  std::set<std::size_t> seen;
  Int64 fresh = 0;
  Int64 held = 0;
  for (const Node& node : program.nodes) {
    if (!is_streamed(node)) continue;
    const Int64 bytes = lanes * static_cast<Int64>(size_of(node.dtype));
    // A lone value costs more than its size, since it needs an address of its own.
    held += lanes == 1 ? std::min<Int64>(2 * bytes, 8) : bytes;
    if (!is_broadcast(program, node) && seen.insert(node.input).second) fresh += bytes;
  }
  const Int64 most = std::min(
      {Int64{16}, affordable_copies(program) / lanes, register_bytes / std::max<Int64>(held, 1)});
  return std::clamp<Int64>(kp::ceil_div(wanted_bytes, fresh > 0 ? fresh : packet_bytes), 1,
                           std::max<Int64>(most, 1));
}

}  // namespace expr::gpu
