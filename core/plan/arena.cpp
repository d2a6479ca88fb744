#include "plan/arena.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/host_tensor.hpp"

namespace kp::host {
namespace {

constexpr std::size_t past_any_memory = std::size_t{1} << 62U;
// Placed buffers are filed by era, so that a long pipeline does not compare every pair.
constexpr std::size_t era = 64;

std::size_t footprint(const Tenancy& buffer, std::size_t gap) {
  return round_up(static_cast<Int64>(std::min(buffer.bytes, past_any_memory) + gap), alignment);
}

// Each at the lowest offset that is free for all of its life.
std::size_t largest_first(std::vector<Tenancy*> order, std::size_t gap) {
  std::ranges::stable_sort(order, std::greater{}, &Tenancy::bytes);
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
      if (buffer->offset + footprint(*buffer, gap) <= rival->offset) break;
      buffer->offset = std::max(buffer->offset, rival->offset + footprint(*rival, gap));
    }
    size = std::max(size, buffer->offset + footprint(*buffer, gap));
    if (size >= past_any_memory) break;
  }
  return size;
}

/// The free ranges of an arena with no end, with neighbours joined.
class FreeList {
public:
  FreeList() { add(0, 2 * past_any_memory); }

  /// From the smallest range that fits.
  std::size_t take(std::size_t bytes) {
    const auto [length, start] = *by_length_.lower_bound({bytes, 0});
    remove(start);
    if (length > bytes) add(start + bytes, length - bytes);
    return start;
  }

  void give_back(std::size_t start, std::size_t bytes) {
    if (by_start_.contains(start + bytes)) bytes += remove(start + bytes);
    if (auto before = by_start_.lower_bound(start); before != by_start_.begin()) {
      const auto [earlier, length] = *--before;
      if (earlier + length == start) return add(earlier, remove(earlier) + bytes);
    }
    add(start, bytes);
  }

private:
  void add(std::size_t start, std::size_t length) {
    by_start_[start] = length;
    by_length_.emplace(length, start);
  }

  std::size_t remove(std::size_t start) {
    const std::size_t length = by_start_.extract(start).mapped();
    by_length_.erase({length, start});
    return length;
  }

  std::map<std::size_t, std::size_t> by_start_;
  std::set<std::pair<std::size_t, std::size_t>> by_length_;
};

std::size_t linear_scan(std::vector<Tenancy*> order, std::size_t gap) {
  std::ranges::stable_sort(order, {}, &Tenancy::first);
  FreeList unused;
  std::multimap<std::size_t, const Tenancy*> alive;  // by last moment
  std::size_t size = 0;
  for (Tenancy* buffer : order) {
    for (; !alive.empty() && alive.begin()->first < buffer->first; alive.erase(alive.begin()))
      unused.give_back(alive.begin()->second->offset, footprint(*alive.begin()->second, gap));
    buffer->offset = unused.take(std::min(footprint(*buffer, gap), past_any_memory));
    alive.emplace(buffer->last, buffer);
    size = std::max(size, buffer->offset + footprint(*buffer, gap));
    if (size >= past_any_memory) break;
  }
  return size;
}

// How many pairs `largest_first` would compare.
double meetings(const std::vector<Tenancy*>& buffers) {
  std::map<std::size_t, double> arrivals;
  for (const Tenancy* buffer : buffers) {
    ++arrivals[buffer->first / era];
    --arrivals[buffer->last / era + 1];
  }
  double pairs = 0;
  double crowd = 0;
  std::size_t since = 0;
  for (const auto& [now, change] : arrivals) {
    pairs += crowd * crowd / 2 * static_cast<double>(now - since);
    crowd += change;
    since = now;
  }
  return pairs;
}

}  // namespace

// Largest first packs tighter, but its time is quadratic in the buffers that live at once.
std::size_t lay_out(std::vector<Tenancy>& buffers, std::size_t gap) {
  const double most_meetings = 2e5 + 200 * static_cast<double>(buffers.size());
  std::vector<Tenancy*> wanted;
  for (Tenancy& buffer : buffers) {
    if (buffer.bytes > 0) wanted.push_back(&buffer);
  }
  return meetings(wanted) <= most_meetings ? largest_first(wanted, gap) : linear_scan(wanted, gap);
}

}  // namespace kp::host
