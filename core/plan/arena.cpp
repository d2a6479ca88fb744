#include "plan/arena.hpp"

#include <algorithm>
#include <map>

#include "base/host_tensor.hpp"

namespace kp::host {

// Largest first, each at the lowest offset that is free for all of its life.
std::size_t lay_out(std::vector<Tenancy>& buffers, std::size_t gap) {
  constexpr std::size_t past_any_memory = std::size_t{1} << 62U;
  const auto footprint = [&](const Tenancy& buffer) -> std::size_t {
    return round_up(static_cast<Int64>(std::min(buffer.bytes, past_any_memory) + gap), alignment);
  };
  std::vector<Tenancy*> order;
  for (Tenancy& buffer : buffers) {
    if (buffer.bytes > 0) order.push_back(&buffer);
  }
  std::ranges::stable_sort(order, std::greater{}, &Tenancy::bytes);

  // Placed buffers are filed by era, so that a long pipeline does not compare every pair.
  constexpr std::size_t era = 64;
  std::map<std::size_t, std::vector<const Tenancy*>> placed;
  std::size_t size = 0;
  for (Tenancy* buffer : order) {
    std::vector<const Tenancy*> rivals;
    for (std::size_t e = buffer->first / era; e <= buffer->last / era; ++e) {
      for (const Tenancy* other : placed[e]) {
        const bool first_meeting = e == std::max(buffer->first, other->first) / era;
        if (first_meeting && other->first <= buffer->last && buffer->first <= other->last) {
          rivals.push_back(other);
        }
      }
      placed[e].push_back(buffer);
    }
    std::ranges::sort(rivals, {}, &Tenancy::offset);
    for (const Tenancy* rival : rivals) {
      if (buffer->offset + footprint(*buffer) <= rival->offset) break;
      buffer->offset = std::max(buffer->offset, rival->offset + footprint(*rival));
    }
    size = std::max(size, buffer->offset + footprint(*buffer));
    if (size >= past_any_memory) break;
  }
  return size;
}

}  // namespace kp::host
