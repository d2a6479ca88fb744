#include "tuned/slicing.hpp"

#include <algorithm>
#include <cmath>

#include "tuned/fitted.hpp"

namespace matmul {

double Pace::cycles(Int64 tiles, Int64 k) const {
  const double steps =
      static_cast<double>(kp::ceil_div(k, depth / rounds)) / static_cast<double>(rounds);
  const auto wave = [&](Int64 together) {
    const double working = static_cast<double>(together) * (steps * step_cycles + tile_cycles);
    return together == 0 ? 0 : std::max(working, steps * step_latency + tile_latency);
  };
  const Int64 full_waves = tiles / resident;
  const Int64 restarts = std::max<Int64>(tiles - 1, 0) / resident;
  return static_cast<double>(full_waves) * wave(resident) + wave(tiles % resident) +
         static_cast<double>(restarts) * restart_cycles;
}

Slicer::Slicer(const Step& step, const kp::Problem& problem)
    : product_(step.product),
      sum_bytes_(std::max<Int64>(step.element_bytes(), sizeof(float))),
      operand_bytes_((step.inputs[0].size + step.inputs[1].size) * step.element_bytes()),
      limit_(std::min(problem.workspace_limit(), operand_bytes_)),
      multiprocessors_(problem.device().multiprocessors),
      machine_(kp::machine_of(problem.device())) {}

double Slicer::memory_cycles(double bytes) const {
  return bytes / (fitted::share_of_bandwidth * machine_.memory_bytes_per_cycle *
                  static_cast<double>(multiprocessors_));
}

Int64 Slicer::bytes_per_slice(const Plan& plan) const {
  return plan.parts * plan.slices.elements(product_) * sum_bytes_;
}

Int64 Slicer::most_slices(const Plan& plan) const {
  const auto room = static_cast<Int64>(limit_) - static_cast<Int64>(plan.next_offset());
  return std::clamp<Int64>(room / std::max<Int64>(bytes_per_slice(plan), 1), 1, 1024);
}

Plan Slicer::with_slices(Plan plan, Int64 wanted, Int64 step_depth) const {
  const Int64 k = std::max<Int64>(plan.k_of_a_part(), 1);
  plan.slices.depth = kp::round_up(kp::ceil_div(k, wanted), step_depth);
  plan.slices.count = static_cast<int>(kp::ceil_div(k, plan.slices.depth));
  if (plan.slices.count > 1)
    plan.partials = plan.reserve(plan.slices.count * bytes_per_slice(plan));
  return plan;
}

Candidate Slicer::quickest(Plan plan, const Bands& bands, const Pace& pace,
                           const Pace& crowded) const {
  Candidate best;
  // The bands that fill whole rounds of the multiprocessors gain nothing from slices.
  const Int64 full_rounds = bands.count * bands.tiles_each / multiprocessors_;
  for (const Int64 rounds : {Int64{0}, full_rounds / pace.resident * pace.resident, full_rounds}) {
    const Int64 whole_bands =
        std::min(rounds * multiprocessors_ / bands.tiles_each, bands.count - 1);
    const Int64 whole_tiles = whole_bands * bands.tiles_each;
    const Int64 sliced_tiles = (bands.count - whole_bands) * bands.tiles_each;
    const Int64 whole_each = kp::ceil_div(whole_tiles, multiprocessors_);
    plan.slices.first_row = whole_bands * bands.rows_each;

    const Int64 most = std::min(most_slices(plan),
                                kp::ceil_div(4 * pace.resident * multiprocessors_, sliced_tiles));
    for (Int64 wanted = 1; wanted <= most; wanted += 1 + wanted / 32) {
      const Plan sliced = with_slices(plan, wanted, pace.depth);
      const Slices& slices = sliced.slices;
      if (slices.count == 1 && whole_bands > 0) continue;
      // Parts meet in the partial sums, so every row must have those.
      if (plan.parts > 1 && (slices.count == 1 || whole_bands > 0)) continue;
      const Int64 tasks_each =
          kp::ceil_div(whole_tiles + sliced_tiles * slices.count, multiprocessors_);
      const Pace& own = slices.count > 1 ? crowded : pace;
      const double working =
          own.cycles(whole_each, product_.k) + own.cycles(tasks_each - whole_each, slices.depth);
      // Working and reading overlap, though never fully.
      double cycles =
          plan.parts * launch_cycles() + std::hypot(plan.parts * working, reading_cycles());
      if (slices.count > 1) {
        const auto partial_bytes = static_cast<double>(slices.count * bytes_per_slice(plan));
        cycles += launch_cycles() + memory_cycles(2 * partial_bytes);
      }
      best.keep_quicker({sliced, cycles});
    }
  }
  return best;
}

}  // namespace matmul
