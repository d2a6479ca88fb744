#include "chunks.hpp"

#include <algorithm>
#include <cmath>
#include <kernelpipe/machine.hpp>

namespace expr::march::gpu {
namespace {

// Fitted on an H100, to 200 timings of six programs, which they meet within about a tenth.
constexpr double share_of_bandwidth = 0.85;
constexpr double cycles_an_instruction = 1.1;
constexpr double cycles_an_instruction_alone = 0.9;  // what a warp's own dependencies add
constexpr double cycles_a_wavefront = 0.5;
constexpr double latencies_under_load = 2.8;
constexpr double barriers_a_step = 4;  // the warps' wait for the slowest, in barriers
constexpr double steps_to_drift =
    256;  // until neighbouring tiles no longer share their halos in the cache
constexpr Int64 burst_bytes = 64;  // the least that memory delivers
constexpr double tail = 0.2;       // of a wave, in which the last blocks finish alone

double bytes_a_cell(const Trip& trip, bool stored) {
  std::size_t bytes = 0;
  for (const FieldId id : trip.order) {
    const Field& field = trip.fields[id];
    if (!stored && field.stage == nullptr && !field.is_scalar) bytes += size_of(field.dtype);
  }
  const Chain& chain = *trip.chain;
  for (const Store& store : trip.stores) {
    const bool every_trip = store.target < chain.passes.carried ||
                            chain.is_collected(store.target) || chain.passes.count == 1;
    if (stored && trip.is_whole(store) && every_trip)
      bytes += size_of(trip.fields[store.field].dtype);
  }
  return static_cast<double>(bytes);
}

/// The cycles of one step of every block on a multiprocessor.
class StepTime {
public:
  StepTime(const Layout& layout, const kp_device& device)
      : machine_(kp::machine_of(device)), tile_(layout.tile) {
    const Trip& trip = *layout.trip;
    cache_bytes_ = bytes_a_cell(trip, true) * static_cast<double>(volume(layout.owned));
    for (const auto& [id, ring] : layout.rings) {
      if (trip.fields[id].stage != nullptr) continue;
      const auto size = static_cast<Int64>(size_of(trip.fields[id].dtype));
      const Int64 row_bytes = tile_.width() * size +
                              kp::round_up(ring.apron.before[columns] * size, burst_bytes) +
                              kp::round_up(ring.apron.after[columns] * size, burst_bytes);
      cache_bytes_ += static_cast<double>((tile_.rows + ring.apron.across(rows)) * row_bytes);
    }
    const double bytes = bytes_a_trip(trip);
    if (2 * bytes > static_cast<double>(device.l2_bytes))
      memory_bytes_ =
          bytes / static_cast<double>(layout.tile_count() * trip.chain->extents[planes]);
  }

  double latency() const { return latencies_under_load * machine_.memory_latency_cycles; }

  double operator()(const StepCost& cost, Int64 blocks, Int64 steps = 0) const {
    const auto tiles = static_cast<double>(blocks * tile_.to_a_block());
    const double warps = tiles * static_cast<double>(tile_.threads()) / 32;
    const double issue = cost.instructions *
                         std::hypot(cycles_an_instruction_alone,
                                    cycles_an_instruction * std::ceil(warps / machine_.schedulers));
    double busy = std::max(issue, cycles_a_wavefront * cost.wavefronts * warps);
    // A block's warps load together and then compute together, and only another block fills in.
    if (tile_.to_a_block() == 1)
      busy += barriers_a_step * machine_.barrier_cycles +
              cycles_a_wavefront * cost.wavefronts * warps / static_cast<double>(blocks);
    // Neighbouring tiles start in step, so at first their halos come from the cache.
    const double apart = tile_.to_a_block() == 1 && memory_bytes_ > 0
                             ? std::min(static_cast<double>(steps) / steps_to_drift, 1.0)
                             : 0;
    const double from_memory = std::lerp(memory_bytes_, cache_bytes_, apart / 2);
    const double moving =
        tiles * std::max(from_memory / (share_of_bandwidth * machine_.memory_bytes_per_cycle),
                         cache_bytes_ / machine_.l2_bytes_per_cycle);
    const double waiting = latency() / static_cast<double>(tile_.prefetch);
    // No limit is quite hidden behind another.
    return kp::overlapped(kp::overlapped(busy, moving), waiting);
  }

private:
  kp::Machine machine_;
  Tile tile_;
  double memory_bytes_ = 0;
  double cache_bytes_ = 0;
};

}  // namespace

double bytes_a_trip(const Trip& trip) {
  return (bytes_a_cell(trip, false) + bytes_a_cell(trip, true)) *
         static_cast<double>(volume(trip.chain->extents));
}

Chunks choose_chunks(const Layout& layout, const ThreadCost& cost, Int64 resident,
                     const kp_device& device) {
  const Int64 extent = layout.trip->chain->extents[planes];
  const Int64 warm_up = layout.trip->steps.end - layout.trip->first_busy_step;
  const Int64 edge_tiles = layout.edge_tile_count();
  const Int64 inner_tiles = layout.tile_count() - edge_tiles;
  const StepTime step_time(layout, device);

  // The planes that arrive before the first step.
  const auto early = static_cast<double>(layout.trip->first_busy_step - layout.trip->steps.begin);
  const double filling = early * step_time({}, resident) / static_cast<double>(2 * resident);

  // The shortest chunks that make no more than `wanted` blocks a multiprocessor.
  const auto chunks_for = [&](Int64 wanted) {
    const double slowdown = step_time(cost.anywhere, std::min(wanted, resident)) /
                            step_time(cost.interior, std::min(wanted, resident));
    const auto edge_planes = [&](Int64 inner) {
      const auto steps = static_cast<Int64>(static_cast<double>(inner + warm_up) / slowdown);
      return std::clamp(steps - warm_up, kp::ceil_div(inner, 2), inner);
    };
    const auto jobs = [&](Int64 inner) {
      return inner_tiles * kp::ceil_div(extent, inner) +
             edge_tiles * kp::ceil_div(extent, edge_planes(inner));
    };
    const auto blocks = [&](Int64 inner) {
      return kp::ceil_div(jobs(inner), layout.tile.to_a_block());
    };
    Int64 low = 1;
    for (Int64 high = 2 * extent; low < high;) {
      const Int64 middle = (low + high) / 2;
      blocks(middle) > wanted* device.multiprocessors ? low = middle + 1 : high = middle;
    }
    const auto evened = [&](Int64 most) {
      return kp::ceil_div(extent, kp::ceil_div(extent, most));
    };
    Chunks chunks{evened(low), evened(edge_planes(low)), jobs(low)};
    if (inner_tiles == 0) chunks.interior_planes = chunks.edge_planes;

    const Int64 each = kp::ceil_div(blocks(low), device.multiprocessors);
    const Int64 together = std::min(each, resident);
    const auto cycles = [&](Int64 tiles, Int64 length, const StepCost& step) {
      return tiles > 0 ? static_cast<double>(length + warm_up) * step_time(step, together, length)
                       : 0;
    };
    const double wave = step_time.latency() + filling * static_cast<double>(together) +
                        std::max(cycles(inner_tiles, chunks.interior_planes, cost.interior),
                                 cycles(edge_tiles, chunks.edge_planes, cost.anywhere));
    const double waves = static_cast<double>(each) / static_cast<double>(together);
    chunks.seconds = kp::machine_of(device).seconds(wave * (waves + tail));
    return chunks;
  };

  Chunks best = chunks_for(resident);
  for (Int64 wanted = 1; wanted <= 12 * resident;
       wanted = wanted < resident ? std::min(2 * wanted, resident) : wanted + resident) {
    if (const Chunks other = chunks_for(wanted); other.seconds < best.seconds) best = other;
  }
  return best;
}

}  // namespace expr::march::gpu
